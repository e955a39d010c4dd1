"""The knowledge retriever (Eq. 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_krtod import KRTODRetrieverConfig
from .continuation import Tokens
from .modeling_rescorer import FactRescorer
from .packing import TokenTree
from .prepared_weights import prepared_weights
from .pretrained import PortableModel

__all__ = ["KRTODRetriever", "KRTODRetrieverOutput", "Pair", "RECENCY_LEVELS"]

RECENCY_LEVELS = 6
# Encoders whose only notion of order is `position_ids`, and whose attention has no window.
_PACKABLE = {"albert", "bert", "camembert", "distilbert", "electra", "ernie", "roberta", "xlm-roberta"}
# Few facts matter at any one turn, so training starts from low odds.
_PRIOR_LOGIT = -3.0
# The recency embedding starts from nothing, and must keep up at a learning rate that suits pretrained weights.
_RECENCY_GAIN = 10.0


class Pair(NamedTuple):
    """One fact to score in one context."""

    context: Tokens
    entity: Tokens
    attribute: Tokens
    recency: Tokens
    """For each of the fact's tokens, how many utterances ago it was said: 1 is the newest, 0 never."""


@dataclass
class KRTODRetrieverOutput(ModelOutput):
    """`vectors` are the x of Eq. 4."""

    logits: torch.Tensor
    vectors: torch.Tensor | None = None


class KRTODRetriever(PortableModel):
    """Gives each fact an independent probability of being needed at a turn."""

    config: KRTODRetrieverConfig
    config_class = KRTODRetrieverConfig
    main_input_name = "pairs"

    def __init__(self, config: KRTODRetrieverConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or AutoModel.from_config(config.encoder_config)
        if hasattr(self.backbone, "pooler") and self.backbone.config.model_type in _PACKABLE:
            self.backbone.pooler = None
        self.recency = nn.Embedding(RECENCY_LEVELS, self.backbone.get_input_embeddings().embedding_dim)
        self.head = nn.Linear(self.backbone.config.hidden_size, 1)
        self.rescorer: Any = FactRescorer(self.head.in_features) if config.has_rescorer else None
        self.post_init()

    @classmethod
    def from_backbone(cls, name_or_path: str, layout: str | None = None, **kwargs: Any) -> "KRTODRetriever":
        """Start from a pretrained encoder. `layout` is "packed" wherever the encoder allows it."""
        backbone = AutoModel.from_pretrained(name_or_path, dtype=torch.float32, **kwargs)
        packs = backbone.config.model_type in _PACKABLE and layout in (None, "packed")
        layout = "packed" if packs else "pair" if layout in (None, "packed") else layout
        return cls(KRTODRetrieverConfig(encoder_config=backbone.config, layout=layout), backbone)

    def reset_rescorer(self, has_rescorer: bool) -> None:
        """Drop the rescorer, which suits only the encoder that it was trained on, and perhaps start a new one."""
        self.rescorer = FactRescorer(self.head.in_features).to(self.head.weight) if has_rescorer else None
        self.config.has_rescorer, self.config.rescored_facts = has_rescorer, 0

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if module is self.head:
            init.normal_(module.weight, std=0.02)
            init.constant_(module.bias, _PRIOR_LOGIT)
        elif module is self.recency:
            init.zeros_(module.weight)

    def forward(self, pairs: Sequence[Pair]) -> KRTODRetrieverOutput:
        """Eq. 4: the logit W x + b of each pair, where x is the mean of the encoder's output."""
        pool = self._pool_packed if self.config.layout == "packed" else self._pool_pairs
        vectors = pool(pairs)
        return KRTODRetrieverOutput(logits=self.head(vectors)[:, 0].float(), vectors=vectors)

    def score(self, pairs: Sequence[Pair]) -> list[float]:
        """The logits of any number of pairs."""
        return self.encode(pairs)[1].tolist()

    @torch.no_grad()
    def encode(self, pairs: Sequence[Pair]) -> tuple[torch.Tensor, torch.Tensor]:
        """The vectors and logits of any number of pairs, a chunk at a time."""
        if not pairs:
            return torch.zeros(0, self.head.in_features), torch.zeros(0)
        size = 256 if self.config.layout == "packed" else 32
        size *= 1 if self.device.type == "cpu" else 16
        with prepared_weights(self.backbone):
            chunks = [self(pairs[start : start + size]) for start in range(0, len(pairs), size)]
        return torch.cat([chunk.vectors for chunk in chunks]), torch.cat([chunk.logits for chunk in chunks])

    def embed(self, tokens: torch.Tensor, recency: torch.Tensor) -> dict[str, torch.Tensor]:
        """The backbone's inputs. `recency` is -1 for tokens of the context."""
        in_fact = recency >= 0
        marks = self.recency(recency.clamp(min=0)) * in_fact[..., None] * _RECENCY_GAIN
        inputs = {"inputs_embeds": self.backbone.get_input_embeddings()(tokens) + marks}
        if getattr(self.backbone.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = in_fact.long()
        return inputs

    def _pool_packed(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """The context sees itself, an entity also the context, and a slot with its value also that entity."""
        tree = TokenTree(causal=False)
        nodes: list[int] = []
        marks: list[int] = []
        offsets = []
        for pair in pairs:
            path = tree.add(pair.attribute, tree.add(pair.entity, tree.add(pair.context)))
            offsets.append(len(nodes))
            nodes += path[len(pair.context) :]
            marks += pair.recency
        recency = np.full((1, len(tree)), -1)
        recency[0, nodes] = marks
        inputs = self.embed(self._tensor([tree.tokens]), self._tensor(recency))
        # RoBERTa's family counts positions from after its padding index.
        first_position = getattr(self.backbone.embeddings, "padding_idx", -1) + 1
        hidden = tree.encode(self.backbone, first_position, **inputs)
        return embedding_bag(self._tensor(nodes), hidden.float(), self._tensor(offsets), mode="mean")

    def _pool_pairs(self, pairs: Sequence[Pair]) -> torch.Tensor:
        tokens = [torch.tensor(pair.context + pair.entity + pair.attribute) for pair in pairs]
        recency = [torch.tensor((-1,) * len(pair.context) + pair.recency) for pair in pairs]
        padded = pad_sequence(tokens, batch_first=True, padding_value=-1).to(self.device)
        mask = padded >= 0
        inputs = self.embed(padded.clamp(min=0), pad_sequence(recency, batch_first=True).to(self.device))
        hidden = self.backbone(attention_mask=mask.long(), **inputs).last_hidden_state
        return (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.device)
