import json
import re

import pytest
import torch
from launching import launch, weights
from loopback_hub import REPOSITORY

from krtod.__main__ import main as krtod

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def command_line(d3st_files, folder, **settings):
    settings |= {"corrector_name_or_path": d3st_files["tracker_name_or_path"], "max_steps": 3, "eval_strategy": "no"}
    settings |= d3st_files | {"max_eval_dialogs": 3, "max_test_dialogs": 3, "output_dir": folder}
    return [word for name, value in settings.items() for word in (f"--{name}", str(value))]


def test_two_processes_train_adapters_and_push_a_model_whose_card_runs(d3st_files, hub, tmp_path, capsys):
    settings = {"lora_rank": 2, "merge_adapters": False, "activation_checkpointing": True, "use_cpu": True}
    argv = command_line(d3st_files, tmp_path / "run", push_to_hub=True, hub_model_id=REPOSITORY, **settings)
    launch("two_cpu_processes.yaml", "d3st.py", argv)
    model = tmp_path / "run/model"
    assert json.loads((tmp_path / "run/run.json").read_text())["processes"] == 2
    adapted = {name.split(".")[0] for name, weight in weights(model).items() if "lora_B" in name and weight.any()}
    assert adapted == {"tracker", "corrector"}
    assert hub.files.keys() == {path.name for path in model.iterdir()}
    for name, content in (file for commit in hub.commits for file in commit.items()):
        assert b"okay what else" not in content, name
        assert str(tmp_path.parent).encode() not in content, name

    snippet = re.search(r"```python\n(.*?)```", hub.files["README.md"].decode(), re.DOTALL)[1]
    exec(snippet.replace(REPOSITORY, str(model)))
    assert "'state':" in capsys.readouterr().out
    krtod(["predict", str(model), d3st_files["test_file"], "--output", str(tmp_path / "all.jsonl")])
    scored = (tmp_path / "run/predictions.jsonl").read_text().splitlines()
    assert len(set(scored)) == 3
    assert set(scored) <= set((tmp_path / "all.jsonl").read_text().splitlines())


@needs_gpu
@pytest.mark.parametrize("config", ["one_device.yaml", "fsdp.yaml"])
def test_the_recipe_runs_on_gpus(d3st_files, tmp_path, config):
    processes = min(2, torch.cuda.device_count()) if config == "fsdp.yaml" else 1
    launch(config, "d3st.py", command_line(d3st_files, tmp_path), processes)
    assert len((tmp_path / "predictions.jsonl").read_text().splitlines()) == 3
    assert all(weight.isfinite().all() for weight in weights(tmp_path / "model").values())
