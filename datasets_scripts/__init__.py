"""Published corpora and users' own files, all read into the one dialog format."""

from .loading import CORPORA, corpus_splits, load_dialogs, load_schema
from .store import Dialogs

__all__ = ["CORPORA", "Dialogs", "corpus_splits", "load_dialogs", "load_schema"]
