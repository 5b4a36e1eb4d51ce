import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.flow import tvl1
from dementia_lightning.flow.lanes import LANES
from tests.flow.references import distance, drifting, face_segment, middlebury, opencv_flow


def test_each_pair_gives_its_own_shift_as_x_then_y():
    shifts = [(2, 0), (0, -1.5), (-0.25, 0.5), (0, 0)]
    flow = tvl1(drifting(48, 70, shifts))
    assert (flow.shape, flow.dtype) == ((4, 48, 70, 2), np.float32)
    np.testing.assert_allclose(np.median(flow, axis=(1, 2)), shifts, atol=0.08)


@pytest.mark.parametrize("width", [8, 9, *range(15, 34), 63, 64, 65])
def test_any_width_gives_opencvs_field_up_to_the_edges(width):
    frames = drifting(37, width, [(0.6, -0.4)], seed=width)
    np.testing.assert_allclose(tvl1(frames), opencv_flow(frames), atol=0.005)


@pytest.mark.parametrize("picture", [drifting(8, 300, [])[0], np.zeros((20, 9), np.uint8)])
def test_a_still_picture_has_no_flow(picture):
    assert abs(tvl1(np.stack([picture, picture]))).max() < 1e-4


def test_unrelated_frames_give_finite_flow():
    noise = np.random.default_rng(0).integers(0, 256, (2, 33, 40), np.uint8)
    frames = np.concatenate([noise, np.full_like(noise, 255), np.zeros_like(noise), noise])
    assert np.isfinite(tvl1(frames)).all()


def test_threads_and_other_callers_change_nothing():
    clips = [drifting(40, 30 + n, [(1, 0.5)] * 5, seed=n) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda clip: tvl1(clip, threads=1), clips))
    for clip, flow in zip(clips, together, strict=True):
        np.testing.assert_array_equal(tvl1(clip, threads=3), flow)


def test_lists_views_and_read_only_arrays_give_the_same_flow():
    frames = drifting(30, 44, [(1, 0), (0, 1)])
    expected = tvl1(frames)
    frames.flags.writeable = False
    for same in (frames, list(frames), np.asfortranarray(frames), frames.repeat(2, 2)[..., ::2]):
        np.testing.assert_array_equal(tvl1(same), expected)


GOOD = np.zeros((2, 16, 16), np.uint8)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (GOOD / 255, {}, "uint8 frames, not float64"),
        (GOOD[0], {}, r"shape \(16, 16\)"),
        (GOOD[:1], {}, "at least 2"),
        (np.zeros((2, 16, 16, 3), np.uint8), {}, "grey"),
        (np.zeros((32, 32, 3), np.uint8), {}, "grey"),
        ([GOOD[0], GOOD[0, 1:]], {}, "one size"),
        (GOOD, {"threads": 0}, "threads"),
        (GOOD, {"device": "gpu"}, "device"),
    ],
)
def test_wrong_input_is_refused_by_name(frames, options, message):
    with pytest.raises(UserError, match=message):
        tvl1(frames, **options)


def flow_in_another_process(frames, folder, **settings):
    np.save(folder / "frames.npy", frames)
    script = (
        "import numpy as np; from dementia_lightning.flow import tvl1;"
        "np.save('flow.npy', tvl1(np.load('frames.npy')))"
    )
    subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=os.environ | settings, check=True
    )
    return np.load(folder / "flow.npy")


def test_a_plain_processor_with_nowhere_to_cache_gives_the_same_flow(tmp_path):
    frames = drifting(30, 44, [(1, -0.5)])
    # Permissions do not stop root, so numba is left one place to cache, and that is under a file.
    flow = flow_in_another_process(
        frames,
        tmp_path,
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(tmp_path / "frames.npy" / "cache"),
        NUMBA_CPU_NAME="generic",
    )
    assert distance(flow, tvl1(frames)) < 0.02


@pytest.mark.slow
@pytest.mark.skipif(LANES != 16, reason="there is no AVX-512")
def test_processors_of_two_widths_share_a_cache_folder_but_no_file(tmp_path):
    frames, cache = drifting(37, 45, [(0.6, -0.4)]), tmp_path / "cache"
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    indexes = []
    for processor in (avx2, {}, avx2):
        flow = flow_in_another_process(frames, tmp_path, NUMBA_CACHE_DIR=str(cache), **processor)
        np.testing.assert_allclose(flow, opencv_flow(frames), atol=0.005)
        indexes.append(len(list(cache.rglob("*.nbi"))))
    assert 0 < 2 * indexes[0] == indexes[1] == indexes[2]


@pytest.mark.real_data
def test_real_faces_give_opencvs_field(shared):
    frames = face_segment(shared / "data/faces/sbwe5n.mpg", 224)[2:5]
    assert distance(tvl1(frames), opencv_flow(frames)) < 0.02


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "opencvs"), [("RubberWhale", 0.156), ("Dimetrodon", 0.180)])
def test_endpoint_error_is_opencvs(shared, name, opencvs):
    frames, truth = middlebury(shared / "data/flow" / name)
    assert distance(tvl1(frames), truth) == pytest.approx(opencvs, abs=0.01)
