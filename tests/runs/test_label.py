import csv
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import command_line, make_dialogs, write_jsonl

from datasets_scripts import load_dialogs
from datasets_scripts.turn_table import read_turn_table, write_turn_table
from krtod.__main__ import main as krtod
from modeling_krtod import InputError
from modeling_krtod.tables import read_table
from modeling_krtod.training import labelling

GOLD = make_dialogs(20, 1)
LOGS = [dialog | {"turns": [{"user": t["user"], "system": t["system"]} for t in dialog["turns"]]} for dialog in GOLD]


@pytest.fixture
def label(finished_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def label(output, logs=LOGS, *options):
        krtod(
            ["label", str(finished_run / "model"), write_jsonl(Path("logs.jsonl"), logs), "--output", output, *options]
        )
        return list(load_dialogs(output))

    return label


def test_turns_get_marked_labels_the_least_sure_first_and_given_labels_stay(label):
    given_labels, odd = make_dialogs(1, 5)[0], {"id": "odd", "turns": [{"user": "zzz", "system": "Max Mini 7 q"}]}
    *labelled, last = label("out.jsonl", [given_labels, *LOGS, odd])
    assert last == given_labels
    assert labelled[0]["id"] == "odd"
    least = [min(turn["confidence"] for turn in dialog["turns"]) for dialog in labelled]
    assert least == sorted(least) and 0 <= least[0] < least[-1] <= 1
    gold = {dialog["id"]: dialog["turns"] for dialog in GOLD}
    turns = [pair for dialog in labelled[1:] for pair in zip(dialog["turns"], gold[dialog["id"]], strict=True)]
    assert all(turn["labelled_by"] == "model" for turn, _ in turns)
    assert sum(turn["facts"] == right["facts"] for turn, right in turns) > 0.9 * len(turns)
    assert {path.name for path in Path().iterdir()} == {"logs.jsonl", "out.jsonl"}


def test_with_a_kb_only_its_facts_are_used(label):
    Path("kb.csv").write_text("plan,price\nPlus,20\n")
    dialogs = label("out.jsonl", make_dialogs(4, labelled=False), "--kb", "kb.csv")
    assert {fact["value"] for dialog in dialogs for turn in dialog["turns"] for fact in turn.get("facts", ())} == {"20"}
    assert not any("kb" in dialog for dialog in dialogs)


def test_an_interrupted_job_goes_on_where_it_was(label, monkeypatch):
    expected, sizes, label_dialogs = label("whole.jsonl"), [], labelling.label_dialogs

    def stop_once(model, processor, dialogs, count):
        sizes.append(len(dialogs))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return label_dialogs(model, processor, dialogs, count)

    monkeypatch.setattr(labelling, "label_dialogs", stop_once)
    with pytest.raises(SystemExit, match="Run the same command again"):
        label("out.jsonl")
    with Path("out.labelling").open("a") as journal:
        journal.write('{"id": "cut sho')
    with pytest.raises(SystemExit, match="another model, input or setting"):
        label("out.jsonl", LOGS[1:])
    assert label("out.jsonl") == expected
    assert sizes == [8, 8, 8, 4]
    with pytest.raises(SystemExit, match="already exists"):
        label("out.jsonl")


def test_a_corrected_workbook_is_trained_on(label, backbones, tmp_path):
    label("out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    dialog_id, number = book.active["A2"].value, book.active["B2"].value
    book.active["F2"] = "Plus | price | 007\nMax|data|5"
    book.save("out.xlsx")
    (dialog,) = (dialog for dialog in load_dialogs("out.xlsx") if dialog["id"] == dialog_id)
    assert [fact["value"] for fact in dialog["turns"][number - 1]["facts"]] == ["007", "5"]
    Path("kb.csv").write_text("plan,price\nPlus,20\n")
    krtod(["train", *command_line(backbones, tmp_path, train_file="out.xlsx", kb_file="kb.csv", max_steps=1)])
    assert json.loads(Path("run/results.json").read_text())["dialogs"]["labelled"] == len(LOGS)


text = st.text("=+-@'\"|;,<b> 0a\n", min_size=1, max_size=8).map(str.strip).filter(bool)
facts = st.lists(st.fixed_dictionaries({"entity": text, "slot": text, "value": text}), max_size=2)
turns = st.fixed_dictionaries({"user": text, "system": text, "facts": facts, "acts": st.lists(text, max_size=2)})


@given(name=text, turns=st.lists(turns, min_size=1, max_size=3), suffix=st.sampled_from([".csv", ".xlsx"]))
def test_a_table_gives_its_dialogs_back_and_holds_no_formula(tmp_path_factory, name, turns, suffix):
    path, dialog = tmp_path_factory.mktemp("table") / f"turns{suffix}", {"id": name, "turns": turns}
    write_turn_table([dialog], path)
    assert [read for _, read in read_turn_table(read_table(path))] == [dialog]
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file) if suffix == ".csv" else openpyxl.load_workbook(path).active.values)
    assert not any(str(cell).startswith(tuple("=+-@")) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("row", "message"),
    [("a,2,hi,ho,Plus price 20", "line 3: .* is not a fact"), ("a,1,hi,ho,none", "line 3: each row")],
)
def test_a_mistake_in_a_corrected_table_is_named(tmp_path, row, message):
    (tmp_path / "turns.csv").write_text(f"ID,Turn,User,System,Facts\na,1,hi,ho,\n{row}\n")
    with pytest.raises(InputError, match=message):
        load_dialogs(tmp_path / "turns.csv")


def test_a_table_may_have_decimal_turn_numbers_and_a_row_of_totals(tmp_path):
    (tmp_path / "turns.csv").write_text("id,turn,user,system,facts\na,2.0,bye,,\na,1.0,hi,ho,\nTotal,3,,,\n")
    assert list(load_dialogs(tmp_path / "turns.csv")) == [
        {"id": "a", "turns": [{"user": "hi", "system": "ho"}, {"user": "bye"}]}
    ]
