"""Labelled dialogs as a spreadsheet with one turn a row, which a person can sort, correct and train on."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment

from modeling_krtod.dialog import Dialog, Turn
from modeling_krtod.errors import InputError
from modeling_krtod.knowledge import Fact
from modeling_krtod.saving import atomic_path
from modeling_krtod.tables import Table

from .store import Located

__all__ = ["TURN_TABLE_SUFFIXES", "is_turn_table", "read_turn_table", "write_turn_table"]

TURN_TABLE_SUFFIXES = (".csv", ".xlsx")
_WIDTHS = {"id": 12, "turn": 6, "confidence": 11, "user": 45, "system": 45, "facts": 45, "acts": 16, "labelled_by": 12}
_NEEDED = ("id", "turn", "user", "system", "facts")
_NO_FACTS = "none"
_SHEET_ROWS, _CELL_CHARS = 1_048_575, 32_767
# A spreadsheet runs a cell that begins with one of these. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*\s*[=+@-]")


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _unescaped(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _joined(parts: Iterable[str]) -> str:
    return " | ".join(part.replace("|", "¦").replace("\n", "↵") for part in parts)


def _parts(line: str) -> list[str]:
    return [part.strip().replace("¦", "|").replace("↵", "\n") for part in line.split("|")]


def _cells(dialog_id: str, number: int, turn: Turn) -> list[str | float]:
    facts = "\n".join(_joined(Fact.from_dict(fact)) for fact in turn["facts"]) or _NO_FACTS if "facts" in turn else ""
    cells: Turn = turn | {"id": dialog_id, "turn": number, "facts": facts, "acts": _joined(turn.get("acts", ()))}
    return [_escaped(cell) if isinstance(cell := cells.get(name, ""), str) else cell for name in _WIDTHS]


def write_turn_table(dialogs: Iterable[Dialog], path: Path) -> None:
    """The least sure turn comes first."""
    rows = [_cells(dialog["id"], number, turn) for dialog in dialogs for number, turn in enumerate(dialog["turns"], 1)]
    rows.sort(key=lambda row: math.inf if isinstance(row[2], str) else row[2])
    with atomic_path(path) as partial:
        if path.suffix.lower() == ".xlsx":
            return _write_workbook(rows, partial)
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            return csv.writer(file).writerows([list(_WIDTHS), *rows])


def _write_workbook(rows: list[list[str | float]], path: Path) -> None:
    texts = (cell for row in rows for cell in row if isinstance(cell, str))
    if len(rows) > _SHEET_ROWS or any(len(text) > _CELL_CHARS or ILLEGAL_CHARACTERS_RE.search(text) for text in texts):
        raise InputError(
            "A workbook cannot hold these turns: too many, too long, or with control characters. Use .csv."
        )
    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.active
    for row in [list(_WIDTHS), *rows]:
        sheet.append(row)
    for column, width in zip(sheet.columns, _WIDTHS.values(), strict=True):
        sheet.column_dimensions[column[0].column_letter].width = width
        for cell in column:
            cell.alignment = wrapped
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
    sheet.freeze_panes = "A2"
    book.save(path)


def is_turn_table(table: Table) -> bool:
    return all(table.find_column([name]) for name in ("user", "system", "facts"))


def _turn(cells: dict[str, str], where: str) -> Turn:
    turn: Turn = {"user": cells["user"]} | {name: cells[name] for name in ("system", "labelled_by") if cells.get(name)}
    if not cells["facts"]:
        return turn
    lines = [] if cells["facts"].casefold() == _NO_FACTS else filter(str.strip, cells["facts"].splitlines())
    facts = list(map(_parts, lines))
    if wrong := next((parts for parts in facts if len(parts) != len(Fact._fields)), None):
        raise InputError(
            f"{where}: {_joined(wrong)!r} is not a fact. Write `entity | slot | value` lines, or {_NO_FACTS}."
        )
    acts = list(filter(None, _parts(cells.get("acts", ""))))
    return turn | {"facts": [Fact(*parts).to_dict() for parts in facts], "acts": acts}


def read_turn_table(table: Table) -> Iterator[Located]:
    """The rows may stand in any order."""
    columns = {name: found[0] for name in _WIDTHS if (found := table.find_column([name]))}
    if missing := [name for name in _NEEDED if name not in columns]:
        raise InputError(f"{table.source}: a table with one turn a row needs the column {missing[0]!r}. Add it.")
    dialogs: dict[str, dict[int, tuple[str, Turn]]] = defaultdict(dict)
    for where, row in table.rows:
        cells = {name: _unescaped(row[column]) for name, column in columns.items()}
        number = re.fullmatch(r"(\d+)(?:[.,]0+)?", cells["turn"])
        if not (cells["id"] and number) or int(number[1]) in dialogs[cells["id"]]:
            raise InputError(f"{where}: each row needs its dialog's id, and a turn number that occurs once in it.")
        dialogs[cells["id"]][int(number[1])] = where, _turn(cells, where)
    for name, turns in dialogs.items():
        places, records = zip(*(turns[number] for number in sorted(turns)), strict=True)
        if any(turn["user"] or "system" in turn for turn in records):  # Else it is a row of totals or notes.
            yield places[0], {"id": name, "turns": list(records)}
