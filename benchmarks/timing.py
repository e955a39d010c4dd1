"""Timing two ways of doing one job."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch

Job = Callable[[int], Any]
"""Does the work on the inputs of the given repeat, so that no cache has seen them. Repeat 0 only warms up."""


class Comparison(NamedTuple):
    name: str
    baseline: Job
    ours: Job
    repeats: int


def seconds(job: Callable[..., Any], *inputs: Any, **options: Any) -> float:
    start = time.perf_counter()
    job(*inputs, **options)
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - start


def compare(name: str, baseline: Job, ours: Job, repeats: int) -> dict[str, Any]:
    """Medians of runs that alternate, so that a machine's changing speed falls on both alike."""
    _, *times = ((seconds(baseline, repeat), seconds(ours, repeat)) for repeat in range(repeats + 1))
    slow, fast = map(statistics.median, zip(*times, strict=True))
    return {"name": name, "baseline_seconds": slow, "seconds": fast, "ratio": slow / fast}


def converse(pipeline: Any, turns: Iterable[dict[str, Any]], **options: Any) -> list[float]:
    """The seconds of each turn of a live conversation, in which the agent says what was recorded."""
    messages, times = [], []
    for turn in turns:
        messages.append({"role": "user", "content": turn["user"]})
        times.append(seconds(pipeline, messages, **options))
        messages.append({"role": "assistant", "content": turn.get("system", "")})
    return times
