"""Corpora in ConvLab-3's unified format."""

import json
import zipfile
from pathlib import Path
from typing import Any


def read_unified(path: Path, name: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(f"data/{name}"))
