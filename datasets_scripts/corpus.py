"""What the builders of published corpora share."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from modeling_krtod.errors import InputError

from .store import DialogBuilder, Located, digest_files

DataDir = str | os.PathLike[str] | None
Schema = list[dict[str, Any]]


def state_key(service: str, slot: str) -> str:
    return slot if slot.startswith(f"{service}-") else f"{service}-{slot}"


def schema_slot(name: str, description: str, options: list[str] | None = None) -> dict[str, Any]:
    return {"name": name, "description": description, "is_categorical": bool(options), "possible_values": options or []}


def schema_service(name: str, description: str, slots: list[dict[str, Any]]) -> dict[str, Any]:
    return {"service_name": name, "description": description, "slots": slots, "intents": []}


class Corpus(DialogBuilder):
    """A split of a named corpus. A subclass lists the split's `files` and turns them into dialogs in `dialogs`."""

    SPLITS: ClassVar[tuple[str, ...]] = ("train", "validation", "test")

    def __init__(self, split: str = "train", data_dir: DataDir = None) -> None:
        name = type(self).__name__
        if split not in self.SPLITS:
            raise InputError(f"{name} has no split {split!r}. Choose one of {', '.join(self.SPLITS)}.")
        self.split, self.root = split, data_dir or os.environ.get("KRTOD_DATA_DIR")
        self.paths = self.files()
        super().__init__(f"The {split} split of {name}", split, digest_files(self.paths))

    def file(self, relative: str) -> Path:
        return Path(self.root or ".") / relative

    def files(self) -> list[Path]:
        """Every file on which the split depends."""
        raise NotImplementedError

    def dialogs(self) -> Iterator[dict[str, Any]]:
        raise NotImplementedError

    def schema(self) -> Schema | None:
        """The slots of the split's states, in SGD's form."""
        return None

    def read(self) -> Iterator[Located]:
        try:
            for dialog in self.dialogs():
                yield f"{self.label}, dialog {dialog['id']}", dialog
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.label}: {self.paths[0].parent} is not in the publisher's format ({error!r}). "
                "Replace its files with the original ones."
            ) from error
