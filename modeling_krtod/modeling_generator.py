"""The causal language model that serves as the generator (Eq. 5) and as the inference model (Eq. 6)."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_krtod import KRTODGeneratorConfig
from .continuation import Choices, Tokens
from .errors import InputError
from .packing import TokenTree
from .prepared_weights import prepared_weights
from .pretrained import PortableModel

__all__ = ["KRTODGenerator", "KRTODGeneratorOutput", "Row"]

# Scores over the whole vocabulary are large, so a CPU makes them for a few nodes at a time.
_CPU_HEAD_NODES = 128
_GPU_HEAD_NODES = 4096


class Row(NamedTuple):
    """One of the paper's inputs. With `choices`, each target token competes with just the tokens allowed there."""

    prompt: Tokens
    target: Tokens
    choices: Sequence[Choices] | None = None


@dataclass
class KRTODGeneratorOutput(ModelOutput):
    log_likelihoods: torch.Tensor


class KRTODGenerator(PortableModel):
    config: KRTODGeneratorConfig
    config_class = KRTODGeneratorConfig
    main_input_name = "rows"

    def __init__(self, config: KRTODGeneratorConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or AutoModelForCausalLM.from_config(config.lm_config)
        self.post_init()

    @classmethod
    def from_backbone(cls, name_or_path: str, **kwargs: Any) -> "KRTODGenerator":
        """Start from a pretrained causal language model."""
        backbone = AutoModelForCausalLM.from_pretrained(name_or_path, dtype=torch.float32, **kwargs)
        if getattr(backbone.config, "activation_function", None) == "gelu_new":
            # The same function, in one kernel instead of eight.
            fused = {"activation_function": "gelu_pytorch_tanh"}
            backbone = AutoModelForCausalLM.from_pretrained(name_or_path, dtype=torch.float32, **fused, **kwargs)
        model = cls(KRTODGeneratorConfig(lm_config=backbone.config), backbone).eval()
        if not model._packs_exactly():
            raise InputError(
                f"{name_or_path} ({backbone.config.model_type}) gives other results on packed rows than on plain ones. "
                "Choose a model with plain causal attention, such as one of the GPT-2, Llama or Qwen families."
            )
        return model

    @torch.no_grad()
    def _packs_exactly(self) -> bool:
        tokens = (0, 1, 2, 3, 4)
        plain = self.backbone(torch.tensor([tokens[:-1]], device=self.device)).logits[0].log_softmax(-1)
        try:
            packed = self([Row((0, 4), (3, 2)), Row(tokens[:1], tokens[1:])]).log_likelihoods[1]
        except (RuntimeError, TypeError, ValueError):
            return False
        return bool(torch.isclose(packed, plain[range(4), tokens[1:]].sum(), atol=1e-2))

    @property
    def window(self) -> int:
        """How many tokens the backbone can see at once."""
        config = self.backbone.config
        return min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)

    def encode(self, tree: TokenTree) -> torch.Tensor:
        with nullcontext() if torch.is_grad_enabled() else prepared_weights(self):
            return tree.encode(self.backbone.base_model)

    def next_log_probs(self, hidden: torch.Tensor, choices: Sequence[Choices]) -> torch.Tensor:
        """The distribution of the token after each hidden state, renormalised over its `choices`."""
        with prepared_weights(self):
            logits = self.backbone.get_output_embeddings()(hidden)
        limited = [row for row, allowed in enumerate(choices) if allowed is not None]
        if limited:
            rows, tokens = zip(*((row, token) for row in limited for token in choices[row] or ()), strict=True)
            barred = torch.zeros_like(logits, dtype=torch.bool)
            barred[limited] = True
            barred[list(rows), list(tokens)] = False
            logits = logits.masked_fill(barred, -torch.inf)
        return logits.log_softmax(-1, dtype=torch.float32)

    def forward(self, rows: Sequence[Row], tree: TokenTree | None = None) -> KRTODGeneratorOutput:
        """Eq. 5 and 6: log p(target | prompt) of each row. A caching `tree` spares what it has already encoded."""
        tree = TokenTree() if tree is None else tree
        readers: dict[tuple[int, Choices], list[tuple[int, int]]] = {}
        for index, row in enumerate(rows):
            nodes = tree.add(row.prompt + row.target[:-1])[len(row.prompt) - 1 :]
            for node, token, allowed in zip(nodes, row.target, row.choices or [None] * len(nodes), strict=True):
                readers.setdefault((node, allowed and tuple(allowed)), []).append((index, token))
        steps = list(readers)
        hidden = self.encode(tree)[[node for node, _ in steps]]
        totals = torch.zeros(len(rows), device=self.device)
        size = _CPU_HEAD_NODES if self.device.type == "cpu" else _GPU_HEAD_NODES
        for start, states in zip(range(0, len(steps), size), hidden.split(size), strict=True):
            chunk = steps[start : start + size]
            log_probs = self.next_log_probs(states, [allowed for _, allowed in chunk])
            reads = [(place, *reader) for place, step in enumerate(chunk) for reader in readers[step]]
            places, indices, tokens = torch.tensor(reads, device=self.device).T
            totals = totals.index_add(0, indices, log_probs[places, tokens])
        return KRTODGeneratorOutput(log_likelihoods=totals)
