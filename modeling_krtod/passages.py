"""FAQ entries and short passages as facts. They are quoted whole, since a small generator would garble them."""

from collections.abc import Iterable
from functools import lru_cache
from importlib import import_module
from itertools import pairwise

from .knowledge import Fact
from .mentions import folded_words, stem

__all__ = ["is_passage", "matching_passage"]

_SHORTEST_PASSAGE = 10
"""In words."""
_LEAST_MATCH = 0.5
_STEM_LETTERS = 5
_COURTESIES = "please thanks thank hello hi hey ok okay yes want need like would could tell know get"


def is_passage(fact: Fact) -> bool:
    is_prose = fact.value.endswith(tuple(".!?。！？")) and len(folded_words(fact.value)) >= _SHORTEST_PASSAGE
    return is_prose or (fact.slot.casefold() in ("answer", "passage") and not fact.value.isdigit())


@lru_cache(maxsize=1)
def _stop_words() -> frozenset[str]:
    # Imported by name: transformers would demand a plainly imported library whenever a checkpoint is loaded.
    return frozenset([*import_module("bm25s.stopwords").STOPWORDS_EN_PLUS, *_COURTESIES.split()])


@lru_cache(maxsize=4096)
def _keywords(text: str) -> frozenset[str]:
    """Stems of the words that carry meaning. Chinese characters count in pairs."""
    words = [word for word in folded_words(text) if word not in _stop_words()]
    stems = (stem(word)[:_STEM_LETTERS] for word in words if len(word) > 1)
    return frozenset([*stems, *(first + second for first, second in pairwise(words) if len(first + second) == 2)])


def matching_passage(utterance: str, facts: Iterable[Fact]) -> dict[Fact, float]:
    """The passage that has the largest share of the utterance's keywords, with that share, if it is at least half.

    This finds entries that the retriever was never trained on. One word alone must be in the question or title.
    """
    matches = []
    for fact in filter(is_passage, facts):
        asked = _keywords(utterance)
        in_title, anywhere = asked & _keywords(fact.entity), asked & _keywords(f"{fact.entity} {fact.value}")
        if (in_title or len(anywhere) > 1) and len(anywhere) >= _LEAST_MATCH * len(asked):
            matches.append((len(anywhere) + len(in_title), fact, len(anywhere) / len(asked)))
    # Of equal matches, the first: the retriever's choice.
    return {fact: share for _, fact, share in sorted(matches, key=lambda match: -match[0])[:1]}
