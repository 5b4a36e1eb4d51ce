import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.flow import tvl1
from tests.flow.references import distance, drifting, face_segment, middlebury, opencv_flow


def test_each_pair_gives_its_own_shift_as_x_then_y():
    shifts = [(2, 0), (0, -1.5), (-0.25, 0.5), (0, 0)]
    flow = tvl1(drifting(48, 70, shifts))
    assert (flow.shape, flow.dtype) == ((4, 48, 70, 2), np.float32)
    np.testing.assert_allclose(np.median(flow, axis=(1, 2)), shifts, atol=0.08)


@pytest.mark.parametrize("width", [*range(16, 26), 63, 64, 65])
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


def test_a_plain_processor_with_nowhere_to_cache_gives_the_same_flow(tmp_path):
    frames = drifting(30, 44, [(1, -0.5)])
    np.save(tmp_path / "frames.npy", frames)
    script = (
        "import numpy as np; from dementia_lightning.flow import tvl1;"
        "np.save('flow.npy', tvl1(np.load('frames.npy')))"
    )
    # Permissions do not stop root, so numba is left one place to cache, and that is under a file.
    settings = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "frames.npy" / "cache"),
        "NUMBA_CPU_NAME": "generic",
    }
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | settings, check=True
    )
    assert distance(np.load(tmp_path / "flow.npy"), tvl1(frames)) < 0.02


@pytest.mark.real_data
def test_real_faces_give_opencvs_field(shared):
    frames = face_segment(shared / "data/faces/sbwe5n.mpg", 224)[2:5]
    assert distance(tvl1(frames), opencv_flow(frames)) < 0.02


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "opencvs"), [("RubberWhale", 0.156), ("Dimetrodon", 0.180)])
def test_endpoint_error_is_opencvs(shared, name, opencvs):
    frames, truth = middlebury(shared / "data/flow" / name)
    assert distance(tvl1(frames), truth) == pytest.approx(opencvs, abs=0.01)
