import importlib
import pkgutil

import evaluate
import pytest
from hypothesis import given
from scoring_examples import CEILINGS, KB, OTHER_PRICE, dialog, full_turn, predictions_and_references, states

from modeling_krtod import InputError
from modeling_krtod.metrics import evaluate_modules, score_dialogs

METRICS = [module.name for module in pkgutil.iter_modules(evaluate_modules.__path__)]


def load_metric(name):
    return evaluate.load(importlib.import_module(f"{evaluate_modules.__name__}.{name}").__file__, keep_in_memory=True)


def test_gold_gives_every_ceiling():
    gold = [dialog(full_turn(), kb=KB)]
    assert score_dialogs(gold, gold) == {**CEILINGS, "asr_word_error_rate": 20, "asr_sentence_error_rate": 100}


@given(predictions_and_references())
def test_order_and_repetition_of_dialogs_change_nothing(sides):
    predictions, references = sides
    scores = score_dialogs(predictions, references)
    assert score_dialogs(reversed(predictions), iter(references)) == scores
    doubled = score_dialogs(*([*side, *({**item, "id": item["id"] + "+"} for item in side)] for side in sides))
    for name in scores.keys() - {"bleu", "combined"}:  # BLEU's smoothing depends on the corpus's size.
        assert doubled[name] == pytest.approx(scores[name])


@pytest.mark.parametrize(
    ("predicted_ids", "reference_ids", "message"),
    [
        ("a", "ab", r"1 dialog\(s\) have no prediction \('b'\)"),
        ("", "abcd", r"4 dialog\(s\) have no prediction \('a', 'b', 'c', ...\)"),
        ("abc", "ab", r"not in the references \('c'\)"),
        ("aab", "ab", "predictions hold dialog 'a' twice"),
        ("ab", "abb", "references hold dialog 'b' twice"),
        ("", "", "hold no dialog"),
    ],
)
def test_unmatched_dialogs_are_an_error(predicted_ids, reference_ids, message):
    with pytest.raises(InputError, match=message):
        score_dialogs(*([states({}, id=key) for key in ids] for ids in (predicted_ids, reference_ids)))


def test_a_missing_turn_is_an_error():
    with pytest.raises(InputError, match="'d' has 1 predicted turn.* and 2"):
        score_dialogs([states({})], [states({}, {})])


def test_dialogs_without_ids_are_matched_by_position():
    dialogs = [states({"a": "1"}, id=None), states({"a": "2"}, id=None)]
    assert (score_dialogs(dialogs, dialogs)["jga"], score_dialogs(dialogs[::-1], dialogs)["jga"]) == (100, 0)


def test_evaluate_modules_give_the_same_numbers():
    references = [dialog(full_turn(), id=key, kb=KB) for key in "abc"]
    wrong = full_turn(system="Max is 45 euros a month.", facts=[OTHER_PRICE], state={}, intents={}, corrected="how")
    predictions = [dialog(wrong, id="c"), *references[:2]]
    gathered = {}
    for name in METRICS:
        result = load_metric(name).compute(predictions=predictions, references=references)
        assert next(iter(result)).startswith(name)
        gathered |= result
    assert gathered == score_dialogs(predictions, references)


def test_an_evaluate_module_gathers_batches_and_refuses_what_it_cannot_score():
    metric = load_metric("jga")
    metric.add(prediction=states({"a": "007"}), reference=states({"a": "7"}))
    metric.add_batch(predictions=[states({}, id="e")], references=[states({}, id="e")])
    assert metric.compute()["jga"] == 50
    with pytest.raises(InputError, match="lack what jga needs"):
        metric.compute(predictions=[dialog({})], references=[states({})])
    with pytest.raises(InputError, match="no prediction"):
        metric.compute(predictions=[states({})], references=[states({}), states({}, id="e")])
