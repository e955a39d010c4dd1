"""The work of JSA-KRTOD, done the paper's way and ours with the same weights."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from modeling_krtod import KnowledgeDialogPipeline, Latent
from modeling_krtod.answering import Query, rank
from modeling_krtod.dialog import Dialog
from modeling_krtod.training import JSAArguments, JSATrainer, MISSampler
from modeling_krtod.training.jsa_data import hide_labels
from modeling_krtod.training.trainer import Batch

from . import plain_krtod as plain
from .inputs import TURNS, kb_of
from .timing import Comparison, converse


def serving_jobs(bot: KnowledgeDialogPipeline, dialogs: Sequence[Dialog]) -> Iterator[Comparison]:
    model, processor = bot.model, bot.processor
    kbs = [kb_of(dialogs, index) for index in range(len(dialogs))]

    def converse_plainly(repeat: int) -> None:
        for end in range(1, TURNS + 1):
            plain.respond(model, processor, dialogs[repeat]["turns"][:end], kbs[repeat])

    yield Comparison(
        "retrieve",
        lambda repeat: plain.retrieve(model, processor, dialogs[repeat]["turns"][:5], kbs[repeat]),
        lambda repeat: rank(model.retriever, processor, [Query(dialogs[repeat]["turns"], 4, kbs[repeat])]),
        15,
    )
    yield Comparison("respond", converse_plainly, lambda at: converse(bot, dialogs[at]["turns"], kb=kbs[at]), 5)


def _given(dialog: Dialog, index: int) -> Latent:
    return Latent.from_turn(dialog["turns"][index])


class Steps:
    """Both sides step one optimizer, at a rate so low that the model stays as it was trained but its weights change."""

    def __init__(self, bot: KnowledgeDialogPipeline, dialogs: Sequence[Dialog], batch_size: int) -> None:
        self.model, self.processor, self.dialogs, self.batch_size = bot.model, bot.processor, dialogs, batch_size
        with tempfile.TemporaryDirectory() as folder:
            args = JSAArguments(output_dir=folder, learning_rate=1e-7, retrieved_share=0.0)
            self.trainer = JSATrainer(self.model, args, processing_class=self.processor)
        self.optimizer = self.trainer.create_optimizer()

    def batch(self, repeat: int) -> list[Dialog]:
        if not repeat:
            return [self.dialogs[0] | {"turns": self.dialogs[0]["turns"][:2]}]
        return [self.dialogs[(repeat * self.batch_size + row) % len(self.dialogs)] for row in range(self.batch_size)]

    def _cached(self, repeat: int) -> dict[tuple[str, int], Latent]:
        """Every chain has been visited before, as in each epoch but the first."""
        return {(d["id"], index): _given(d, index) for d in self.batch(repeat) for index in range(len(d["turns"]))}

    def _update(self) -> None:
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.trainer.args.max_grad_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()

    def _step(self, batch: list[Dialog]) -> None:
        with self.trainer.accelerator.autocast():
            loss = self.trainer.compute_loss(self.model.train(), Batch(batch))
        loss.backward()
        self._update()

    def supervised(self, repeat: int) -> None:
        self._step(self.batch(repeat))

    def jsa(self, repeat: int, num_proposals: int = 1) -> None:
        self.trainer.sampler, self.trainer.latent_cache.latents = MISSampler(num_proposals), self._cached(repeat)
        self._step([hide_labels(dialog, keep_kb=False) for dialog in self.batch(repeat)])

    def plain_supervised(self, repeat: int, latent_of: Any = _given) -> None:
        with self.trainer.accelerator.autocast():
            plain.backward(self.model.train(), self.processor, self.batch(repeat), latent_of, len(self._cached(repeat)))
        self._update()

    def plain_jsa(self, repeat: int) -> None:
        cache = self._cached(repeat)
        with self.trainer.accelerator.autocast():
            plain.sample_latents(self.model.eval(), self.processor, self.batch(repeat), cache)
        self.plain_supervised(repeat, lambda dialog, index: cache[dialog["id"], index])

    def jobs(self) -> Iterator[Comparison]:
        self.model.config.fact_prior = False  # The baseline has none, and both sides are to do the same sums.
        yield Comparison("supervised_step", self.plain_supervised, self.supervised, 3)
        yield Comparison("jsa_step", self.plain_jsa, self.jsa, 3)
