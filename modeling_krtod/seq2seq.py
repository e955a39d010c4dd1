"""What the tracker and the corrector share: a T5 that scores targets without padding them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, PreTrainedModel, T5ForConditionalGeneration
from transformers.utils import ModelOutput

from .configuration_d3st import T5PartConfig
from .continuation import Continuation, Grammar, Tokens
from .errors import InputError
from .pretrained import PortableModel
from .processing_d3st import IGNORED, D3STProcessor

__all__ = ["Seq2SeqOutput", "T5Part", "map_batches"]

_BATCH_TOKENS = 8192
_BATCH_ROWS = 96
# A CPU is as fast on this many tokens as on more, and small batches need little padding.
_CPU_ENCODER_TOKENS = 512

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")


def map_batches(
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    length: Callable[[Item], int],
    known: dict[Any, Any] | None = None,
    batch_tokens: int = _BATCH_TOKENS,
) -> list[Result]:
    """`function` of each item, in batches of about one length. Each result is computed once, and kept in `known`."""
    known = {} if known is None else known
    pending = sorted((item for item in dict.fromkeys(items) if item not in known), key=length)
    while pending:
        batch = [pending.pop() for _ in range(min(len(pending), _BATCH_ROWS, batch_tokens // length(pending[-1]) or 1))]
        known.update(zip(batch, function(batch), strict=True))
    return [known[item] for item in items]


@dataclass
class Seq2SeqOutput(ModelOutput):
    """`log_likelihoods` is log p(target | input) of each row, and `loss` the mean of their negatives."""

    loss: torch.Tensor
    log_likelihoods: torch.Tensor | None = None


class T5Part(PortableModel):
    config: T5PartConfig

    def __init__(self, config: T5PartConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or T5ForConditionalGeneration(config.backbone_config)
        if config.separate_head:
            self._untie_head()
        self.post_init()

    def _untie_head(self) -> None:
        """Else the library's next `tie_weights` would overwrite FLAN-T5's output layer with its embeddings."""
        backbone = self.backbone
        tied = {name: source for name, source in backbone._tied_weights_keys.items() if name != "lm_head.weight"}
        backbone._tied_weights_keys, backbone.all_tied_weights_keys = tied, dict(tied)
        if backbone.lm_head.weight is backbone.shared.weight:
            backbone.lm_head.weight = torch.nn.Parameter(backbone.shared.weight.detach().clone())

    @classmethod
    def from_backbone(cls, name_or_path: str, **settings: Any) -> Self:
        """Start from a pretrained T5 or FLAN-T5. `settings` go to the config."""
        config = AutoConfig.from_pretrained(name_or_path)
        if config.model_type != "t5":
            raise InputError(f"{name_or_path} is a {config.model_type} model. Choose a T5 or FLAN-T5.")
        if config.dense_act_fn == "gelu_new":
            config.dense_act_fn = "gelu_pytorch_tanh"  # The same function in one kernel.
        backbone = T5ForConditionalGeneration.from_pretrained(name_or_path, config=config, dtype=torch.float32)
        separate_head = backbone.lm_head.weight is not backbone.shared.weight
        return cls(cls.config_class(backbone_config=backbone.config, separate_head=separate_head, **settings), backbone)

    def encode(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.backbone.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state

    def encode_rows(self, rows: Sequence[Tokens], processor: D3STProcessor) -> tuple[torch.Tensor, torch.Tensor]:
        """The encoder's output, padded, and its mask."""

        def encode(batch: list[Tokens]) -> list[torch.Tensor]:
            encoded = self.encode(**{name: values.to(self.device) for name, values in processor(batch).items()})
            return [states[: len(tokens)] for states, tokens in zip(encoded, batch, strict=True)]

        batch_tokens = _CPU_ENCODER_TOKENS if self.device.type == "cpu" else _BATCH_TOKENS
        encoded = pad_sequence(map_batches(encode, rows, len, batch_tokens=batch_tokens), batch_first=True)
        return encoded, processor(rows)["attention_mask"].to(self.device)

    def continuation(self, grammar: Grammar, max_tokens: int) -> Continuation:
        return Continuation((self.backbone.config.decoder_start_token_id,), grammar, max_tokens)

    def log_likelihoods(
        self, encoded: torch.Tensor, attention_mask: torch.Tensor, labels: torch.Tensor
    ) -> torch.Tensor:
        """Targets differ widely in length, so they are decoded end to end in one row, each masked from the others."""
        is_target, is_input = labels != IGNORED, attention_mask.bool()
        target_rows, input_rows = is_target.nonzero()[:, 0], is_input.nonzero()[:, 0]

        def additive(visible: torch.Tensor) -> torch.Tensor:
            return torch.where(visible, 0.0, torch.finfo(torch.bfloat16).min / 2).to(encoded.dtype)[None, None]

        logits = self.backbone(
            encoder_outputs=(encoded[is_input][None],),
            attention_mask=additive(target_rows[:, None] == input_rows),
            decoder_input_ids=self.backbone.prepare_decoder_input_ids_from_labels(labels)[is_target][None],
            decoder_attention_mask=additive((target_rows[:, None] == target_rows).tril()),
            use_cache=False,
        ).logits[0]
        losses = torch.nn.functional.cross_entropy(logits.float(), labels[is_target], reduction="none")
        return losses.new_zeros(len(labels)).index_add(0, target_rows, -losses)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, labels: torch.Tensor) -> Seq2SeqOutput:
        log_likelihoods = self.log_likelihoods(self.encode(input_ids, attention_mask), attention_mask, labels)
        return Seq2SeqOutput(loss=-log_likelihoods.mean(), log_likelihoods=log_likelihoods)
