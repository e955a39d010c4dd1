"""Training of the retriever's rescorer, which is kept switched on only if it helps on the validation dialogs."""

from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ..answering import candidates
from ..dialog import Dialog
from ..modeling_rescorer import Lineup
from .retriever_trainer import RetrieverTrainer, retrieval_turns

__all__ = ["RescorerTrainer"]


class RescorerTrainer(RetrieverTrainer):
    """Gives a `KRTODModel`'s trained retriever a new rescorer. The encoder is frozen, so it reads each dialog once."""

    trains_rescorer = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._examples: dict[str, list[tuple[Lineup, list[bool]]]] = {}

    def trained_parts(self, model: Any) -> list[torch.nn.Module]:
        return [model.retriever.rescorer]

    def _read(self, dialog: Dialog) -> list[tuple[Lineup, list[bool]]]:
        if dialog["id"] not in self._examples:
            queries, golds = zip(*retrieval_turns(dialog), strict=True)
            found = candidates(self.model.retriever, self.processing_class, queries)
            count = self.args.rescored_facts
            self._examples[dialog["id"]] = [
                (turn.best(count), [fact in gold for fact in turn.facts[:count]])
                for turn, gold in zip(found, golds, strict=True)
            ]
        return self._examples[dialog["id"]]

    def summed_losses(self, model: torch.nn.Module, examples: list[Dialog]) -> dict[str, torch.Tensor]:
        with self.inference():
            turns, labels = zip(*(example for dialog in examples for example in self._read(dialog)), strict=True)
        logits = model(lineups=turns).rescored_logits
        targets = logits.new_tensor([label for turn in labels for label in turn])
        return {"rescorer_loss": binary_cross_entropy_with_logits(logits, targets, reduction="sum")}

    def validate(self, dataset: Any) -> dict[str, float]:
        config, outcomes = self.model.retriever.config, []
        for count in (0, self.args.rescored_facts):
            config.rescored_facts = count
            scores = super().validate(dataset)
            outcomes.append((scores, count, config.threshold))
        scores, config.rescored_facts, config.threshold = max(outcomes, key=lambda one: one[0]["retrieval_f_score"])
        return scores | {"rescored_facts": config.rescored_facts}
