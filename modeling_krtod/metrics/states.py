"""Dialog states and intents against the gold ones."""

import re
from collections import Counter
from typing import Literal, NamedTuple

from rapidfuzz import fuzz

from ..dialog import Turn
from ..mentions import mention_key
from .pairing import DialogPair, spellings
from .scorer import Counts, Scorer, f1, percent

FUZZY_RATIO = 90
Outcome = Literal["correct", "missed", "invented", "wrong value"]
CAUSES: tuple[Outcome, ...] = ("missed", "invented", "wrong value")


class SlotResult(NamedTuple):
    slot: str
    predicted: str | None
    accepted: list[str]
    outcome: Outcome


def compare_states(predicted: Turn, expected: Turn) -> list[SlotResult]:
    """One result for each slot that either turn's state holds."""
    state, gold = predicted.get("state") or {}, expected["state"]
    results = []
    for slot in sorted({*state, *gold}):
        # A prediction that lists several spellings gets one try: its first.
        value = next(iter(spellings(state.get(slot, []))), None)
        accepted = spellings(gold.get(slot, []))
        if value is not None or accepted:
            results.append(SlotResult(slot, value, accepted, _outcome(value, accepted)))
    return results


def _outcome(value: str | None, accepted: list[str]) -> Outcome:
    if value is None:
        return "missed"
    if not accepted:
        return "invented"
    is_exact = value.casefold().split() in (spelling.casefold().split() for spelling in accepted)
    return "correct" if is_exact else "wrong value"


def _is_close(result: SlotResult) -> bool:
    """Nearly the same letters and exactly the same numbers: one digit off is another time or address."""
    if result.predicted is None:
        return False
    key = mention_key(result.predicted)
    return any(
        fuzz.ratio(key, other) >= FUZZY_RATIO and re.findall(r"\d+", key) == re.findall(r"\d+", other)
        for other in map(mention_key, result.accepted)
    )


class StateScorer(Scorer):
    predicted_field = reference_field = "state"

    def count(self, pair: DialogPair) -> Counts:
        counts: Counter[str] = Counter()
        for predicted, expected in pair.turns_with("state"):
            results = compare_states(predicted, expected)
            errors = [result for result in results if result.outcome != "correct"]
            counts.update(f"{result.outcome} slots" for result in results)
            counts.update(states=1, exact_states=not errors, close_states=all(map(_is_close, errors)))
        return counts

    def scores(self, totals: Counts) -> dict[str, float]:
        correct, wrong = totals["correct slots"], totals["wrong value slots"]
        missed, invented = totals["missed slots"], totals["invented slots"]
        scores = {}
        if totals["states"]:
            scores["jga"] = percent(totals["exact_states"], totals["states"])
            scores["fuzzy_jga"] = percent(totals["close_states"], totals["states"])
        if reference_slots := correct + wrong + missed:
            scores["slot_error_rate"] = percent(wrong + missed + invented, reference_slots)
            scores["slot_f1"] = f1(correct, correct + wrong + invented, reference_slots)
        return scores

    def mistakes(self, totals: Counts) -> float:
        return sum(totals[f"{cause} slots"] for cause in CAUSES)


def active_intents(turn: Turn) -> dict[str, str]:
    """SGD writes NONE for a service with no active intent, which is the same as leaving the service out."""
    return {service: intent for service, intent in (turn.get("intents") or {}).items() if intent != "NONE"}


class IntentScorer(Scorer):
    predicted_field = reference_field = "intents"

    def count(self, pair: DialogPair) -> Counts:
        hits = [active_intents(predicted) == active_intents(gold) for predicted, gold in pair.turns_with("intents")]
        return {"correct_intents": sum(hits), "intent_turns": len(hits)}

    def scores(self, totals: Counts) -> dict[str, float]:
        if not totals["intent_turns"]:
            return {}
        return {"intent_accuracy": percent(totals["correct_intents"], totals["intent_turns"])}

    def mistakes(self, totals: Counts) -> float:
        return totals["intent_turns"] - totals["correct_intents"]
