"""Calling a model outside the training step when FSDP has spread its weights over the processes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.distributed.fsdp import FSDPModule

__all__ = ["unsharded"]


@contextmanager
def unsharded(model: torch.nn.Module) -> Iterator[None]:
    """Gather every weight once. Processes may then make different numbers of calls without waiting for each other."""
    units = [module for module in model.modules() if isinstance(module, FSDPModule)]
    if not units:
        yield
        return
    model._get_fsdp_state()._lazy_init()  # Otherwise the first part to be called takes itself for the root.
    for unit in units:
        unit.unshard()
    # FSDP's hooks would shard a unit again after each call.
    hooks = [(unit._forward_pre_hooks, unit._forward_hooks) for unit in units]
    for unit in units:
        unit._forward_pre_hooks, unit._forward_hooks = {}, {}
    try:
        yield
    finally:
        for unit, (before, after) in zip(units, hooks, strict=True):
            unit._forward_pre_hooks, unit._forward_hooks = before, after
            unit.reshard()
