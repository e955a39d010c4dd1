"""Copies of a model's weights in the form that a CPU multiplies fastest, kept for as long as the weights stay the same.

A pass over a few tokens spends its time reading weights. Laid out once for oneDNN, they are read about twice as fast.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary
from transformers.pytorch_utils import Conv1D

__all__ = ["prepared_weights", "sampled_values", "weights_stamp"]

_SAMPLED_VALUES = 16
_TYPICAL_ROWS = 16
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")

# For each weight, its stamp and the copies made of it.
_copies: Any = WeakIdKeyDictionary()
# The copies that the running call has found up to date. Outside such a call, every layer is the library's own.
_checked: ContextVar[dict[nn.Module, dict[Any, torch.Tensor]] | None] = ContextVar("checked", default=None)


def sampled_values(weights: Iterable[torch.Tensor]) -> list[float]:
    """A few values of each weight, which tell one trained model from another."""
    samples = [weight.data.flatten()[:: weight.numel() // _SAMPLED_VALUES + 1] for weight in weights]
    return list((samples[0] if len(samples) == 1 else torch.cat(samples)).tolist())


def _stamp(weights: list[torch.Tensor]) -> list[Any]:
    # A fused optimizer leaves the version as it was, so some values are compared too.
    return [*((one.data_ptr(), one.is_inference() or one._version) for one in weights), *sampled_values(weights)]


def weights_stamp(model: nn.Module) -> list[Any]:
    """A value that changes when the model is trained, loaded or moved."""
    return _stamp(list(model.parameters()))


def _copy(layer: nn.Module, dtype: torch.dtype, packed: bool, checked: dict[nn.Module, Any]) -> torch.Tensor:
    if layer not in checked:
        stamp = _stamp([layer.weight])
        if _copies.get(layer.weight, (None,))[0] != stamp:
            _copies[layer.weight] = stamp, {}
        checked[layer] = _copies[layer.weight][1]
    copies = checked[layer]
    if (dtype, packed) not in copies:
        with torch.inference_mode(False):
            weight = layer.weight.detach().to(dtype)
            weight = weight.T if isinstance(layer, Conv1D) else weight
            copies[dtype, packed] = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS) if packed else weight
    return copies[dtype, packed]


def _forward(layer: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    checked, weight, has_gradients = _checked.get(), layer.weight, torch.is_grad_enabled()
    if (
        checked is None
        or not weight.is_cpu
        or weight.dtype != torch.float32
        or (has_gradients and weight.requires_grad)
    ):
        return type(layer).forward(layer, inputs)
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weight.dtype
    if has_gradients or dtype == torch.float16:  # Autocast would convert a frozen weight anew at every call.
        return nn.functional.linear(inputs, _copy(layer, dtype, False, checked), layer.bias)
    bias = None if layer.bias is None else layer.bias.to(dtype)
    return torch.ops.mkldnn._linear_pointwise(
        inputs.to(dtype), _copy(layer, dtype, True, checked), bias, "none", [], ""
    )


@contextmanager
def prepared_weights(model: nn.Module) -> Iterator[None]:
    """Within this, `model`'s linear layers use the copies. Its weights must not change meanwhile."""
    if _HAS_ONEDNN and not getattr(model, "_has_prepared_layers", False):
        for layer in model.modules():
            if type(layer) in (nn.Linear, Conv1D) and "forward" not in vars(layer):
                layer.forward = partial(_forward, layer)
        model._has_prepared_layers = True
    outer = _checked.get()
    token = _checked.set({} if outer is None else outer)
    try:
        yield
    finally:
        _checked.reset(token)
