"""How far a score, or a difference between two systems, can be trusted. The unit is the dialog, never the turn."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import InputError
from .scoring import Scorecard

RESAMPLES = 1000
# Gillick and Cox's normal approximation asks for about this many segments.
FEW_DIALOGS = 50


def bootstrap_intervals(card: Scorecard, seed: int = 0) -> dict[str, tuple[float, float]]:
    """The 95% percentile interval of each score, from resampling whole dialogs."""
    return {name: _interval(values) for name, values in _resampled(card, seed).items()}


def compare(card: Scorecard, other: Scorecard, seed: int = 0) -> dict[str, dict[str, Any]]:
    """For each score of both systems: the other's score, the difference, its paired interval and its p-value."""
    if [pair.id for pair in card.pairs] != [pair.id for pair in other.pairs]:
        raise InputError("The two systems were scored on different dialogs. Score both against the same references.")
    # One seed draws the same dialogs for both systems, which pairs the resamples.
    resampled, other_resampled = _resampled(card, seed), _resampled(other, seed)
    left_out, other_left_out = _leave_one_out(card), _leave_one_out(other)
    differences = {name: score - other.scores[name] for name, score in card.scores.items() if name in other.scores}
    return {
        name: {
            "other": other.scores[name],
            "difference": difference,
            "interval": _interval(resampled[name] - other_resampled[name]),
            "p_value": matched_pairs_p_value(difference, left_out[name] - other_left_out[name]),
        }
        for name, difference in differences.items()
    }


def matched_pairs_p_value(difference: float, left_out: np.ndarray) -> float | None:
    """The two-sided matched-pairs test (Gillick and Cox, 1989), given the difference with each dialog left out.

    BLEU and F1 are no mean over dialogs, so the standard error is the jackknife's; for a mean, that is the test's own.
    `None` when the score rests on a single dialog.
    """
    if len(left_out) < 2 or np.isnan(left_out).any():
        return None
    standard_error = math.sqrt((len(left_out) - 1) * left_out.var())
    if standard_error == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / standard_error / math.sqrt(2))


def _resampled(card: Scorecard, seed: int) -> dict[str, np.ndarray]:
    generator, size = np.random.default_rng(seed), len(card.pairs)
    draws = (np.bincount(generator.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return _score_each(card, (times_drawn @ card.counts for times_drawn in draws))


def _leave_one_out(card: Scorecard) -> dict[str, np.ndarray]:
    return _score_each(card, card.counts.sum(axis=0) - card.counts)


def _score_each(card: Scorecard, selections: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """Each score over the selections of dialogs; NaN where a selection gives it nothing to measure."""
    results = [card.scores_of(summed_counts) for summed_counts in selections]
    return {name: np.array([scores.get(name, np.nan) for scores in results]) for name in card.scores}


def _interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)
