"""What a set of dialogs holds, and which of its dialogs another split has too."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from modeling_krtod.dialog import Dialog, turn_kb

_LABELS = ("facts", "acts", "state", "transcript")


class Overlap(NamedTuple):
    """One dialog, under its id in each split that has it."""

    ids: dict[str, str]

    def __str__(self) -> str:
        return " = ".join(f"{name} in {split}" for split, name in self.ids.items())


def _content_key(dialog: Dialog) -> bytes:
    text = "\0".join(f"{turn.get('transcript', turn['user'])}\0{turn.get('system', '')}" for turn in dialog["turns"])
    return hashlib.sha256(re.sub(r"[^\w\0]+", "", text.casefold()).encode()).digest()


def find_overlap(splits: Mapping[str, Iterable[Dialog]]) -> list[Overlap]:
    """The dialogs whose words occur in more than one split, whatever their ids, labels, case and punctuation."""
    ids: dict[bytes, dict[str, str]] = defaultdict(dict)
    for split, dialogs in splits.items():
        for position, dialog in enumerate(dialogs, 1):
            ids[_content_key(dialog)].setdefault(split, dialog.get("id", str(position)))
    return [Overlap(found) for found in ids.values() if len(found) > 1]


def _spread(sizes: Counter[int]) -> str:
    return f"mean {sum(size * count for size, count in sizes.items()) / sizes.total():.1f}, max {max(sizes):,}"


def describe(dialogs: Iterable[Dialog]) -> list[str]:
    """Lines that give the dialogs' number, labelled share and lengths."""
    sizes: dict[str, Counter[int]] = defaultdict(Counter)
    labelled: Counter[str] = Counter()
    for dialog in dialogs:
        sizes["turns a dialog"][len(dialog["turns"])] += 1
        for index, turn in enumerate(dialog["turns"]):
            sizes["characters a user utterance"][len(turn["user"])] += 1
            if "system" in turn:
                sizes["characters a response"][len(turn["system"])] += 1
            if (kb := turn_kb(dialog, index)) is not None:
                sizes["facts a KB"][len(kb)] += 1
            for label in _LABELS:
                labelled[label] += label in turn
    count, turns = (sizes[name].total() for name in ("turns a dialog", "characters a user utterance"))
    shares = [f"{label} {number / turns:.1%}" for label, number in labelled.items() if number]
    return [
        f"{count:,} dialogs, {turns:,} turns",
        f"labelled turns: {', '.join(shares) or '0%'}",
        *(f"{name}: {_spread(counts)}" for name, counts in sizes.items()),
    ]
