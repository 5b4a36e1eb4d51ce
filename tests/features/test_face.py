import re
import subprocess
import sys
from fractions import Fraction

import cv2
import numpy as np
import pytest

from benchmarks.recordings import Camera
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.face.measures import CROP_FACES, MEASURES, face_measures
from tests.video.clips import images, told, write, write_clock

SMALL = FaceSegments(image_size=64)
WHOLE = FaceSegments(image_size=48, crop="none")
FAST = {"preset": "ultrafast", "qp": "0"}
SAME_PICTURE = [
    *("60fps.mp4", "anamorphic.mp4", "browser.webm", "h264.avi", "hevc-10bit.mov", "hlg.mov"),
    *("interlaced.mts", "old.avi", "old.wmv", "rotated-180.mov", "rotated-90.mp4"),
    "variable-rate.mp4",
]


@pytest.fixture(scope="module")
def made(shared):
    return shared / "data" / "recordings" / "made"


@pytest.fixture(scope="module")
def reference(made, tmp_path_factory):
    return SMALL.samples(Source(made / "reference.mp4"), Cache(tmp_path_factory.mktemp("cache")))


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


def assert_alike(samples, reference):
    assert samples.summary.times == pytest.approx([0, 2, 4])
    assert difference(samples.arrays["rgb"], reference.arrays["rgb"]) < 3
    for view in ("flow_x", "flow_y"):
        flow = reference.arrays[view]
        assert difference(samples.arrays[view], flow) < 0.4 * difference(flow, 0)
    # Hard compression smooths small motion away: h264.avi has a third of the reference's bits.
    speeds = reference.arrays["measures"][:, 0]
    assert samples.arrays["measures"][:, 0] == pytest.approx(speeds, 0.15)


def test_views_have_their_shapes_and_size(tmp_path, cache):
    samples = WHOLE.samples(Source(write_clock(tmp_path / "a.mp4")), cache)
    assert [(name, a.shape, a.dtype) for name, a in samples.arrays.items()] == [
        ("rgb", (3, 3, 48, 48), np.uint8),
        ("flow_x", (3, 9, 48, 48), np.float16),
        ("flow_y", (3, 9, 48, 48), np.float16),
        ("measures", (3, len(samples.summary.measures)), np.float32),
    ]
    assert sum(a[0].nbytes for a in samples.arrays.values()) == WHOLE.bytes_per_sample()


def test_segments_are_evenly_spread_between_start_and_end(tmp_path, cache):
    source = Source(write_clock(tmp_path / "a.mp4", 1000), start=10, end=34)
    samples = FaceSegments(4, 48, "none").samples(source, cache)
    assert samples.summary.times == pytest.approx([12, 18, 24, 30])
    drawn = [told(image.transpose(1, 2, 0)) for image in samples.arrays["rgb"]]
    offsets = np.array(drawn) - [300, 450, 600, 750]
    assert set(offsets) <= set(range(0, 50, 5))
    assert len(set(offsets)) > 1
    assert samples.summary.footage.seconds == 24


def test_a_gap_in_time_is_left_out_and_counted(tmp_path, cache):
    path = write_clock(tmp_path / "a.mkv", ticks=[*range(60), *range(75, 200)])
    summary = WHOLE.samples(Source(path), cache).summary
    assert (summary.times, summary.usable, summary.left_out) == ([0, 4, 6], 0.75, 1)


@pytest.mark.parametrize(
    ("clip", "message"),
    [({"frames": 40}, r"only 1\.6 s"), ({"frames": 20, "rate": 2}, "2.0 frames"), ({}, "no face")],
)
def test_a_video_with_no_segment_says_why(tmp_path, cache, clip, message):
    with pytest.raises(UserError, match=message):
        SMALL.samples(Source(write_clock(tmp_path / "a.mp4", **clip)), cache)


@pytest.mark.parametrize("wrong", [{"segments": 0}, {"image_size": 22.4}, {"crop": "head"}])
def test_settings_are_checked(wrong):
    with pytest.raises(UserError, match=f"data.{next(iter(wrong))} cannot be"):
        FaceSegments(**wrong)


