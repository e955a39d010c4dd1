"""Files and folders that are either whole or absent, whenever a run is killed."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

__all__ = ["commit", "discard", "partial_path", "write_json"]


def partial_path(path: Path) -> Path:
    """Where `path` is written until it is complete."""
    return path.with_name(f".{path.name}.partial")


def commit(written: Path, path: Path) -> None:
    """Give `written` its final name, once all of it is on disk."""
    for file in written.rglob("*") if written.is_dir() else [written]:
        if file.is_file():
            with file.open("rb+") as stream:
                os.fsync(stream)
    written.replace(path)


def discard(folder: Path) -> None:
    """Remove a folder, which first loses its name so that its remains never pass for it."""
    remains = partial_path(folder)
    shutil.rmtree(remains, ignore_errors=True)
    if folder.exists():
        shutil.rmtree(folder.replace(remains))


def write_json(path: Path, value: Any) -> None:
    partial_path(path).write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    commit(partial_path(path), path)
