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
