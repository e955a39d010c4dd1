"""Scores of predicted dialogs against references. `docs/scores.md` defines each."""

from .scoring import Scorecard, score_dialogs

__all__ = ["Scorecard", "score_dialogs"]
