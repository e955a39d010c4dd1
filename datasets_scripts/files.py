"""Users' own dialogs: the project's format, chat messages or call logs, in files or in memory."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

import datasets
import pyarrow.parquet

from modeling_krtod.dialog import DIALOG_FIELDS, TURN_FIELDS, turns_from_messages
from modeling_krtod.errors import InputError
from modeling_krtod.records import JSON_SUFFIXES, read_records
from modeling_krtod.tables import Row, Table, cell_text, column_key, read_table

from . import mobilecs
from .call_log import COLUMN_NAMES, CallLog
from .store import DialogBuilder, Located, digest_files
from .turn_table import is_turn_table, read_turn_table

TABLE_OPTIONS = ("encoding", "separator", "sheet", "header_row")
LOG_OPTIONS = tuple(field.name for field in fields(CallLog))
_UTTERANCE_KEYS = {column_key(name) for names in COLUMN_NAMES["speaker"] for name in names}


def only_options(options: dict[str, Any], allowed: tuple[str, ...], source: object) -> dict[str, Any]:
    if unknown := sorted(options.keys() - set(allowed)):
        remedy = f"Its options are {', '.join(allowed)}" if allowed else "Leave it out"
        raise InputError(f"The option `{unknown[0]}` does not apply to {source}. {remedy}.")
    return options


def _without_nulls(value: Any) -> Any:
    """Arrow gives every record each key that any record has, as a null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _json_columns(features: datasets.Features) -> set[str]:
    return {name for name, feature in features.items() if isinstance(feature, datasets.Json)}


def _from_arrow(record: dict[str, Any], features: datasets.Features) -> dict[str, Any]:
    exact = _json_columns(features)
    return {key: value if key in exact else _without_nulls(value) for key, value in record.items() if value is not None}


def _drop_null_fields(record: Any, known: Iterable[str]) -> None:
    if isinstance(record, dict) and None in record.values():
        for name in known:
            if name in record and record[name] is None:
                del record[name]


def _as_dialog(record: Any, where: str) -> Any:
    """A record in the project's format, as far as its own format allows. What is wrong with it is reported later."""
    if isinstance(record, list) and all(isinstance(message, dict) and "role" in message for message in record):
        record = {"messages": record}
    if not isinstance(record, dict):
        return record
    _drop_null_fields(record, DIALOG_FIELDS)
    if "turns" not in record and isinstance(record.get("messages"), list):
        record["turns"] = turns_from_messages(record.pop("messages"), where)
    if type(record.get("id")) is int:
        record["id"] = str(record["id"])
    for turn in record["turns"] if isinstance(record.get("turns"), list) else ():
        _drop_null_fields(turn, TURN_FIELDS)
    return record


class _UserDialogs(DialogBuilder):
    def __init__(self, label: str, content: Any, options: dict[str, Any]) -> None:
        only_options(options, TABLE_OPTIONS + LOG_OPTIONS, label)
        self.table_options = {name: options[name] for name in TABLE_OPTIONS if name in options}
        self.log = CallLog(**{name: options[name] for name in LOG_OPTIONS if name in options})
        super().__init__(label, "train", (content, sorted(options.items())))

    def _from_records(self, source: str, records: Iterator[tuple[str, Any]]) -> Iterator[Located]:
        """Tell the records' format from the first of them."""
        if (head := next(records, None)) is None:
            return iter(())
        first, records = head[1], chain([head], records)
        if mobilecs.is_dialog(first):
            return mobilecs.read_records(records, self.notes)
        keys = list(first) if isinstance(first, dict) and not {"turns", "messages"} & first.keys() else []
        if keys and (self.log.speaker_column or _UTTERANCE_KEYS & set(map(column_key, keys))):
            return self.log.read(
                Table(source, keys, (_row(where, record, keys) for where, record in records)), self.notes
            )
        return ((where, _as_dialog(record, where)) for where, record in records)


def _row(where: str, record: Any, keys: list[str]) -> Row:
    if not isinstance(record, dict):
        raise InputError(f"{where}: not an utterance like the first record. Give it the keys {keys}.")
    return Row(where, {key: cell_text(record.get(key)) for key in keys})


def _parquet_records(path: Path) -> Iterator[tuple[str, Any]]:
    features = None
    for where, record in read_records(path):
        features = features or datasets.Features.from_arrow_schema(pyarrow.parquet.read_schema(path))
        # `datasets` decodes JSON with a parser that refuses long integers.
        exact = {key: json.loads(record.pop(key) or "null") for key in _json_columns(features) & record.keys()}
        decoded = features.decode_example(record) | exact
        yield where, _from_arrow({key: decoded[key] for key in features if key in decoded}, features)


class DialogFiles(_UserDialogs):
    def __init__(self, paths: list[Path], **options: Any) -> None:
        self.paths = paths
        super().__init__(str(paths[0] if len(paths) == 1 else paths[0].parent), digest_files(paths), options)

    def read(self) -> Iterator[Located]:
        for path in self.paths:
            if path.suffix.lower() == ".parquet":
                yield from self._from_records(str(path), _parquet_records(path))
            elif path.suffix.lower() in JSON_SUFFIXES:
                yield from self._from_records(str(path), read_records(path, self.table_options.get("encoding")))
            else:
                table = read_table(path, **self.table_options)
                yield from read_turn_table(table) if is_turn_table(table) else self.log.read(table, self.notes)


class DialogRecords(_UserDialogs):
    """A `datasets.Dataset`, or a list of dictionaries."""

    def __init__(self, records: "datasets.Dataset | Sequence[Any]", **options: Any) -> None:
        if isinstance(records, datasets.Dataset):
            self.dataset, self.texts = records.with_format(None), []
            content = self.dataset._fingerprint
        else:
            self.dataset, self.texts = None, [json.dumps(record, default=str) for record in records]
            content = hashlib.sha256("\n".join(self.texts).encode()).hexdigest()
        super().__init__("The dataset", content, options)

    def read(self) -> Iterator[Located]:
        records: Iterable[Any] = map(json.loads, self.texts)
        if self.dataset is not None:
            # The rows of a corpus's own builder hold each dialog as JSON text.
            is_built = self.dataset.features == self.info.features
            features = self.dataset.features
            records = (json.loads(row["dialog"]) if is_built else _from_arrow(row, features) for row in self.dataset)
        return self._from_records(
            self.label, ((f"{self.label}, row {n}", record) for n, record in enumerate(records, 1))
        )
