import multiprocessing
import pickle

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasets_scripts import corpus_splits, find_overlap, load_dialogs, write_parquet_folder
from modeling_krtod import InputError, dialog
from modeling_krtod.dialog import turns_from_messages, write_dialogs

FACT = {"entity": "Plus 20", "slot": "since", "value": "2024-03-01"}
DIALOGS = [
    {
        "id": "007",
        "kb": [FACT],
        "note": "123",
        "turns": [{"user": "a", "system": "b", "facts": [], "state": {"s-a": "1"}}],
    },
    {"id": "2", "turns": [{"user": "", "system": "你好"}, {"user": "c", "state": {"s-b": ["x", "y"]}, "mine": 1.5}]},
]

texts = st.text(max_size=8)
facts = st.lists(st.fixed_dictionaries({"entity": texts, "slot": texts, "value": texts}), max_size=2)
anything = st.recursive(st.none() | st.integers() | texts, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
states = st.dictionaries(texts, texts | st.lists(texts, min_size=1, max_size=2), max_size=2)
turns = st.fixed_dictionaries(
    {"user": texts}, optional={"system": texts, "facts": facts, "state": states, "x": anything}
)
dialogs = st.fixed_dictionaries({"turns": st.lists(turns, min_size=1, max_size=3)}, optional={"kb": facts})


@settings(max_examples=15, phases=["generate"])  # Each example builds two caches, so shrinking takes minutes.
@given(st.lists(dialogs, min_size=1, max_size=6))
def test_dialogs_come_back_exactly_from_jsonl_and_parquet(tmp_path_factory, generated):
    folder = tmp_path_factory.mktemp("round_trip")
    expected = [{"id": f"d{number}"} | one for number, one in enumerate(generated)]
    write_dialogs(expected, folder / "dialogs.jsonl")
    loaded = load_dialogs(folder / "dialogs.jsonl")
    write_parquet_folder({"test": loaded}, folder / "parquet")
    assert list(loaded) == list(load_dialogs(folder / "parquet")) == expected


def test_access_is_random_fresh_and_survives_pickling(write):
    loaded = load_dialogs(write("a.jsonl", DIALOGS))
    loaded[0]["turns"].clear()
    assert [loaded[0], loaded[-1]] == loaded[:] == list(pickle.loads(pickle.dumps(loaded))) == DIALOGS
    with pytest.raises(IndexError):
        loaded[2]


def test_the_cache_and_the_fingerprint_follow_the_content(write):
    before = load_dialogs(write("a.jsonl", DIALOGS))
    assert load_dialogs(write("other.json", DIALOGS)).fingerprint == before.fingerprint
    after = load_dialogs(write("a.jsonl", [DIALOGS[0] | {"id": "008"}, DIALOGS[1]]))
    assert after[0]["id"] == "008"
    assert after.fingerprint != before.fingerprint


def _fingerprint(path):
    return load_dialogs(path).fingerprint


@pytest.mark.filterwarnings("ignore:.*fork")
def test_two_processes_can_fill_one_cache(write):
    path = write("many.jsonl", [{"turns": [{"user": str(number)}]} for number in range(3000)])
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(_fingerprint, [path, path], chunksize=1) == [_fingerprint(path)] * 2


def test_missing_and_numeric_ids_become_strings_and_null_means_missing(write):
    path = write(
        "a.jsonl", [{"turns": [{"user": "a", "facts": None}]}, {"id": 7, "kb": None, "turns": [{"user": "b"}]}]
    )
    assert list(load_dialogs(path)) == [{"id": "1", "turns": [{"user": "a"}]}, {"id": "7", "turns": [{"user": "b"}]}]


GOOD = '{"id": "a", "turns": [{"user": "hi"}]}\n'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"turns": [', "line 2: not valid JSON"),
        ('"hello"', "line 2: 'hello' is not a dialog"),
        ('{"id": "b"}', "line 2: no `turns`"),
        ('{"turns": []}', "line 2: `turns` is empty"),
        ('{"turns": [{"user": "a"}, {"system": "b"}]}', "line 2, turn 2: no `user`"),
        ('{"turns": [{"user": 3}]}', "turn 1: `user` is 3"),
        ('{"turns": [{"user": "a", "facts": [{"slot": "s"}]}]}', "`facts` holds"),
        ('{"turns": [{"user": "a", "state": {"s": []}}]}', "`state` holds"),
        (r'{"turns": [{"user": "\ud83d"}]}', "line 2: half of a character"),
        (GOOD, "line 2: the id 'a' is also at .*line 1"),
        ('{"turns": [{"user": "' + "a" * (dialog.MAX_UTTERANCE_CHARS + 1) + '"}]}', "the limit is 100,000"),
        ('{"turns": [' + '{"user": ""},' * dialog.MAX_TURNS + '{"user": ""}]}', "the limit is 10,000"),
        ('{"turns": [{"user": "", "x": ' + "[" * 33 + "]" * 33 + "}]}", "more than 32 levels"),
        ("[" * 200_000, "line 2: nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_line_is_named(write, line, message):
    with pytest.raises(InputError, match=f"bad.jsonl, .*{message}"):
        load_dialogs(write("bad.jsonl", GOOD + line))


def test_empty_and_unknown_sources_are_refused(write):
    with pytest.raises(InputError, match="empty.jsonl holds no dialogs"):
        load_dialogs(write("empty.jsonl", "\n"))
    with pytest.raises(InputError, match="Did you mean camrest"):
        load_dialogs("camrests")
    with pytest.raises(InputError, match="no split 'dev'"):
        load_dialogs("demo", "dev")
    with pytest.raises(InputError, match="`sheets` does not apply"):
        load_dialogs(write("a.jsonl", DIALOGS), sheets="x")


def test_messages_become_turns():
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "price"},
        {"role": "Customer", "content": [{"type": "text", "text": "of Mini"}], "transcript": "of Minnie"},
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "tool", "content": "5"},
        {"role": "assistant", "content": "Five.", "acts": ["inform"]},
        {"role": "user", "content": "bye"},
    ]
    assert turns_from_messages(messages) == [
        {"user": "", "system": "Hello."},
        {"user": "price of Mini", "transcript": "of Minnie", "system": "Five.", "acts": ["inform"]},
        {"user": "bye"},
    ]
    with pytest.raises(InputError, match="message 1: unknown role 'Maria'"):
        turns_from_messages([{"role": "Maria", "content": "hi"}])


