"""Writing splits as a Parquet dataset folder that `datasets.load_dataset` opens by its path."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import datasets
import pyarrow
import pyarrow.parquet
import yaml

from modeling_krtod.dialog import Dialog
from modeling_krtod.saving import refuse_existing

from .inspection import describe

_ROWS_A_GROUP = 1000


def _card(name: str, splits: Mapping[str, Sequence[Dialog]]) -> str:
    files = [{"split": split, "path": f"data/{split}.parquet"} for split in splits]
    header = {"configs": [{"config_name": "default", "data_files": files}], "tags": ["task-oriented-dialog", "krtod"]}
    sections = (f"## {split}\n\n" + "".join(f"- {line}\n" for line in describe(splits[split])) for split in splits)
    about = (
        "Dialogs in krtod's format, one a row. Every column but `id` is JSON, null where a dialog lacks the field.\n"
        "The data keeps the licence and the credit of its source.\n"
    )
    return "\n".join([f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n# {name}\n", about, *sections])


def _write_split(dialogs: Sequence[Dialog], path: Path, fields: list[str]) -> None:
    features = datasets.Features({"id": datasets.Value("string")} | {field: datasets.Json() for field in fields})
    remaining = iter(dialogs)
    with pyarrow.parquet.ParquetWriter(path, features.arrow_schema) as writer:
        while group := list(islice(remaining, _ROWS_A_GROUP)):
            columns = {"id": [dialog["id"] for dialog in group]}
            for field in fields:
                columns[field] = [json.dumps(d[field], ensure_ascii=False) if field in d else None for d in group]
            writer.write_table(pyarrow.table(columns).cast(features.arrow_schema))


def write_parquet_folder(splits: Mapping[str, Sequence[Dialog]], folder: str | Path) -> None:
    """The folder appears whole or not at all."""
    folder = Path(folder)
    refuse_existing(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    fields = dict.fromkeys(field for dialogs in splits.values() for dialog in dialogs for field in dialog)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        partial = Path(scratch, "dataset")
        (partial / "data").mkdir(parents=True)
        for split, dialogs in splits.items():
            _write_split(dialogs, partial / f"data/{split}.parquet", [field for field in fields if field != "id"])
        (partial / "README.md").write_text(_card(folder.name, splits), encoding="utf-8")
        partial.rename(folder)
