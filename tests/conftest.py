import os
from pathlib import Path

os.environ.update(HF_EVALUATE_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest  # noqa: E402
from hypothesis import Phase, settings  # noqa: E402

# Shrinking a failure can take minutes when each example runs a model.
settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None, phases=[Phase.explicit, Phase.generate]
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora."""
    if not os.environ.get("KRTOD_DATA_DIR"):
        pytest.skip("needs the real corpora: set KRTOD_DATA_DIR")
    return Path(os.environ["KRTOD_DATA_DIR"])


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """The folder of a tiny random backbone for each model type."""
    import tiny

    folder = tmp_path_factory.mktemp("backbones")
    return {name: tiny.save_backbone(folder / name, name) for name in tiny.LANGUAGE_MODELS | tiny.ENCODERS}


@pytest.fixture(scope="session")
def finished_run(backbones, tmp_path_factory):
    """The folder of a whole JSA run, long enough that the model answers and its proposals are well formed."""
    import tiny

    from modeling_krtod.training import main

    folder = tmp_path_factory.mktemp("finished")
    rates = {"learning_rate": 1e-2, "retriever_learning_rate": 5e-3, "jsa_learning_rate": 1e-3}
    main(
        "jsa",
        tiny.command_line(
            backbones, folder, num_train_epochs=40, retriever_epochs=10, freeze_embeddings=False, **rates
        ),
    )
    return folder / "run"


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for the Hub, to which this process's uploads go."""
    from huggingface_hub import constants
    from loopback_hub import TOKEN, loopback_hub

    with loopback_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.address)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("HF_ENDPOINT", hub.address)
        monkeypatch.setenv("HF_HUB_DISABLE_XET", "1")
        yield hub


@pytest.fixture(scope="session")
def d3st_files(tmp_path_factory):
    """The settings that name a tiny backbone, a schema and dialogs."""
    import torch
    import yaml
    from d3st_kit import PROCESSOR, SHORT_SCHEMA, calls, t5_config
    from transformers import T5ForConditionalGeneration

    from modeling_krtod.dialog import write_dialogs

    folder = tmp_path_factory.mktemp("d3st")
    torch.manual_seed(0)
    T5ForConditionalGeneration(t5_config()).save_pretrained(folder / "t5")
    PROCESSOR.tokenizer.save_pretrained(folder / "t5")
    (folder / "schema.yaml").write_text(yaml.safe_dump({"table": SHORT_SCHEMA["table"]}))
    (folder / "names.csv").write_text("table-name\nGolden Curry\nPeñafiel\n", encoding="utf-8")
    for seed, (split, count) in enumerate({"train": 80, "validation": 12, "test": 12}.items()):
        write_dialogs(calls(count, seed), folder / f"{split}.jsonl")
    files = {f"{split}_file": f"{split}.jsonl" for split in ("train", "validation", "test")}
    files |= {"schema_file": "schema.yaml", "names_file": "names.csv", "tracker_name_or_path": "t5"}
    return {name: str(folder / file) for name, file in files.items()} | {"disable_tqdm": True}


@pytest.fixture(scope="session")
def d3st_run(d3st_files, tmp_path_factory):
    """The folder of a whole run that has learned the made-up calls."""
    from modeling_krtod.training.d3st_run import Arguments, train

    folder = tmp_path_factory.mktemp("d3st-run")
    layout = {"describe_slots": False, "predict_changes": True, "history_turns": 0}
    corrector = {"corrector_name_or_path": d3st_files["tracker_name_or_path"], "corrector_examples": 4800}
    rates = {"learning_rate": 6e-3, "corrector_learning_rate": 6e-3, "relative_learning_rate": False}
    sizes = {"tracker_examples": 4800, "per_device_train_batch_size": 16, "freeze_embeddings": False}
    train(Arguments(output_dir=str(folder), eval_strategy="no", **d3st_files, **layout, **corrector, **rates, **sizes))
    return folder
