import pytest
from scoring_examples import dialog, states

from modeling_krtod.metrics import score_dialogs


@pytest.mark.parametrize(
    ("predicted", "expected", "exact", "fuzzy"),
    [
        ({"a": "  Golden   WOK "}, {"a": "golden wok"}, 100, 100),
        ({"a": "center"}, {"a": ["centre", "center"]}, 100, 100),
        ({}, {}, 100, 100),
        ({"a": "guesthouse"}, {"a": "guest house"}, 0, 100),
        ({"a": "rosa's"}, {"a": "rosas"}, 0, 100),
        ({"a": "huntington hotel"}, {"a": "huntingdon hotel"}, 0, 100),
        ({"a": "14 huntingdon road"}, {"a": "15 huntingdon road"}, 0, 0),
        ({"a": "north"}, {"a": "south"}, 0, 0),
        ({}, {"a": "dontcare"}, 0, 0),
        ({"a": "dontcare"}, {}, 0, 0),
        ({"a": "dontcare"}, {"a": "thai"}, 0, 0),
        ({"a": "thai", "b": "north"}, {"a": "thai"}, 0, 0),
        ({"a": ["north", "south"]}, {"a": "south"}, 0, 0),
    ],
)
def test_joint_goal_accuracy(predicted, expected, exact, fuzzy):
    scores = score_dialogs([states(predicted)], [states(expected)])
    assert (scores["jga"], scores["fuzzy_jga"]) == (exact, fuzzy)


def test_slot_errors_are_summed_over_turns():
    reference = states({"a": "1"}, {"a": "1", "b": "2", "c": "3"}, {"a": "1"}, None)
    prediction = states({"a": "1"}, {"a": "1", "b": "9", "d": "4"}, None, {"z": "0"})
    assert score_dialogs([prediction], [reference]) == pytest.approx(
        {"jga": 100 / 3, "fuzzy_jga": 100 / 3, "slot_error_rate": 80, "slot_f1": 400 / 9}
    )


def test_intent_accuracy():
    expected = [{"bus": "Find"}, {"bus": "NONE"}, {"bus": "Buy"}, {"bus": "Buy"}]
    predicted = [{"bus": "Find"}, {}, {"bus": "Find"}, {"bus": "Buy", "taxi": "Book"}]
    sides = [[dialog(*({"intents": intents} for intents in side))] for side in (predicted, expected)]
    assert score_dialogs(*sides) == {"intent_accuracy": 50}


def test_error_rates_before_and_after_correction():
    heard_said_corrected = [
        ("cheap tie food", "Cheap Thai food.", "cheap thai food"),
        ("i'm in the north", "I’m in the north", "i'm in north"),
        ("at 5:30", "at 5:30", "At 5:30!"),
        ("uh good", "goodbye", "uh good"),
        ("the", "", ""),
    ]
    reference = dialog(*({"user": heard, "transcript": said} for heard, said, _ in heard_said_corrected))
    prediction = dialog(*({"corrected": text} for _, _, text in heard_said_corrected))
    assert score_dialogs([prediction], [reference]) == {
        "word_error_rate": 30,
        "sentence_error_rate": 40,
        "asr_word_error_rate": 40,
        "asr_sentence_error_rate": 60,
        "correct_sentences_changed": 50,
    }


def test_chinese_errors_are_counted_by_character():
    scores = score_dialogs([dialog({"corrected": "查下花费"})], [dialog({"transcript": "查下话费。"})])
    assert scores["word_error_rate"] == 25
