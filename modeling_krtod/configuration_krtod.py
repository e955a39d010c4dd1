"""Configs of the KRTOD models."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .errors import InputError
from .pretrained import VersionedConfig

__all__ = ["KRTODConfig", "KRTODGeneratorConfig", "KRTODRetrieverConfig"]

RETRIEVER_LAYOUTS = ("packed", "pair")


class KRTODRetrieverConfig(VersionedConfig):
    """
    Args:
        encoder_config: Any BERT-style encoder's.
        layout: "packed" encodes the context once for all facts. In "pair", the paper's, it also sees each fact.
        threshold: The probability from which a fact is selected.
        has_rescorer: Whether there are weights for comparing facts with each other. The paper has none.
        rescored_facts: How many of a turn's best facts they compare. With 0, every score is Eq. 4's.
    """

    model_type = "krtod_retriever"
    sub_configs_defaults = {"encoder_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}

    encoder_config: PreTrainedConfig | dict | None = None
    layout: str = "packed"
    threshold: float = 0.5
    has_rescorer: bool = False
    rescored_facts: int = 0

    def __post_init__(self, **kwargs: Any) -> None:
        if self.layout not in RETRIEVER_LAYOUTS:
            raise InputError(f"The retriever's layout is {self.layout!r}; choose from {', '.join(RETRIEVER_LAYOUTS)}.")
        if self.rescored_facts and not self.has_rescorer:
            raise InputError("This retriever has no rescorer, so `rescored_facts` must be 0.")
        super().__post_init__(**kwargs)


class KRTODGeneratorConfig(VersionedConfig):
    """Describes the generator or the inference model. `lm_config` is a causal language model's."""

    model_type = "krtod_generator"
    sub_configs_defaults = {"lm_config": SubConfigSpec(config_class=AutoConfig, model_type="gpt2")}

    lm_config: PreTrainedConfig | dict | None = None


class KRTODConfig(VersionedConfig):
    """One config a part. A model without `inference_config` answers, but cannot learn from unlabelled dialogs.

    Args:
        choose_facts: "retrieved", or "all" for a generator that was trained with the whole KB in its prompt.
        fact_prior: Whether the inference model has also learned which facts a context makes likely. Where the KB is
            unknown, the sampler then weighs by that, and takes only facts that support the response's figures.
        fallback_response: The response when none is found whose values are all supported.
    """

    model_type = "krtod"
    sub_configs_defaults = {
        "retriever_config": SubConfigSpec(config_class=KRTODRetrieverConfig),
        "generator_config": SubConfigSpec(config_class=KRTODGeneratorConfig),
        "inference_config": SubConfigSpec(config_class=KRTODGeneratorConfig, optional=True),
    }

    retriever_config: Any = None
    generator_config: Any = None
    inference_config: Any = None
    choose_facts: str = "retrieved"
    fact_prior: bool = False
    fallback_response: str = "I'm sorry, I don't have that information."
