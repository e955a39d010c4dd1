"""Settings of the process without which a CPU trains far below its speed."""

import ctypes
import os
import platform

import psutil
import torch

__all__ = ["keep_freed_memory", "set_threads"]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def set_threads(count: int | None) -> None:
    """`accelerate launch` allows a process one thread. Without `count`, such processes share all the cores instead."""
    if count is None and "ACCELERATE_MIXED_PRECISION" in os.environ and torch.get_num_threads() == 1:
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count()
        count = min(allowed, psutil.cpu_count(logical=False) or allowed) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if count:
        torch.set_num_threads(count)


def keep_freed_memory() -> None:
    """By default glibc hands each step's activations back to the system, and the next step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2**30)
