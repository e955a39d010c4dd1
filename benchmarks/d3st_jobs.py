"""The work of Spoken D3ST, done the paper's way and ours with the same weights."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial

from modeling_krtod import DialogStateTrackingPipeline
from modeling_krtod.dialog import Dialog

from . import plain_d3st as plain
from .inputs import TURNS
from .timing import Comparison, converse

BATCH_DIALOGS = 50
UTTERANCES = 16


def tracking_jobs(ours: DialogStateTrackingPipeline, dialogs: Sequence[Dialog]) -> Iterator[Comparison]:
    """The baseline has our prompts, batches and repair, and decodes each turn once. Every slot is tracked."""
    tracker, processor = ours.model.tracker, ours.processor
    baseline = copy.copy(tracker)
    baseline.decode = partial(plain.decode, tracker)
    dialogs = [{"turns": dialog["turns"]} for dialog in dialogs]
    live = [dialog for dialog in dialogs if len(dialog["turns"]) == TURNS]

    def batch(repeat: int) -> Sequence[Dialog]:
        return dialogs[repeat * BATCH_DIALOGS :][: BATCH_DIALOGS if repeat else 2]

    yield Comparison(
        "track_live",
        lambda repeat: baseline.track([live[repeat]], processor),
        lambda repeat: converse(ours, live[repeat]["turns"], correct=False),
        9,
    )
    yield Comparison(
        "track_batch",
        lambda repeat: baseline.track(batch(repeat), processor),
        lambda repeat: list(ours.predict(batch(repeat), correct=False)),
        3,
    )


def correcting_job(ours: DialogStateTrackingPipeline, dialogs: Sequence[Dialog]) -> Comparison:
    """No utterance occurs twice, so none is remembered."""
    texts = list(dict.fromkeys(turn["user"] for dialog in dialogs for turn in dialog["turns"] if turn["user"]))

    def some(repeat: int) -> list[str]:
        return texts[repeat * UTTERANCES :][:UTTERANCES]

    return Comparison(
        "correct",
        lambda repeat: [plain.correct(ours.model.corrector, {"user": text}, ours.processor) for text in some(repeat)],
        lambda repeat: [ours([{"role": "user", "content": text}], track=False) for text in some(repeat)],
        5,
    )
