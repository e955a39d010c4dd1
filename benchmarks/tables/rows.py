"""What the tables share: their command line, their training runs and their output."""

import argparse
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from modeling_krtod.training import main

Rows = Iterable[tuple[str, dict[str, Any]]]


def table_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("--output", type=Path, help="a JSON file for the rows")
    return parser


def trained(recipe: str, folder: Path, settings: Sequence[str], **changes: Any) -> Path:
    """The folder of a finished run. One that is there already is not trained again."""
    words = [word for name, value in changes.items() for word in (f"--{name}", str(value))]
    main(argv=[recipe, *settings, *words, "--output_dir", str(folder)])
    return folder


def report(rows: Rows, output: Path | None) -> None:
    table = {
        name: {key: round(value, 3) if isinstance(value, float) else value for key, value in row.items()}
        for name, row in rows
    }
    for name, row in table.items():
        print(f"{name}:", ", ".join(f"{key} {value}" for key, value in row.items()))
    if output:
        output.write_text(json.dumps(table, indent=2) + "\n")
