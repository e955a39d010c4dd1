"""Validated dialogs in a memory-mapped cache that follows their source's content."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, overload

import datasets

import modeling_krtod
from modeling_krtod.dialog import Dialog, validate_dialog
from modeling_krtod.errors import InputError

# A dialog and the place in its source that an error about it should name.
Located = tuple[str, Dialog]


def digest_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@cache
def _loader_version() -> str:
    """Changes with the code that makes dialogs, so that no cache outlives it."""
    package = Path(modeling_krtod.__file__).parent
    shared = [package / f"{name}.py" for name in ("dialog", "knowledge", "mentions", "tables")]
    return digest_files(sorted([*Path(__file__).parent.rglob("*.py"), *package.glob("data/*.py"), *shared]))


class Dialogs(Sequence[Dialog]):
    """Dialogs by position. Each access gives a new dictionary. `notes` says what the reader skipped, and why."""

    def __init__(self, rows: datasets.Dataset, notes: Sequence[str] = ()) -> None:
        self.rows = rows
        self.notes = list(notes)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Dialog: ...
    @overload
    def __getitem__(self, index: slice) -> list[Dialog]: ...
    def __getitem__(self, index: int | slice) -> Dialog | list[Dialog]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return json.loads(self.rows.data.column("dialog")[range(len(self))[index]].as_py())

    def __iter__(self) -> Iterator[Dialog]:
        return (json.loads(text.as_py()) for text in self.rows.data.column("dialog"))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the dialogs, whichever file or format they came from."""
        return hashlib.sha256(b"".join(self.rows.data.column("digest").to_pylist())).hexdigest()[:32]


class DialogBuilder(datasets.GeneratorBasedBuilder):
    """One split of one source. A row holds its dialog as JSON text, as Arrow cannot tell a missing field from null.

    A subclass says what its dialogs depend on (`content`), reads them (`read`) and counts its remarks in `notes`.
    """

    DEFAULT_WRITER_BATCH_SIZE = 256

    def __init__(self, label: str, split: str, content: Any) -> None:
        self.label, self.split = label, split
        self.notes: Counter[str] = Counter()
        key = hashlib.sha256(repr((_loader_version(), split, content)).encode()).hexdigest()[:32]
        super().__init__(dataset_name=f"krtod_{type(self).__name__.lower()}", config_name=key)

    def read(self) -> Iterator[Located]:
        raise NotImplementedError

    def _info(self) -> datasets.DatasetInfo:
        columns = {"id": "string", "dialog": "large_string", "digest": "binary"}
        return datasets.DatasetInfo(features=datasets.Features({k: datasets.Value(v) for k, v in columns.items()}))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(self.split)]

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        places: dict[str, str] = {}
        self.notes.clear()
        for position, (where, dialog) in enumerate(self.read()):
            validate_dialog(dialog, where)
            dialog = {"id": str(position + 1)} | dialog
            if dialog["id"] in places:
                raise InputError(f"{where}: the id {dialog['id']!r} is also at {places[dialog['id']]}. Change one.")
            places[dialog["id"]] = where
            try:
                text = json.dumps(dialog, ensure_ascii=False, separators=(",", ":"), default=str)
                digest = hashlib.sha256(text.encode()).digest()
            except UnicodeEncodeError:
                raise InputError(f"{where}: half of a character (a lone \\uD800-\\uDFFF escape). Remove it.") from None
            yield position, {"id": dialog["id"], "dialog": text, "digest": digest}
        if not places:
            raise InputError(f"{self.label} holds no dialogs. Check that it is the right file and split.")
        self.info.description = "\n".join(f"{reason}: {count:,}" for reason, count in self.notes.items() if count)

    def load(self) -> Dialogs:
        """Fill the cache if need be, under a lock that other processes respect, and map it."""
        try:
            self.download_and_prepare()
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, InputError | OSError):
                raise error.__cause__ from None
            raise
        return Dialogs(self.as_dataset(self.split, in_memory=False), self.info.description.splitlines())


class _Transformed(DialogBuilder):
    def __init__(self, dialogs: Dialogs, function: Callable[[Dialog], Dialog], key: Any) -> None:
        self.dialogs, self.function = dialogs, function
        super().__init__("The dialogs", "train", (dialogs.fingerprint, key))

    def read(self) -> Iterator[Located]:
        return ((f"Dialog {dialog['id']}", self.function(dialog)) for dialog in self.dialogs)


def transformed(dialogs: Dialogs, function: Callable[[Dialog], Dialog], key: Any) -> Dialogs:
    """`function` of each dialog, cached like any source. `key` is whatever else the result depends on."""
    return _Transformed(dialogs, function, key).load()
