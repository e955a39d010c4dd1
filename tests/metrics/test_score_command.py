import json
from pathlib import Path

import pytest
from scoring_examples import DATA, KB, PRICE, dialog, full_turn

from datasets_scripts import load_dialogs
from krtod.__main__ import main
from modeling_krtod.dialog import write_dialogs
from modeling_krtod.metrics import score_dialogs

REFERENCES = [dialog(full_turn(), id=f"d{index}", kb=KB) for index in range(4)]
FLAWED = full_turn(system="No idea.", state={}, facts=[{**DATA, "score": 0.8}], candidates=[{**PRICE, "score": 0.2}])
PREDICTIONS = [dialog(FLAWED, id="d3"), *REFERENCES[:3]]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        "gold": REFERENCES,
        "ours": PREDICTIONS,
        "short": PREDICTIONS[1:],
        "bare": [dialog({}, id=item["id"]) for item in REFERENCES],
    }
    for name, dialogs in contents.items():
        write_dialogs(dialogs, f"{name}.jsonl")


def test_json_holds_the_librarys_numbers(capsys):
    main(["score", "ours.jsonl", "gold.jsonl", "--json", "--against", "gold.jsonl"])
    result, scores = json.loads(capsys.readouterr().out), score_dialogs(PREDICTIONS, REFERENCES)
    assert {name: result[name] for name in scores} == scores
    assert result["intervals"].keys() == result["against"].keys() == scores.keys()
    assert result["intervals"]["jga"] == [25, 100]
    assert result["against"]["jga"]["difference"] == -25
    assert "tok:13a" in result["bleu_signature"]


def test_table_shows_the_test_and_warns_of_few_dialogs(capsys):
    main(["score", "ours.jsonl", "gold.jsonl", "--against", "gold.jsonl"])
    output = capsys.readouterr().out
    assert "jga 75.00 25.00 to 100.00 100.00 -25.00 -75.00 to 0.00 0.317" in " ".join(output.split())
    assert "fewer than 50 dialogs" in output
    assert "tok:13a" in output


def test_report_is_written_once_and_never_overwritten():
    command = ["score", "ours.jsonl", "gold.jsonl", "--report", "out/report.html"]
    main(command)
    assert "from 0.80 down to 0.20" in Path("out/report.html").read_text(encoding="utf-8")
    Path("out/report.html").write_text("mine")
    with pytest.raises(SystemExit, match="report.html already exists"):
        main(command)
    assert Path("out/report.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("short.jsonl gold.jsonl", "short.jsonl: 1 dialog.* no prediction .'d3'"),
        ("ours.jsonl gold.jsonl --against short.jsonl", "short.jsonl: 1 dialog"),
        ("bare.jsonl gold.jsonl", "Nothing to score"),
        ("ours.jsonl gold.jsonl --against bare.jsonl", "share no score"),
        ("absent.jsonl gold.jsonl", "absent.jsonl"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_report(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["score", *arguments.split(), "--report", "report.html"])
    assert not Path("report.html").exists()


def test_a_corpus_name_means_its_test_split(capsys):
    write_dialogs(load_dialogs("demo", "test"), "demo.jsonl")
    main(["score", "demo.jsonl", "demo", "--json"])
    assert json.loads(capsys.readouterr().out)["combined"] == 300
    with pytest.raises(SystemExit, match="no prediction"):
        main(["score", "demo.jsonl", "demo", "--split", "validation"])
