"""The work of JSA-KRTOD, done the paper's way and ours with the same weights."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import torch

from modeling_krtod import Fact, KnowledgeDialogPipeline, Latent
from modeling_krtod.answering import Query, known_facts, rank
from modeling_krtod.dialog import Dialog
from modeling_krtod.training import JSAArguments, JSATrainer, MISSampler
from modeling_krtod.training.jsa_data import hide_labels
from modeling_krtod.training.trainer import Batch

from . import plain_krtod as plain
from .timing import Job

KB_SIZE = 50


def serving_jobs(bot: KnowledgeDialogPipeline, dialogs: Sequence[Dialog]) -> Iterator[tuple[str, Job, Job]]:
    model, processor = bot.model, bot.processor

    def kb(repeat: int) -> list[Fact]:
        """The dialog's own facts, filled up with those of the next dialogs."""
        kbs = (known_facts(dialog, -1) or [] for dialog in [*dialogs[repeat:], *dialogs])
        return list(islice(dict.fromkeys(chain.from_iterable(kbs)), KB_SIZE))

    def converse(repeat: int) -> None:
        messages: list[dict[str, str]] = []
        for turn in dialogs[repeat]["turns"]:
            messages.append({"role": "user", "content": turn["user"]})
            bot(messages, kb=kb(repeat))
            messages.append({"role": "assistant", "content": turn["system"]})

    def converse_plainly(repeat: int) -> None:
        turns = dialogs[repeat]["turns"]
        for end in range(1, len(turns) + 1):
            plain.respond(model, processor, turns[:end], kb(repeat))

    yield (
        "retrieve",
        lambda repeat: plain.retrieve(model, processor, dialogs[repeat]["turns"][:5], kb(repeat)),
        lambda repeat: rank(model.retriever, processor, [Query(dialogs[repeat]["turns"], 4, kb(repeat))]),
    )
    yield "respond", converse_plainly, converse


def training_jobs(
    bot: KnowledgeDialogPipeline, dialogs: Sequence[Dialog], batch_size: int
) -> Iterator[tuple[str, Job, Job]]:
    """Both sides step the same optimizer, at a learning rate of 0 so that the weights stay the same for both."""
    model, processor = bot.model, bot.processor
    with tempfile.TemporaryDirectory() as folder:
        args = JSAArguments(output_dir=folder, learning_rate=0.0, retrieved_share=0.0)
        trainer = JSATrainer(model, args, processing_class=processor)
    optimizer = trainer.create_optimizer()

    def labelled(repeat: int) -> list[Dialog]:
        return list(dialogs[repeat * batch_size :][:batch_size])

    def given(dialog: Dialog, index: int) -> Latent:
        return Latent.from_turn(dialog["turns"][index])

    def cached(repeat: int) -> dict[tuple[str, int], Latent]:
        """Every chain has been visited before, as in each epoch but the first."""
        return {(d["id"], index): given(d, index) for d in labelled(repeat) for index in range(len(d["turns"]))}

    def update() -> None:
        torch.nn.utils.clip_grad_norm_(model.parameters(), args.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()

    def step(batch: list[Dialog]) -> None:
        with trainer.accelerator.autocast():
            loss = trainer.compute_loss(model.train(), Batch(batch))
        loss.backward()
        update()

    def jsa_step(repeat: int, num_proposals: int = 1) -> None:
        trainer.sampler, trainer.latent_cache.latents = MISSampler(num_proposals), cached(repeat)
        step([hide_labels(dialog, keep_kb=False) for dialog in labelled(repeat)])

    def plain_step(repeat: int, latent_of: Any = given) -> None:
        with trainer.accelerator.autocast():
            plain.backward(model.train(), processor, labelled(repeat), latent_of, len(cached(repeat)))
        update()

    def plain_jsa_step(repeat: int) -> None:
        cache = cached(repeat)
        with trainer.accelerator.autocast():
            plain.sample_latents(model.eval(), processor, labelled(repeat), cache)
        plain_step(repeat, lambda dialog, index: cache[dialog["id"], index])

    step(labelled(0))  # The optimizer allocates its state.
    yield "supervised_step", plain_step, lambda repeat: step(labelled(repeat))
    yield "jsa_step", plain_jsa_step, jsa_step
    yield "one_proposal_against_four", lambda repeat: jsa_step(repeat, 4), jsa_step
