"""Published corpora and users' own files, all read into the one dialog format."""

from .inspection import describe, find_overlap
from .loading import CORPORA, corpus_splits, load_dialogs, load_names, load_schema
from .parquet import write_parquet_folder
from .store import Dialogs

__all__ = [
    "CORPORA",
    "Dialogs",
    "corpus_splits",
    "describe",
    "find_overlap",
    "load_dialogs",
    "load_names",
    "load_schema",
    "write_parquet_folder",
]
