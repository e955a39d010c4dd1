"""A text being written token by token within a grammar, and how each token is chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch.nn.functional import pad

__all__ = ["Choices", "Continuation", "Grammar", "Tokens", "choose"]

Tokens = tuple[int, ...]
Choices = Sequence[int] | None
"""The tokens allowed at one step. `None` allows all."""

_BUCKET = 256


class Grammar(Protocol):
    def choices(self, tokens: Tokens) -> Choices:
        """What may follow `tokens`: `None` for anything, and nothing once they are complete."""


@dataclass(eq=False)
class Continuation:
    """A prompt and, once decoded, the `tokens` that follow it with their `log_prob` under the grammar."""

    prompt: Tokens
    grammar: Grammar
    max_tokens: int
    draws: Sequence[float | None] | None = None
    """A uniform number for each token, which make a sample at temperature 1. Without one, its choice is greedy."""
    tokens: Tokens = ()
    log_prob: float = 0.0

    def choices(self, tokens: Tokens) -> Choices:
        return self.grammar.choices(tokens) if len(tokens) < self.max_tokens else ()

    def advance(self) -> bool:
        """Take every token that is the only choice, and say whether any is left for the model to choose."""
        while (choices := self.choices(self.tokens)) is not None and len(choices) == 1:
            self.tokens += (choices[0],)
        return choices is None or len(choices) > 0

    def draft(self, length: int, source: Tokens, fallback: int | None = None) -> Tokens:
        """Guess that the text goes on as `source` does after the same tokens, as when a value is copied.

        `fallback` is the guess where the grammar does not allow that one.
        """
        text = self.prompt + self.tokens
        ends = [end for end in range(1, len(source)) if source[end - 1] == text[-1]] if length else []
        end = max(ends, key=lambda end: (_common_ending(source[:end], text), end), default=len(source))
        guess: Tokens = ()
        for copied in (*source[end : end + length], None)[:length]:
            allowed = self.choices(self.tokens + guess)
            likely = [*allowed] if allowed and len(allowed) == 1 else [copied, fallback]
            token = next((one for one in likely if one is not None and (allowed is None or one in allowed)), None)
            if token is None or self.choices((*self.tokens, *guess, token)) in ((), []):
                break
            guess += (token,)
        return guess

    def take(self, chosen: Iterable[tuple[int, float]], draft: Tokens) -> None:
        """Keep the model's choice, with its log-probability, after each part of the draft that it agrees with."""
        for (token, log_prob), guess in zip(chosen, (*draft, None), strict=True):
            self.tokens += (token,)
            self.log_prob += log_prob
            if token != guess:
                break


def _common_ending(first: Tokens, second: Tokens, limit: int = 8) -> int:
    return next((length for length in range(limit) if first[-length - 1 :] != second[-length - 1 :]), limit)


def _quantiles(probabilities: torch.Tensor, levels: torch.Tensor) -> torch.Tensor:
    """The token at each row's level of the cumulative distribution: first its bucket, which spares a long sum."""
    buckets = pad(probabilities, (0, -probabilities.shape[1] % _BUCKET)).unflatten(1, (-1, _BUCKET))
    upper = buckets.sum(-1).double().cumsum(-1)
    mass = levels * upper[:, -1:]
    bucket = torch.searchsorted(upper, mass)
    within = buckets.take_along_dim(bucket[..., None], 1)[:, 0].double().cumsum(-1)
    rest = mass - pad(upper, (1, 0)).gather(1, bucket)
    return (bucket * _BUCKET + torch.searchsorted(within, rest.minimum(within[:, -1:])))[:, 0]


def choose(log_probs: torch.Tensor, rows: Sequence[int], draws: Sequence[float | None]) -> list[tuple[int, float]]:
    """A token and its log-probability from each of `rows`: the quantile of its draw, or else the most likely."""
    index = torch.tensor(rows, device=log_probs.device)
    tokens = log_probs.max(-1).indices[index] if None in draws else torch.empty_like(index)
    if sampled := [place for place, draw in enumerate(draws) if draw is not None]:
        levels = log_probs.new_tensor([[1 - (draws[place] or 0.0)] for place in sampled], dtype=torch.float64)
        tokens[sampled] = _quantiles(log_probs[index[sampled]].exp_(), levels)
    found = torch.stack([tokens.float(), log_probs[index, tokens]], 1).tolist()
    return [(int(token), log_prob) for token, log_prob in found]
