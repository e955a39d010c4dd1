"""Reading lines of text, and records of JSON and Parquet, with the place of each for error messages."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from .errors import InputError

__all__ = ["JSON_SUFFIXES", "open_text", "parse_json", "read_json", "read_lines", "read_records"]

MAX_LINE_CHARS = 128_000_000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Open a text file, which is UTF-8 unless `encoding` says otherwise."""
    try:
        file = path.open(encoding=encoding or "utf-8-sig")
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Try cp1252, utf-16 or gb18030.") from None
    try:
        with file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding with the `encoding` "
            "option (--encoding), such as cp1252, utf-16 or gb18030."
        ) from None


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    with open_text(path, encoding) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARS:
                raise InputError(f"{path}, line {number}: over {MAX_LINE_CHARS:,} characters. Write one record a line.")
            if "\0" in line:
                raise UnicodeError  # UTF-16 without a byte-order mark passes for UTF-8 with NULs.
            yield line.removeprefix("\ufeff")


def parse_json(text: str, path: Path, first_line: int = 1, numbers_as_text: bool = False) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str) if numbers_as_text else json.loads(text)
    except json.JSONDecodeError as error:
        where = f"{path}, line {first_line + error.lineno - 1}"
        raise InputError(f"{where}: not valid JSON ({error.msg}, column {error.colno}). Correct that line.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}, line {first_line}: nested too deeply, or a number too long. Simplify it.") from None


def read_json(path: Path, encoding: str | None = None, numbers_as_text: bool = False) -> Any:
    """A whole JSON document."""
    with open_text(path, encoding) as file:
        return parse_json(file.read(), path, 1, numbers_as_text)


def _parquet_records(path: Path) -> Iterator[tuple[str, Any]]:
    # Imported by name: transformers would demand a plainly imported library whenever a checkpoint is loaded.
    parquet = import_module("pyarrow.parquet")
    try:
        records = (row for batch in parquet.ParquetFile(path).iter_batches(256) for row in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield f"{path}, row {number}", {key: record[key] for key in record if not key.startswith("__index_level")}
    except ValueError as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Export it again.") from None


def read_records(path: Path, encoding: str | None = None, numbers_as_text: bool = False) -> Iterator[tuple[str, Any]]:
    """Each record of a JSON Lines, JSON or Parquet file, with its place."""
    if path.suffix.lower() == ".parquet":
        yield from _parquet_records(path)
        return
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip())
    head = list(islice(lines, 2))
    first = head[0][1] if head else "{}"
    goes_on = first[-1] not in "}]" and (path.suffix.lower() == ".json" or first == "{" or first[0] == "[")
    if not goes_on and not (first[0] == "[" and len(head) == 1):
        for number, line in chain(head, lines):
            yield f"{path}, line {number}", parse_json(line, path, number, numbers_as_text)
        return
    document = read_json(path, encoding, numbers_as_text)
    for number, record in enumerate(document if isinstance(document, list) else [document], 1):
        yield f"{path}, record {number}", record
