"""The real dialogs that are timed."""

import random
from collections.abc import Sequence
from itertools import chain, islice

from datasets_scripts import CORPORA, load_dialogs
from modeling_krtod import Fact
from modeling_krtod.answering import known_facts
from modeling_krtod.dialog import Dialog

TURNS = 8
KB_SIZE = 50


def dialogs_of(source: str, turns: int | None = TURNS) -> list[Dialog]:
    """The validation dialogs of one length, in a fixed random order."""
    dialogs = [
        dialog
        for dialog in load_dialogs(source, "validation" if source in CORPORA else None)
        if turns in (None, len(dialog["turns"]))
    ]
    return random.Random(0).sample(dialogs, len(dialogs))


def kb_of(dialogs: Sequence[Dialog], index: int) -> list[Fact]:
    """A dialog's own facts, filled up with those of the next dialogs."""
    kbs = (known_facts(dialog, -1) or [] for dialog in [*dialogs[index:], *dialogs])
    return list(islice(dict.fromkeys(chain.from_iterable(kbs)), KB_SIZE))
