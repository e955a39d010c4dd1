"""Timing two ways of doing one job."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

Job = Callable[[int], Any]
"""Does the work on the inputs of the given repeat, so that no cache has seen them."""


def seconds(job: Job, repeat: int) -> float:
    start = time.perf_counter()
    job(repeat)
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - start


def compare(name: str, baseline: Job, ours: Job, repeats: int) -> dict[str, Any]:
    """Medians of runs that alternate, so that a machine's changing speed falls on both alike."""
    times = [(seconds(baseline, repeat), seconds(ours, repeat)) for repeat in range(repeats)]
    slow, fast = map(statistics.median, zip(*times, strict=True))
    return {"name": name, "baseline_seconds": slow, "seconds": fast, "ratio": slow / fast}
