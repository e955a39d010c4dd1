"""Writing a file whole or not at all, and never over another unasked."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .errors import InputError

__all__ = ["atomic_path", "atomic_writer", "refuse_existing"]


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or delete it first.")


@contextmanager
def atomic_path(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """Where to write a file that then appears at `path`, whole or not at all."""
    path = Path(path)
    if not overwrite:
        refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_writer(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[TextIO]:
    with atomic_path(path, overwrite) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        yield file
