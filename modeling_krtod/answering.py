"""The first half of Eq. 2: which facts a turn is answered from."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import torch

from .dialog import Dialog, Turn, turn_kb
from .knowledge import Fact
from .modeling_rescorer import Candidates
from .modeling_retriever import KRTODRetriever, Pair
from .processing_krtod import KRTODProcessor
from .shortlist import shortlist

__all__ = ["Query", "Ranking", "candidates", "fact_logits", "known_facts", "rank", "select"]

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


def _pairs(processor: KRTODProcessor, queries: Sequence[Query]) -> list[Pair]:
    return [pair for query in queries for pair in processor.retriever_pairs(*query)]


def fact_logits(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Ranking]:
    """Those of Eq. 4, which depend on no other fact."""
    logits = iter(retriever.score(_pairs(processor, queries)))
    return [dict(zip(query.facts, islice(logits, len(query.facts)), strict=True)) for query in queries]


def candidates(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Candidates]:
    """Each query's facts in the order of Eq. 4. Of a large KB, only the shortlisted ones."""
    queries = [query._replace(facts=shortlist(query.facts, query.history)) for query in queries]
    vectors, logits = retriever.encode(_pairs(processor, queries))
    found, start = [], 0
    for query in queries:
        order = logits[start : start + len(query.facts)].argsort(descending=True, stable=True)
        found.append(
            Candidates([query.facts[i] for i in order.tolist()], vectors[start + order], logits[start + order])
        )
        start += len(query.facts)
    return found


@torch.no_grad()
def rank(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Ranking]:
    """The candidates' probabilities, after the rescorer, if there is one, has compared the best of them."""
    found, count = candidates(retriever, processor, queries), retriever.config.rescored_facts
    best = [turn.best(count) for turn in found if count and turn.facts]
    rescored = iter(retriever.rescorer(best).tolist() if best else ())
    rankings = []
    for turn in found:
        logits = [next(rescored) if place < count else logit for place, logit in enumerate(turn.logits.tolist())]
        ranked = sorted(zip(turn.facts, logits, strict=True), key=lambda pair: -pair[1])
        rankings.append({fact: (1 + math.tanh(logit / 2)) / 2 for fact, logit in ranked})
    return rankings


def select(processor: KRTODProcessor, ranking: Ranking, threshold: float) -> list[Fact]:
    """The facts that the generator gets: those that reach the threshold, as far as there is room."""
    return processor.fitting(fact for fact, probability in ranking.items() if probability >= threshold)
