"""The scripts behind the tables of results, on tiny models."""

import json
import sys
from importlib import import_module

import pytest
from d3st_kit import calls
from tiny import make_dialogs, write_jsonl


@pytest.fixture
def table(tmp_path, monkeypatch):
    def table(name, *words, **options):
        options["output"] = tmp_path / "rows.json"
        flags = [str(word) for option, value in options.items() for word in (f"--{option}", value)]
        monkeypatch.setattr(sys, "argv", [name, *words, *flags])
        import_module(f"benchmarks.tables.{name}").main()
        return json.loads(options["output"].read_text())

    return table


@pytest.fixture
def corpus(tmp_path):
    def corpus(**splits):
        (tmp_path / "corpus").mkdir()
        for split, dialogs in splits.items():
            write_jsonl(tmp_path / f"corpus/{split}.jsonl", dialogs)
        return tmp_path / "corpus"

    return corpus


def test_fact_choice(table, corpus, finished_run, d3st_run):
    rows = table(
        "fact_choice", model=finished_run / "model", tracker=d3st_run / "model", dialogs=corpus(test=make_dialogs(9))
    )
    assert rows["gold"]["retrieval_f1"] == rows["all"]["retrieval_recall"] == 100
    assert rows["all"]["retrieval_precision"] < 50 and "query" in rows
    assert rows["retrieved"]["unsupported"] == 0 < rows["ungrounded"]["unsupported"]


def test_unlabelled(table, corpus, finished_run, tmp_path):
    folder = corpus(train=make_dialogs(30), validation=make_dialogs(2, 1), test=make_dialogs(4, 2))
    rows = table(
        "unlabelled",
        seeds=1,
        runs=tmp_path,
        dataset_name=folder,
        model_name_or_path=finished_run / "model",
        max_steps=2,
    )
    assert len(rows) == 6
    assert {"latent_accuracy", "p of combined against pseudo_label"} <= rows["jsa 1:1 seed 1"].keys()
    assert "latent_accuracy" not in rows["labelled_only 9:1 seed 1"]


def test_speech(table, d3st_files, d3st_run, tmp_path):
    start = {"model_name_or_path": d3st_run / "model", "max_steps": 1, "dataset_name": ""}
    start["names"] = d3st_files["names_file"]
    rows = table(
        "speech", runs=tmp_path, spoken=d3st_files["test_file"], spoken_model=d3st_run / "model", **d3st_files, **start
    )
    assert len(rows) == 12 and "word_error_rate" not in rows["baseline, spoken"]
    assert rows["+ correction, spoken"]["word_error_rate"] < rows["+ correction, spoken"]["asr_word_error_rate"]
    assert rows["+ correction, written"]["asr_word_error_rate"] == 0


def test_unseen_services(table, corpus, tmp_path):
    test = [
        call | {"services": services}
        for call, services in zip(calls(3, 1), (["table"], ["taxi"], ["table", "taxi"]), strict=True)
    ]
    wrong = test[1] | {"turns": [turn | {"state": {"taxi-destination": "home"}} for turn in test[1]["turns"]]}
    predictions = write_jsonl(tmp_path / "predictions.jsonl", [test[0], wrong, test[2]])
    rows = table("unseen_services", predictions=predictions, dialogs=corpus(train=calls(2, 0), test=test))
    assert {name: row["jga"] for name, row in rows.items()} == {"seen": 100, "unseen": 0, "mixed": 100}
