"""The manual's commands and snippets, run as a new user would from a folder with a price list and call logs."""

import csv
import io
import shlex
import subprocess
import sys
from pathlib import Path

from manual import ROOT, blocks
from tiny import make_dialogs, write_jsonl

from krtod.__main__ import main as krtod


def test_the_tutorial(backbones, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("plans.csv").write_text("Plan;Price;Data\nPlus;20;5\nMax;35;50\n")
    write_jsonl(Path("labelled.jsonl"), [{"turns": dialog["turns"]} for dialog in make_dialogs(6)])
    with Path("calls.csv").open("w", newline="") as file:
        said = [(d["id"], t) for d in make_dialogs(3, labelled=False) for t in d["turns"]]
        rows = [(call, who, turn[key]) for call, turn in said for who, key in (("Caller", "user"), ("Agent", "system"))]
        csv.writer(file).writerows([("Call ID", "Speaker", "Text"), *rows])
    (command,) = blocks("docs/training.md", "bash")
    tiny = ["--generator_name_or_path", backbones["gpt2"], "--retriever_name_or_path", backbones["bert"]]
    krtod([*shlex.split(command)[1:], *tiny, "--max_steps", "1"])
    for snippet in blocks("docs/training.md", "python"):
        exec(snippet)
    assert "{'response':" in capsys.readouterr().out
    assert Path("runs/more/checkpoint-1/latents.jsonl").exists()


def test_the_readmes_code_and_a_chat(finished_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    Path("runs/demo").symlink_to(finished_run)
    (snippet,) = blocks("README.md", "python")
    exec(snippet)
    assert "'facts':" in capsys.readouterr().out
    Path("plans.csv").write_text("plan,price\nPlus,20\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO("what does Plus cost\nthank you kindly\n"))
    krtod(["chat", "runs/demo/model", "--kb", "plans.csv"])
    shown = capsys.readouterr().out
    assert "] Plus, price: 20\nbot> That would be" in shown
    assert "bot> Goodbye now." in shown


def test_scoring_needs_no_torch(tmp_path):
    dialogs = str(write_jsonl(tmp_path / "dialogs.jsonl", make_dialogs(2)))
    code = "import sys; from krtod.__main__ import main; main(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "score", dialogs, dialogs], cwd=ROOT, capture_output=True, text=True
    )
    assert "bleu" in done.stdout.casefold()
    assert "torch" not in done.stdout.split()


def test_help_imports_no_heavy_library():
    code = "import sys; from krtod.__main__ import build_parser; build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout.split()
    assert "krtod.commands.train" in loaded
    assert not {"torch", "transformers", "datasets"} & set(loaded)
