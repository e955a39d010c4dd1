"""Users' own dialogs: the project's format, chat messages, or a table with one utterance a row."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import datasets

from modeling_krtod.dialog import DIALOG_FIELDS, TURN_FIELDS, turns_from_messages
from modeling_krtod.errors import InputError
from modeling_krtod.tables import read_records

from .store import DialogBuilder, Located, digest_files


class DialogFiles(DialogBuilder):
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        super().__init__(str(paths[0]), "train", digest_files(paths))

    def read(self) -> Iterator[Located]:
        for path in self.paths:
            yield from read_records(path)
