"""What the builders of published corpora share."""

import os
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from modeling_krtod.dialog import Dialog
from modeling_krtod.errors import InputError
from modeling_krtod.mentions import MentionFinder
from modeling_krtod.records import parse_json

from .downloads import locate
from .store import DialogBuilder, Located, digest_files

DataDir = str | os.PathLike[str] | None
Schema = list[dict[str, Any]]
State = dict[str, str | list[str]]

SPLITS = ("train", "validation", "test")


def state_key(service: str, slot: str) -> str:
    return slot if slot.startswith(f"{service}-") else f"{service}-{slot}"


def state_value(spellings: Iterable[str]) -> str | list[str]:
    """The only spelling, or the list of them."""
    distinct = list(dict.fromkeys(spellings))
    return distinct[0] if len(distinct) == 1 else distinct


def spellings_of(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def is_said(value: str, text: str) -> bool:
    return bool(MentionFinder([value]).find(text))


def schema_slot(name: str, description: str, options: list[str] | None = None) -> dict[str, Any]:
    return {"name": name, "description": description, "is_categorical": bool(options), "possible_values": options or []}


def schema_service(name: str, description: str, slots: list[dict[str, Any]]) -> dict[str, Any]:
    return {"service_name": name, "description": description, "slots": slots, "intents": []}


def read_zipped_json(path: Path, name: str) -> Any:
    """The JSON file called `name`, wherever in the archive it lies."""
    try:
        with zipfile.ZipFile(path) as archive:
            member = next(member for member in archive.namelist() if Path(member).name == name)
            return parse_json(archive.read(member).decode(), path / member)
    except (zipfile.BadZipFile, StopIteration):
        raise InputError(f"{path} is not a zip archive that holds {name}. Replace it with the original.") from None


class ForeignFormat(DialogBuilder):
    """Dialogs in somebody else's format, which a subclass turns into ours in `dialogs`."""

    def dialogs(self) -> Iterator[Dialog]:
        raise NotImplementedError

    def read(self) -> Iterator[Located]:
        try:
            for dialog in self.dialogs():
                yield f"{self.label}, dialog {dialog['id']}", dialog
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.label} is not in its publisher's format ({error!r}). Replace its files with the originals."
            ) from error


class Corpus(ForeignFormat):
    """A split of a named corpus."""

    SPLITS: ClassVar[tuple[str, ...]] = SPLITS
    # A name that only one dialog has is as likely a typing error.
    MIN_DIALOGS_A_NAME: ClassVar[int] = 2

    def __init__(self, split: str = "train", data_dir: DataDir = None) -> None:
        name = type(self).__name__.lower()
        if split not in self.SPLITS:
            raise InputError(f"{name} has no split {split!r}. Choose one of {', '.join(self.SPLITS)}.")
        root = data_dir or os.environ.get("KRTOD_DATA_DIR")
        self.split, self.root = split, Path(root) if root else None
        self.paths = self.files()
        if not self.paths:
            raise InputError(f"{name} has no files for its {split} split under {root}. Add them.")
        super().__init__(f"{name} ({split})", split, digest_files(self.paths))

    def file(self, relative: str) -> Path:
        return locate(self.root, relative)

    def files(self) -> list[Path]:
        """Every file on which the split depends, and none of another split where the publisher keeps them apart."""
        raise NotImplementedError

    def schema(self) -> Schema | None:
        """The slots of the split's states, in SGD's form."""
        return None

    def names(self) -> dict[str, list[str]]:
        """The names that this split's states give each free-text slot. Times, dates and amounts are not names."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for dialog in self.load():
            states = (turn.get("state", {}) for turn in dialog["turns"])
            for slot, name in {(slot, spellings_of(value)[0]) for state in states for slot, value in state.items()}:
                counts[slot][name] += 1
        lists = {}
        for service in self.schema() or []:
            for slot in service["slots"]:
                key, seen = state_key(service["service_name"], slot["name"]), Counter[str]()
                if not slot["is_categorical"] and not re.search(r"time|date|amount|leaveat|arriveby", slot["name"]):
                    seen = counts[key]
                lists[key] = sorted(
                    name for name in seen if seen[name] >= self.MIN_DIALOGS_A_NAME and name != "dontcare"
                )
        return {key: names for key, names in lists.items() if names}
