"""Labelling raw logs with the inference model and the sampler's weights, for a person to check."""

import math
import random
from collections.abc import Sequence

import torch

from ..dialog import Dialog, Turn
from ..modeling_krtod import KRTODModel
from ..packing import TokenTree
from ..processing_krtod import KRTODProcessor, Latent
from .sampler import MISSampler, UnlabelledTurn

__all__ = ["label_dialogs", "least_confidence"]


def _best_label(log_q: dict[Latent, float], log_w: dict[Latent, float]) -> Turn:
    """The proposal with the highest posterior. Its confidence is that posterior, times the share of q that was seen."""
    if not log_q:
        return {"confidence": 0.0}
    log_joint = torch.tensor([log_q[latent] + log_w.get(latent, 0.0) for latent in log_q])
    posterior, best = log_joint.softmax(0).max(0)
    seen = min(1.0, sum(map(math.exp, log_q.values())))
    return list(log_q)[best].to_turn() | {"confidence": round(float(posterior) * seen, 4), "labelled_by": "model"}


@torch.no_grad()
def label_dialogs(
    model: KRTODModel, processor: KRTODProcessor, dialogs: Sequence[Dialog], num_proposals: int
) -> list[Dialog]:
    """Copies of `dialogs` whose answered turns have `facts` and `acts`. Labels that were there stay as they are.

    A turn for which no proposal is well formed stays unlabelled, with a `confidence` of 0.
    """
    copies = [dialog | {"turns": [dict(turn) for turn in dialog["turns"]]} for dialog in dialogs]
    turns = [
        UnlabelledTurn.of(dialog, index, context, None, random.Random(f"{dialog['id']} {index}"))
        for dialog in copies
        for index, context in enumerate(processor.contexts(dialog["turns"]))
        if "system" in dialog["turns"][index] and "facts" not in dialog["turns"][index]
    ]
    sampler, tree = MISSampler(num_proposals), TokenTree(cache=True)
    _, log_qs = sampler.propose(model, processor, turns, tree)
    log_ws = sampler.log_weights(model, processor, turns, log_qs, tree)
    for turn, log_q, log_w in zip(turns, log_qs, log_ws, strict=True):
        record = turn.turns[turn.turn]
        record |= _best_label(log_q, log_w) | record
    return copies


def least_confidence(dialog: Dialog) -> float:
    """A person's labels count as surer than any of the model's."""
    return min(turn.get("confidence", math.inf) for turn in dialog["turns"])
