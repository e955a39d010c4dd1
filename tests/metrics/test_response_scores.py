import pytest
import sacrebleu
from hypothesis import example, given
from hypothesis import strategies as st
from scoring_examples import DATA, KB, OTHER_PRICE, PRICE, dialog, predictions_and_references, responses

from modeling_krtod.metrics import Scorecard, score_dialogs


def all_responses(dialogs):
    return [turn["system"] for item in dialogs for turn in item["turns"]]


@given(predictions_and_references())
def test_bleu_is_sacrebleus_over_the_whole_corpus(sides):
    predicted, expected = map(all_responses, sides)
    oracle = sacrebleu.corpus_bleu(predicted, [expected], lowercase=True)
    assert score_dialogs(*sides)["bleu"] == pytest.approx(oracle.score)


def test_chinese_bleu_is_over_characters_and_says_so():
    predicted, expected = "这个套餐每月38元。", "那个套餐每月是38元。"
    card = Scorecard([responses(predicted)], [responses(expected)])
    assert card.scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu([predicted], [[expected]], tokenize="char").score)
    assert card.scores["bleu"] > 30
    assert "tok:char" in card.bleu_signature


def test_a_chinese_name_in_english_references_keeps_word_bleu():
    references = [responses("The place is called 北京 and it opens at nine.")]
    assert "tok:13a" in Scorecard(references, references).bleu_signature


@pytest.mark.parametrize("silent_turn", [{"system": ""}, {"system": None}, {}])
def test_empty_outputs_count(silent_turn):
    reference = responses("It is 20 euros a month.", "It has 8 GB of data.", kb=KB)
    scores = score_dialogs([dialog(reference["turns"][0], silent_turn)], [reference])
    assert scores["bleu"] == pytest.approx(36.79, abs=0.01)
    assert scores["entity_f1"] == pytest.approx(200 / 3)


def test_a_turn_without_a_reference_response_is_skipped():
    reference = dialog({"system": "It is 20 euros a month."}, {}, kb=KB)
    scores = score_dialogs([responses("It is 20 euros a month.", "Max is 45 euros.")], [reference])
    assert scores == {"bleu": 100, "entity_f1": 100, "stray_value_rate": 0}


@pytest.mark.parametrize(
    ("predicted", "expected", "f1"),
    [
        (["At 5 PM, yes 5pm."], ["It is at 5pm."], 100),
        (["conference"], ["conference room 50"], 0),
        (["The hotel is cold."], ["It is cold."], 100),
        (["hot", "cold"], ["hot", "You are welcome."], 100),
        (["hot and cold", "5pm"], ["hot", "5pm at the conference, cold"], 400 / 7),
    ],
    ids=["spelling and repeats", "longest first", "whole words", "turn without entity", "micro average"],
)
def test_entity_f1(predicted, expected, f1):
    reference = responses(*expected, entities=["5pm", "conference", "conference room 50", "hot", "cold"])
    assert score_dialogs([responses(*predicted)], [reference])["entity_f1"] == pytest.approx(f1)


def test_entity_list_replaces_the_kbs_values():
    reference, prediction = dialog({"system": "Max is 45 euros.", "kb": KB}), responses("Max is 20 euros.")
    assert score_dialogs([prediction], [reference])["entity_f1"] == 50
    assert score_dialogs([prediction], [{**reference, "entities": ["max"]}])["entity_f1"] == 100


@pytest.mark.parametrize(
    ("predicted", "success"),
    [
        (["Twenty euros.", "8GB."], 100),
        (["One moment.", "8 GB for 20 euros."], 100),
        (["20 euros.", "Plenty."], 0),
        (["120 euros.", "8 GB."], 0),
        (["8 GB for 20", "euros"], 0),
    ],
)
def test_success_needs_every_requested_value_in_some_response(predicted, success):
    asking = dialog(
        {"system": "a", "requested": [["20 euros", "twenty euros"]]}, {"system": "b", "requested": ["8 GB"]}
    )
    without_request = dialog({"system": "It is 20 euros.", "facts": [PRICE]}, id="e")
    scores = score_dialogs([responses(*predicted), responses("Bye.", id="e")], [asking, without_request])
    assert scores["success"] == success
    assert scores["combined"] == success + 2 * scores["bleu"]


def test_success_finds_a_value_in_unspaced_text():
    reference = dialog({"system": "三十八元", "requested": ["三十八"]})
    assert score_dialogs([responses("每月是三十八块钱")], [reference])["success"] == 100


def test_unlabelled_requests_are_the_gold_values_that_the_reference_states():
    reference = dialog({"system": "It is 20 euros.", "facts": [PRICE, DATA]})
    assert score_dialogs([responses("20 euros")], [reference])["success"] == 100
    assert score_dialogs([responses("8 GB")], [reference])["success"] == 0


@pytest.mark.parametrize(
    ("response", "rate"),
    [
        ("Plus 20 is 20 euros for line 0155.", 0),
        ("That is 20 euros, so 20 a month.", 0),
        ("Plus 20 is 20 euros with 8 GB. Max is 45 euros.", 60),
        ("It is 20 euros, code CB21, or 19.99.", 200 / 3),
    ],
    ids=["called for", "part of a value", "reciting the KB", "not in the KB"],
)
def test_stray_values_show_what_success_hides(response, rate):
    reference = dialog({"user": "my line is 0155", "system": "It is 20 euros.", "facts": [PRICE]}, kb=KB)
    scores = score_dialogs([responses(response)], [reference])
    assert (scores["success"], scores["stray_value_rate"]) == (100, pytest.approx(rate))


@given(st.text("aé15 .,_元"))
@example("é5")
def test_a_reference_response_has_no_stray_value(text):
    gold = [responses(text, kb=KB)]
    assert score_dialogs(gold, gold)["stray_value_rate"] == 0


def test_retrieval_counts_labelled_empty_turns_but_not_unlabelled_ones():
    reference = dialog({"facts": [PRICE, DATA]}, {"facts": [PRICE]}, {"facts": []}, {"facts": []}, {})
    selections = [[DATA, {**PRICE, "score": 0.9}, DATA], [OTHER_PRICE], [DATA], [], KB]
    assert score_dialogs([dialog(*({"facts": facts} for facts in selections))], [reference]) == pytest.approx(
        {"retrieval_precision": 50, "retrieval_recall": 200 / 3, "retrieval_f1": 400 / 7, "retrieval_accuracy": 50}
    )


def test_selecting_nothing_scores_zero():
    assert set(score_dialogs([dialog({"facts": []})], [dialog({"facts": [PRICE]})]).values()) == {0}
