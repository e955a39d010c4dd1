"""`krtod serve` in a process of its own, on loopback."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx


@contextmanager
def server(model, *options):
    command = [sys.executable, "-m", "krtod", "serve", str(model), "--port", "0", *map(str, options)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            process.terminate()
