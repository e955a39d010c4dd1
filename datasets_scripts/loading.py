"""From a corpus name, a path or a `Dataset` to the builder that reads it."""

from pathlib import Path
from typing import Any

from .camrest import CamRest
from .corpus import Corpus, DataDir, Schema
from .demo import Demo
from .files import DialogFiles
from .incar import InCar
from .store import Dialogs

CORPORA: dict[str, type[Corpus]] = {"demo": Demo, "incar": InCar, "camrest": CamRest}


def corpus_splits(name: str) -> tuple[str, ...]:
    return CORPORA[name].SPLITS


def load_dialogs(source: Any, split: str | None = None, data_dir: DataDir = None, **options: Any) -> Dialogs:
    if source in CORPORA:
        return CORPORA[source](split or "train", data_dir).load()
    return DialogFiles([Path(source)]).load()


def load_schema(corpus: str, split: str = "train", data_dir: DataDir = None) -> Schema | None:
    return CORPORA[corpus](split, data_dir).schema()
