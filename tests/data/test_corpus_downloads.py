import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from datasets_scripts import downloads, load_dialogs
from modeling_krtod import InputError


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A loopback server that stands in for every publisher, serving `tmp_path/HOST/PATH`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/"
    local = {path: s._replace(url=s.url.replace("https://", address)) for path, s in downloads.SOURCES.items()}
    monkeypatch.setattr(downloads, "SOURCES", local)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("KRTOD_DATA_DIR", raising=False)
    with server:
        yield lambda path, rest="": local[path].url.format(rest).removeprefix(address)
        server.shutdown()


def test_single_files_are_downloaded_once(publisher, write):
    rows = [{"dialogue_id": 1, "context": ["hi"], "output": "hello", "kb": []}]
    served = write(publisher("camrest-kb/", "train.json"), rows)
    write(publisher("camrest-kb/", "entities.json"), {})
    assert load_dialogs("camrest")[0]["turns"][0]["system"] == "hello"
    served.unlink()
    assert len(load_dialogs("camrest")) == 1


@pytest.mark.parametrize(
    ("prefix", "rest", "kind", "member", "below"),
    [
        ("sgd/", "dev", "zip", "repository-revision/dev/a.json", "a.json"),
        ("multiwoz22", "", "zip", "repository-revision/data/MultiWOZ_2.2/dev/a.json", "dev/a.json"),
        ("multiwoz21/", "val.json", "zip", "val.json", ""),
        ("dstc2/dstc2_test", "", "gztar", "data/a.json", "data/a.json"),
    ],
)
def test_archives_are_unpacked_into_the_local_layout(publisher, write, tmp_path, prefix, rest, kind, member, below):
    write(f"content/{member}", "found")
    shutil.move(
        shutil.make_archive(tmp_path / "archive", kind, tmp_path / "content"), write(publisher(prefix, rest), "")
    )
    assert (downloads.locate(None, prefix + rest) / below).read_text() == "found"


def test_a_failed_download_says_where_to_put_the_files(publisher):
    with pytest.raises(InputError, match="Could not download .*DIR/convlab/woz/data.zip"):
        load_dialogs("woz")


def test_every_source_names_a_revision_a_release_or_a_date():
    assert all(re.search(r"/[0-9a-f]{7}[/.]|/v1/|\d{4}-\d\d-\d\d", source.url) for source in downloads.SOURCES.values())
