from statistics import NormalDist

import numpy as np
import pytest
from scoring_examples import PRICE, dialog, responses, states

from modeling_krtod import InputError
from modeling_krtod.metrics import Scorecard
from modeling_krtod.metrics.significance import bootstrap_intervals, compare


def tracker(hits, turns=1):
    """A system that gets all of a dialog's turns right, or none."""
    predictions = [states(*[{"a": "x" if hit else "y"}] * turns, id=index) for index, hit in enumerate(hits)]
    return Scorecard(predictions, [states(*[{"a": "x"}] * turns, id=index) for index in range(len(hits))])


def test_interval_is_the_binomial_one_over_dialogs_however_many_turns():
    hits = [True, False] * 200
    intervals = bootstrap_intervals(tracker(hits))
    assert intervals["jga"] == pytest.approx((45.1, 54.9), abs=0.6)
    assert bootstrap_intervals(tracker(hits, turns=4)) == intervals
    assert bootstrap_intervals(tracker(hits), seed=1) != intervals


def test_p_value_of_a_mean_is_gillick_and_coxs():
    first, second = np.random.default_rng(0).random((2, 120)) < [[0.7], [0.6]]
    differences = first.astype(float) - second
    statistic = differences.mean() / (differences.std(ddof=1) / np.sqrt(len(differences)))
    result = compare(tracker(first), tracker(second))["jga"]
    assert result["difference"] == pytest.approx(100 * differences.mean())
    assert result["p_value"] == pytest.approx(2 * NormalDist().cdf(-abs(statistic)))


def test_pairing_finds_a_small_steady_gain_that_separate_intervals_hide():
    better, worse = (tracker([index < right for index in range(200)]) for right in (108, 100))
    assert bootstrap_intervals(better)["jga"][0] < worse.scores["jga"]
    result = compare(better, worse)["jga"]
    assert result["interval"][0] > 0
    assert result["p_value"] < 0.01


def test_a_system_does_not_differ_from_itself():
    card = tracker([True, False, True])
    assert compare(card, card)["jga"] == {"other": 200 / 3, "difference": 0, "interval": (0, 0), "p_value": 1}


def test_combined_is_tested_and_a_score_that_rests_on_one_dialog_is_not():
    def systems(requests):
        references = [
            dialog({"system": "It is 20 euros a month.", "facts": [PRICE] * (index < requests)}, id=index)
            for index in range(60)
        ]
        worse = [responses(f"It is {20 + index % 2} euros a month.", id=index) for index in range(60)]
        return Scorecard(references, references), Scorecard(worse, references)

    assert compare(*systems(requests=60))["combined"]["p_value"] < 0.001
    assert compare(*systems(requests=1))["combined"]["p_value"] is None


def test_systems_scored_on_different_dialogs_are_refused():
    with pytest.raises(InputError, match="different dialogs"):
        compare(tracker([True]), tracker([True, True]))
