"""The retriever's selected facts against the gold ones."""

from collections import Counter

from ..dialog import Turn
from ..knowledge import Fact
from .pairing import DialogPair
from .scorer import Counts, Scorer, f1, percent


def fact_set(turn: Turn) -> set[Fact]:
    return set(map(Fact.from_dict, turn.get("facts") or ()))


class RetrievalScorer(Scorer):
    """Micro-averaged over labelled turns, those that need no fact included."""

    predicted_field = reference_field = "facts"

    def count(self, pair: DialogPair) -> Counts:
        counts: Counter[str] = Counter()
        for predicted, expected in pair.turns_with("facts"):
            selected, gold = fact_set(predicted), fact_set(expected)
            counts.update(
                correct_facts=len(selected & gold),
                predicted_facts=len(selected),
                reference_facts=len(gold),
                exact_fact_sets=selected == gold,
                fact_sets=1,
            )
        return counts

    def scores(self, totals: Counts) -> dict[str, float]:
        correct, predicted, expected = totals["correct_facts"], totals["predicted_facts"], totals["reference_facts"]
        scores = {}
        if expected:
            scores["retrieval_precision"] = percent(correct, predicted)
            scores["retrieval_recall"] = percent(correct, expected)
            scores["retrieval_f1"] = f1(correct, predicted, expected)
        if totals["fact_sets"]:
            scores["retrieval_accuracy"] = percent(totals["exact_fact_sets"], totals["fact_sets"])
        return scores

    def mistakes(self, totals: Counts) -> float:
        return totals["predicted_facts"] + totals["reference_facts"] - 2 * totals["correct_facts"]
