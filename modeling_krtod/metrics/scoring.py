"""The one path from dialogs to scores, for trainers, the command and the `evaluate` modules alike."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..dialog import Dialog
from .bleu import BleuScorer
from .entities import EntityScorer
from .pairing import pair_dialogs
from .retrieval import RetrievalScorer
from .scorer import Counts, Scorer
from .states import IntentScorer, StateScorer
from .success import SuccessScorer
from .transcripts import TranscriptScorer

SCORERS: tuple[type[Scorer], ...] = (
    BleuScorer,
    EntityScorer,
    SuccessScorer,
    RetrievalScorer,
    StateScorer,
    IntentScorer,
    TranscriptScorer,
)


class Scorecard:
    """A system's `scores`, and the `counts` behind them, one row for each of the `pairs` of dialogs."""

    def __init__(self, predictions: Iterable[Dialog], references: Iterable[Dialog]) -> None:
        self.pairs = pair_dialogs(predictions, references)
        predicted, expected = [pair.prediction for pair in self.pairs], [pair.reference for pair in self.pairs]
        self.scorers = [scorer(expected) for scorer in SCORERS if scorer.applies(predicted, expected)]
        rows = [
            {name: count for scorer in self.scorers for name, count in scorer.count(pair).items()}
            for pair in self.pairs
        ]
        self._count_names = sorted({name for row in rows for name in row})
        self.counts = np.array([[row.get(name, 0) for name in self._count_names] for row in rows], dtype=float)
        self.scores = self.scores_of(self.counts.sum(axis=0))

    def scores_of(self, summed_counts: np.ndarray) -> dict[str, float]:
        """The scores of any selection of the dialogs, from the sum of their rows of `counts`."""
        totals = self._named(summed_counts)
        scores = {name: score for scorer in self.scorers for name, score in scorer.scores(totals).items()}
        if "success" in scores:
            return {"combined": scores["success"] + 2 * scores["bleu"], **scores}
        return scores

    def mistakes(self) -> list[float]:
        """How many things went wrong in each dialog."""
        return [sum(scorer.mistakes(counts) for scorer in self.scorers) for counts in map(self._named, self.counts)]

    def _named(self, counts: np.ndarray) -> Counts:
        return defaultdict(float, zip(self._count_names, counts.tolist(), strict=True))

    @property
    def bleu_signature(self) -> str | None:
        return next((scorer.signature for scorer in self.scorers if isinstance(scorer, BleuScorer)), None)


def score_dialogs(predictions: Iterable[Dialog], references: Iterable[Dialog]) -> dict[str, float]:
    """Every score that the fields on both sides allow, as percentages. Dialogs are matched by id."""
    return Scorecard(predictions, references).scores
