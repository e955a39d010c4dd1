"""Every command and snippet of the manual, run from a folder with the files that it speaks of, on tiny backbones."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
import yaml
from d3st_kit import calls
from loopback_hub import REPOSITORY
from manual import PAGES, ROOT, blocks, commands
from openpyxl import Workbook
from tiny import make_dialogs, write_jsonl

from benchmarks.serving import server
from datasets_scripts import load_dialogs
from krtod.__main__ import main as krtod
from modeling_krtod import Schema
from modeling_krtod.training import main

PLANS = [("Plan", "Price", "Data"), ("Plus", 20, 5), ("Max", 35, 50), ("Mini", 9, 1), ("Basic", 12, 2)]
SHORT_RUN = ["--max_steps", "1", "--max_train_dialogs", "12", "--max_eval_dialogs", "2", "--max_test_dialogs", "2"]
# What a page's commands must leave, or its snippets print.
OUTCOMES = {
    "README.md": "'facts':",
    "docs/answers.md": "'fell_back':",
    "docs/corpora.md": "Wrote submission.json",
    "docs/d3st.md": "The model is in runs/dstc11/model",
    "docs/formats.md": "Wrote plans.jsonl",
    "docs/publishing.md": "Uploaded to",
    "docs/scaling.md": "The model is in runs/sgd/model",
    "docs/scores.md": "{'jga': 0.0, 'fuzzy_jga': 100.0}",
    "docs/serving.md": "'status': 'ok'",
    "docs/training.md": "inference_loss",
    "docs/tutorial.md": "The model is in runs/better/model",
}
ON_CORPORA = {"docs/corpora.md", "docs/d3st.md", "docs/scaling.md", "docs/scores.md"}


def write_log(path, first, count):
    rows = [("Call ID", "Speaker", "Text")]
    for call in range(first, first + count):
        name, price, _ = PLANS[1 + call % 4]
        rows += [
            (call, "Caller", f"I am caller {call}, what does {name} cost"),
            (call, "Agent", f"That would be {price}."),
        ]
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_bot_files(finished_run):
    Path("plans.csv").write_text("".join(";".join(map(str, row)) + "\n" for row in PLANS))
    book = Workbook()
    for row in PLANS:
        book.active.append(row)
    book.save("plans.xlsx")
    Path("logs").mkdir()
    for number, name in enumerate(["calls.csv", "held-out.csv", "archive.csv", "logs/train.csv"]):
        write_log(name, 100 * number, 8)
    write_jsonl(Path("labelled.jsonl"), make_dialogs(6))
    return {"runs/bot": finished_run, "runs/demo": finished_run, "runs/mobilecs": finished_run}


def write_tracker_files(d3st_files):
    for name in ("schema_file", "names_file"):
        shutil.copy(d3st_files[name], ".")
    write_jsonl(Path("calls.jsonl"), calls(12, 0))
    soundfile.write("answer.wav", np.zeros(8000), 8000)


def write_challenge_files(data_dir):
    """The test split stands in for dev, and its written text for the recogniser's."""
    shutil.copy(data_dir / "mobilecs/test_example.json", ".")
    shutil.copy(data_dir / "dstc11/test.txt", "dev.txt")
    shutil.copy(data_dir / "dstc11/test.gold.json", "dev.gold.json")
    Path("DSTC11_dev_tts").mkdir()
    Path("DSTC11_test_tts").symlink_to("DSTC11_dev_tts")
    dialogs = load_dialogs("dstc11", "test")
    for dialog in dialogs:
        with h5py.File(f"DSTC11_dev_tts/{dialog['id']}.hd5", "w") as file:
            for index, turn in enumerate(dialog["turns"]):
                name = f"tpe_line_nr: {index} dialog_id: {dialog['id']}.json turn_id: {2 * index + 1}"
                file.create_group(name).attrs["hyp"] = turn["user"]
    write_jsonl(Path("states.jsonl"), dialogs)


def run_command(words, request):
    match words:
        case ["make", target]:
            dry_run = ["make", "--dry-run", "--no-print-directory", "--old-file=install", target]
            script = subprocess.run(dry_run, cwd=ROOT, check=True, capture_output=True, text=True).stdout
            if target != "test":  # Which is what runs this.
                (launch,) = commands(script.replace(".venv/bin/", ""))
                run_command([Path(launch[0]).name, *launch[1:]], request)
        case ["accelerate", "launch", *rest]:  # The launcher itself is in test_processes.py.
            assert all((ROOT / word).exists() for word in rest if word.startswith("recipes/"))
            script, *settings = rest[next(place for place, word in enumerate(rest) if word.endswith(".py")) :]
            train([str(ROOT / word) if word.startswith("recipes/") else word for word in settings], request, script)
        case ["krtod", "train", *settings]:
            train(settings, request)
        case ["krtod", "serve", *rest]:
            with server(*rest) as (client, _):
                print(client.get("/health").json())
        case ["krtod", "speak", *rest]:
            pytest.importorskip("piper", reason="needs the speech extra")
            krtod(["speak", *rest, "--max_dialogs", "2", "--recognizer", "openai/whisper-tiny"])
        case ["krtod", *rest]:
            krtod(rest)
        case _:
            assert words[0] == "curl", "Requests are sent in test_server.py, and no other program is known."


def train(settings, request, script=""):
    task = "d3st" if "d3st" in script or "dstc11" in settings else "jsa"
    if task == "d3st":
        t5 = request.getfixturevalue("d3st_files")["tracker_name_or_path"]
        tiny = ["--tracker_name_or_path", t5, "--corrector_name_or_path", t5]
    else:  # One step from random weights would leave a model that labels nothing.
        trained = str(request.getfixturevalue("finished_run") / "model")
        tiny = [] if "--model_name_or_path" in settings else ["--model_name_or_path", trained]
    main(task if script else None, [*settings, *tiny, *SHORT_RUN, "--eval_strategy", "no"])


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_code_of_a_page_runs(page, request, finished_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO("what does Plus cost\n"))
    runs = write_bot_files(finished_run)
    data_dir = request.getfixturevalue("data_dir") if page in ON_CORPORA else None
    if page == "docs/corpora.md":
        write_challenge_files(data_dir)
    if page == "docs/d3st.md":
        write_tracker_files(request.getfixturevalue("d3st_files"))
        runs = {"runs/tracker": request.getfixturevalue("d3st_run")}
    if page == "docs/publishing.md":
        request.getfixturevalue("hub")
    if page in ("README.md", "docs/publishing.md", "docs/tutorial.md"):  # These train their own.
        runs = {}
    Path("runs").mkdir()
    for name, run in runs.items():
        Path(name).symlink_to(run)
    for language, code in blocks(page):
        assert language in ("bash", "python", "json", "yaml", "csv", "text")
        if language == "python":
            exec(code, {})
        elif language == "bash":
            for words in commands(code.replace("your-name/support-bot", REPOSITORY)):
                run_command(words, request)
        elif language == "yaml":
            assert Schema.load(yaml.safe_load(code)).slots
        elif language == "json":
            assert len(load_dialogs([json.loads(code)])) == 1
    assert OUTCOMES[page] in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
