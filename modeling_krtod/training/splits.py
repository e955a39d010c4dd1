"""A run's dialogs: loaded, checked and sampled before any training."""

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from datasets_scripts import CORPORA, corpus_splits, find_overlap, load_dialogs

from ..dialog import Dialog
from ..errors import InputError
from .arguments import RecipeArguments

__all__ = ["Splits", "View", "load_split", "load_splits", "sample"]

logger = logging.getLogger(__name__)

MAX_HELD_OUT = 500


class View(Sequence[Dialog]):
    """Some of `dialogs`, each read, and passed through `change`, only when it is asked for."""

    def __init__(
        self,
        dialogs: Sequence[Dialog],
        indices: Sequence[int] | None = None,
        change: Callable[[Dialog], Dialog] | None = None,
    ) -> None:
        self.dialogs = dialogs
        self.indices = range(len(dialogs)) if indices is None else indices
        self.change = change

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return View(self.dialogs, self.indices[index], self.change)
        dialog = self.dialogs[self.indices[index]]
        return self.change(dialog) if self.change else dialog


def sample(dialogs: Sequence[Dialog], count: int | None, seed: int = 0) -> Sequence[Dialog]:
    """`count` of the dialogs, in their order. A larger sample holds every smaller one."""
    if count is None or count >= len(dialogs):
        return dialogs
    order = random.Random(seed).sample(range(len(dialogs)), len(dialogs))
    return View(dialogs, sorted(order[:count]))


@dataclass
class Splits:
    train: Sequence[Dialog]
    validation: Sequence[Dialog]
    test: Sequence[Dialog]
    """Empty if the run has none. It is read early only to report faults and overlap: no trainer is given it."""
    fingerprints: dict[str, str]


def load_split(args: RecipeArguments, split: str) -> Any:
    """The split from its own file if one is set, else from the dataset, else `None`."""
    options = {"encoding": args.encoding} if args.encoding else {}
    if file := getattr(args, f"{split}_file"):
        return load_dialogs(file, **options)
    if args.dataset_name and split in corpus_splits(args.dataset_name):
        return load_dialogs(
            args.dataset_name, split, args.data_dir, **({} if args.dataset_name in CORPORA else options)
        )
    return None


def load_splits(args: RecipeArguments, is_labelled: Callable[[Dialog], bool]) -> Splits:
    loaded = {name: split for name in ("train", "validation", "test") if (split := load_split(args, name)) is not None}
    if "train" not in loaded:
        raise InputError("There are no training dialogs. Set train_file to your own, or dataset_name to a corpus.")
    if overlap := find_overlap(loaded):
        logger.warning(
            f"{len(overlap)} dialogs occur in two splits, which flatters scores. `krtod convert` lists them."
        )
    train, validation = loaded["train"], loaded.get("validation")
    if validation is None:
        labelled = [index for index, dialog in enumerate(train) if is_labelled(dialog)]
        if len(labelled) < 2:
            raise InputError(
                f"{args.train_file or args.dataset_name} has {len(labelled)} labelled dialogs. Training needs one to "
                "learn from and one to validate on; docs/formats.md shows how to label them."
            )
        held_out = set(random.Random(0).sample(labelled, min(max(1, len(labelled) // 10), MAX_HELD_OUT)))
        validation = View(train, sorted(held_out))
        train = View(train, [index for index in range(len(train)) if index not in held_out])
    return Splits(
        sample(train, args.max_train_dialogs),
        sample(validation, args.max_eval_dialogs),
        sample(loaded.get("test", []), args.max_test_dialogs),
        {name: split.fingerprint for name, split in loaded.items()},
    )