def test_chat_files_are_read(write):
    path = write("chat.jsonl", [{"id": "a", "kb": [FACT], "messages": [{"role": "user", "content": "hi"}]}])
    assert load_dialogs(path)[0] == {"id": "a", "kb": [FACT], "turns": [{"user": "hi"}]}


def test_a_dataset_gains_no_null_fields(tmp_path):
    dataset = datasets.Dataset.from_list([DIALOGS[0], DIALOGS[1] | {"kb": None, "note": None}])
    assert list(load_dialogs(dataset)) == DIALOGS
    datasets.DatasetDict(train=dataset, test=dataset.select([1])).save_to_disk(tmp_path / "saved")
    assert list(load_dialogs(tmp_path / "saved", "test")) == DIALOGS[1:]


def test_a_folder_is_split_by_file_names(write):
    write("logs/train.jsonl", DIALOGS[:1])
    folder = write("logs/calls_dev.jsonl", DIALOGS[1:]).parent
    assert corpus_splits(folder) == ("train", "validation")
    assert list(load_dialogs(folder, "validation")) == DIALOGS[1:]
    with pytest.raises(InputError, match="no test split"):
        load_dialogs(folder, "test")


def test_writing_is_whole_and_never_overwrites(tmp_path):
    path = tmp_path / "out.jsonl"
    with pytest.raises(TypeError):
        write_dialogs([DIALOGS[0], {"turns": object()}], path)
    assert not list(tmp_path.iterdir())
    write_dialogs(DIALOGS, path)
    with pytest.raises(InputError, match="already exists"):
        write_dialogs(DIALOGS[:1], path)
    write_dialogs(DIALOGS[1:], path, overwrite=True)
    assert list(load_dialogs(path)) == DIALOGS[1:]


def test_overlap_is_found_by_words_not_by_id():
    train = [{"id": "a", "turns": [{"user": "Hi there!", "system": "Yes?", "facts": []}]}]
    test = [{"id": "a", "turns": [{"user": "other"}]}, {"id": "b", "turns": [{"user": "hi there", "system": "yes"}]}]
    assert [str(found) for found in find_overlap({"train": train * 2, "test": test})] == ["a in train = b in test"]
