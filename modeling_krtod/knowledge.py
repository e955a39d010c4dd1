"""Facts and the knowledge base that holds them."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, cast

from .dialog import MAX_FACTS
from .errors import InputError
from .tables import Table, column_key, read_table, table_from_records

__all__ = ["Fact", "KnowledgeBase"]

# Likely names of the column that names a row's entity, the likeliest first.
_ENTITY_COLUMNS = ("entity", "question", "name", "名称", "title", "product", "plan", "item")
_SLOT_COLUMNS = ("slot", "attribute", "property", "field", "key")


class Fact(NamedTuple):
    """One slot-value pair of an entity: the paper's sv."""

    entity: str
    slot: str
    value: str

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Fact":
        return cls(record["entity"], record["slot"], record["value"])

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def _entity_column(table: Table, choice: str | None) -> str:
    if choice:
        return table.column(choice, "entity_column")
    for name in _ENTITY_COLUMNS:
        if found := table.find_column([name]):
            return found[0]
    return next((column for column in table.columns if column_key(column).endswith("name")), table.columns[0])


def _table_facts(table: Table, entity_column: str | None) -> Iterator[Fact]:
    if not table.columns:
        return
    entity = _entity_column(table, entity_column)
    if table.columns == table.find_column(["passage", "text"])[:1]:
        yield from (Fact(f"#{number}", "passage", cells[entity]) for number, cells in enumerate(table, 1))
        return
    if len(table.columns) == 1:
        raise InputError(
            f"{table.source}: its only column is {entity!r}. A KB needs a column of names and a column for each slot, "
            "or the columns entity, slot and value. If the file has them, set `separator` or `header_row`."
        )
    slot, value = table.find_column(_SLOT_COLUMNS), table.find_column(["value"])
    if table.find_column(["slot"]) and table.find_column(["entity"]) and not value:
        raise InputError(f"{table.source}: the columns {table.columns} lack `value`. Add it, or rename the one it is.")
    for where, cells in table.rows:
        if not cells[entity]:
            raise InputError(
                f"{where}: {entity!r} is empty. Give each row a name, or set `entity_column` to one of {table.columns}."
            )
        if not (slot and value):
            yield from (
                Fact(cells[entity], name.lower(), cell) for name, cell in cells.items() if cell and name != entity
            )
        elif not cells[slot[0]]:
            raise InputError(f"{where}: {slot[0]!r} is empty. Say what kind of value the row gives, such as price.")
        elif cells[value[0]]:
            yield Fact(cells[entity], cells[slot[0]], cells[value[0]])


def _item_facts(items: Iterable[Any]) -> Iterator[Fact]:
    # Rows with other keys may name their entity differently, so each run of like items is a table of its own.
    numbered = ((f"KB item {number}", item) for number, item in enumerate(items, 1))
    for keys, run in groupby(numbered, lambda pair: set(pair[1]) if isinstance(pair[1], Mapping) else type(pair[1])):
        if getattr(keys, "_fields", None) == Fact._fields:  # A model's own copy of this file has its own `Fact`.
            yield from (Fact(*fact) for _, fact in run)
            continue
        records = list(run)
        if keys == set(Fact._fields) and all(isinstance(text, str) for _, item in records for text in item.values()):
            yield from (Fact.from_dict(item) for _, item in records)
        else:
            yield from _table_facts(table_from_records(records[0][0], records), None)


class KnowledgeBase:
    """Distinct facts, in the order in which they were given."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        given = list(islice(facts, MAX_FACTS + 1))
        if len(given) > MAX_FACTS:
            raise InputError(f"The KB has more than {MAX_FACTS:,} facts. Pass only those that a conversation may need.")
        self.facts = list(dict.fromkeys(given))

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, entity_column: str | None = None, **table_options: Any
    ) -> "KnowledgeBase":
        """Read entity/slot/value rows, or one entity a row with a column a slot. The other options are `read_table`'s.

        Without `entity_column`, a row is named by a column such as "name" or "product", or else by the first.
        """
        return cls(_table_facts(read_table(path, **table_options), entity_column))

    @classmethod
    def coerce(cls, source: "KnowledgeBase | str | os.PathLike[str] | Iterable[Any] | None") -> "KnowledgeBase":
        """A KB from nothing, a path, a KB, or any mix of facts, fact dictionaries and entity rows."""
        if type(source).__name__ == cls.__name__:  # A model's own copy of this file has its own class.
            return cast(KnowledgeBase, source)
        if source is None:
            return cls()
        if isinstance(source, str | os.PathLike):
            return _current_file(Path(source))
        if isinstance(source, Mapping) or not isinstance(source, Iterable):
            raise InputError(f"A KB is a path or a list of facts or rows, not {type(source).__name__}. Use a list.")
        return cls(_item_facts(source))

    def to_dicts(self) -> list[dict[str, str]]:
        """The facts as a dialog's `kb` holds them."""
        return [fact.to_dict() for fact in self.facts]

    def __iter__(self) -> Iterator[Fact]:
        return iter(self.facts)

    def __len__(self) -> int:
        return len(self.facts)


@lru_cache(maxsize=4)
def _file_version(path: Path, digest: bytes) -> KnowledgeBase:
    return KnowledgeBase.from_file(path)


def _current_file(path: Path) -> KnowledgeBase:
    """The file as it is now. It is parsed again only if its bytes have changed."""
    return _file_version(path, hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b"")
