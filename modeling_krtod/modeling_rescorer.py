"""A second look at the retriever's best facts, side by side.

Eq. 4 scores each fact alone, so it cannot tell which place is the nearest, or that a better match exists. Here the
facts pass messages along their relations, and each corrects its own logit.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from .figures import find_figures
from .knowledge import Fact

__all__ = ["Candidates", "FactRescorer", "Lineup", "relations"]

_WIDTH = 48
_ROUNDS = 2  # One to compare with the rivals, and one to tell the entity's other facts.
_RELATIONS = 6
_LOWEST_LOGIT = -8.0


def _amount(value: str) -> tuple[float, str]:
    """A value's first figure and its unit. Without one, a number that is neither above nor below any other."""
    figure = next(find_figures(value), None)
    return (float(figure.key), figure.unit) if figure and re.fullmatch(r"\d+(\.\d+)?", figure.key) else (math.nan, "")


def relations(facts: Sequence[Fact]) -> torch.Tensor:
    """(fact, other, relation). A rival is another entity's fact in the same slot."""

    def same(keys: Sequence[str]) -> torch.Tensor:
        numbers = torch.tensor([keys.index(key) for key in keys])
        return numbers[:, None] == numbers

    entity, slot, value = map(same, zip(*facts, strict=True))
    numbers, units = zip(*(_amount(fact.value) for fact in facts), strict=True)
    amounts, rival = torch.tensor(numbers, dtype=torch.float64), slot & ~entity
    is_lower = rival & same(units) & (amounts < amounts[:, None])
    is_sibling = entity & ~torch.eye(len(facts), dtype=torch.bool)
    return torch.stack([is_sibling, ~entity, rival, rival & value, is_lower, is_lower.T], dim=-1)


class Lineup(NamedTuple):
    """What the rescorer reads of one turn's facts."""

    vectors: torch.Tensor
    logits: torch.Tensor
    relations: torch.Tensor


class Candidates(NamedTuple):
    """One turn's facts, best first, with what the retriever made of them."""

    facts: Sequence[Fact]
    vectors: torch.Tensor
    logits: torch.Tensor

    def best(self, count: int) -> Lineup:
        # Copies, since training keeps them and a slice would keep the whole KB's.
        return Lineup(self.vectors[:count].clone(), self.logits[:count].clone(), relations(self.facts[:count]))


class FactRescorer(nn.Module):
    """Until it is trained, it changes nothing."""

    def __init__(self, vector_size: int) -> None:
        super().__init__()
        self.read = nn.Linear(vector_size, _WIDTH)
        self.read_score = nn.Linear(2, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        inbox = _WIDTH + _RELATIONS * (_WIDTH + 1)
        self.rounds = nn.ModuleList(
            nn.Sequential(nn.Linear(inbox, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH))
            for _ in range(_ROUNDS)
        )
        self.correction = nn.Linear(_WIDTH, 1)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, turns: Sequence[Lineup]) -> torch.Tensor:
        """The new logits of all the turns' facts, end to end."""
        weight, sizes = self.read.weight, [len(turn.logits) for turn in turns]
        vectors = pad_sequence([turn.vectors for turn in turns], batch_first=True).to(weight)
        logits = pad_sequence([turn.logits for turn in turns], batch_first=True)
        related = torch.zeros(len(turns), max(sizes), max(sizes), _RELATIONS)
        for table, turn, size in zip(related, turns, sizes, strict=True):
            table[:size, :size] = turn.relations
        related, probabilities = related.to(weight), logits.sigmoid().to(weight)
        # A fact's voice is its entity's best probability: a near place of the wrong kind is no rival.
        voices = torch.maximum(probabilities, (related[..., 0] * probabilities[:, None]).amax(-1))
        links = related * voices[:, None, :, None]
        scores = torch.stack([probabilities, logits.clamp(min=_LOWEST_LOGIT).to(weight) / 3], dim=-1)
        states = self.read(vectors) + self.read_score(scores)
        for update in self.rounds:
            messages = torch.einsum("tfor,tow->tfrw", links, self.norm(states)).flatten(2)
            states = states + update(torch.cat([states, messages, links.sum(2)], dim=-1))
        rescored = logits + self.correction(self.norm(states))[..., 0]
        return torch.cat([row[:size] for row, size in zip(rescored, sizes, strict=True)])
