"""What surrounds the CUDA kernels. `make gpu-check` and its rehearsal check the kernels."""

import numpy as np
import pytest

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.flow import gpu, pairs, tvl1
from tests.flow.references import drifting
from tests.video.clips import write


@pytest.fixture
def launches(monkeypatch):
    """The pairs in each launch, which the CPU solves in place of the kernels."""
    counts = []

    def solve(frames, firsts, result):
        counts.append(len(firsts))
        result[:] = [tvl1(frames[first : first + 2])[0] for first in firsts]

    monkeypatch.setattr(gpu, "is_available", lambda: True)
    monkeypatch.setattr(gpu, "_solve_batch", solve)
    return counts


def test_a_launch_takes_pairs_from_several_clips_but_none_across_two(launches, monkeypatch):
    clips = np.stack([drifting(20, 30, [(1, 0), (0, n), (-1, 0)], seed=n) for n in range(3)])
    monkeypatch.setattr(pairs, "GPU_PIXELS", 4 * 20 * 30)
    np.testing.assert_array_equal(pairs.tvl1_of_clips(clips, 1, "cuda"), [*map(tvl1, clips)])
    assert launches == [4, 4, 1]


def test_a_recordings_segments_share_launches_and_keep_their_own_flow(
    launches, monkeypatch, tmp_path, cache
):
    frames = drifting(48, 64, np.random.default_rng(0).normal(0, 0.3, (254, 2)))
    source = Source(write(tmp_path / "a.mp4", (np.dstack([8 * frame] * 3) for frame in frames)))
    monkeypatch.setattr(pairs, "GPU_PIXELS", 20 * 32 * 32)
    on_cpu, on_gpu = (
        FaceSegments(5, 32, "none", device).samples(source, cache, threads=3).arrays
        for device in ("cpu", "cuda")
    )
    assert sorted(launches) == [9, 18, 18]
    for name, array in on_cpu.items():
        np.testing.assert_array_equal(on_gpu[name], array)


def test_cuda_without_a_gpu_says_what_to_do():
    with pytest.raises(UserError, match=r"numba-cuda.*cpu"):
        tvl1(np.zeros((2, 16, 16), np.uint8), device="cuda")
