"""Supervised training of the retriever (Eq. 4), and the choice of its threshold."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ..answering import Query, known_facts, rank
from ..dialog import Dialog
from ..knowledge import Fact
from ..processing_krtod import Latent
from .jsa_arguments import JSAArguments
from .trainer import StageTrainer, spread

__all__ = ["RetrieverTrainer", "best_threshold", "retrieval_turns"]


def _subject(fact: Fact) -> tuple[str, str]:
    return fact.entity.casefold(), fact.slot.casefold()


def retrieval_turns(dialog: Dialog) -> Iterator[tuple[Query, set[Fact]]]:
    """Each labelled turn that has facts to choose from, with the right choice.

    A gold fact that the KB lacks, as when a price has changed since the call, replaces the KB's for that slot.
    """
    for index, turn in enumerate(dialog["turns"]):
        if "facts" in turn and (kb := known_facts(dialog, index)):
            gold = set(Latent.from_turn(turn).facts)
            if missing := sorted(gold.difference(kb)):
                outdated = set(map(_subject, missing))
                kb = [fact for fact in kb if fact in gold or _subject(fact) not in outdated] + missing
            yield Query(dialog["turns"], index, kb), gold


def sample_facts(query: Query, gold: set[Fact], negatives: int, rng: random.Random) -> dict[Fact, float]:
    """The gold facts and some others, each weighted by 1 / its chance, so that the loss over the KB is unbiased.

    Facts that are easily confused with the gold ones are the likeliest to be drawn.
    """
    entities, slots = {fact.entity for fact in gold}, {fact.slot for fact in gold}
    odds = {
        fact: 1 + 4 * (fact.entity in entities) + 2 * (fact.slot in slots) for fact in query.facts if fact not in gold
    }
    total = sum(odds.values())
    chances = {fact: 1.0 if len(odds) <= negatives else min(1.0, negatives * odds[fact] / total) for fact in odds}
    chances |= {fact: 1.0 for fact in query.facts if fact in gold}
    return {fact: 1 / chance for fact, chance in chances.items() if rng.random() < chance}


def best_threshold(scores: Sequence[float], labels: Sequence[bool], beta: float) -> tuple[float, dict[str, float]]:
    """The threshold with the best F-beta, halfway between two scores, and the percentages that it gives."""
    order = np.argsort(scores)[::-1]
    ranked, hits = np.append(np.take(scores, order), 0.0), np.cumsum(np.take(labels, order))
    selected = np.arange(1, len(order) + 1)
    f_scores = (1 + beta**2) * hits / (beta**2 * hits[-1] + selected)
    last = int(np.argmax(f_scores * (ranked[:-1] > ranked[1:])))
    percentages = {
        "retrieval_precision": float(100 * hits[last] / selected[last]),
        "retrieval_recall": float(100 * hits[last] / hits[-1]),
        "retrieval_f_score": float(100 * f_scores[last]),
    }
    return float(ranked[last] + ranked[last + 1]) / 2, percentages


class RetrieverTrainer(StageTrainer):
    """Trains a `KRTODModel`'s retriever on dialogs that have a KB and fact labels. Validating sets its threshold."""

    arguments_class = JSAArguments
    trains_rescorer = False

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        model.retriever.reset_rescorer(self.trains_rescorer)
        super().__init__(model, *args, **kwargs)

    def trained_parts(self, model: Any) -> list[torch.nn.Module]:
        return [model.retriever]

    def count_items(self, examples: list[Dialog]) -> int:
        return sum(1 for dialog in examples for _ in retrieval_turns(dialog))

    def summed_losses(self, model: torch.nn.Module, examples: list[Dialog]) -> dict[str, torch.Tensor]:
        pairs, labels = [], []
        weights: list[float] = []
        for dialog in examples:
            rng = random.Random(f"{self.args.seed} {self.state.global_step} {dialog.get('id')}")
            for query, gold in retrieval_turns(dialog):
                drawn = sample_facts(query, gold, self.args.retriever_negatives, rng) or {query.facts[0]: 0.0}
                pairs += self.processing_class.retriever_pairs(query.turns, query.turn, drawn)
                labels += [float(fact in gold) for fact in drawn]
                weights += drawn.values()
        logits = model(pairs=pairs).fact_logits
        targets, weight = logits.new_tensor([labels, weights])
        return {"retriever_loss": binary_cross_entropy_with_logits(logits, targets, weight, reduction="sum")}

    def validate(self, dataset: Any) -> dict[str, float]:
        def scored(dialogs: Sequence[Dialog]) -> Iterator[tuple[float, bool]]:
            turns = [turn for dialog in dialogs for turn in retrieval_turns(dialog)]
            for start in range(0, len(turns), 64):
                queries, golds = zip(*turns[start : start + 64], strict=True)
                for ranking, gold in zip(
                    rank(self.model.retriever, self.processing_class, queries), golds, strict=True
                ):
                    yield from ((score, fact in gold) for fact, score in ranking.items())

        results = spread(self.args, scored, dataset)
        scores, labels = [score for score, _ in results], [label for _, label in results]
        if not any(labels):
            return {"retrieval_f_score": 0.0}
        threshold, percentages = best_threshold(scores, labels, self.args.recall_weight)
        self.model.retriever.config.threshold = threshold
        return percentages | {"threshold": threshold}
