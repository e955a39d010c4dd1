import json

import pytest
import torch
from launching import launch, weights
from tiny import command_line, make_dialogs, write_jsonl

from modeling_krtod.training import main

# Adam would blow rounding errors in near-zero gradients up to whole steps.
PLAIN_STEPS = {"optim": "sgd", "learning_rate": 0.05, "retriever_learning_rate": 0.05, "jsa_learning_rate": 0.05}


def arguments(backbones, finished_run, folder, **settings):
    folder.mkdir()
    logs = make_dialogs(8, 2, labelled=False)
    logs[0]["turns"] = [{"user": "hello?"}]  # Nothing to sample or to learn from.
    settings |= {
        "model_name_or_path": finished_run / "model",
        "unlabelled_file": write_jsonl(folder / "raw.jsonl", logs),
    }
    return command_line(backbones, folder, **PLAIN_STEPS, **settings)


def assert_same_run(folder, expected):
    for stage in ("retriever/checkpoint-4", "supervised/checkpoint-4", "jsa/checkpoint-12"):
        torch.testing.assert_close(
            weights(folder / "stages" / stage), weights(expected / "stages" / stage), atol=1e-4, rtol=1e-3
        )
    latents = [
        sorted((run / "stages/jsa/checkpoint-12/latents.jsonl").read_text().splitlines()) for run in (folder, expected)
    ]
    assert latents[0] == latents[1] != []
    results = [json.loads((run / "results.json").read_text()) | {"minutes": 0} for run in (folder, expected)]
    assert results[0] == results[1]
    assert len((folder / "predictions.jsonl").read_text().splitlines()) == 3


def test_two_processes_make_the_same_updates_as_one(backbones, finished_run, tmp_path):
    main("jsa", arguments(backbones, finished_run, tmp_path / "one"))
    # One dialog a pass, so that the processes often differ in whether they sample at all.
    split = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2}
    launch("two_cpu_processes.yaml", "jsa.py", arguments(backbones, finished_run, tmp_path / "two", **split))
    assert json.loads((tmp_path / "two/run/run.json").read_text())["processes"] == 2
    assert_same_run(tmp_path / "two/run", tmp_path / "one/run")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("config", ["ddp.yaml", "fsdp.yaml"])
def test_gpus_make_the_same_updates_as_the_cpu(backbones, finished_run, tmp_path, config):
    main("jsa", arguments(backbones, finished_run, tmp_path / "cpu"))
    processes = min(2, torch.cuda.device_count())
    if (config, processes) == ("ddp.yaml", 1):
        config = "one_device.yaml"
    argv = arguments(
        backbones, finished_run, tmp_path / "gpu", use_cpu=False, per_device_train_batch_size=4 // processes
    )
    launch(config, "jsa.py", argv, processes)
    assert_same_run(tmp_path / "gpu/run", tmp_path / "cpu/run")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_trains_adapters_in_bfloat16_by_default(backbones, finished_run, tmp_path):
    settings = {"use_cpu": False, "bf16": None, "lora_rank": 2, "activation_checkpointing": True}
    launch("one_device.yaml", "jsa.py", arguments(backbones, finished_run, tmp_path / "gpu", **settings), 1)
    assert "| `bf16` | True |" in (tmp_path / "gpu/run/model/README.md").read_text()
    assert json.loads((tmp_path / "gpu/run/results.json").read_text())["bleu"] > 0
