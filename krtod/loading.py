"""Opening a model for a command."""

from argparse import Namespace
from typing import Any

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.utils import logging

from modeling_krtod import InputError
from modeling_krtod.pipeline_dialog import DIALOG_TASK
from modeling_krtod.pipeline_tracking import TRACKING_TASK
from modeling_krtod.pretrained import VersionedConfig

__all__ = ["load_pipeline", "task_options"]

_TASK_OPTIONS = {
    DIALOG_TASK: ("kb", "threshold", "fallback", "choose_facts", "tracker", "ungrounded"),
    TRACKING_TASK: ("schema", "names", "recognizer"),
}


def load_pipeline(name_or_path: str, wanted_task: str | None = None) -> Any:
    """The pipeline of a folder or Hub repository. It runs this package's code, never the copy saved with the model."""
    logging.disable_progress_bar()
    remedy = "Give the `model` folder of a run, or a Hub repository made from one."
    try:
        config = AutoConfig.from_pretrained(name_or_path, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{name_or_path} cannot be opened as a model. {remedy}\n{error}") from error
    if not isinstance(config, VersionedConfig) or not getattr(config, "custom_pipelines", None):
        raise InputError(f"{name_or_path} is a {config.model_type} model, which cannot hold a dialog. {remedy}")
    model = AutoModel.from_pretrained(name_or_path, trust_remote_code=False)
    ((task, pipeline),) = model.pipelines.items()
    if wanted_task not in (None, task):
        raise InputError(f"{name_or_path} is a {task} model, and a {wanted_task} one is needed here.")
    return pipeline(model, processor=AutoProcessor.from_pretrained(name_or_path, trust_remote_code=False), task=task)


def task_options(pipeline: Any, args: Namespace) -> dict[str, Any]:
    """The options on the command line that are for one kind of model. Those for the other kind are refused."""
    names = (name for names in _TASK_OPTIONS.values() for name in names)
    options = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    for name in options.keys() - _TASK_OPTIONS[pipeline.task]:
        raise InputError(f"{args.model} is a {pipeline.task} model, which has no use for --{name}. Leave it out.")
    return options
