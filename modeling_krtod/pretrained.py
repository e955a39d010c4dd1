"""What every config and model of the project shares: a format version, and code that travels with the weights."""

import os
from typing import Any, ClassVar

from transformers import Pipeline, PreTrainedConfig, PreTrainedModel
from transformers.dynamic_module_utils import custom_object_save

from .errors import InputError

__all__ = ["FORMAT_VERSION", "PortableModel", "VersionedConfig"]

FORMAT_VERSION = 1


class VersionedConfig(PreTrainedConfig):
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"This model has format version {self.format_version}, and this krtod reads up to {FORMAT_VERSION}. "
                "Upgrade krtod."
            )
        super().__post_init__(**kwargs)


class PortableModel(PreTrainedModel):
    """Saves its own code, and that of its `pipelines`, so that the folder loads where krtod is not installed."""

    _supports_sdpa = True
    supports_gradient_checkpointing = True
    pipelines: ClassVar[dict[str, type[Pipeline]]] = {}

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        type(self.config).register_for_auto_class()
        type(self).register_for_auto_class("AutoModel")
        if self.pipelines:
            self.config.custom_pipelines = {
                task: {"impl": f"{pipeline.__module__.rpartition('.')[2]}.{pipeline.__name__}", "pt": ["AutoModel"]}
                for task, pipeline in self.pipelines.items()
            }
        super().save_pretrained(save_directory, *args, **kwargs)
        for pipeline in self.pipelines.values():
            custom_object_save(pipeline, save_directory)
