"""Fact labels for logs that have a KB and responses, but no record of which facts each response used."""

from collections import defaultdict
from functools import lru_cache

from ..dialog import Dialog, Turn, turn_kb
from ..knowledge import Fact
from .evidence import MOST, PART, WEEKDAYS, WHOLE, KnowledgeIndex, base_name, words

__all__ = ["derive_facts"]

_RECENT_TURNS = 8
_FADING = 0.6
# Words with which people ask for a slot without naming it.
_CUES = {
    "distance": "near nearest nearby close closest far",
    "address": "where located",
    "price": "much cost cheap cheapest",
    "time": "when",
    "traffic": "route avoid",
}


@lru_cache(maxsize=4)
def _index(facts: tuple[Fact, ...]) -> KnowledgeIndex:
    return KnowledgeIndex(facts)


def _slot_words(slot: str) -> set[str]:
    return {cue for word in slot.casefold().replace("_", " ").split() for cue in words(f"{word} {_CUES.get(word, '')}")}


class _TurnLabeller:
    """Explains the values in the last of `turns`' responses with as few facts, of as few entities, as it can."""

    def __init__(self, index: KnowledgeIndex, turns: list[Turn]) -> None:
        self.index = index
        self.response = index.read(turns[-1]["system"])
        self.user_words = set(words(turns[-1]["user"]))
        self.turn_words = self.user_words | set(words(turns[-1]["system"]))
        self.response_days = index.days(turns[-1]["system"])
        self.asked_days: list[str] = []
        self.user_values: set[str] = set()
        self.topic: dict[str, float] = defaultdict(float)  # how lately and fully each entity was named or used
        self.constraints: dict[str, float] = defaultdict(float)  # how many of its values the user has said
        for age, turn in zip(reversed(range(len(turns))), turns, strict=True):
            self._remember(turn, age)

    def _remember(self, turn: Turn, age: int) -> None:
        user = self.index.read(turn["user"])
        self.asked_days = self.index.days(turn["user"]) or self.asked_days
        self.user_values.update(key for key, _ in user.values)
        for _, facts in user.values:
            for entity in {fact.entity for fact, strength in facts.items() if strength == WHOLE}:
                self.constraints[entity] += _FADING**age
        heard = [user.names]
        if age:
            heard.append(self.index.read(turn.get("system", "")).names)
            heard.append({fact["entity"]: PART for fact in turn.get("facts", [])})
        for names in heard:
            for entity, strength in names.items():
                self.topic[entity] += strength * _FADING**age

    def _salience(self, entity: str) -> float:
        return 2 * self.response.names.get(entity, 0) + self.topic[entity] + self.constraints[entity] / 4

    def _is_asked(self, fact: Fact) -> bool:
        return bool(_slot_words(fact.slot) & self.turn_words)

    def _weekday_facts(self) -> list[Fact]:
        """Facts filed under a weekday, which a response can use without saying them: "no rain on Friday"."""
        speaks_of_kb = self.response.names or self.response.values
        days = self.response_days or (self.asked_days if speaks_of_kb else [])
        entities = [entity for entity in [*self.response.names, *self.topic] if entity in self.index.by_entity]
        entity = max(entities, key=self._salience, default=None)
        if entity is None or self._salience(entity) < PART / 4:
            return []
        return [fact for fact in self.index.by_entity[entity] if fact.slot.casefold() in days]

    def _explanations(self, values: list[tuple[str, dict[Fact, float]]], chosen: list[Fact]) -> dict[str, list[Fact]]:
        """For each entity that the response may be about, its facts that state `values`."""
        options: dict[str, dict[int, list[Fact]]] = defaultdict(lambda: defaultdict(list))
        for position, (_, facts) in enumerate(values):
            for fact in facts:
                options[fact.entity][position].append(fact)
        return {
            entity: credible
            for entity, by_position in options.items()
            if (credible := self._credible(entity, [(*values[at], own) for at, own in by_position.items()], chosen))
        }

    def _credible(
        self, entity: str, values: list[tuple[str, dict[Fact, float], list[Fact]]], chosen: list[Fact]
    ) -> list[Fact]:
        """One fact for each value that is more likely the entity's than a coincidence or an echo of the user."""
        is_named = self.response.names.get(entity, 0) >= MOST / 2
        is_topic = is_named or self.topic[entity] >= PART / 4
        news = sum(facts[own[0]] >= MOST and key not in self.user_values for key, facts, own in values)
        # Once an entity is chosen, a stray value brings in another only if that one is singled out.
        is_alone = not chosen or any(fact.entity == entity for fact in chosen)
        is_rival = not is_topic and WHOLE in self.response.names.values()
        credible = []
        for key, facts, own in values:
            fact = max(own, key=lambda f: (facts[f], self._is_asked(f), sum(f in others for _, others, _ in values)))
            is_echo = key in self.user_values
            if fact.slot.casefold() in WEEKDAYS and (self.response_days or (is_echo and self.asked_days)):
                keep = False  # "No rain on Monday" is not about the Thursday on which it rains.
            elif is_rival:
                keep = news > 1
            elif is_echo:
                keep = is_named or news > 0 or (is_topic and self._is_asked(fact))
            elif facts[fact] < MOST:
                keep = is_named or (is_topic and is_alone) or news > 0
            else:
                keep = is_topic or is_alone or news > 1 or len(facts) == 1
            if keep:
                credible.append(fact)
        return credible

    def _name_facts(self, chosen: list[Fact]) -> list[Fact]:
        """One fact for each entity that is only named, since a generator can copy a name only from a fact."""
        covered = {base_name(fact.entity) for fact in chosen}
        facts = []
        for entity in sorted(self.response.names, key=self._salience, reverse=True):
            strength = self.response.names[entity]
            is_meant = strength == WHOLE or (strength >= MOST / 2 and not chosen and self.topic[entity] >= PART / 2)
            if is_meant and base_name(entity) not in covered:
                covered.add(base_name(entity))
                facts.append(max(self.index.by_entity[entity], key=self._match))
        return facts

    def _match(self, fact: Fact) -> tuple[bool, int]:
        is_stated = any(facts.get(fact) == WHOLE for _, facts in self.response.values)  # "A and B are 2 miles away"
        return is_stated, len(self.user_words & (_slot_words(fact.slot) | set(words(fact.value))))

    def label(self) -> list[Fact]:
        chosen = self._weekday_facts()
        while True:
            values = [(key, facts) for key, facts in self.response.values if not any(fact in facts for fact in chosen)]
            explanations = self._explanations(values, chosen)
            if not explanations:
                return chosen + self._name_facts(chosen)
            best = max(explanations, key=lambda entity: len(set(explanations[entity])) + self._salience(entity))
            chosen += dict.fromkeys(explanations[best])


def derive_facts(dialog: Dialog) -> Dialog:
    """A copy of `dialog` in which each unlabelled turn that has a KB and a response has `facts`, in the KB's order."""
    turns = [dict(turn) for turn in dialog["turns"]]
    for position, turn in enumerate(turns):
        kb = turn_kb(dialog, position)
        if "facts" in turn or "system" not in turn or kb is None:
            continue
        facts = tuple(dict.fromkeys(map(Fact.from_dict, kb)))
        used = set(_TurnLabeller(_index(facts), turns[max(position - _RECENT_TURNS, 0) : position + 1]).label())
        turn["facts"] = [fact.to_dict() for fact in facts if fact in used]
    return dialog | {"turns": turns}
