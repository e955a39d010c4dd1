"""The finished part of a long job, kept on disk so that the same command can go on from there."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from modeling_krtod import InputError

__all__ = ["Journal"]


class Journal:
    """A line that names the `job`, then a record a line. `offsets` says where each whole record starts."""

    def __init__(self, path: Path, job: str) -> None:
        self.path = path
        self.offsets: list[int] = []
        header = f"{json.dumps({'job': job})}\n".encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(0)
            if not header.startswith(first := file.readline()):
                raise InputError(f"{path} was begun with another model, input or setting. Delete it to start again.")
            if first != header:
                file.truncate(0)
                file.write(header)
            end = len(header)
            for line in file:
                if line.endswith(b"\n"):
                    self.offsets.append(end)
                    end += len(line)
            file.truncate(end)  # A kill may have cut the last line short.

    def extend(self, records: Iterable[Any]) -> None:
        with self.path.open("ab") as file:
            for record in records:
                self.offsets.append(file.tell())
                file.write(f"{json.dumps(record)}\n".encode())

    def read(self, offsets: Iterable[int]) -> Iterator[Any]:
        with self.path.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                yield json.loads(file.readline())
