import json
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.features.signing.measures import ELBOW_BINS, MEASURES
from dementia_lightning.landmarks.detections import POINTS
from tests.landmarks.keypoint_writers import WRITERS, motion, write_csv

LEFT, RIGHT = POINTS.index("left_wrist"), POINTS.index("right_wrist")
IMAGES = ("trajectory", "elbow", "expression")
TIMES = np.arange(200) / 25


@pytest.fixture
def source(tmp_path):
    def source(points, times=TIMES):
        return Source(write_csv(tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", times, points))

    return source


@pytest.fixture
def clips(cache):
    def clips(source, **settings):
        extractor = SigningClips(**settings)
        return extractor.for_cohort([extractor.survey(source, cache)]).samples(source, cache)

    return clips


def measured(samples):
    return dict(zip(samples.summary.measures, samples.arrays["measures"][0], strict=True))


def ink(image):
    return 255 - image.astype(float)


def assert_alike(one, other, pixels, measures):
    for view in IMAGES:
        ours, theirs = ink(one.arrays[view]), ink(other.arrays[view])
        assert np.abs(ours - theirs).sum() <= pixels * ours.sum(), view
    assert_allclose(one.arrays["measures"], other.arrays["measures"], measures, measures / 2)


def test_the_views_have_their_order_and_shapes(source, clips):
    samples = clips(source(motion(TIMES)))
    assert [(name, a.shape, a.dtype) for name, a in samples.arrays.items()] == [
        *((name, (1, 3, 224, 224), np.uint8) for name in IMAGES),
        ("measures", (1, len(MEASURES)), np.float32),
        ("elbow_histogram", (1, 2, len(ELBOW_BINS)), np.float32),
    ]
    assert (samples.summary.footage.seconds, samples.summary.footage.fps) == (8, 25)


def test_measures_match_a_known_motion(source, clips):
    found = measured(clips(source(motion(TIMES))))
    # Circles of radius 0.4 and 0.2 once a second, for 3 s of every 4; waves of 0.01 to 0.03.
    expected = {
        "left_speed": 0.75 * 2 * np.pi * 0.4,
        "right_peak_speed": 2 * np.pi * 0.2,
        "left_space_width": 0.8,
        "right_space_height": 0.4,
        "left_elbow_sd": 0.2 * np.sqrt(0.75 / 2),
        "pauses_per_minute": 15,
        "d1": 4 * 0.01,
        "d2": 4 * 0.02,
        "d3": 4 * 0.03,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.05)
    assert found["pause_share"] == pytest.approx(0.25, abs=0.03)


def test_the_full_elbow_distance_sees_vertical_movement(source, clips):
    points = motion(TIMES)
    points[:, POINTS.index("left_elbow"), 0] = 390
    assert measured(clips(source(points)))["left_elbow_sd"] < 1e-4
    assert measured(clips(source(points), elbow="full"))["left_elbow_sd"] > 0.05


@pytest.mark.parametrize("kind", list(WRITERS)[1:])
def test_each_format_gives_the_same_samples(tmp_path, source, clips, kind):
    points = motion(TIMES)
    points[50:60, LEFT] = np.nan
    other = Source(WRITERS[kind](tmp_path, points, 25), fps=25)
    assert_alike(clips(source(points)), clips(other), pixels=1e-3, measures=1e-3)


def test_another_camera_gives_the_same_samples(source, clips):
    wide = source(motion(TIMES, size=330, neck=(1300, 400)))
    assert_alike(clips(source(motion(TIMES))), clips(wide), pixels=1e-3, measures=1e-3)


def test_the_body_keeps_its_size_when_turned_aside_or_wrongly_glimpsed(source, clips):
    turned, glimpsed = motion(TIMES), motion(TIMES)
    turned[:, [POINTS.index("left_shoulder"), POINTS.index("right_shoulder")], 0] = 325, 315
    hips = [POINTS.index("left_hip"), POINTS.index("right_hip")]
    glimpsed[:5, hips], glimpsed[5:, hips] = 900, np.nan
    plain, turned, glimpsed = (
        measured(clips(source(points)))["left_space_width"]
        for points in (motion(TIMES), turned, glimpsed)
    )
    assert turned == pytest.approx(plain * 1.6 / 1.4)  # This torso is 1.4 shoulder widths long.
    assert glimpsed == plain


@pytest.mark.parametrize("fps", [24, 29.97, 50, 60])
def test_another_frame_rate_gives_the_same_samples(source, clips, fps):
    times = np.arange(round(8 * fps)) / fps
    other = clips(source(motion(times), times))
    assert_alike(clips(source(motion(TIMES))), other, pixels=0.08, measures=0.04)


def test_the_trajectory_has_the_left_hand_on_top_and_y_pointing_down(source, clips):
    points = motion(TIMES)
    points[:, LEFT], points[:, RIGHT] = (420, 100), (220, 300)
    red, _, blue = ink(clips(source(points)).arrays["trajectory"][0])[:, :, 100]
    # 112 rows span -2 to 2 body sizes, so 1 is at row 83 and -1 at row 28.
    assert np.flatnonzero(red > 150).tolist() == [83, 112 + 28]
    assert np.flatnonzero(blue > 150).tolist() == [28, 112 + 83]


@pytest.mark.parametrize("rows_too", [False, True])
def test_a_missing_wrist_is_neither_drawn_nor_movement(source, clips, rows_too):
    points = motion(TIMES)
    points[:75, LEFT], points[75:125, LEFT], points[125:, LEFT] = (350, 150), 0, (400, 300)
    kept = np.r_[:75, 125:200] if rows_too else slice(None)
    samples = clips(source(points[kept], TIMES[kept]))
    left = ink(samples.arrays["trajectory"][0, :, :112]).sum((0, 1))
    assert not left[84:140].any()
    assert left[5:80].all()
    assert measured(samples)["left_peak_speed"] < 1e-4
    assert measured(samples)["left_speed"] < 1e-4


def test_what_is_never_seen_has_no_view_or_measure(source, clips):
    points = motion(TIMES)
    points[:, 14:] = points[:, LEFT] = np.nan
    samples = clips(source(points))
    assert "expression" not in samples.arrays
    unseen = {name for name, value in measured(samples).items() if np.isnan(value)}
    wrist = {"left_space_width", "left_space_height", "left_speed", "left_peak_speed"}
    assert unseen == {"d1", "d2", "d3"} | wrist


@pytest.mark.parametrize(("length", "starts"), [(3, [0, 3, 6]), (3.5, [0, 3.5]), (240, [0])])
def test_a_remainder_under_half_a_clip_is_dropped(source, clips, length, starts):
    assert clips(source(motion(TIMES)), clip_seconds=length).summary.times == starts


def test_clips_without_the_signer_are_left_out_and_counted(source, clips):
    points = motion(TIMES)
    points[50:100] = np.nan
    summary = clips(source(points), clip_seconds=2).summary
    assert (summary.times, summary.left_out) == ([0, 4, 6], 1)
    assert summary.usable == pytest.approx(0.75, abs=0.02)
    points[:, [LEFT, RIGHT]] = np.nan
    with pytest.raises(UserError, match="a wrist is seen in 0%"):
        clips(source(points))


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_a_few_frames_are_too_little(source, clips, frames):
    with pytest.raises(UserError, match="too little"):
        clips(source(motion(TIMES[:frames]), TIMES[:frames]))


@pytest.mark.parametrize("coordinates", ["body", "pixels"])
def test_a_longer_recording_is_later_drawn_on_the_cohorts_axes(source, cache, coordinates):
    cohort = [source(motion(TIMES[:n]), TIMES[:n]) for n in (50, 100)]
    extractor = SigningClips(coordinates=coordinates)
    fitted = extractor.for_cohort([extractor.survey(each, cache) for each in cohort])
    half, whole = (fitted.samples(each, cache).arrays["trajectory"][0] for each in cohort)
    assert ink(half[..., 100]).any()
    assert not ink(half[..., 112:]).any()
    rebuilt = SigningClips(**json.loads(json.dumps(asdict(fitted))))
    later = rebuilt.samples(source(motion(TIMES)), cache)
    assert later.summary.times == [0, 4]
    assert_allclose(later.arrays["trajectory"][0, ..., :218], whole[..., :218], atol=1)


def test_pixels_keep_the_place_in_the_picture(source, cache):
    extractor = SigningClips(coordinates="pixels", time_axis=8, pixel_axis=1110)
    points = motion(TIMES)
    points[:, LEFT] = (700, 200)
    red, _, blue = ink(extractor.samples(source(points), cache).arrays["trajectory"][0])
    assert (red[:112, 100].argmax(), blue[:112, 100].argmax()) == (70, 20)


def test_keypoints_are_cached_once_for_all_clip_settings(source, clips, cache):
    recording = source(motion(TIMES))
    clips(recording), clips(recording, clip_seconds=2)
    assert sorted(entry.kind for entry in cache.stored()) == ["clips", "clips", "keypoints"]


def test_debug_reads_only_the_first_seconds(source, cache):
    times = np.arange(400) / 25
    assert SigningClips().for_debug().survey(source(motion(times), times), cache).seconds == 10


def test_a_ready_image_is_one_sample_on_white(tmp_path, clips):
    plot = np.zeros((448, 400, 4), np.uint8)
    plot[:224] = (0, 0, 255, 255)
    Image.fromarray(plot).save(tmp_path / "plot.PNG")
    [(name, view)] = clips(Source(tmp_path / "plot.PNG")).arrays.items()
    assert (name, view.shape) == ("trajectory", (1, 3, 224, 224))
    assert_array_equal(view[0, :, [0, -1], 0], [[0, 0, 255], [255, 255, 255]])
    (tmp_path / "text.png").write_text("not a picture")
    with pytest.raises(UserError, match="PNG or JPEG"):
        clips(Source(tmp_path / "text.png"))


@pytest.mark.parametrize("setting", [{"clip_seconds": 0}, {"coordinates": "px"}, {"elbow": True}])
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(UserError, match=f"data.{next(iter(setting))}"):
        SigningClips(**setting)


@pytest.mark.real_data
def test_a_video_measures_like_openposes_keypoints_of_it(shared, clips):
    folder = shared / "data/signers/dgs"
    part = {"start": 2.7, "end": 3.9}
    video = measured(clips(Source(folder / "gebaerden.mp4", **part)))
    file = measured(clips(Source(folder / "gebaerden", fps=25, **part)))
    assert video["right_speed"] == pytest.approx(file["right_speed"], rel=0.35)
    assert video["d3"] > 0
