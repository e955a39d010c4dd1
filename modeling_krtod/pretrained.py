"""What every config and model of the project shares: a format version, adapters, and code that travels."""

import importlib
import os
from typing import Any, ClassVar

from transformers import Pipeline, PreTrainedConfig, PreTrainedModel
from transformers.dynamic_module_utils import custom_object_save
from transformers.pytorch_utils import Conv1D

from .errors import InputError

__all__ = ["FORMAT_VERSION", "PortableModel", "VersionedConfig"]

FORMAT_VERSION = 1


class VersionedConfig(PreTrainedConfig):
    """`lora_rank` is that of the adapters on the model's backbone, or 0 if it has none."""

    format_version: int = FORMAT_VERSION
    lora_rank: int = 0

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

    def post_init(self) -> None:
        super().post_init()
        for module in self.modules():
            # Nesting a config unsets its attention, and a causal model would then run without its mask.
            if isinstance(module, PreTrainedModel) and module.config._attn_implementation is None:
                module.config._attn_implementation_internal = "sdpa" if module._supports_sdpa else "eager"
        if self.config.lora_rank:
            self.add_lora(self.config.lora_rank)

    def backbones(self) -> list[PreTrainedModel]:
        """The transformers models that this one holds directly."""
        children = self.children()
        return [child for child in children if isinstance(child, PreTrainedModel) and not hasattr(child, "backbones")]

    def add_lora(self, rank: int) -> None:
        peft = importlib.import_module("peft")  # An import statement would make every saved model need peft.
        for backbone in self.backbones():
            transposed = any(isinstance(module, Conv1D) for module in backbone.modules())
            lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed)
            peft.inject_adapter_in_model(lora, backbone)
            self.config.lora_rank = rank

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        type(self.config).register_for_auto_class()
        type(self).register_for_auto_class("AutoModel")
        for module in self.modules():
            if isinstance(module, PreTrainedModel):
                module.config.name_or_path = ""  # It may be a local path.
        if self.pipelines:
            self.config.custom_pipelines = {
                task: {"impl": f"{pipeline.__module__.rpartition('.')[2]}.{pipeline.__name__}", "pt": ["AutoModel"]}
                for task, pipeline in self.pipelines.items()
            }
        super().save_pretrained(save_directory, *args, **kwargs)
        for pipeline in self.pipelines.values():
            custom_object_save(pipeline, save_directory)
