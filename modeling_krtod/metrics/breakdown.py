"""Where the errors are: by slot, by cause and along the retriever's threshold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..dialog import Turn
from ..errors import InputError
from ..knowledge import Fact
from .pairing import DialogPair
from .retrieval import fact_set
from .scorer import percent
from .states import CAUSES, Outcome, compare_states


class SlotErrors(NamedTuple):
    slot: str
    outcomes: Counter[Outcome]

    @property
    def errors(self) -> int:
        return sum(self.outcomes[cause] for cause in CAUSES)

    @property
    def expected(self) -> int:
        return self.outcomes.total() - self.outcomes["invented"]

    @property
    def rate(self) -> float | None:
        """The slot error rate. A slot that no reference holds has none."""
        return percent(self.errors, self.expected) if self.expected else None


class CurvePoint(NamedTuple):
    threshold: float
    precision: float
    recall: float


def state_outcomes(pairs: Sequence[DialogPair]) -> Iterator[tuple[str, Outcome]]:
    for pair in pairs:
        for predicted, expected in pair.turns_with("state"):
            yield from ((result.slot, result.outcome) for result in compare_states(predicted, expected))


def fact_outcomes(pairs: Sequence[DialogPair]) -> Iterator[tuple[str, Outcome]]:
    """A missed and a needless fact of one slot, such as another plan's price, make one wrong value."""
    for pair in pairs:
        for predicted, expected in pair.turns_with("facts"):
            selected, gold = fact_set(predicted), fact_set(expected)
            missed, needless = (Counter(fact.slot for fact in facts) for facts in (gold - selected, selected - gold))
            yield from ((fact.slot, "correct") for fact in selected & gold)
            yield from ((slot, "missed") for slot in (missed - needless).elements())
            yield from ((slot, "invented") for slot in (needless - missed).elements())
            yield from ((slot, "wrong value") for slot in (missed & needless).elements())


def errors_by_slot(outcomes: Iterable[tuple[str, Outcome]]) -> list[SlotErrors]:
    """Slots from the highest error rate down, then those that were only ever invented."""
    tallies: defaultdict[str, Counter[Outcome]] = defaultdict(Counter)
    for slot, outcome in outcomes:
        tallies[slot][outcome] += 1
    rows = [SlotErrors(slot, tally) for slot, tally in tallies.items()]
    return sorted(rows, key=lambda row: (row.rate is None, -(row.rate or 0), -row.errors, row.slot))


def precision_recall_curve(pairs: Sequence[DialogPair]) -> list[CurvePoint]:
    """A point for each distinct score among `facts` and `candidates`. Gold facts in neither are never recalled."""
    scored: list[tuple[float, bool]] = []
    gold_count = 0
    for pair in pairs:
        for predicted, expected in pair.turns_with("facts"):
            gold = fact_set(expected)
            scored += [(score, fact in gold) for fact, score in _fact_scores(predicted, pair.id).items()]
            gold_count += len(gold)
    points = []
    selected = correct = 0
    for threshold, tied in groupby(sorted(scored, reverse=True), key=lambda item: item[0]):
        hits = [is_gold for _, is_gold in tied]
        selected, correct = selected + len(hits), correct + sum(hits)
        points.append(CurvePoint(threshold, percent(correct, selected), percent(correct, gold_count)))
    return points


def _fact_scores(turn: Turn, dialog_id: str) -> dict[Fact, float]:
    try:
        records = [*(turn.get("candidates") or ()), *(turn.get("facts") or ())]
        return {Fact.from_dict(record): float(record["score"]) for record in records if record.get("score") is not None}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"Predicted dialog {dialog_id!r} has malformed `facts` or `candidates`. "
            "Make each a list of objects with an entity, a slot, a value and a number as `score`."
        ) from None