@pytest.mark.parametrize("size", [48, 100, 224])
def test_measures_tell_the_head_from_the_mouth_at_any_size(size):
    def measured(flow):
        values = face_measures(np.float32(flow * size / CROP_FACES), np.full(9, 0.2))
        return dict(zip(MEASURES, values, strict=True))

    y, x = (np.indices((size, size)) + 0.5 - size / 2) / size * CROP_FACES
    nodding = measured(np.stack([[-0.01 * y, 0.01 * x + 0.02]] * 9).transpose(0, 2, 3, 1))
    assert nodding["head_speed_y"] == pytest.approx(0.1, 0.01)
    assert nodding["head_roll_speed"] == pytest.approx(0.05, 0.01)
    assert nodding["head_speed_x"] + nodding["expression_speed"] + nodding["still_share"] < 1e-3
    talking = np.zeros((9, size, size, 2))
    talking[:3, ..., 1] = 0.05 * np.exp(-(x**2 + (y - 0.3) ** 2) / 0.02)
    assert measured(talking)["mouth_speed"] > 2 * measured(talking)["eyes_speed"]
    assert measured(talking)["still_share"] == pytest.approx(2 / 3)


@pytest.mark.real_data
@pytest.mark.parametrize("name", SAME_PICTURE)
def test_the_same_picture_gives_the_same_segments(made, reference, cache, name):
    assert_alike(SMALL.samples(Source(made / name), cache), reference)


@pytest.mark.real_data
def test_resolution_and_mirroring_do_not_change_the_segments(made, reference, tmp_path, cache):
    frames = images(made / "reference.mp4")[::5]
    large = (
        cv2.resize(f[:, ::-1], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC) for f in frames
    )
    path = write(tmp_path / "a.mp4", large, rate=5, options=FAST)
    assert_alike(SMALL.samples(Source(path, mirrored=True), cache), reference)


@pytest.mark.real_data
def test_threads_change_nothing(made, reference, cache):
    samples = SMALL.samples(Source(made / "reference.mp4"), cache, threads=3)
    for name, view in reference.arrays.items():
        np.testing.assert_array_equal(samples.arrays[name], view)


@pytest.mark.real_data
def test_a_still_face_has_no_flow_and_a_sliding_one_has_its_speed(made, tmp_path, cache):
    face = images(made / "reference.mp4", end=0.1)[0]
    still = write(tmp_path / "still.mp4", [face] * 10, rate=5, options=FAST)
    assert abs(SMALL.samples(Source(still), cache).arrays["flow_x"]).max() < 0.01
    frames = [np.roll(face, 3 * step, axis=1) for step in range(10)]
    path = write(tmp_path / "a.mp4", frames, rate=5, options=FAST)
    small, large = (FaceSegments(image_size=s).samples(Source(path), cache) for s in (64, 128))
    assert np.median(small.arrays["flow_x"][0]) > 10 * abs(np.median(small.arrays["flow_y"][0]))
    speeds = [s.arrays["measures"][0, MEASURES.index("head_speed_x")] for s in (small, large)]
    assert speeds[0] == pytest.approx(speeds[1], 0.05)
    assert 15 / 160 < speeds[0] < 15 / 120  # 15 pixels a second, on a face of about 140.


