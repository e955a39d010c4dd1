"""Which number format a device is fastest in."""

import torch

__all__ = ["has_fast_bf16"]


def has_fast_bf16(device_type: str) -> bool:
    """Without bfloat16 in hardware it is emulated, and slower than float32."""
    if device_type == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return device_type == "cuda" and bool(torch.cuda.is_bf16_supported(including_emulation=False))
