"""The whole KRTOD model (Eq. 2 and 3)."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from transformers.utils import ModelOutput

from .configuration_krtod import KRTODConfig
from .modeling_generator import KRTODGenerator, Row
from .modeling_rescorer import Lineup
from .modeling_retriever import KRTODRetriever, Pair
from .pipeline_dialog import DIALOG_TASK, KnowledgeDialogPipeline
from .pretrained import PortableModel

__all__ = ["KRTODModel", "KRTODOutput"]


@dataclass
class KRTODOutput(ModelOutput):
    fact_logits: torch.Tensor | None = None
    generator_log_likelihoods: torch.Tensor | None = None
    inference_log_likelihoods: torch.Tensor | None = None
    rescored_logits: torch.Tensor | None = None


class KRTODModel(PortableModel):
    """Holds `.retriever` and `.generator`, which answer, and `.inference_model`, which proposes missing labels."""

    config: KRTODConfig
    config_class = KRTODConfig
    main_input_name = "generator_rows"
    pipelines = {DIALOG_TASK: KnowledgeDialogPipeline}

    def __init__(
        self,
        config: KRTODConfig,
        retriever: KRTODRetriever | None = None,
        generator: KRTODGenerator | None = None,
        inference_model: KRTODGenerator | None = None,
    ) -> None:
        super().__init__(config)
        self.retriever = retriever or KRTODRetriever(config.retriever_config)
        self.generator = generator or KRTODGenerator(config.generator_config)
        if inference_model is None and config.inference_config:
            inference_model = KRTODGenerator(config.inference_config)
        self.inference_model: Any = inference_model
        self.post_init()

    @classmethod
    def from_parts(
        cls, retriever: KRTODRetriever, generator: KRTODGenerator, with_inference_model: bool = True
    ) -> "KRTODModel":
        """The inference model starts as a copy of the generator."""
        inference_model = copy.deepcopy(generator) if with_inference_model else None
        config = KRTODConfig(
            retriever_config=retriever.config,
            generator_config=generator.config,
            inference_config=inference_model and inference_model.config,
        )
        return cls(config, retriever, generator, inference_model)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        # In training the two language models share their frozen weights. On disk each part is whole.
        weights = kwargs.pop("state_dict", None) or self.state_dict()
        generator = {weight.data_ptr(): weight for name, weight in weights.items() if name.startswith("generator.")}
        copy_of = cache(lambda address: generator[address].clone())
        for name, weight in weights.items():
            if name.startswith("inference_model.") and weight.data_ptr() in generator:
                weights[name] = copy_of(weight.data_ptr())
        super().save_pretrained(save_directory, *args, state_dict=weights, **kwargs)

    def forward(
        self,
        pairs: Sequence[Pair] = (),
        generator_rows: Sequence[Row] = (),
        inference_rows: Sequence[Row] = (),
        lineups: Sequence[Lineup] = (),
    ) -> KRTODOutput:
        """Run each part on its inputs, which `KRTODProcessor` builds. `lineups` are the rescorer's."""
        return KRTODOutput(
            fact_logits=self.retriever(pairs).logits if pairs else None,
            rescored_logits=self.retriever.rescorer(lineups) if lineups else None,
            generator_log_likelihoods=self.generator(generator_rows).log_likelihoods if generator_rows else None,
            inference_log_likelihoods=self.inference_model(inference_rows).log_likelihoods if inference_rows else None,
        )
