"""What all scorers share. Each score is a function of counts that add up over dialogs, so resampling is cheap."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ..dialog import Dialog
from .pairing import DialogPair, has_field

Counts = Mapping[str, float]


class Scorer(ABC):
    """A family of scores. A predicted turn that lacks the field counts as an empty output."""

    predicted_field: ClassVar[str]
    reference_field: ClassVar[str]

    def __init__(self, references: Sequence[Dialog]) -> None:
        self.references = references

    @classmethod
    def applies(cls, predictions: Sequence[Dialog], references: Sequence[Dialog]) -> bool:
        return has_field(predictions, cls.predicted_field) and has_field(references, cls.reference_field)

    @abstractmethod
    def count(self, pair: DialogPair) -> Counts:
        """One dialog's counts, under names that no other scorer uses."""

    @abstractmethod
    def scores(self, totals: Counts) -> dict[str, float]:
        """Percentages from summed counts, without those for which the references give nothing to measure."""

    @abstractmethod
    def mistakes(self, totals: Counts) -> float:
        """How many things went wrong, by which the report ranks dialogs."""


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def f1(correct: float, predicted: float, expected: float) -> float:
    return percent(2 * correct, predicted + expected)
