"""Opening a model for a command."""

from typing import Any

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.utils import logging

from modeling_krtod import InputError
from modeling_krtod.pretrained import VersionedConfig

__all__ = ["load_pipeline"]


def load_pipeline(name_or_path: str) -> Any:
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
    return pipeline(model, processor=AutoProcessor.from_pretrained(name_or_path, trust_remote_code=False), task=task)
