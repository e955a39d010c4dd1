import datasets
import pytest

from datasets_scripts import load_dialogs
from modeling_krtod import InputError

LOG = """\
dialog id,speaker,text
007,Agent,Hello
007,Customer,How much is Mini?
007,Customer,The small one
007,Agent,1.10
8,Caller,None
"""
DIALOGS = [
    {
        "id": "007",
        "turns": [{"user": "", "system": "Hello"}, {"user": "How much is Mini? The small one", "system": "1.10"}],
    },
    {"id": "8", "turns": [{"user": "None"}]},
]
HEADER, *LINES = LOG.splitlines()
RECORDS = [dict(zip(["conversationId", "role", "content"], line.split(","), strict=True)) for line in LINES]
VARIANTS = {
    "clean.csv": LOG,
    "exported.csv": "\ufeffCalls in May\r\n\r\n" + LOG.replace(",", ";").replace("\n", "\r\n"),
    "other_names.tsv": LOG.replace(HEADER, "Ticket_ID,Sender,Message").replace(",", "\t"),
    "speakers.csv": LOG.replace("Agent", "AGENT (Maria)").replace("Caller", "user"),
    "agent_as_system.csv": LOG.replace("Agent", "SYSTEM"),
    "interleaved.csv": "\n".join([HEADER, LINES[0], LINES[4], *LINES[1:4]]),
    "newest_first.csv": "\n".join(
        [f"{HEADER},timestamp", *(f"{LINES[n]},2024-05-01 10:0{n}" for n in (3, 2, 1, 0, 4))]
    ),
    "records.jsonl": RECORDS,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_ordinary_log_gives_the_same_dialogs(write, name):
    assert list(load_dialogs(write(name, VARIANTS[name]))) == DIALOGS


def test_a_dataset_of_utterances_is_a_log():
    assert list(load_dialogs(datasets.Dataset.from_list(RECORDS))) == DIALOGS


def test_what_is_skipped_is_counted_even_from_the_cache(write):
    path = write("log.csv", LOG + "8,System,Call ended\n8,Agent,\n9,System,Call missed\n")
    for loaded in (load_dialogs(path), load_dialogs(path)):
        assert list(loaded) == DIALOGS
        assert loaded.notes == ["rows skipped for having no text: 1", "rows skipped as system notices: 2"]


@pytest.mark.parametrize(
    ("log", "message", "options"),
    [
        (LOG.replace("Agent", "Maria"), "line 2: .*'Maria'.*`agent_speakers`", {"agent_speakers": "maria"}),
        (LOG.replace("Agent", "Maria"), "`user_speakers`", {"user_speakers": ["Customer", "Caller"]}),
        (LOG.replace("text", "words"), r"'speaker', 'words'\].*`text_column`", {"text_column": "Words"}),
        (LOG.replace("text", "text,call id"), r"\['dialog id', 'call id'\].*`id_column`", {"id_column": "dialog id"}),
    ],
)
def test_a_message_names_the_option_that_settles_it(write, log, message, options):
    path = write("log.csv", log)
    with pytest.raises(InputError, match=message):
        load_dialogs(path)
    assert list(load_dialogs(path, **options)) == DIALOGS


def test_a_row_without_an_id_is_not_guessed(write):
    with pytest.raises(InputError, match="line 7: 'dialog id' is empty"):
        load_dialogs(write("log.csv", LOG + ",Agent,Bye\n"))
