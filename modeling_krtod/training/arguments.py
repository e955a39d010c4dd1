"""The settings that every recipe has."""

from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import TrainingArguments

from ..errors import InputError
from ..precision import has_fast_bf16

__all__ = ["RecipeArguments", "setting"]


def setting(default: Any, meaning: str, **argparse_options: Any) -> Any:
    return field(default=default, metadata={"help": meaning, **argparse_options})


@dataclass
class RecipeArguments(TrainingArguments):
    """`TrainingArguments`, with the data and the choices that both methods share."""

    dataset_name: str | None = setting(None, "A built-in corpus, or a folder with a file for each split.")
    data_dir: str | None = setting(None, "Where the corpora are kept. Default: $KRTOD_DATA_DIR, else a download.")
    train_file: str | None = setting(None, "Training dialogs.")
    validation_file: str | None = setting(None, "Validation dialogs. Default: a tenth of the labelled, up to 500.")
    test_file: str | None = setting(None, "Test dialogs, scored once at the end.")
    encoding: str | None = setting(None, "The text encoding of your files, if it is not UTF-8.")
    max_train_dialogs: int | None = setting(None, "Train on a random sample of this size.")
    max_eval_dialogs: int | None = setting(None, "Validate on a random sample of this size.")
    max_test_dialogs: int | None = setting(None, "Test on a random sample of this size: for trial runs only.")
    model_name_or_path: str | None = setting(None, "A trained krtod model to start from, instead of backbones.")

    lora_rank: int = setting(0, "Train LoRA adapters of this rank instead of the backbones' weights.")
    merge_adapters: bool = setting(True, "Merge the adapters into the exported weights.")
    freeze_embeddings: bool = setting(True, "Leave token embeddings as pretrained, unless tokens were added.")
    dropout: float = setting(0.0, "The rate of every dropout layer.")

    output_dir: str = setting("runs/krtod", "Where the run is kept. Running the same command again resumes it.")
    bf16: bool | None = setting(None, "Compute in bfloat16. Default: wherever the device is faster for it.")
    cpu_threads: int | None = setting(None, "Threads a process on a CPU. Default: the processes share all cores.")
    hub_private_repo: bool = setting(True, "Whether a new Hub repository is private.")
    warmup_steps: float = setting(0.05, "Steps, or the share of a stage, over which the learning rate rises.")
    eval_strategy: str = setting("steps", "When to validate, besides at a stage's end: no, steps or epoch.")
    eval_steps: float = setting(0.25, "Steps, or the share of a stage, between validations.")
    logging_steps: float = setting(0.05, "Steps, or the share of a stage, between log lines.")
    log_level: str = setting("error", "How much transformers itself logs.")
    save_total_limit: int = setting(1, "How many of a stage's latest checkpoints to keep, besides its best.")

    def __post_init__(self) -> None:
        self.use_cpu: bool = self.use_cpu or not torch.accelerator.is_available()
        if self.bf16 is None:
            self.bf16 = not self.fp16 and has_fast_bf16(
                "cpu" if self.use_cpu else torch.accelerator.current_accelerator().type
            )
        if self.use_cpu:
            self.dataloader_pin_memory = False
        if self.ddp_find_unused_parameters is None:  # type: ignore[has-type]
            self.ddp_find_unused_parameters = False
        self.require("at least 1", lambda value: value >= 1, "per_device_train_batch_size", "save_total_limit")
        self.require(
            "at least 1", lambda value: value >= 1, "max_train_dialogs", "max_eval_dialogs", "max_test_dialogs"
        )
        self.require("0 or more", lambda value: value >= 0, "lora_rank", "learning_rate", "num_train_epochs")
        self.require("from 0 to below 1", lambda value: 0 <= value < 1, "dropout")
        super().__post_init__()

    def require(self, rule: str, holds: Any, *names: str) -> None:
        for name in names:
            if (value := getattr(self, name)) is not None and not holds(value):
                raise InputError(f"{name} is {value}, but must be {rule}.")
