"""Greedy and sampled continuations of many prompts at once, on one token tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from .grammars import Grammar
from .modeling_generator import Choices, KRTODGenerator
from .packing import Path, Tokens, TokenTree

__all__ = ["Continuation", "decode"]

# A pass over few tokens costs what reading the weights costs, so up to this many more are nearly free.
_SPARE_TOKENS = 16
_LONGEST_DRAFT = 6


@dataclass
class Continuation:
    """A prompt and, after `decode`, the `tokens` that follow it with their `log_prob` under the grammar."""

    prompt: Tokens
    grammar: Grammar
    max_tokens: int
    draws: Sequence[float] | None = None
    """A uniform number for each token, which make a sample at temperature 1. Without them decoding is greedy."""
    tokens: Tokens = ()
    log_prob: float = 0.0
    path: Path = field(default_factory=list)

    def choices(self, tokens: Tokens) -> Choices:
        return self.grammar.choices(tokens) if len(tokens) < self.max_tokens else ()

    def advance(self) -> bool:
        """Take every token that is the only choice, and say whether any is left for the model to choose."""
        while (choices := self.choices(self.tokens)) is not None and len(choices) == 1:
            self.tokens += (choices[0],)
        return choices is None or len(choices) > 0

    def draft(self, length: int) -> Tokens:
        """Guess that the text goes on as it did where its last tokens stood before, as when it copies a value."""
        text = self.prompt + self.tokens
        ends = [end for end in range(2, len(text)) if text[end - 1] == text[-1]] if length else []
        if not ends:
            return ()
        end = max(ends, key=lambda end: (text[end - 2] == text[-2], end))
        guess: Tokens = ()
        for token in text[end : end + length]:
            if self.choices(self.tokens + guess) is not None or self.choices((*self.tokens, *guess, token)) is not None:
                break
            guess += (token,)
        return guess


def _choose(log_probs: torch.Tensor, rows: list[int], draws: list[float | None]) -> list[tuple[int, float]]:
    """A token and its log-probability from each of `rows`: the quantile of its draw, or else the most likely."""
    index = torch.tensor(rows, device=log_probs.device)
    tokens = log_probs.argmax(-1)[index]
    if sampled := [place for place, draw in enumerate(draws) if draw is not None]:
        cumulative = log_probs.exp().cumsum(-1)[index[sampled]]
        quantiles = cumulative.new_tensor([[1 - (draws[place] or 0.0)] for place in sampled]) * cumulative[:, -1:]
        tokens[sampled] = torch.searchsorted(cumulative, quantiles)[:, 0]
    return list(zip(tokens.tolist(), log_probs[index, tokens].tolist(), strict=True))


@torch.no_grad()
def decode(model: KRTODGenerator, continuations: Sequence[Continuation], tree: TokenTree) -> None:
    """Complete each continuation in place. Drafts only save passes: every token is the model's own choice."""
    live = list(continuations)
    while live := [item for item in live if item.advance()]:
        for item in live:
            item.path = tree.add((item.prompt + item.tokens)[len(item.path) :], item.path)
        draft_length = min(_LONGEST_DRAFT, _SPARE_TOKENS // len({item.path[-1] for item in live}))
        drafts = [item.draft(draft_length) for item in live]
        steps: dict[tuple[int, Choices], int] = {}
        rows, draws = [], []
        for item, draft in zip(live, drafts, strict=True):
            allowed = item.choices(item.tokens)
            for offset, node in enumerate(tree.add(draft, item.path)[len(item.path) - 1 :]):
                rows.append(steps.setdefault((node, allowed and tuple(allowed)), len(steps)))
                draws.append(None if item.draws is None else item.draws[len(item.tokens) + offset])
        hidden = model.encode(tree)[[node for node, _ in steps]]
        chosen = iter(_choose(model.next_log_probs(hidden, [allowed for _, allowed in steps]), rows, draws))
        for item, draft in zip(live, drafts, strict=True):
            verified = [next(chosen) for _ in range(len(draft) + 1)]
            for (token, log_prob), guess in zip(verified, (*draft, None), strict=True):
                item.tokens += (token,)
                item.log_prob += log_prob
                if token != guess:
                    break
