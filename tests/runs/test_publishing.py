import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from huggingface_hub import ModelCard
from loopback_hub import REPOSITORY, TOKEN
from tiny import command_line, make_dialogs
from transformers import AutoModel, AutoProcessor, pipeline

from krtod.__main__ import main as krtod
from modeling_krtod import InputError, KRTODModel, KRTODProcessor
from modeling_krtod.training import main

CALL = {
    "task": "knowledge-dialog",
    "messages": [{"role": "user", "content": "what does Plus cost"}],
    "options": {"kb": make_dialogs(1)[0]["kb"], "threshold": 0.0},
}


def pushing(backbones, finished_run, folder):
    settings = {"push_to_hub": True, "hub_model_id": REPOSITORY, "max_steps": 2}
    return command_line(backbones, folder, model_name_or_path=finished_run / "model", **settings)


def sums(model):
    return {name: weight.double().sum().item() for name, weight in model.state_dict().items()}


def test_what_is_pushed_or_saved_loads_without_the_package_and_leaks_nothing(backbones, finished_run, hub, tmp_path):
    main("jsa", pushing(backbones, finished_run, tmp_path))
    assert hub.created[0].get("private") or hub.created[0]["visibility"] == "private"
    assert len(hub.commits) == 5  # A checkpoint of each stage, then the model.
    assert hub.files.keys() == {
        str(path.relative_to(tmp_path / "run/model")) for path in tmp_path.glob("run/model/**/*.*")
    }
    said = {turn[key] for dialog in make_dialogs(16, 1) for turn in dialog["turns"] for key in ("user", "system")}
    for name, content in (file for commit in hub.commits for file in commit.items()):
        assert Path(name).suffix in {".py", ".json", ".safetensors", ".md", ".svg"}
        assert [secret for secret in [*said, TOKEN, str(tmp_path.parent)] if secret.encode() in content] == [], name

    model = AutoModel.from_pretrained(tmp_path / "run/model")
    model.retriever.save_pretrained(tmp_path / "retriever")
    model.generator.save_pretrained(tmp_path / "generator")
    snippet = re.search(r"```python\n(.*?)```", hub.files["README.md"].decode(), re.DOTALL)[1]
    jobs = [
        CALL | {"model": REPOSITORY, "snippet": snippet},
        CALL | {"model": str(tmp_path / "run/stages/jsa/checkpoint-2")},
    ]
    jobs += [{"model": str(tmp_path / part)} for part in ("retriever", "generator")]
    environment = os.environ | {"HF_HOME": str(tmp_path / "home")}
    command = [sys.executable, Path(__file__).with_name("without_the_package.py"), json.dumps(jobs)]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    bot = pipeline(CALL["task"], model=str(tmp_path / "run/model"), trust_remote_code=True, device="cpu")
    whole = {"sums": sums(model), "processor": "KRTODProcessor", "answer": bot(CALL["messages"], **CALL["options"])}
    assert json.loads(done.stdout.splitlines()[-1]) == [
        whole,
        whole,
        {"sums": sums(model.retriever)},
        {"sums": sums(model.generator)},
    ]


def test_missing_credentials_fail_before_training(backbones, finished_run, hub, tmp_path, monkeypatch):
    monkeypatch.setattr("modeling_krtod.training.hub.get_token", lambda: None)
    with pytest.raises(SystemExit, match="hf auth login"):
        main("jsa", pushing(backbones, finished_run, tmp_path))
    assert not (tmp_path / "run").exists()


def test_a_failed_upload_loses_nothing_and_push_makes_up_for_it(backbones, finished_run, hub, tmp_path):
    hub.refuses_commits = True
    with pytest.raises(SystemExit, match="krtod push"):
        main("jsa", pushing(backbones, finished_run, tmp_path))
    hub.refuses_commits = False
    krtod(["push", str(tmp_path / "run"), REPOSITORY])
    assert hub.files["model.safetensors"] == (tmp_path / "run/model/model.safetensors").read_bytes()
    assert (tmp_path / "run/results.json").exists()


def test_the_cards_figures_are_the_result_files(finished_run):
    card, results = (
        ModelCard.load(finished_run / "model/README.md"),
        json.loads((finished_run / "results.json").read_text()),
    )
    figures = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert {"bleu", "entity_f1", "success", "combined"} <= figures.keys()
    assert figures == {name: results[name] for name in figures}
    assert f"| `bleu` | {results['bleu']:.2f} | {results['labelled_only']['bleu']:.2f} |" in card.text
    assert "jsa: acceptance_rate" in ElementTree.parse(finished_run / "model/curves.svg").getroot().itertext()


@pytest.mark.parametrize("part", [None, "retriever", "generator", "inference_model"])
def test_every_tensor_and_setting_survives_saving(finished_run, tmp_path, part):
    model = AutoModel.from_pretrained(finished_run / "model")
    assert type(model) is KRTODModel
    assert type(AutoProcessor.from_pretrained(finished_run / "model")) is KRTODProcessor
    model = getattr(model, part) if part else model
    for weight in model.parameters():
        weight.data.normal_()
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1
    if part == "retriever":
        assert loaded.config.threshold == model.config.threshold != 0.5


def test_a_model_from_a_later_release_is_refused(finished_run):
    with pytest.raises(InputError, match="Upgrade krtod"):
        KRTODModel.config_class(format_version=2)
