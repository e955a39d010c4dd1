import io
import subprocess
import sys

from manual import ROOT
from tiny import make_dialogs, write_jsonl

from krtod.__main__ import main as krtod


def test_a_chat_shows_the_facts_of_each_turn(finished_run, tmp_path, monkeypatch, capsys):
    (tmp_path / "plans.csv").write_text("plan,price\nPlus,20\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO("what does Plus cost\nthank you kindly\n"))
    krtod(["chat", str(finished_run / "model"), "--kb", str(tmp_path / "plans.csv")])
    shown = capsys.readouterr().out
    assert "] Plus, price: 20\nbot> " in shown
    assert "you> bot> Goodbye now." in shown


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
