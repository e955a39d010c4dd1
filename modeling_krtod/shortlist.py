"""Keyword search ahead of the retriever, so that a turn's cost does not grow with the knowledge base."""

from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from itertools import pairwise

import numpy as np

from .dialog import Turn
from .grounding import said_before
from .knowledge import Fact
from .mentions import folded_words, stem

__all__ = ["LARGE_KB", "shortlist"]

LARGE_KB = 200
"""Up to this many facts, the retriever scores them all."""

_SIZE = 32
_RECENT_UTTERANCES = 8
_FADING = 0.6
# The retriever has seen few lookalikes in training, so entities that match much less well than the best stay out.
_LEAST_SHARE = 0.75


def _terms(text: str) -> list[str]:
    """Stems of words, and pairs of them, which tell a name from others made of the same words."""
    words = list(map(stem, folded_words(text)))
    return [*words, *map(" ".join, pairwise(words))]


class _Index:
    def __init__(self, facts: tuple[Fact, ...]) -> None:
        terms = lru_cache(maxsize=None)(_terms)
        # Imported by name: transformers would demand a plainly imported library whenever a checkpoint is loaded.
        self.search = import_module("bm25s").BM25(b=0.3)
        self.search.index(
            [[term for text in fact for term in terms(text)] or [""] for fact in facts], show_progress=False
        )
        numbers: dict[str, int] = {}
        self.entities = np.array([numbers.setdefault(fact.entity, len(numbers)) for fact in facts])

    def scores(self, text: str) -> np.ndarray:
        terms = list(dict.fromkeys(_terms(text)))
        return self.search.get_scores(terms) if terms else np.zeros(len(self.entities), np.float32)

    def best(self, utterances: Sequence[str]) -> list[int]:
        """The best-matching facts of the best-matching entities. `utterances` are newest first."""
        newest, *earlier = (_FADING ** -(-age // 2) * self.scores(text) for age, text in enumerate(utterances))
        # Not their sum, or a name said in every turn would outweigh the one said last.
        scores = newest + np.max(earlier, 0) if earlier else newest
        matches = np.flatnonzero((scores >= _LEAST_SHARE * scores.max()) & (scores > 0))
        candidates = np.flatnonzero(np.isin(self.entities, self.entities[matches]))
        return sorted(candidates[np.argsort(-scores[candidates], kind="stable")[:_SIZE]].tolist())


_index = lru_cache(maxsize=2)(_Index)


def shortlist(facts: Sequence[Fact], turns: Sequence[Turn], with_response: bool = False) -> Sequence[Fact]:
    """The facts that the last of `turns` may need. Its own response is read only to label it, never to answer it."""
    if len(facts) <= LARGE_KB:
        return facts
    earlier = said_before(turns[-_RECENT_UTTERANCES:])[:-1]
    newest = f"{turns[-1]['user']} {turns[-1].get('system', '') if with_response else ''}"
    return [facts[row] for row in _index(tuple(facts)).best([newest, *reversed(earlier)][:_RECENT_UTTERANCES])]
