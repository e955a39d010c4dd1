"""Scores of predicted dialogs against references. `docs/scores.md` defines each."""

from .report import render_report
from .scoring import Scorecard, score_dialogs
from .summary import Summary

__all__ = ["Scorecard", "Summary", "render_report", "score_dialogs"]
