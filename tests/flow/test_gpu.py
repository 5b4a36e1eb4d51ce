import os
import subprocess
import sys

import numpy as np
import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.flow import gpu, method, tvl1
from tests.flow.references import distance, drifting

# The simulator is very slow: two tiny levels, two warps, 2x2 threads, and batches of two pairs.
SMALL = {"LEVELS": 2, "SMALLEST_SIDE": 6, "WARPS": 2}
SIMULATION = f"""
import sys
import numpy as np
from numba.cuda.simulator.kernelapi import FakeCUDAShared
from dementia_lightning.flow import gpu, method, tvl1

# The simulator's barriers poll, so quick switches make it faster. Its threads then race to allocate
# a block's shared array, and may get one each, unless that is done in a single step.
sys.setswitchinterval(2e-4)
FakeCUDAShared.array = lambda self, *layout: vars(self).setdefault("only", np.empty(*layout))
vars(method).update({SMALL})
frames = np.load("frames.npy")
gpu.SIDE, gpu.BATCH_PIXELS = 2, 2 * frames[0].size
np.save("flow.npy", tvl1(frames, device="cuda"))
"""


def test_simulated_cuda_gives_the_cpus_field(tmp_path, monkeypatch):
    frames = drifting(9, 11, [(0.5, 0), (0, 0), (-0.3, 0.4)])
    np.save(tmp_path / "frames.npy", frames)
    simulated = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    subprocess.run([sys.executable, "-c", SIMULATION], cwd=tmp_path, env=simulated, check=True)
    for name, value in SMALL.items():
        monkeypatch.setattr(method, name, value)
    expected = tvl1(frames)
    assert abs(expected).mean() > 0.1
    for ours, cpus in zip(np.load(tmp_path / "flow.npy"), expected, strict=True):
        assert distance(ours, cpus) < 0.01


@pytest.mark.skipif(not gpu.is_available(), reason="there is no GPU")
def test_a_real_gpu_gives_the_cpus_field():
    frames = drifting(150, 224, [(2, 0), (0, 0), (-0.3, 1.4)])
    assert distance(tvl1(frames, device="cuda"), tvl1(frames)) < 0.02


@pytest.mark.skipif(gpu.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_says_what_to_do():
    with pytest.raises(UserError, match=r"numba-cuda.*cpu"):
        tvl1(np.zeros((2, 16, 16), np.uint8), device="cuda")
