import pytest

from datasets_scripts import load_dialogs, load_schema
from modeling_krtod.dialog import turn_kb
from modeling_krtod.metrics import score_dialogs
from modeling_krtod.schema import Schema

# Of the copies that docs/corpora.md describes. dstc11's training dialogs are multiwoz's.
SIZES = {
    "incar": {"train": 2424, "validation": 302, "test": 304},
    "camrest": {"train": 406, "validation": 135, "test": 135},
    "sgd": {"validation": 1074, "test": 1459},
    "mobilecs": {"train": 4, "unlabelled": 4, "validation": 1, "test": 1},
    "crosswoz": {"validation": 500, "test": 500},
    "dstc2": {"train": 1612, "validation": 506, "test": 1117},
    "dstc11": {"train": 5756 + 404, "validation": 595, "test": 400},
    "multiwoz": {"test": 400},
    "multiwoz21": {"validation": 999, "test": 400},
    "woz": {"train": 600, "validation": 200, "test": 400},
}


@pytest.mark.parametrize("corpus", SIZES)
def test_sizes_labels_and_ceilings(data_dir, corpus):
    assert {split: len(load_dialogs(corpus, split, data_dir)) for split in SIZES[corpus]} == SIZES[corpus]
    dialogs, schema = load_dialogs(corpus, "test", data_dir), load_schema(corpus, "test", data_dir)
    slots = Schema.load(schema).slots.keys() if schema else set()
    for dialog in dialogs:
        for index, turn in enumerate(dialog["turns"]):
            assert turn.get("state", {}).keys() <= slots
            assert all(fact in turn_kb(dialog, index) for fact in turn.get("facts", []))
    scores = score_dialogs(dialogs[:50], dialogs[:50])
    ceilings = {name: 0 if name.endswith("_rate") else 300 if name == "combined" else 100 for name in scores}
    assert scores == pytest.approx(ceilings)


def test_dstc2_has_the_published_number_of_test_turns(data_dir):
    assert sum(len(dialog["turns"]) for dialog in load_dialogs("dstc2", "test", data_dir)) == 9890


def test_the_mobilecs_challenge_examples_are_read(data_dir):
    test, result = (load_dialogs(data_dir / f"mobilecs/{name}_example.json") for name in ("test", "result"))
    assert [dialog["kb"] for dialog in test] == [dialog["kb"] for dialog in result]
    assert [{"system" in turn for turn in dialogs[0]["turns"]} for dialogs in (test, result)] == [{False}, {True}]
