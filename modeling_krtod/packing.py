"""Encode many token sequences as one packed row, in which every shared beginning stands once.

The papers build one input for each turn, fact or proposal, and so encode a dialog's transcript many times over.
Here the same inputs are added to a `TokenTree`. The transcript becomes its trunk, the backbone runs on the tree's
tokens without padding, and attention lets each token see just the sequence that it came from.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import dropout, embedding, pad, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from .continuation import Tokens

__all__ = ["Path", "TokenTree"]

Path = list[int]
"""The tree nodes that hold one sequence, in order."""

_TREE_ATTENTION = "krtod_tree"
# Attention runs on blocks of neighbouring tokens, which see nearly the same nodes.
_BLOCK_BRANCHES = 8
_BLOCK_TOKENS = 128
# A CPU builds a kernel for each new shape, so blocks come in few widths.
_WIDTH_STEP = 16


class TokenTree:
    """Sequences that share their beginnings.

    In a causal tree a token sees the tokens before it. Otherwise it also sees the rest of the segment that it was
    added with. With `cache`, the tree can grow after `encode`, and only its new nodes are encoded next time.
    """

    def __init__(self, causal: bool = True, cache: bool = False) -> None:
        self.causal = causal
        self.cache = cache
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self._children: dict[tuple[int, int | Tokens], int] = {}
        self._new_branches: list[tuple[int, Path]] = []
        self._encoded = 0
        self._buffers: dict[object, torch.Tensor] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def has_new_nodes(self) -> bool:
        return self._encoded < len(self)

    def add(self, tokens: Tokens, after: Sequence[int] = ()) -> Path:
        """The path of the sequence that continues the path `after` with `tokens`."""
        path = list(after)
        parent = path[-1] if path else -1
        if self.causal:
            for token in tokens:
                node = self._children.get((parent, token))
                if node is None:
                    break
                path.append(parent := node)
            tokens = tokens[len(path) - len(after) :]
            nodes = range(len(self), len(self) + len(tokens))
            self._children.update(zip(zip((parent, *nodes), tokens, strict=False), nodes, strict=True))
        else:
            first = self._children.setdefault((parent, tokens), len(self))
            nodes = range(first, first + len(tokens))
        if nodes and nodes[0] == len(self):
            self.tokens += tokens
            self.positions += range(len(path), len(path) + len(nodes))
            self._new_branches.append((len(nodes), [*path, *nodes]))
        return [*path, *nodes]

    def encode(self, backbone: PreTrainedModel, first_position: int = 0, **inputs: torch.Tensor) -> torch.Tensor:
        """The last hidden state of every node. `inputs` are further backbone inputs, for the new nodes."""
        if not self.has_new_nodes:
            return self._buffers["hidden"][: len(self)]
        if backbone.config._attn_implementation != _TREE_ATTENTION:
            backbone.config._attn_implementation = _TREE_ATTENTION
        device = backbone.device
        if "inputs_embeds" not in inputs:
            inputs["input_ids"] = torch.tensor([self.tokens[self._encoded :]], device=device)
        hidden = backbone(
            position_ids=torch.tensor([self.positions[self._encoded :]], device=device) + first_position,
            attention_mask=torch.zeros(1, 1, 1, 1, device=device),  # Being 4D, it stops the backbone building one.
            attend=self._plan_attention(device),
            use_cache=False,
            **inputs,
        ).last_hidden_state[0]
        hidden = self._remember("hidden", hidden)
        self._encoded, self._new_branches = len(self), []
        return hidden

    def _remember(self, name: object, new: torch.Tensor) -> torch.Tensor:
        """One row a node: those of earlier calls, then `new`."""
        if not self.cache:
            return new
        buffer = self._buffers.get(name, new[:0])
        if len(buffer) < len(self):
            grown = new.new_empty(len(self) * 3 // 2 + 64, *new.shape[1:])
            grown[: self._encoded] = buffer[: self._encoded]
            buffer = self._buffers[name] = grown
        buffer[self._encoded : len(self)] = new
        return buffer[: len(self)]

    def _blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """For each block of new nodes, the nodes that it reads (block, key) and who sees which (block, query, key)."""
        lengths, paths = zip(*self._new_branches, strict=True)
        branch_of_node = np.repeat(np.arange(len(lengths)), lengths)
        count = len(branch_of_node)
        block_count = max(-(-len(lengths) // _BLOCK_BRANCHES), -(-count // _BLOCK_TOKENS))
        size = -(-count // block_count)
        blocks = []
        for start in range(0, count, size):
            branches = branch_of_node[start : start + size]
            queries = self._encoded + start + np.arange(len(branches))
            seen = [np.array(path) for path in paths[branches[0] : branches[-1] + 1]]
            keys = np.unique(np.concatenate(seen))
            on_path = np.zeros((len(seen), len(keys)), bool)
            for row, path in zip(on_path, seen, strict=True):
                row[np.searchsorted(keys, path)] = True
            visible = on_path[branches - branches[0]]
            blocks.append((keys, visible & (keys <= queries[:, None]) if self.causal else visible))
        width = -(-max(len(keys) for keys, _ in blocks) // _WIDTH_STEP) * _WIDTH_STEP
        all_keys = np.zeros((len(blocks), width), np.int64)
        all_visible = np.zeros((len(blocks), size, width), bool)
        all_visible[-1, :, 0] = True  # The last block's padding must see something, or its softmax is not finite.
        for index, (keys, visible) in enumerate(blocks):
            all_keys[index, : len(keys)] = keys
            all_visible[index, : len(visible), : len(keys)] = visible
        return all_keys, all_visible

    def _plan_attention(self, device: torch.device) -> Callable[..., torch.Tensor]:
        block_keys, visible = (torch.from_numpy(array).to(device) for array in self._blocks())
        blocks, size, _ = visible.shape
        mask = torch.where(visible[:, None], 0.0, -torch.inf)
        layer = 0

        def by_block(name: str, states: torch.Tensor, heads: int) -> torch.Tensor:
            states = self._remember((name, layer), states[0].transpose(0, 1))
            states = embedding(block_keys, states.flatten(1)).unflatten(2, states.shape[1:]).transpose(1, 2)
            return states if states.shape[1] == heads else states.repeat_interleave(heads // states.shape[1], dim=1)

        def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **options: Any) -> torch.Tensor:
            nonlocal layer
            _, heads, count, _ = query.shape
            query = pad(query[0].transpose(0, 1), (0, 0, 0, 0, 0, blocks * size - count))
            query = query.unflatten(0, (blocks, size)).transpose(1, 2)
            key, value = by_block("key", key, heads), by_block("value", value, heads)
            output = _masked_attention(query, key, value, mask, **options)
            layer += 1
            return output.transpose(1, 2).flatten(0, 1)[None, :count]

        return attend


def _masked_attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, dropout_p: float, scale: Any
) -> torch.Tensor:
    if not (value.is_cpu and value.dtype == torch.bfloat16):
        return scaled_dot_product_attention(query, key, value, mask.to(query.dtype), dropout_p, scale=scale)
    # In bfloat16 the fused CPU kernel takes two to five times as long as this, most of it going backward.
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    return dropout(scores.add_(mask.to(scores.dtype)).softmax(-1), dropout_p) @ value


def _attention(
    module: torch.nn.Module, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *args: Any, **kwargs: Any
) -> tuple[torch.Tensor, None]:
    if "attend" not in kwargs:  # An ordinary call to the backbone.
        return AttentionInterface()["sdpa"](module, query, key, value, *args, **kwargs)
    return kwargs["attend"](query, key, value, dropout_p=kwargs.get("dropout", 0.0), scale=kwargs.get("scaling")), None


AttentionInterface.register(_TREE_ATTENTION, _attention)
AttentionMaskInterface.register(_TREE_ATTENTION, AttentionMaskInterface()["sdpa"])
