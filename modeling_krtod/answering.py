"""Answering turns in the order of Eq. 2: retrieve facts, then generate acts and a response from them."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from .continuation import Continuation, Tokens
from .decoding import decode
from .dialog import Dialog, Turn, turn_kb
from .knowledge import Fact
from .modeling_generator import KRTODGenerator
from .modeling_retriever import KRTODRetriever
from .packing import TokenTree
from .processing_krtod import KRTODProcessor

__all__ = ["Query", "Ranking", "fact_logits", "generate", "known_facts", "rank", "select"]

Ranking = dict[Fact, float]
"""Facts with the retriever's probabilities, best first."""


class Query(NamedTuple):
    """The facts to score at turn `turn` of `turns`."""

    turns: Sequence[Turn]
    turn: int
    facts: Sequence[Fact]


def known_facts(dialog: Dialog, index: int) -> list[Fact] | None:
    """The distinct facts of a turn's KB, or `None` if its KB is not known."""
    kb = turn_kb(dialog, index)
    return None if kb is None else list(dict.fromkeys(map(Fact.from_dict, kb)))


def fact_logits(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Ranking]:
    logits = iter(retriever.score([pair for query in queries for pair in processor.retriever_pairs(*query)]))
    return [dict(zip(query.facts, islice(logits, len(query.facts)), strict=True)) for query in queries]


def rank(retriever: KRTODRetriever, processor: KRTODProcessor, queries: Sequence[Query]) -> list[Ranking]:
    return [
        {fact: (1 + math.tanh(logits[fact] / 2)) / 2 for fact in sorted(logits, key=lambda fact: -logits[fact])}
        for logits in fact_logits(retriever, processor, queries)
    ]


def select(processor: KRTODProcessor, ranking: Ranking, threshold: float) -> list[Fact]:
    """The facts that the generator gets: those that reach the threshold, as far as there is room."""
    return processor.fitting(fact for fact, probability in ranking.items() if probability >= threshold)


def generate(
    generator: KRTODGenerator,
    processor: KRTODProcessor,
    inputs: Iterable[tuple[Tokens, Sequence[Fact]]],
    tree: TokenTree | None = None,
) -> list[tuple[list[str], str]]:
    """The greedy acts and response for each context and its facts."""
    replies = [
        Continuation(processor.generator_prompt(context, facts), processor.reply_grammar(), processor.max_reply_tokens)
        for context, facts in inputs
    ]
    decode(generator, replies, TokenTree(cache=True) if tree is None else tree)
    return [processor.parse_reply(reply.tokens) for reply in replies]
