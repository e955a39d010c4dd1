"""Entity F1: do the responses name what the reference responses name?"""

from collections.abc import Sequence

from ..dialog import Dialog
from ..mentions import MentionFinder
from .pairing import DialogPair, field_values
from .scorer import Counts, Scorer, f1


def listed_entities(references: Sequence[Dialog]) -> list[str]:
    """The corpus's own entity list, if it has one."""
    return sorted({entity for dialog in references for entity in dialog.get("entities") or ()})


def kb_values(references: Sequence[Dialog]) -> list[str]:
    """Names and values of every KB and gold fact, so that a value from another dialog's KB is noticed too."""
    fact_lists = [dialog.get("kb") or () for dialog in references]
    fact_lists += [*field_values(references, "kb"), *field_values(references, "facts")]
    return sorted({fact[part] for facts in fact_lists for fact in facts for part in ("entity", "value")})


class EntityScorer(Scorer):
    """Micro-averaged over the turns whose reference response names an entity."""

    predicted_field = reference_field = "system"

    def __init__(self, references: Sequence[Dialog]) -> None:
        super().__init__(references)
        self._finder = MentionFinder(listed_entities(references) or kb_values(references))

    def entities(self, text: str) -> set[str]:
        return {mention.value for mention in self._finder.find(text)}

    def count(self, pair: DialogPair) -> Counts:
        correct = stated = wanted = 0
        for predicted, expected in pair.turns_with("system"):
            if gold := self.entities(expected["system"]):
                found = self.entities(predicted.get("system") or "")
                correct, stated, wanted = correct + len(found & gold), stated + len(found), wanted + len(gold)
        return {"correct_entities": correct, "predicted_entities": stated, "reference_entities": wanted}

    def scores(self, totals: Counts) -> dict[str, float]:
        if not totals["reference_entities"]:
            return {}
        return {"entity_f1": f1(totals["correct_entities"], totals["predicted_entities"], totals["reference_entities"])}

    def mistakes(self, totals: Counts) -> float:
        return totals["predicted_entities"] + totals["reference_entities"] - 2 * totals["correct_entities"]
