"""Configs of the spoken dialog state tracker and its parts."""

from typing import Any

from transformers import PreTrainedConfig, T5Config
from transformers.configuration_utils import SubConfigSpec

from .errors import InputError
from .pretrained import VersionedConfig
from .spoken_forms import TIME_FORMATS

__all__ = ["ASRCorrectorConfig", "D3STConfig", "SpokenD3STConfig", "T5PartConfig"]


class T5PartConfig(VersionedConfig):
    """
    Args:
        backbone_config: That of T5 or FLAN-T5.
        separate_head: Whether the output layer has its own weights, as in FLAN-T5. T5's config no longer says so.
    """

    sub_configs_defaults = {"backbone_config": SubConfigSpec(config_class=T5Config)}

    backbone_config: PreTrainedConfig | dict | None = None
    separate_head: bool = False


class D3STConfig(T5PartConfig):
    """The defaults are the paper's layout.

    Args:
        schema: The services tracked when a call gives none, in SGD's form.
        describe_slots: Put indexed descriptions in the prompt and answer with indices. Otherwise the answer names the
            slots and the schema only constrains it, which is much cheaper but carries over less to a new schema.
        predict_changes: Show the state so far and predict what changed, instead of the whole state.
        history_turns: How many exchanges are read before the last. `None` reads all that fit.
        alternative_words: How many words from the recogniser's other hypotheses are read.
        read_confidences: Also read which words the recogniser doubts, where a turn has `confidences`.
        max_input_tokens: Past this, a dialog loses its oldest turns.
        name_similarity: The Levenshtein ratio from which a name is repaired. `None` repairs no misheard names.
        only_listed_names: A slot's name list is complete, so a value that repair cannot match to it is ignored.
        time_format: "12h" or "24h", the form of times in a state. `None` leaves them as they were said.
        name_list_bytes: The size of the packed name list, which is saved with the weights.
    """

    model_type = "d3st"

    schema: list[dict[str, Any]] | None = None
    describe_slots: bool = True
    predict_changes: bool = False
    history_turns: int | None = None
    alternative_words: int = 0
    read_confidences: bool = False
    max_input_tokens: int = 1024
    name_similarity: float | None = 0.85
    only_listed_names: bool = False
    time_format: str | None = None
    name_list_bytes: int = 0

    def __post_init__(self, **kwargs: Any) -> None:
        if self.history_turns is not None and not self.predict_changes:
            raise InputError("With `history_turns` set, earlier values would be forgotten. Set `predict_changes` too.")
        if self.time_format not in (None, *TIME_FORMATS):
            raise InputError(f"`time_format` is {self.time_format!r}; choose from {', '.join(TIME_FORMATS)}.")
        if self.name_similarity is not None and not 0 < self.name_similarity <= 1:
            raise InputError(f"`name_similarity` is {self.name_similarity}; give a ratio above 0 and at most 1.")
        super().__post_init__(**kwargs)


class ASRCorrectorConfig(T5PartConfig):
    """
    Args:
        num_hypotheses: How many of the recogniser's hypotheses are read, the best included.
        margin: By how much, in nats, a correction must be more likely than the text as heard.
        max_input_tokens: A longer utterance is left as heard.
    """

    model_type = "asr_corrector"

    num_hypotheses: int = 1
    margin: float = 1.0
    max_input_tokens: int = 256


class SpokenD3STConfig(VersionedConfig):
    """One config a part. Without `corrector_config`, text is tracked as heard."""

    model_type = "spoken_d3st"
    sub_configs_defaults = {
        "tracker_config": SubConfigSpec(config_class=D3STConfig),
        "corrector_config": SubConfigSpec(config_class=ASRCorrectorConfig, optional=True),
    }

    tracker_config: D3STConfig | dict | None = None
    corrector_config: ASRCorrectorConfig | dict | None = None
