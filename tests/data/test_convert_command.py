import json

import datasets
import pytest

from datasets_scripts import load_dialogs
from krtod.__main__ import main
from modeling_krtod import Fact, KnowledgeBase


def convert(*arguments):
    main(["convert", *map(str, arguments)])


def test_a_log_and_a_price_list_become_labelled_dialogs(write, tmp_path, capsys):
    log = write("log.csv", "call,who,text\n1,Bo,price of Mini?\n1,Agent,It is 5 euros.\n1,Agent,\n1,Bo,bye\n")
    kb, output = write("plans.csv", "plan,price\nMax,5 euros\nMini,5 euros\n"), tmp_path / "out.jsonl"
    convert(log, "--user_speakers", "Bo", "--kb", kb, "--derive-facts", "--output", output)
    assert load_dialogs(output)[0]["turns"][0]["facts"] == [Fact("Mini", "price", "5 euros").to_dict()]
    printed = capsys.readouterr().out
    for line in ("1 dialogs, 2 turns", "facts 50.0%", "a response: mean 14.0, max 14", "having no text: 1"):
        assert line in printed
    with pytest.raises(SystemExit, match="out.jsonl already exists"):
        convert("demo", "--output", output)
    with pytest.raises(SystemExit, match="No dialog has a KB"):
        convert(log, "--user_speakers", "Bo", "--derive-facts")


def test_a_dialog_in_two_splits_is_reported(write, capsys):
    write("logs/train.jsonl", [{"id": "a", "turns": [{"user": "hi"}]}])
    convert(write("logs/test.jsonl", [{"id": "b", "turns": [{"user": "Hi!"}]}]).parent, "--split", "train")
    assert "a in train = b in test" in capsys.readouterr().out


def test_load_dataset_opens_the_parquet_folder(tmp_path):
    convert("demo", "--output", tmp_path / "demo")
    opened = datasets.load_dataset(str(tmp_path / "demo"))
    assert opened.num_rows == {"train": 450, "unlabelled": 1800, "validation": 40, "test": 60}
    assert opened["test"][0] == load_dialogs("demo", "test")[0]
    assert load_dialogs(opened, "unlabelled")[:] == load_dialogs("demo", "unlabelled")[:]


def test_a_kb_is_converted_with_its_options(write, tmp_path):
    source = write("plans.csv", "price;tariff\n5;Señor\n".encode("cp1252"))
    convert(source, "--format=kb", "--encoding=cp1252", "--entity_column=tariff", "--output", tmp_path / "kb.jsonl")
    assert list(KnowledgeBase.from_file(tmp_path / "kb.jsonl")) == [Fact("Señor", "price", "5")]


def test_the_dstc11_submission(write, tmp_path):
    predictions = write("p.jsonl", [{"id": "SNG1.json", "turns": [{"user": "", "state": {"taxi-leaveat": "0:47 am"}}]}])
    convert(predictions, "--format", "dstc11", "--output", tmp_path / "submission.json")
    entry = {"response": "", "state": {"taxi": {"leaveat": "0:47 am"}}, "active_domains": []}
    assert json.loads((tmp_path / "submission.json").read_text()) == {"sng1": [entry]}


def test_a_mobilecs_test_file_becomes_its_result_file(write, tmp_path):
    blank = {"用户": "多少钱", "用户意图-生成": "", "客服意图-生成": "", "客服-生成": ""}
    raw = {"id": "a", "KB": {"ent-1": {"name": "包,星星包", "业务费用": "九元,九块"}}, "content": [blank]}
    dialog = load_dialogs(write("test.json", [raw]))[0]
    assert dialog["kb"] == [Fact("星星包", "业务费用", value).to_dict() for value in ("九元", "九块")]
    assert dialog["turns"] == [{"user": "多少钱"}]
    dialog["turns"][0] |= {"system": "九元", "acts": ["通知", "询问"]}
    convert(write("p.jsonl", [dialog]), "--format", "mobilecs", "--output", tmp_path / "result.json")
    answered = raw | {"content": [blank | {"客服意图-生成": "通知,询问", "客服-生成": "九元"}]}
    assert json.loads((tmp_path / "result.json").read_bytes()) == [answered]
    assert load_dialogs(tmp_path / "result.json")[:] == [dialog]
