import json
import sys

import pytest

from benchmarks.__main__ import main


@pytest.mark.usefixtures("data_dir")
def test_the_benchmark_writes_a_row_for_each_job(finished_run, tmp_path, monkeypatch):
    options = ["--model", str(finished_run / "model"), "--repeats", "1", "--output", str(tmp_path / "rows.json")]
    monkeypatch.setattr(sys, "argv", ["benchmarks", *options])
    main()
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert {"retrieve", "respond", "supervised_step", "jsa_step"} <= {row["name"] for row in rows}
    assert all(row["ratio"] == row["baseline_seconds"] / row["seconds"] for row in rows)
