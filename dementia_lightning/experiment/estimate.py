"""A rough forecast of a sweep's time and disk, from its arithmetic and this machine's speed."""

import time
from dataclasses import dataclass, field
from functools import cache

import torch
from torch.utils.flop_counter import FlopCounterMode

from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Views
from dementia_lightning.progress import duration, size

_LONG_SECONDS = 120
_SHARE_OF_PEAK = {"cpu": 0.6, "cuda": 0.15}
"""What convolutions reach of the rate of one large matrix product."""
_TRAINING_SHARE = 0.8


@dataclass
class Estimate:
    """A running total. A trunk that runs share is counted once."""

    seconds: float = 0.0
    bytes: float = 0.0
    _flops: float = 0.0
    _trunks: set[tuple[str, ...]] = field(default_factory=set)

    def add_run(
        self,
        model: Classifier,
        views: Views,
        samples: float,
        fits: int,
        epochs: int,
        *,
        reuse: bool,
    ) -> None:
        """Add a run's pretrained networks, which are all that costs, and its checkpoints."""
        self.bytes += 4 * fits * sum(p.numel() for p in model.parameters() if p.requires_grad)
        passes = samples * fits * max(epochs, 1) * _TRAINING_SHARE
        for stream in model.all_streams():
            key = stream.view, str(views[stream.view]), str(stream.trunk.identity)
            trunk, tail, kept = _costs(stream, views)
            self._flops += passes * (3 * tail + (0 if reuse else trunk))
            if reuse and stream.is_frozen and key not in self._trunks:
                self._trunks.add(key)
                self._flops += samples * trunk
                self.bytes += samples * kept

    def sentence(self) -> str | None:
        """The forecast, if the sweep is long enough to need one."""
        seconds = self.seconds + (self._flops > 1e12 and self._flops / _flops_per_second())
        if seconds < _LONG_SECONDS:
            return None
        cost = f"{duration(seconds)} and {size(self.bytes)} of disk"
        return f"Rough estimate, as one job on this machine: {cost}."


_known: dict[str, tuple[int, int, int]] = {}


@torch.no_grad()
def _costs(stream: Stream, views: Views) -> tuple[int, int, int]:
    """For one sample: the trunk's operations, the tail's, and the bytes of the trunk's output."""
    shape = views[stream.view]
    if (key := str([shape, stream.trunk.identity])) not in _known:
        image = torch.zeros(1, *shape, dtype=torch.uint8 if shape[0] == 3 else torch.float16)
        with FlopCounterMode(display=False) as trunk:
            kept = stream.trunk(image)
        with FlopCounterMode(display=False) as tail:
            stream.eval()({stream.view: image, stream.reused_view: kept})
        _known[key] = trunk.get_total_flops(), tail.get_total_flops(), kept.nbytes
    return _known[key]


@cache
def _flops_per_second() -> float:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    side, dtype = (8192, torch.bfloat16) if device == "cuda" else (1024, torch.float32)
    matrix, times = torch.ones(side, side, device=device, dtype=dtype), []
    for _ in range(4):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * side**3 / min(times) * _SHARE_OF_PEAK[device]
