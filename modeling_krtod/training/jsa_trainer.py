"""Algorithm 1: the generator and the inference model learn from given and from sampled latents."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from ..answering import known_facts, rank, select
from ..dialog import Dialog
from ..knowledge import Fact
from ..metrics import score_dialogs
from ..modeling_generator import Row
from ..pipeline_dialog import KnowledgeDialogPipeline
from ..processing_krtod import Latent
from .jsa_arguments import JSAArguments
from .latent_cache import LatentCache
from .retriever_trainer import retrieval_turns
from .sampler import Draw, MISSampler, PseudoLabelSampler, Sampler, UnlabelledTurn
from .trainer import StageTrainer, spread
from .weights import share_frozen_weights

__all__ = ["JSATrainer"]


class JSATrainer(StageTrainer):
    """Trains a `KRTODModel`'s generator and inference model on dialogs, labelled or not. The retriever stays fixed.

    ```python
    trainer = JSATrainer(model, JSAArguments(...), train_dataset=dialogs, processing_class=processor)
    ```

    `sampler` fills in unlabelled turns. By default it follows `args.method`: `MISSampler`, `PseudoLabelSampler`, or
    none, which skips those turns.
    """

    arguments_class = JSAArguments

    def __init__(self, model: Any = None, args: Any = None, *, sampler: Sampler | None = None, **kwargs: Any) -> None:
        super().__init__(model, args, **kwargs)
        args = self.args
        if model.inference_model:
            share_frozen_weights(model.generator, model.inference_model)
        samplers: dict[str, Sampler] = {"jsa": MISSampler(args.num_proposals), "pseudo_label": PseudoLabelSampler()}
        self.sampler = sampler or (samplers.get(args.method) if model.inference_model else None)
        self.latent_cache = LatentCache()
        self._retrieved: dict[tuple[str, int], list[Fact]] = {}

    def trained_parts(self, model: Any) -> list[torch.nn.Module]:
        return list(filter(None, (model.generator, model.inference_model)))

    def _trained_turns(self, dialog: Dialog) -> Iterator[int]:
        for index, turn in enumerate(dialog["turns"]):
            if "system" in turn and ("facts" in turn or self.sampler):
                yield index

    def count_items(self, examples: list[Dialog]) -> int:
        return sum(1 for dialog in examples for _ in self._trained_turns(dialog))

    def summed_losses(self, model: torch.nn.Module, examples: list[Dialog]) -> dict[str, torch.Tensor]:
        """Lines 4 to 11: sample what is missing, then take -J_theta and -J_phi."""
        processor = self.processing_class
        with self.inference():
            sampled = self._sample(examples)
            self._retrieve(examples)
        generator_rows, inference_rows = [], []
        for dialog, latents in zip(examples, sampled, strict=True):
            contexts = processor.contexts(dialog["turns"])
            for index in self._trained_turns(dialog):
                turn = dialog["turns"][index]
                if latent := Latent.from_turn(turn) if "facts" in turn else latents[index]:
                    shown = latent._replace(facts=self._shown_facts(dialog, index, latent))
                    generator_rows.append(processor.generator_row(contexts[index], shown, turn["system"]))
                    inference_rows.append(processor.inference_row(contexts[index], latent, turn["system"]))
                    if self.model.config.fact_prior and "facts" in turn:  # From samples, it would learn their drift.
                        inference_rows.append(processor.prior_row(contexts[index], latent.facts))
        # A process with nothing to learn from must still join the others' backward pass.
        weight, idle = float(bool(generator_rows)), [Row((0,), (0,))]
        output = model(
            generator_rows=generator_rows or idle,
            inference_rows=(inference_rows or idle) if self.model.inference_model else (),
        )
        sums = {"generator_loss": output.generator_log_likelihoods, "inference_loss": output.inference_log_likelihoods}
        return {name: -weight * values.sum() for name, values in sums.items() if values is not None}

    def _shown_facts(self, dialog: Dialog, index: int, latent: Latent) -> tuple[Fact, ...]:
        if self.model.config.choose_facts == "all":
            return tuple(known_facts(dialog, index) or latent.facts)
        return (*latent.facts, *self._retrieved.get((dialog["id"], index), ()))

    def _sample(self, dialogs: Sequence[Dialog]) -> list[dict[int, Latent | None]]:
        """For each dialog, the latents of its unlabelled turns."""
        places, turns = [], []
        for place, dialog in enumerate(dialogs):
            missing = [index for index in self._trained_turns(dialog) if "facts" not in dialog["turns"][index]]
            contexts = self.processing_class.contexts(dialog["turns"]) if missing else []
            for index in missing:
                cached = self.latent_cache.get((dialog["id"], index))
                rng = random.Random(f"{self.args.seed} {self.state.global_step} {dialog['id']} {index}")
                turns.append(UnlabelledTurn.of(dialog, index, contexts[index], cached, rng))
                places.append(place)
        latents: list[dict[int, Latent | None]] = [{} for _ in dialogs]
        draws = self.sampler(self.model, self.processing_class, turns) if self.sampler and turns else []
        for place, turn, draw in zip(places, turns, draws, strict=True):
            latents[place][turn.turn] = draw.latent
            if draw.latent is not None:
                self.latent_cache.put((dialogs[place]["id"], turn.turn), draw.latent)
            self._record_draw(draw, dialogs[place].get("withheld"), turn.turn)
        return latents

    def _record_draw(self, draw: Draw, withheld: Dialog | None, index: int) -> None:
        """`withheld` is the dialog with the labels that `labelled_share` hid. It serves these figures alone."""
        self.record("acceptance_rate", draw.accepted, draw.proposed)
        self.record("malformed_rate", draw.malformed, draw.proposed)
        if withheld and draw.latent is not None and "facts" in withheld["turns"][index]:
            facts = set(draw.latent.facts)
            self.record("latent_accuracy", facts == set(Latent.from_turn(withheld["turns"][index]).facts), 1)
            self.record("invented_fact_rate", len(facts - set(known_facts(withheld, index) or facts)), len(facts))

    def _retrieve(self, dialogs: Sequence[Dialog]) -> None:
        """A generator that has seen only gold facts trusts every fact, so some dialogs also show it retrieved ones."""
        share = self.args.retrieved_share if self.model.config.choose_facts == "retrieved" else 0
        queries = {
            (dialog["id"], query.turn): query
            for dialog in dialogs
            if random.Random(f"{self.args.seed} {dialog['id']}").random() < share
            for query, _ in retrieval_turns(dialog)
            if (dialog["id"], query.turn) not in self._retrieved
        }
        retriever, processor = self.model.retriever, self.processing_class
        for key, ranking in zip(queries, rank(retriever, processor, list(queries.values())), strict=True):
            self._retrieved[key] = select(processor, ranking, retriever.config.threshold)

    def after_update(self) -> None:
        self.latent_cache.synchronise()

    def save_extras(self, folder: Path) -> None:
        self.latent_cache.save(folder)

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint:
            self.latent_cache.load(Path(checkpoint))

    def validate(self, dataset: Any) -> dict[str, float]:
        bot = KnowledgeDialogPipeline(self.model, processor=self.processing_class, device=self.model.device)
        return score_dialogs(spread(self.args, bot.predict, dataset), dataset)
