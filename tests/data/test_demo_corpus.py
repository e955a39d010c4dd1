from datasets_scripts import find_overlap, load_dialogs, load_names, load_schema
from datasets_scripts.demo import Demo
from modeling_krtod.mentions import MentionFinder
from modeling_krtod.schema import Schema


def test_it_is_seeded_and_streams_the_same_dialogs():
    streamed = [row["id"] for row in Demo("test").as_streaming_dataset("test")]
    assert list(Demo("test").dialogs()) == list(load_dialogs("demo", "test"))
    assert streamed == [f"demo-test-{number}" for number in range(60)]


def test_no_test_name_or_number_occurs_in_training():
    splits = {split: load_dialogs("demo", split) for split in Demo.SPLITS}
    plans = [fact for dialog in splits["test"] for fact in dialog["kb"] if fact["entity"] != "account"]
    numbers = [fact["value"].split()[0] for dialog in splits["test"] for fact in dialog["kb"]]
    finder = MentionFinder([*numbers, *(fact["entity"] for fact in plans)])
    seen = [turn for split in ("train", "unlabelled") for dialog in splits[split] for turn in dialog["turns"]]
    assert not [mention for turn in seen for mention in finder.find(f"{turn['user']} {turn['system']}")]
    assert not finder.find(" ".join(load_names("demo")["plan-name"]))
    assert not find_overlap(splits)


def test_labels_agree_with_the_kb_the_response_and_the_schema():
    schema, dialogs = Schema.load(load_schema("demo")), load_dialogs("demo", "train")
    for dialog in dialogs:
        assert 3 <= len(dialog["turns"]) <= 5
        assert 12 <= len(dialog["kb"]) <= 15
        for turn in dialog["turns"]:
            assert all(fact in dialog["kb"] and fact["value"] in turn["system"] for fact in turn["facts"])
            assert turn["state"].keys() <= schema.slots.keys()
    turns = [turn for dialog in dialogs for turn in dialog["turns"]]
    assert 0.1 < sum(turn["user"] != turn["transcript"] for turn in turns) / len(turns) < 0.3
    assert any("other one" in turn["user"] and turn["facts"] for turn in turns)


def test_unlabelled_dialogs_are_only_words():
    dialogs = load_dialogs("demo", "unlabelled")
    assert {key for dialog in dialogs for record in [dialog, *dialog["turns"]] for key in record} == {
        *("id", "turns", "user", "system")
    }
