"""`demo`: synthetic calls to a mobile carrier, each with its own KB. Seeded, so nothing is downloaded."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from modeling_krtod.dialog import Dialog, Turn
from modeling_krtod.knowledge import Fact

from . import demo_wording as wording
from .corpus import Corpus, Schema, schema_service, schema_slot

T = TypeVar("T")

SIZES = {"train": 450, "unlabelled": 1800, "validation": 40, "test": 60}
_SHARES = {"train": (0, 0.7), "unlabelled": (0, 0.7), "validation": (0.7, 0.82), "test": (0.82, 1)}
_MISHEARD_SHARE = 0.3
_ACCOUNT = "account"


def _share(items: Sequence[T], split: str) -> list[T]:
    """The names or numbers of a split. Validation and test have their own, so only copying gets them right."""
    shuffled = random.Random(0).sample(items, len(items))
    start, end = (round(bound * len(items)) for bound in _SHARES[split])
    return shuffled[start:end]


class _Call:
    """One call. Each public method is a thing that a caller does, and adds its turns."""

    def __init__(self, rng: random.Random, plan_words: list[str], numbers: list[int]) -> None:
        self.rng, self.numbers = rng, rng.sample(numbers, len(numbers))
        self.plans = [word + rng.choice(wording.PLAN_TIERS) for word in rng.sample(plan_words, rng.choice([2, 3]))]
        is_small = len(self.plans) == 2
        self.plan_slots = list(wording.PLAN_SLOTS)[: 4 if is_small else rng.choice([3, 4])]
        self.account_slots = list(wording.ACCOUNT_SLOTS)[: 4 if is_small or len(self.plan_slots) == 3 else 3]
        pairs = [(plan, slot) for plan in self.plans for slot in self.plan_slots]
        pairs += [(_ACCOUNT, slot) for slot in self.account_slots]
        slots = wording.PLAN_SLOTS | wording.ACCOUNT_SLOTS
        self.kb = {(entity, slot): Fact(entity, slot, self._amount(*slots[slot][:2])) for entity, slot in pairs}
        self.turns: list[Turn] = []
        self.state: dict[str, str] = {}
        self.told: set[tuple[str, str]] = set()
        self.last_question: str | None = None  # the plan slot that the previous turn asked for
        self.types_in_lower_case = rng.random() < 0.2

    def _amount(self, unit: str, allowed: range) -> str:
        number = next(number for number in self.numbers if number in allowed)
        self.numbers.remove(number)
        return f"{number} {unit}"

    def _pick(self, templates: list[str], **values: str) -> str:
        return self.rng.choice(templates).format(**values)

    def _casual(self, templates: list[str], **values: str) -> str:
        opener = self.rng.choice(wording.LINKS if self.turns else wording.OPENERS)
        return opener + self._pick(templates, **values) + self.rng.choice(wording.ENDINGS)

    def _mishear(self, said: str) -> str:
        words = [word for word in re.findall(r"\w+", said) if word in wording.MISHEARD]
        if not words or self.rng.random() > _MISHEARD_SHARE:
            return said
        word = self.rng.choice(words)
        return re.sub(rf"\b{word}\b", wording.MISHEARD[word], said, count=1)

    def _add(self, said: str, response: str, acts: list[str], facts: Sequence[Fact] = ()) -> None:
        heard = self._mishear(said)
        if self.types_in_lower_case:
            said, heard = said.lower(), heard.lower()
        self.turns.append(
            {
                "user": heard,
                "transcript": said,
                "system": response,
                "facts": [fact.to_dict() for fact in facts],
                "acts": acts,
                "state": dict(self.state),
                "requested": [fact.value for fact in facts if "confirm" not in acts],
            }
        )
        self.told.update((fact.entity, fact.slot) for fact in facts)
        self.last_question = None

    def _choose_plan(self) -> tuple[str, str]:
        """A plan and what the caller calls it: a pronoun, if it is the one that they were just told about."""
        current = self.state.get("plan-name")
        was_just_named = current and current in self.turns[-1]["system"] and len(self.turns[-1]["facts"]) < 3
        if current and was_just_named and "offer" not in self.turns[-1]["acts"] and self.rng.random() < 0.6:
            return current, self.rng.choice(wording.PRONOUNS)
        plan = self.state["plan-name"] = self.rng.choice(self.plans)
        return plan, plan

    def _untold(self, entity: str, slots: list[str]) -> str:
        return self.rng.choice([slot for slot in slots if (entity, slot) not in self.told] or slots)

    def _answer(self, said: str, plan: str, slot: str) -> None:
        fact = self.kb[plan, slot]
        self._add(said, self._pick(wording.PLAN_SLOTS[slot][3], name=plan, value=fact.value), ["inform"], [fact])
        self.last_question = slot

    def ask_plan(self) -> None:
        plan, called = self._choose_plan()
        slot = self._untold(plan, self.plan_slots)
        self._answer(self._casual(wording.PLAN_SLOTS[slot][2], name=called), plan, slot)

    def follow_up(self) -> None:
        slot = self.last_question
        others = [plan for plan in self.plans if (plan, slot) not in self.told]
        if slot is None or not others:
            return
        plan = self.state["plan-name"] = self.rng.choice(others)
        is_obvious = len(self.plans) == 2 and self.rng.random() < 0.6
        self._answer(self._pick(wording.ASK_OTHER_PLAN if is_obvious else wording.ASK_NEXT_PLAN, name=plan), plan, slot)

    def ask_overview(self) -> None:
        plan = self.state["plan-name"] = self.rng.choice(self.plans)
        price, data = self.kb[plan, "price"], self.kb[plan, "data"]
        response = self._pick(wording.OVERVIEW, name=plan, price=price.value, data=data.value)
        self._add(self._casual(wording.ASK_OVERVIEW, name=plan), response, ["inform"], [price, data])

    def ask_plans(self) -> None:
        if self.turns:
            return
        prices = [self.kb[plan, "price"] for plan in self.plans]
        *first, last = [wording.OFFER.format(name=fact.entity, price=fact.value) for fact in prices]
        self._add(self._casual(wording.ASK_PLANS), f"We have {', '.join(first)} and {last}.", ["offer"], prices)

    def ask_account(self) -> None:
        fact = self.kb[_ACCOUNT, self._untold(_ACCOUNT, self.account_slots)]
        _, _, questions, answers = wording.ACCOUNT_SLOTS[fact.slot]
        self._add(self._casual(questions), self._pick(answers, value=fact.value), ["inform"], [fact])

    def switch_plan(self) -> None:
        if "plan-start" in self.state:
            return
        plan, called = self._choose_plan()
        self._add(self._pick(wording.ASK_SWITCH, name=called), self._pick(wording.ASK_START, name=plan), ["request"])
        start = self.state["plan-start"] = self.rng.choice(wording.STARTS)
        price = self.kb[plan, "price"]
        response = self._pick(wording.SWITCHED, name=plan, start=start, price=price.value)
        self._add(self._pick(wording.GIVE_START, value=start), response, ["confirm", "inform"], [price])

    def top_up(self) -> None:
        if "topup-amount" in self.state:
            return
        amount = self.state["topup-amount"] = self._amount("euros", range(10, 300))
        self._add(self._pick(wording.ASK_TOP_UP, value=amount), self._pick(wording.ASK_PAYMENT), ["request"])
        payment = self.state["topup-payment"] = self.rng.choice(wording.PAYMENTS)
        response = self._pick(wording.TOPPED_UP, amount=amount, payment=payment)
        self._add(self._pick(wording.GIVE_PAYMENT, value=payment), response, ["confirm"])

    def dialog(self) -> dict[str, Any]:
        moves = [self.ask_plan, self.follow_up, self.ask_account, self.ask_overview, self.ask_plans]
        moves += [self.switch_plan, self.top_up]
        length = self.rng.choice([3, 3, 4])
        while len(self.turns) < length:
            self.rng.choices(moves, weights=[9, 9, 5, 1.5, 1.5, 2, 1.5])[0]()
        if len(self.turns) < 5 and self.rng.random() < 0.4:
            self._add(self._pick(wording.THANKS), self._pick(wording.GOODBYE), ["bye"])
        return {"kb": [fact.to_dict() for fact in self.kb.values()], "turns": self.turns}


class Demo(Corpus):
    SPLITS = ("train", "unlabelled", "validation", "test")
    MIN_DIALOGS_A_NAME = 1

    def files(self) -> list[Path]:
        return [Path(wording.__file__)]

    def dialogs(self) -> Iterator[Dialog]:
        plan_words, numbers = _share(wording.PLAN_WORDS.split(), self.split), _share(range(10, 1000), self.split)
        for number in range(SIZES[self.split]):
            name = f"demo-{self.split}-{number}"
            dialog = _Call(random.Random(name), plan_words, numbers).dialog()
            if self.split == "unlabelled":
                dialog = {"turns": [{"user": turn["user"], "system": turn["system"]} for turn in dialog["turns"]]}
            yield {"id": name} | dialog

    def schema(self) -> Schema:
        plan = [schema_slot("name", "name of the plan"), schema_slot("start", "when the plan starts", wording.STARTS)]
        top_up = [schema_slot("amount", "amount to top up"), schema_slot("payment", "way to pay", wording.PAYMENTS)]
        return [schema_service("plan", "mobile plans", plan), schema_service("topup", "adding credit", top_up)]
