import json

import datasets
import pytest


@pytest.fixture(autouse=True, scope="package")
def scratch_cache(tmp_path_factory):
    """Keep these tests' dialogs and downloads out of the user's cache."""
    folder = tmp_path_factory.mktemp("datasets_cache")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HF_DATASETS_CACHE", "DOWNLOADED_DATASETS_PATH", "EXTRACTED_DATASETS_PATH"):
            patch.setattr(datasets.config, name, folder / name)
        yield


@pytest.fixture
def write(tmp_path):
    """Write bytes, text, JSON Lines (a list under a .jsonl name) or JSON, and give the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list) and path.suffix == ".jsonl":
            content = "".join(json.dumps(record) + "\n" for record in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
