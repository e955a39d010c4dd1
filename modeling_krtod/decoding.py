"""Greedy and sampled continuations of many prompts at once, on one token tree."""

from collections.abc import Sequence
from itertools import islice

import torch

from .continuation import Choices, Continuation, Tokens, choose
from .modeling_generator import KRTODGenerator
from .packing import Path, TokenTree
from .prepared_weights import prepared_weights

__all__ = ["decode"]

# A pass over few tokens costs what reading the weights costs, so up to this many more are nearly free.
_SPARE_TOKENS = {"cpu": 16, "cuda": 512}
_LONGEST_DRAFT = 7


@torch.no_grad()
def decode(model: KRTODGenerator, continuations: Sequence[Continuation], tree: TokenTree, phrases: Tokens = ()) -> None:
    """Complete each continuation in place.

    Drafts, copied from its own text or from `phrases`, only save passes: every token is the model's own choice.
    """
    paths: dict[Continuation, Path] = {item: [] for item in continuations}
    spare_tokens = _SPARE_TOKENS.get(model.device.type, _SPARE_TOKENS["cpu"])
    with prepared_weights(model):
        while paths := {
            item: tree.add((item.prompt + item.tokens)[len(path) :], path)
            for item, path in paths.items()
            if item.advance()
        }:
            draft_length = min(_LONGEST_DRAFT, spare_tokens // len({path[-1] for path in paths.values()}))
            drafts = {item: item.draft(draft_length, phrases + item.prompt + item.tokens) for item in paths}
            steps: dict[tuple[int, Choices], int] = {}
            rows, draws = [], []
            for item, draft in drafts.items():
                for offset, node in enumerate(tree.add(draft, paths[item])[len(paths[item]) - 1 :]):
                    allowed = item.choices(item.tokens + draft[:offset])
                    rows.append(steps.setdefault((node, allowed and tuple(allowed)), len(steps)))
                    draws.append(None if item.draws is None else item.draws[len(item.tokens) + offset])
            hidden = model.encode(tree)[[node for node, _ in steps]]
            chosen = iter(choose(model.next_log_probs(hidden, [allowed for _, allowed in steps]), rows, draws))
            for item, draft in drafts.items():
                item.take(list(islice(chosen, len(draft) + 1)), draft)
