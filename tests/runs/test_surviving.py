import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import command_line

from modeling_krtod.training import main

STEP = "modeling_krtod.training.trainer.StageTrainer.compute_loss"
KILLS = [
    (STEP, 1),  # Before any checkpoint.
    ("torch.save", 5),  # While the second checkpoint is written.
    ("modeling_krtod.training.run.write_json", 1),  # The retriever is trained, but not marked as done.
    (STEP, 4),
    ("modeling_krtod.training.trainer.commit", 1),  # A checkpoint is whole, but has no name yet.
    ("modeling_krtod.training.trainer.discard", 1),  # It has its name, and the old one is still there.
    (STEP, 4),
    ("modeling_krtod.training.latent_cache.LatentCache.save", 2),
    ("modeling_krtod.training.sampler.MISSampler.log_weights", 4),
    ("os.fsync", 20),
    ("modeling_krtod.training.run.write_card", 1),  # Halfway through the export.
    ("modeling_krtod.training.run.write_dialogs", 1),
]


def arguments(backbones, finished_run, folder):
    settings = {"model_name_or_path": finished_run / "model", "save_steps": 2, "dropout": 0.1, "max_eval_dialogs": 1}
    return command_line(backbones, folder, **settings)


@pytest.fixture(scope="module")
def unbroken(backbones, finished_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    main("jsa", arguments(backbones, finished_run, folder))
    return folder / "run"


def break_and_resume(argv, moments):
    script = Path(__file__).with_name("breaking_runs.py")
    done = subprocess.run([sys.executable, script, "jsa", json.dumps(moments), *argv], capture_output=True, text=True)
    outcomes = json.loads(done.stdout.splitlines()[-1])
    assert outcomes[-1][0] == 0, done.stderr
    return outcomes[:-1]


def assert_same_result(folder, unbroken):
    for name in ("model/model.safetensors", "predictions.jsonl", "stages/jsa/checkpoint-12/latents.jsonl"):
        assert (folder / name).read_bytes() == (unbroken / name).read_bytes() != b""


def test_a_run_killed_at_any_moment_resumes_to_the_same_weights(backbones, finished_run, unbroken, tmp_path):
    outcomes = break_and_resume(arguments(backbones, finished_run, tmp_path), [(*kill, "SIGKILL") for kill in KILLS])
    assert [code for code, _ in outcomes] == [-signal.SIGKILL] * len(KILLS)
    assert len({tuple(saved) for _, saved in outcomes}) >= 8
    assert_same_result(tmp_path / "run", unbroken)


def test_signals_save_first_and_a_full_disk_costs_no_checkpoint(backbones, finished_run, unbroken, tmp_path):
    moments = [(STEP, 1, "SIGINT"), ("torch.save", 2, "disk full"), (STEP, 2, "SIGTERM")]
    assert break_and_resume(arguments(backbones, finished_run, tmp_path), moments) == [
        [128 + signal.SIGINT, ["retriever/checkpoint-1"]],
        [1, ["retriever/checkpoint-1"]],
        [128 + signal.SIGTERM, ["retriever/checkpoint-3"]],
    ]
    assert_same_result(tmp_path / "run", unbroken)
