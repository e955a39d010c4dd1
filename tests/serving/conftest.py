import pytest

from benchmarks.serving import server


@pytest.fixture(scope="session")
def kb_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "plans.csv"
    path.write_text("plan,price\nPlus,20\n")
    return path


@pytest.fixture(scope="session")
def bot_server(finished_run, kb_file):
    with server(finished_run / "model", "--kb", kb_file, "--fallback", "No idea.") as (client, _):
        yield client


@pytest.fixture(scope="session")
def tracker_server(d3st_run):
    with server(d3st_run / "model", "--recognizer", "openai/whisper-tiny") as (client, _):
        yield client
