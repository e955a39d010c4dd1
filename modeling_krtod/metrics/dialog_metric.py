"""The scores behind the `evaluate` library's interface."""

import json
from collections.abc import Iterable
from typing import ClassVar

import datasets
import evaluate

from ..dialog import Dialog
from ..errors import InputError
from .pairing import pair_dialogs
from .scoring import score_dialogs


class DialogMetric(evaluate.Metric):
    """Takes dialog dictionaries and gives `score_names`, of which the first is the main score.

    Scripts reach this class through its module: `evaluate.load` takes the first metric class that a script names.
    """

    score_names: ClassVar[tuple[str, ...]]

    def _info(self) -> evaluate.MetricInfo:
        # Dialogs are stored as JSON text, since slot names and optional fields fit no fixed Arrow schema.
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            inputs_description="`predictions` and `references` are dialogs in the dialog format, matched by id.",
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def add(self, *, prediction: Dialog, reference: Dialog) -> None:
        """Add one predicted dialog and one reference."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Iterable[Dialog], references: Iterable[Dialog]) -> None:
        """Add predicted dialogs and their references, in any order."""
        pairs = pair_dialogs(predictions, references)
        super().add_batch(
            predictions=[json.dumps(pair.prediction) for pair in pairs],
            references=[json.dumps(pair.reference) for pair in pairs],
        )

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        scores = score_dialogs(map(json.loads, predictions), map(json.loads, references))
        if self.score_names[0] not in scores:
            raise InputError(
                f"These dialogs lack what {self.score_names[0]} needs. Add the fields that docs/scores.md lists for it."
            )
        return {name: scores[name] for name in self.score_names}
