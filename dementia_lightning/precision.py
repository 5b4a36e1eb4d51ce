"""Where bfloat16 is faster than float32."""

from functools import cache
from pathlib import Path

import torch


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Without them, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return uses_avx512 and "avx512_bf16" in Path("/proc/cpuinfo").read_text("utf-8")
