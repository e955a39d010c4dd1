import pytest
import torch
import yaml
from d3st_kit import PROCESSOR, SHORT_SCHEMA, calls, t5_config
from transformers import T5ForConditionalGeneration

from modeling_krtod.dialog import write_dialogs
from modeling_krtod.training.d3st_run import Arguments, train


@pytest.fixture(scope="session")
def d3st_files(tmp_path_factory):
    """The settings that name a tiny backbone, a schema and dialogs."""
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
    folder = tmp_path_factory.mktemp("d3st-run")
    layout = {"describe_slots": False, "predict_changes": True, "history_turns": 0}
    corrector = {"corrector_name_or_path": d3st_files["tracker_name_or_path"], "corrector_examples": 4800}
    rates = {"learning_rate": 6e-3, "corrector_learning_rate": 6e-3, "relative_learning_rate": False}
    sizes = {"tracker_examples": 4800, "per_device_train_batch_size": 16, "freeze_embeddings": False}
    train(Arguments(output_dir=str(folder), eval_strategy="no", **d3st_files, **layout, **corrector, **rates, **sizes))
    return folder
