"""The first half of Eq. 2: which facts a turn is answered from."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from .dialog import Dialog, Turn, turn_kb
from .knowledge import Fact
from .modeling_retriever import KRTODRetriever
from .processing_krtod import KRTODProcessor
from .shortlist import shortlist

__all__ = ["Query", "Ranking", "fact_logits", "known_facts", "rank", "select"]

Ranking = dict[Fact, float]
"""Facts with the retriever's probabilities, best first."""


class Query(NamedTuple):
    """The facts to score at turn `turn` of `turns`."""

    turns: Sequence[Turn]
    turn: int
    facts: Sequence[Fact]

    @property
    def history(self) -> Sequence[Turn]:
        return self.turns[: self.turn + 1]


def known_facts(dialog: Dialog, index: int) -> list[Fact] | None:
    """The distinct facts of a turn's KB, or `None` if its KB is not known."""
    kb = turn_kb(dialog, index)
    return None if kb is None else list(dict.fromkeys(map(Fact.from_dict, kb)))


def fact_logits(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Ranking]:
    logits = iter(retriever.score([pair for query in queries for pair in processor.retriever_pairs(*query)]))
    return [dict(zip(query.facts, islice(logits, len(query.facts)), strict=True)) for query in queries]


def rank(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Ranking]:
    """Of a large KB, only the shortlisted facts are ranked."""
    queries = [query._replace(facts=shortlist(query.facts, query.history)) for query in queries]
    return [
        {fact: (1 + math.tanh(logits[fact] / 2)) / 2 for fact in sorted(logits, key=lambda fact: -logits[fact])}
        for logits in fact_logits(retriever, processor, queries)
    ]


def select(processor: KRTODProcessor, ranking: Ranking, threshold: float) -> list[Fact]:
    """The facts that the generator gets: those that reach the threshold, as far as there is room."""
    return processor.fitting(fact for fact, probability in ranking.items() if probability >= threshold)
