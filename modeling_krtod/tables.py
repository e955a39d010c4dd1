"""Reading tables, with every value as it was typed."""

import csv
import datetime
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from .errors import InputError
from .records import JSON_SUFFIXES, read_lines, read_records
from .sheets import sheet_rows

__all__ = ["Row", "Table", "cell_text", "column_key", "read_table"]

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SHEET_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *SHEET_SUFFIXES, *JSON_SUFFIXES, ".parquet")
_SEPARATORS = ",\t;|"
_HEAD_ROWS = 50


class Row(NamedTuple):
    """`where` names the file and line. `cells` has every column, with "" for an empty cell."""

    where: str
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    """Iterating gives each row's cells, and `rows` its place too. Either reads the file, lazily and once."""

    source: str
    columns: list[str]
    rows: Iterator[Row]
    title_rows: int = 0

    def __iter__(self) -> Iterator[dict[str, str]]:
        return (row.cells for row in self.rows)

    def find_column(self, names: Iterable[str]) -> list[str]:
        """The columns that go by one of `names`, whatever their case and spacing."""
        keys = set(map(column_key, names))
        return [column for column in self.columns if column_key(column) in keys]

    def column(self, name: str, option: str) -> str:
        """The column that the user named through `option`."""
        if found := self.find_column([name]):
            return found[0]
        raise InputError(f"{self.source}: no column {name!r} among {self.columns}. Set `{option}` to one of them.")


def column_key(name: str) -> str:
    """What "Dialog ID", "dialog_id" and "dialogId" share."""
    return re.sub(r"[\s_.-]+", "", name).casefold()


def cell_text(value: Any) -> str:
    """A typed cell as text: 20 rather than 20.0, and dates in ISO form."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).replace("\xa0", " ").strip()
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.time) and not value.second:
        return value.isoformat("minutes")
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {cell_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    return str(value)


def _width(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _separator(lines: list[str], suffix: str) -> str:
    """The separator that gives the most rows one width. `csv.Sniffer` is misled by titles and decimal commas."""

    def fit(separator: str) -> tuple[int, bool, int]:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if _width(row))
        count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
        return count * (2 * count >= widths.total()), separator == "\t" and count > 0, width

    best = max(_SEPARATORS, key=fit)
    return best if fit(best)[0] else "\t" if suffix in (".tsv", ".txt") else ","


def _text_grid(path: Path, encoding: str | None, separator: str | None) -> Iterator[tuple[str, list[str]]]:
    lines = read_lines(path, encoding)
    head = list(islice(lines, _HEAD_ROWS))
    if head and (declared := re.fullmatch(r"sep=(.)\n", head[0])):
        separator, head[0] = separator or declared[1], "\n"
    line = 1
    try:
        separator = (separator or _separator(head, path.suffix.lower())).replace("\\t", "\t")
        if len(separator) != 1:
            raise InputError(f"`separator` is {separator!r}. Give one character, such as ';'.")
        reader = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            yield f"{path}, line {line}", list(map(cell_text, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {line}: {error}. Check its quotes: a cell that starts with " must end with one, '
            'and a " inside it is written twice.'
        ) from None


def _sheet_grid(path: Path, sheet: str | None) -> Iterator[tuple[str, list[str]]]:
    for number, cells in enumerate(sheet_rows(path, sheet), 1):
        yield f"{path}, row {number}", list(map(cell_text, cells))


def _header_index(rows: list[list[str]]) -> int:
    """A title fills at most half of the table's width, or has an empty row and then a wider one below it."""
    widths = [(index, _width(cells)) for index, cells in enumerate(rows) if _width(cells)]
    widest = max(width for _, width in widths)
    for (index, width), (below, next_width) in pairwise(widths):
        if width > widest // 2 and not (below > index + 1 and next_width > width and next_width == widest):
            return index
    return widths[-1][0]


def _table_from_grid(source: str, grid: Iterator[tuple[str, list[str]]], header_row: int | None) -> Table:
    grid = dropwhile(lambda row: not _width(row[1]), islice(grid, max((header_row or 1) - 1, 0), None))
    head = list(islice(grid, _HEAD_ROWS))
    if not head:
        return Table(source, [], iter(()))
    start = 0 if header_row else _header_index([cells for _, cells in head])
    header_place, names = head[start][0], [" ".join(name.split()) for name in head[start][1]]
    if repeated := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise InputError(f"{header_place}: two columns are named {repeated[0]!r}. Rename one, or set `header_row`.")

    def rows() -> Iterator[Row]:
        for where, cells in chain(head[start + 1 :], grid):
            if cells == names or not _width(cells):
                continue
            for index, cell in enumerate(cells):
                is_row_number = index == 0 and cell.isdigit()
                if cell and (index >= len(names) or not (names[index] or is_row_number)):
                    raise InputError(
                        f"{where}: {cell!r} stands under no column of the header {names}. Put quotes around a value "
                        "that holds the separator, name the column, or set `separator` or `header_row`."
                    )
            yield Row(where, {name: cell for name, cell in zip(names, cells + [""] * len(names), strict=False) if name})

    return Table(source, [name for name in names if name], rows(), sum(any(cells) for _, cells in head[:start]))


def table_from_records(source: str, records: Iterable[tuple[str, Any]]) -> Table:
    """A table whose columns are all the keys of `records`, which are (place, mapping) pairs."""
    rows = []
    for where, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f"{where}: expected an object with one key a column, not {type(record).__name__}.")
        rows.append(Row(where, {" ".join(str(key).split()): cell_text(value) for key, value in record.items()}))
    blank = dict.fromkeys((column for row in rows for column in row.cells), "")
    return Table(source, list(blank), (Row(where, blank | cells) for where, cells in rows if any(cells.values())))


def _unwrap(records: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Open `{"plans": [rows]}` and `{"Plus 20": {cells}}`, the two ways in which one JSON object holds a table."""
    if len(records) != 1 or not isinstance(records[0][1], dict):
        return records
    where, document = records[0]
    lists = [rows for rows in document.values() if isinstance(rows, list) and rows and isinstance(rows[0], dict)]
    if lists:
        return [(f"{where}, item {number}", row) for number, row in enumerate(chain(*lists), 1)]
    if all(isinstance(cells, dict) for cells in document.values()):
        return [(f"{where}, {name!r}", {"entity": name} | cells) for name, cells in document.items()]
    return records


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
) -> Table:
    """Read a CSV, TSV, spreadsheet, JSON or Parquet table as text. Empty rows and a title above the header are skipped.

    `header_row` is the header's row, counted from 1, for a file in which it cannot be told from the title.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if suffix in TEXT_SUFFIXES:
        return _table_from_grid(str(path), _text_grid(path, encoding, separator), header_row)
    if suffix in SHEET_SUFFIXES:
        return _table_from_grid(str(path), _sheet_grid(path, sheet), header_row)
    if suffix in TABLE_SUFFIXES:
        return table_from_records(str(path), _unwrap(list(read_records(path, encoding, numbers_as_text=True))))
    raise InputError(f"{path}: unknown kind of file. Its name should end in one of {', '.join(TABLE_SUFFIXES)}.")
