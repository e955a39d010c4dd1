"""From a corpus name, a path or a `Dataset` to the builder that reads it."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import datasets

from modeling_krtod.errors import InputError
from modeling_krtod.tables import TABLE_SUFFIXES

from .camrest import CamRest
from .convlab import WOZ, Unified, find_unified, unified_schema
from .corpus import SPLITS, Corpus, DataDir, Schema
from .crosswoz import CrossWOZ
from .demo import Demo
from .dstc2 import DSTC2
from .dstc11 import DSTC11, HDF5_SUFFIXES, DSTC11Files
from .files import DialogFiles, DialogRecords, only_options
from .incar import InCar
from .mobilecs import MobileCS
from .multiwoz import MultiWOZ, MultiWOZ21
from .sgd import SGD
from .store import DialogBuilder, Dialogs

CORPORA: dict[str, type[Corpus]] = {
    corpus.__name__.lower(): corpus
    for corpus in (Demo, InCar, CamRest, SGD, MobileCS, CrossWOZ, DSTC2, DSTC11, MultiWOZ, MultiWOZ21, WOZ)
}
_SPLIT_WORDS = {
    "unlabelled": ("unlabelled", "unlabeled"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test",),
    "train": ("train", "training"),
}
_NOT_DIALOGS = ("schema", "kb", "names", "readme", "license")


def _suggestion(name: str) -> str:
    close = difflib.get_close_matches(name.lower(), CORPORA, n=1)
    return f"Did you mean {close[0]}?" if close else f"The corpora are {', '.join(CORPORA)}."


def _corpus(name: str) -> type[Corpus]:
    if name not in CORPORA:
        raise InputError(f"There is no corpus called {name!r}. {_suggestion(name)}")
    return CORPORA[name]


def _files_by_split(folder: Path) -> dict[str, list[Path]]:
    """A folder's files by the split that their name or subfolder gives. If none has one, all are training data."""
    by_split = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "~$")) for part in relative.parts)
        if path.suffix.lower() in TABLE_SUFFIXES and not is_hidden and path.stem.lower() not in _NOT_DIALOGS:
            words = set(re.findall(r"[a-z]+", str(relative).lower()))
            by_split[next((split for split, names in _SPLIT_WORDS.items() if words & set(names)), "")].append(path)
    unnamed = by_split.pop("", [])
    return dict(sorted(by_split.items(), key=lambda item: item[0] != "train")) or (
        {"train": unnamed} if unnamed else {}
    )


def _saved_dataset(path: Path) -> Any:
    is_saved = (path / "dataset_dict.json").is_file() or (path / "dataset_info.json").is_file()
    return datasets.load_from_disk(str(path)) if is_saved else None


def corpus_splits(source: str | os.PathLike[str]) -> tuple[str, ...]:
    """The splits of a corpus or a folder. A single file has none."""
    path = Path(source)
    if source in CORPORA:
        return CORPORA[str(source)].SPLITS
    if find_unified(path):
        return SPLITS
    if (saved := _saved_dataset(path)) is not None:
        return tuple(saved) if isinstance(saved, Mapping) else ()
    return tuple(_files_by_split(path)) if path.is_dir() else ()


def _choose(by_split: Mapping[str, Any], split: str | None, source: object) -> Any:
    name = split or (next(iter(by_split)) if len(by_split) == 1 else "train")
    if not by_split:
        raise InputError(f"{source} holds no dialog files. Their names end in {', '.join(TABLE_SUFFIXES)}.")
    if name not in by_split:
        raise InputError(f"{source} has no {name} split. Choose one of {list(by_split)}, or add {name}.jsonl.")
    return by_split[name]


def _is_dstc11_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"line_nr:" in file.read(16)


def _path_builder(path: Path, split: str | None, options: dict[str, Any]) -> DialogBuilder:
    if not path.exists():
        raise InputError(f"{path} is neither a file, a folder nor a corpus. {_suggestion(str(path))}")
    if unified := find_unified(path):
        return Unified(unified, split or "train", **only_options(options, (), path))
    if (saved := _saved_dataset(path)) is not None:
        return DialogRecords(_choose(saved, split, path) if isinstance(saved, Mapping) else saved, **options)
    if path.is_dir():
        return DialogFiles(_choose(_files_by_split(path), split, path), **options)
    if path.suffix in HDF5_SUFFIXES:
        raise InputError(
            f"{path} lacks the agent's turns. Read the text file, with this file's folder as `hypotheses`."
        )
    if _is_dstc11_text(path):
        return DSTC11Files(path, **only_options(options, ("gold", "hypotheses"), path))
    return DialogFiles([path], **options)


def load_dialogs(source: Any, split: str | None = None, data_dir: DataDir = None, **reader_options: Any) -> Dialogs:
    """Validated, memory-mapped dialogs from a corpus name, a file, a folder, a `Dataset` or a list.

    `split` picks one of a corpus, folder or `DatasetDict`, by default "train". `docs/formats.md` lists the options.
    """
    options = {name: value for name, value in reader_options.items() if value is not None}
    if isinstance(source, Dialogs):
        return source
    if isinstance(source, str) and source in CORPORA:
        corpus = CORPORA[source](split or "train", data_dir)
        if only_options(
            options, ("hypotheses",) if (source, split) == ("dstc11", "test") else (), f"{source} ({corpus.split})"
        ):
            return DSTC11Files(*corpus.paths, **options).load()
        return corpus.load()
    if isinstance(source, str | os.PathLike):
        return _path_builder(Path(source), split, options).load()
    if isinstance(source, datasets.DatasetDict):
        source = _choose(source, split, "The DatasetDict")
    return DialogRecords(source, **options).load()


def load_schema(corpus: str | os.PathLike[str], split: str | None = "train", data_dir: DataDir = None) -> Schema | None:
    """The slots of a corpus's states in SGD's form, or `None` if it has no states. Also takes a ConvLab path."""
    if corpus not in CORPORA and (unified := find_unified(Path(corpus))):
        return unified_schema(unified)
    return _corpus(str(corpus))(split or "train", data_dir).schema()


def load_names(corpus: str, data_dir: DataDir = None) -> dict[str, list[str]]:
    """Each free-text slot's known names, from the training split and public lists."""
    return _corpus(corpus)("train", data_dir).names()
