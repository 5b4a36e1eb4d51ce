"""Where bfloat16 is faster than float32, and computing in one or the other."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import torch


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Without them, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return uses_avx512 and "avx512_bf16" in Path("/proc/cpuinfo").read_text("utf-8")


def allows_bf16(precision: object) -> bool:
    """Whether a value of `trainer.precision` asks for it, or leaves the choice open."""
    return "bf16" in str(precision or "bf16")


@contextmanager
def computing_in(dtype: torch.dtype, device: torch.device) -> Iterator[None]:
    """bfloat16, or true float32: a GPU would otherwise round convolutions to TF32."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined, unused-ignore]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            yield
    finally:
        convolutions.fp32_precision = before