@pytest.mark.real_data
def test_two_people_need_a_subject_and_the_other_is_never_shown(made, reference, cache):
    path = made / "two-people.mp4"
    with pytest.raises(UserError, match=r"2 people.*`subject`"):
        SMALL.samples(Source(path), cache)
    left = SMALL.samples(Source(path, subject="left"), cache)
    assert (left.summary.times, left.summary.left_out) == ([0, 4], 1)
    assert difference(left.arrays["rgb"], reference.arrays["rgb"][::2]) < 4
    right = SMALL.samples(Source(path, subject="right"), cache)
    assert difference(right.arrays["rgb"], reference.arrays["rgb"]) > 30
    for reading in ({"start": 2}, {"mirrored": True}):
        for image in SMALL.samples(Source(path, subject="left", **reading), cache).arrays["rgb"]:
            assert difference(image.mean((1, 2)), reference.arrays["rgb"].mean((0, 2, 3))) < 6


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("made/empty.mp4", "is empty"),
        ("made/no-index.mp4", "none of the file decodes"),
        ("made/truncated.mkv", r"first 2\.\d s of 6\.0 s"),
        ("made/truncated.mp4", r"first 2\.\d s of 6\.0 s"),
        ("found/chrome57.webm", "no face"),
        ("found/rotated_hdr_video.mov", r"only 1\.7 s"),
        ("found/sideways movie.mov", r"only 1\.0 s"),
        ("found/sony_good_quality.dv", r"only 0\.2 s"),
        ("found/video_without_video_stream.mp4", "no picture"),
    ],
)
def test_a_broken_or_odd_file_gets_one_clear_message(made, cache, name, message):
    with pytest.raises(UserError, match=message):
        SMALL.samples(Source(made.parent / name), cache)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["truncated.mkv", "truncated.mp4"])
def test_the_part_of_a_truncated_file_that_decodes_can_be_used(made, reference, cache, name):
    with pytest.raises(UserError) as raised:
        SMALL.samples(Source(made / name), cache)
    end = float(re.search(r"set `end` to ([\d.]+) ", str(raised.value))[1])
    samples = SMALL.samples(Source(made / name, end=end), cache)
    assert difference(samples.arrays["rgb"], reference.arrays["rgb"][:1]) < 3


@pytest.mark.real_data
def test_a_distant_participant_is_not_overlooked_beside_a_near_examiner(made, tmp_path, cache):
    both = images(made / "two-people.mp4", end=0.1)[0]
    room = np.full((720, 1280, 3), 130, np.uint8)
    room[200:488, 700:1060] = both[:, 360:]
    room[300:396, 300:420] = cv2.resize(both[:, :360], (120, 96), interpolation=cv2.INTER_AREA)
    path = write(tmp_path / "a.mp4", [room] * 10, rate=5, options=FAST)
    with pytest.raises(UserError, match="2 people"):
        SMALL.samples(Source(path), cache)
    assert len(SMALL.samples(Source(path, subject="left"), cache)) == 1


@pytest.mark.real_data
def test_a_face_that_leaves_gives_the_segments_before_that(made, cache):
    summary = SMALL.samples(Source(made.parent / "found" / "face-then-none.mov"), cache).summary
    assert (summary.times, summary.left_out) == ([0], 2)


def peak_memory(path, segments, threads):
    code = (
        "import pathlib, sys;"
        "from dementia_lightning.features.face import Cache, FaceSegments, Source;"
        "path = pathlib.Path(sys.argv[1]);"
        f"FaceSegments({segments}, 32).samples(Source(path), Cache(path.parent / 'c'), {threads});"
        # Unlike getrusage, this does not count the peak of the process that started it.
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code, path]))


@pytest.mark.real_data
@pytest.mark.slow
def test_more_segments_take_no_more_memory(tmp_path):
    path = Camera(1280, 720, 150, 0.2, rate=Fraction(5)).record(tmp_path / "a.mp4", minutes=1)
    SMALL.samples(Source(path, end=2), Cache(tmp_path / "c"))  # Compiling takes memory too.
    assert peak_memory(path, 30, 1) < 1.25 * peak_memory(path, 3, 1)


@pytest.mark.slow
@pytest.mark.real_data
def test_two_hours_take_no_more_memory_than_twelve_minutes(tmp_path):
    camera = Camera(640, 480, 30, 0.2)
    short, long = (camera.record(tmp_path / f"{minutes}.mp4", minutes) for minutes in (12, 120))
    assert peak_memory(long, 20, 2) < 1.25 * peak_memory(short, 20, 2)
