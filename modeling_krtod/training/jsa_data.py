"""A JSA run's dialogs, divided into labelled and unlabelled ones."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..data import with_kb
from ..dialog import Dialog
from ..errors import InputError
from ..knowledge import Fact, KnowledgeBase
from .jsa_arguments import JSAArguments
from .splits import View, load_split, load_splits, sample

__all__ = ["JSAData", "load_jsa_data"]


@dataclass
class JSAData:
    labelled: Sequence[Dialog]
    unlabelled: Sequence[Dialog]
    validation: Sequence[Dialog]
    test: Sequence[Dialog]
    fingerprints: dict[str, str]


class Joined(Sequence[Dialog]):
    def __init__(self, first: Sequence[Dialog], second: Sequence[Dialog]) -> None:
        self.first, self.second = first, second

    def __len__(self) -> int:
        return len(self.first) + len(self.second)

    def __getitem__(self, index: int) -> Dialog:  # type: ignore[override]
        return self.first[index] if index < len(self.first) else self.second[index - len(self.first)]


def is_labelled(dialog: Dialog) -> bool:
    return any("facts" in turn and "system" in turn for turn in dialog["turns"])


def hide_labels(dialog: Dialog, keep_kb: bool) -> Dialog:
    kept = {"id", "user", "system", "kb"} if keep_kb else {"id", "user", "system"}
    turns = [{key: turn[key] for key in turn.keys() & kept} for turn in dialog["turns"]]
    return {key: dialog[key] for key in dialog.keys() & kept} | {"turns": turns, "withheld": dialog}


def _raw_log(log: Dialog, kb: Sequence[Fact] | None) -> Dialog:
    # Two files may well number their dialogs alike.
    return with_kb(log, kb, for_labelling=True) | {"id": f"unlabelled:{log['id']}"}


def load_jsa_data(args: JSAArguments) -> JSAData:
    options = {"encoding": args.encoding} if args.encoding else {}
    kb = KnowledgeBase.from_file(args.kb_file, **options).facts if args.kb_file else None
    complete = partial(with_kb, kb=kb, derive=args.derive_facts)
    splits = load_splits(args, lambda dialog: is_labelled(complete(dialog)))
    fingerprints = splits.fingerprints | ({"kb": hashlib.sha256(repr(kb).encode()).hexdigest()} if kb else {})
    train = View(splits.train, change=partial(complete, for_labelling=True))
    labelled: list[int] = []
    raw: list[int] = []
    for index, dialog in enumerate(train):
        if any("system" in turn for turn in dialog["turns"]):  # A call that nobody answered teaches nothing.
            (labelled if is_labelled(dialog) else raw).append(index)
    if not labelled:
        raise InputError(
            f"{args.train_file or args.dataset_name}: no turn has both a response and `facts`. Label some dialogs, or "
            "set derive_facts, with a KB in each dialog or in kb_file, to derive labels from the responses."
        )
    random.Random(args.data_seed or 0).shuffle(labelled)
    count = max(1, round(args.labelled_share * len(labelled)))
    unlabelled: Sequence[Dialog] = Joined(
        View(train, sorted(labelled[count:]), partial(hide_labels, keep_kb=args.unlabelled_kb)),
        View(train, raw),
    )
    if (logs := load_split(args, "unlabelled")) is not None:
        fingerprints["unlabelled"] = logs.fingerprint
        unlabelled = Joined(unlabelled, View(logs, change=partial(_raw_log, kb=kb)))
    wanted = None if args.unlabelled_ratio is None else round(args.unlabelled_ratio * count)
    return JSAData(
        View(train, sorted(labelled[:count])),
        sample(unlabelled, wanted),
        View(splits.validation, change=complete),
        View(splits.test, change=complete),
        fingerprints,
    )
