import json
import sys
from importlib import import_module

import pytest
from d3st_kit import calls
from tiny import make_dialogs, write_jsonl

from benchmarks.inputs import TURNS


def eight_turns(dialogs):
    return [dialog | {"turns": (dialog["turns"] * TURNS)[:TURNS]} for dialog in dialogs]


@pytest.fixture
def run(finished_run, d3st_run, tmp_path, monkeypatch, capsys):
    """Runs a benchmark on tiny models, and gives what it printed."""
    files = {
        "--tracker": d3st_run / "model",
        "--dialogs": write_jsonl(tmp_path / "asked.jsonl", eight_turns(make_dialogs(12))),
        "--tracked_dialogs": write_jsonl(tmp_path / "calls.jsonl", eight_turns(calls(54, 0))),
    }
    files["--spoken_dialogs"] = files["--tracked_dialogs"]

    def run(module, *options):
        words = [str(word) for option in options for word in ([option, files[option]] if option in files else [option])]
        monkeypatch.setattr(sys, "argv", [module, "--model", str(finished_run / "model"), *words])
        import_module(f"benchmarks.{module}").main()
        return capsys.readouterr().out

    return run


def test_the_benchmark_writes_a_row_for_each_job(run, tmp_path):
    inputs = ["--tracker", "--dialogs", "--tracked_dialogs", "--spoken_dialogs"]
    run("__main__", *inputs, "--repeats", 1, "--output", tmp_path / "rows.json")
    rows = json.loads((tmp_path / "rows.json").read_text())
    names = {"jsa_step", "supervised_step", "retrieve", "respond", "track_live", "track_batch", "correct"}
    assert {row["name"] for row in rows} == names
    assert all(row["ratio"] == row["baseline_seconds"] / row["seconds"] for row in rows)


@pytest.mark.parametrize(
    ("command", "last_line"),
    [
        (["costs", "--tracker", "--dialogs", "--tracked_dialogs"], "a turn of a 32-turn dialog costs"),
        (["large_kb", "--sizes", 400, "--questions", 2], "400 facts: first turn"),
        (["other_paths", "--tracker", "--augmented", "demo", "--size", 2], "augmentation, 20 dialogs"),
        (["serving", "--conversations", 6, "--turns", 2], "6 of 6 conversations are the same as alone"),
    ],
)
def test_the_other_benchmarks_run(run, command, last_line):
    assert last_line in run(*command).splitlines()[-1]
