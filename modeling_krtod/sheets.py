"""Reading a workbook's cells as the spreadsheet shows them."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import InputError

__all__ = ["sheet_rows"]

_NUMBER_FORMAT = re.compile(r"([^0#?]*)([#0,]+)(?:\.(0+))?([^0#?]*)")


def _shown(value: Any, number_format: str | None) -> Any:
    """A number under its cell's format. The file holds 1.10, 007, 15% and €20 as 1.1, 7, 0.15 and 20."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not number_format:
        return value
    # Keep the currency of "[$€-407]"; drop colours, padding and escapes.
    pattern = re.sub(r"\[\$([^-\]]*)[^\]]*\]", r"\1", number_format.split(";")[0])
    pattern = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", pattern)
    if parts := _NUMBER_FORMAT.fullmatch(pattern):
        before, whole, decimals, after = parts.groups("")
        size = abs(value) * (100 if "%" in after else 1)
        width = whole.count("0") + bool(decimals) + len(decimals)
        return f"{'-' * (value < 0)}{before}{size:0{width}{',' * (',' in whole)}.{len(decimals)}f}{after}"
    digits = str(value).zfill(pattern.count("0"))
    if re.fullmatch(r"[0 ()-]+", pattern) and digits.isdigit() and len(digits) == pattern.count("0"):
        return pattern.replace("0", "{}").format(*digits)  # a phone number
    return value


def _choose_sheet(book: Any, path: Path, name: str | None) -> Any:
    """The sheet that was asked for, or else the only one that holds a table rather than a column of notes."""
    if name is None:
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        heads = [(sheet, list(sheet.iter_rows(max_row=50, values_only=True))) for sheet in shown]
        widths = {sheet: max((len(row) - row.count(None) for row in rows), default=0) for sheet, rows in heads}
        sheets = [sheet for sheet in shown if widths[sheet] > 1] or list(filter(widths.get, shown)) or shown[:1]
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.title == name]
    if len(sheets) != 1:
        raise InputError(f"{path} has the sheets {book.sheetnames}. Choose one with the `sheet` option (--sheet).")
    return sheets[0]


def sheet_rows(path: Path, name: str | None = None) -> Iterator[list[Any]]:
    """Every row of one sheet, from its first."""
    # Imported by name: transformers would demand a plainly imported library whenever a checkpoint is loaded.
    openpyxl = import_module("openpyxl")
    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again as xlsx or CSV.") from None
    with closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Many exporters state a wrong size.
        for row in _choose_sheet(book, path, name).iter_rows():
            yield [_shown(cell.value, cell.number_format) for cell in row]
