"""Other trackers' files give the keypoints that were written, or a question."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dementia_lightning.cohort.inputs import read_input
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.signing.motion import Body
from dementia_lightning.landmarks.detections import POINTS
from dementia_lightning.landmarks.keypoint_files import read_keypoints
from tests.landmarks import tracker_writers as writers
from tests.landmarks.keypoint_writers import BODY_25, motion, write_pose
from tests.landmarks.tracker_writers import (
    COCO,
    OF_ONE,
    OF_SEVERAL,
    SKELETONS,
    person,
    plain,
    saved,
)

FRAMES = [*range(5, 20), *range(32, 50)]
WRITERS = OF_SEVERAL | OF_ONE


def read(path, every_joint=False, **options):
    return read_keypoints(Source(path, **{"fps": 25, **options}), every_joint=every_joint)


def assert_is(keypoints, own, names=COCO[:13], first=None):
    """Each of the joints is seen in just the frames in which it was sure, where it was."""
    for name in names:
        path = keypoints.points()[name]
        seen = np.isfinite(path[:, 0])
        sure = [frame for frame, joints in own.items() if joints[name][2] > 0.5]
        times = (np.array(sure) - (min(own) if first is None else first)) / 25
        assert_allclose(keypoints.times[seen], times, atol=1e-4, err_msg=name)
        assert_allclose(path[seen], [own[frame][name][:2] for frame in sure], atol=1e-3)


def hide(own, name, frames=None):
    for frame in frames or own:
        own[frame][name] = (123.0, 234.0, 0.1)
    return own


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_keeps_its_gaps_and_loses_its_guesses(tmp_path, kind):
    own = hide(hide(person(FRAMES), "left_wrist", [8, 9]), "right_shoulder", [12, 13, 14])
    path = WRITERS[kind](tmp_path / "k_1", own)
    assert_is(read(path), own)
    assert_is(read(path, every_joint=True), own, COCO)
    assert [recording.source.path for recording in read_input(tmp_path, {})] == [path]


@pytest.mark.parametrize("kind", OF_SEVERAL)
def test_of_two_people_one_is_followed_and_none_is_guessed(tmp_path, kind):
    left, right = person(FRAMES, neck=(160, 200)), person(range(5, 50), neck=(480, 200))
    path = OF_SEVERAL[kind](tmp_path / "k", left, right)
    assert_is(read(path, subject="left"), left)
    assert_is(read(path, subject="right"), right)
    with pytest.raises(UserError, match="2 people are in view"):
        read(path)


def test_a_new_track_in_the_same_place_is_the_same_person_only_if_that_is_plain(tmp_path):
    early, late = person(range(30)), person(range(40, 70))
    assert_is(read(writers.sleap(tmp_path / "k", early, late)), early | late)
    larger = person(range(40, 70), size=125)
    with pytest.raises(UserError, match=r'1\.6 s the track "track_1" takes the place of "track_0"'):
        read(writers.sleap(tmp_path / "k", early, larger))
    examiner = person(range(30), neck=(900, 200)) | late
    with pytest.raises(UserError, match='"ind_2" takes the place of "ind_1"'):
        read(writers.deeplabcut(tmp_path / "k", early, examiner), subject="left")


def test_ids_that_a_tracker_swaps_do_not_mix_two_people(tmp_path):
    left, right = (person(range(60), neck=(x, 200)) for x in (160, 480))
    one, two = (
        {f: (a if f < 30 else b)[f] for f in left} for a, b in [(left, right), (right, left)]
    )
    assert_is(read(writers.deeplabcut(tmp_path / "k", one, two), subject="left"), left)


@pytest.mark.parametrize("write", [writers.sleap, writers.alphapose])
def test_start_is_the_videos_where_the_empty_frames_are_left_out(tmp_path, write):
    part = read(write(tmp_path / "k", person(range(50, 100))), start=2.4, end=3)
    assert_is(part, person(range(60, 75)), first=0)


@pytest.mark.parametrize("skeleton", SKELETONS)
def test_each_skeleton_gives_all_its_joints(tmp_path, skeleton):
    names, own = SKELETONS[skeleton], person(range(6))
    wanted = set(names) - {"-", "upper_neck"}
    numbered = {f: flat for f, joints in own.items() if (flat := writers.flat(joints, names))}
    header = [f"kp{n}_{field}" for n in range(len(names)) for field in ("x", "y", "conf")]
    for path in (
        writers.pose2sim(tmp_path / "folder", own, names=names),
        writers.mmpose(tmp_path / "k", own, names=names),
        saved(tmp_path / "k", pd.DataFrame(numbered.values(), columns=header)),
    ):
        keypoints = read(path, every_joint=True)
        assert_is(keypoints, own, wanted)
        assert_allclose(keypoints.joint("neck"), [(320, 200)] * 6, atol=1e-3)


@pytest.mark.parametrize("hidden", [[], ["nose"], ["right_eye", "right_ear", "right_shoulder"]])
@pytest.mark.parametrize("names", [BODY_25, SKELETONS["BODY_25B"]])
def test_the_two_skeletons_of_25_joints_are_told_apart(tmp_path, names, hidden):
    own = person(range(8))
    for name in hidden:
        hide(own, name)
    assert_is(read(writers.pose2sim(tmp_path / "k", own, names=names)), own, ["left_wrist"])


def test_an_impossible_body_is_a_question(tmp_path):
    table = plain(own := person(range(8)))
    upwards = table.assign(**{name: 480 - table[name] for name in table if name.endswith("_y")})
    other_order = writers.mmpose(tmp_path / "k", own, names=[*BODY_25[:8], *COCO[4:13]])
    for path, fault in (saved(tmp_path / "k", upwards), "upside down"), (other_order, "an eye"):
        with pytest.raises(UserError, match=f"no possible body: .*{fault}"):
            read(path)
    with pytest.raises(UserError, match="a body has 16 joints"):
        read(writers.mmpose(tmp_path / "k", own, names=COCO[:16]))


@pytest.mark.parametrize("frames", [range(0, 40, 2), [0, 2, 5, 7, 10, 12, 15, 17, 20]])
def test_frames_that_were_skipped_throughout_are_no_gaps(tmp_path, frames):
    keypoints = read(writers.pose2sim(tmp_path / "k", person(frames)))
    assert_allclose(keypoints.times, np.divide(frames, 25))
    assert np.isfinite(keypoints.joint("left_wrist")).all()


CLOCKS = {
    "Frame #": lambda n: n,
    "frameNumber": lambda n: n,
    "": lambda n: n,
    "sample": lambda n: n,
    "image": lambda n: f"visit2/img{n:04}.png",
    "t": lambda n: n / 25,
    "ms": lambda n: 40 * n,
    "timestamp": lambda n: 1_700_000_000_000 + 40 * n,
    "time_us": lambda n: 40_000 * n,
    "Time": lambda n: f"00:00:{n / 25:06.3f}",
    "Timestamp": lambda n: f"2024-01-31 10:30:{n / 25:06.3f}",
}


@pytest.mark.parametrize("header", CLOCKS)
def test_any_clock_times_the_rows(tmp_path, header):
    table = plain(own := person(FRAMES))
    table = table.assign(frame=table["frame"].map(CLOCKS[header]))
    assert_is(read(saved(tmp_path / "k", table.rename(columns={"frame": header}))), own)


@pytest.mark.parametrize("times", [lambda n: 1.7e9 + n / 9, lambda n: n // 25])
def test_frame_numbers_win_over_the_time_of_day_and_over_whole_seconds(tmp_path, times):
    table = plain(own := person(FRAMES))
    assert_is(read(saved(tmp_path / "k", table.assign(timestamp=times(table["frame"])))), own)


def test_scores_may_be_percentages_and_a_third_number_a_depth(tmp_path):
    table = plain(own := hide(person(FRAMES), "left_wrist", [8, 9]))
    table[[name for name in table if "confidence" in name]] *= 100
    assert_is(read(saved(tmp_path / "k", table)), own)
    write = writers.alone(lambda points: [[p["x"], p["y"], p["z"]] for p in points])
    assert_is(read(write(tmp_path / "k", own := person(FRAMES))), own)


def test_a_velocity_is_no_score(tmp_path):
    table = plain(own := person(FRAMES)).drop(columns="left_wrist_confidence")
    assert_is(read(saved(tmp_path / "k", table.assign(left_wrist_v=table["frame"] % 8 * 9))), own)


def renamed(old, new):
    return lambda table: table.rename(columns=lambda name: name.replace(old, new))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda t: t.assign(elapsed=t.pop("frame") / 25), '"elapsed" rises from row to row'),
        (lambda t: t.assign(frame=t["frame"] / 25), "not whole numbers"),
        (lambda t: pd.concat([t, t]).assign(track="a"), "frame does not increase"),
        (renamed("wrist", "paw"), 'not recognised: "left_paw_x" and "right_paw_x"'),
        (lambda t: t.drop(columns="frame").apply(lambda c: c / 700 if c[0] > 1 else c), "shares"),
        (lambda t: t.apply(lambda c: c / 300 - 1.1 if c[0] > 9 else c), "world landmarks"),
    ],
)
def test_a_doubtful_table_is_a_question(tmp_path, change, expected):
    with pytest.raises(UserError, match=expected):
        read(saved(tmp_path / "k", change(plain(person(FRAMES)))))


@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [
        ("timecode", lambda n: f"00:00:{n // 25:02}:{n % 25:02}", "as a clock does"),
        ("recorded", lambda n: f"31/01/2024 10:00:{n / 25:06.3f}", "as a clock does"),
        ("clock", lambda n: f"{n / 25:g}s", "as a clock does"),
        ("wall", lambda n: f"10:00:{n // 25:02}", "as a clock does"),
        ("left_wrist_acc", lambda n: n % 10 / 10, "as a joint's confidence does"),
    ],
)
def test_a_column_that_may_be_a_clock_or_a_score_is_a_question(tmp_path, header, cell, expected):
    table = writers.plain(person(range(100))).filter(regex="_[xy]$")
    path = saved(tmp_path / "k", table.assign(**{header: [*map(cell, range(100))]}))
    with pytest.raises(UserError, match=expected):
        read_keypoints(Source(path, fps=25))


def test_two_people_with_no_ids_are_never_one(tmp_path):
    path = writers.mediapipe_long(tmp_path / "k", person(range(3)), person(range(3), size=80))
    with pytest.raises(UserError, match="in this frame twice"):
        read(saved(path, pd.read_csv(path).drop(columns="person")))


@pytest.mark.parametrize("kind", ["SLEAP", "Pose2Sim"])
def test_a_missing_shoulder_is_named(tmp_path, kind):
    own = hide(person(FRAMES), "left_shoulder")
    with pytest.raises(UserError, match="the left shoulder is never seen"):
        Body.of(read(WRITERS[kind](tmp_path / "k", own)))


@pytest.mark.parametrize("picture", [(1000, 1000), (400, 300)])
def test_a_pose_header_neither_clips_openpose_nor_wins_over_the_manifest(tmp_path, picture):
    points = motion(np.arange(10) / 25, size=300, neck=(960, 700))
    path = write_pose(tmp_path / "k.pose", points, 24, mediapipe=False, picture=picture)
    keypoints = read(path, fps=50)
    assert_allclose(keypoints.joint("left_wrist"), points[:, POINTS.index("left_wrist")])
    assert (keypoints.times[1], read(path, fps=None).times[1]) == (1 / 50, 1 / 24)


def test_a_folder_of_results_is_several_recordings(tmp_path):
    paths = [writers.alphapose(tmp_path / f"visit_{n}", person(range(3))) for n in range(3)]
    assert [recording.source.path for recording in read_input(tmp_path, {})] == paths


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("k.json", '{"version": 1.3, "people": []}', "one frame"),
        ("k.json", '[{"image_id": "0.jpg", "keyp', "not valid JSON"),
        ("k.json", '{"name": "settings"}', "layout is not known"),
        ("k.h5", "x", "Export them as CSV"),
    ],
)
def test_another_kind_of_file_is_named(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=expected):
        read(tmp_path / name)


ANYTHING = st.recursive(
    st.none() | st.integers(-1, 300) | st.floats() | st.sampled_from(["", "7", "a.jpg", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy1"), inner),
    max_leaves=4,
)


@pytest.mark.parametrize("kind", ["MMPose demo", "AlphaPose, tracked", "MediaPipe tasks"])
def test_any_value_anywhere_in_json_gives_keypoints_or_a_message(tmp_path, kind):
    path = WRITERS[kind](tmp_path / "k", person(range(3)))
    text = path.read_text()

    @given(st.lists(st.integers(0, 40), min_size=1, max_size=7), ANYTHING)
    def check(way, value):
        inner = whole = [json.loads(text)]
        for step in way:
            if inner and isinstance(inner, list | dict):
                keys = [*inner] if isinstance(inner, dict) else range(len(inner))
                outer, key = inner, keys[step % len(keys)]
                inner = outer[key]
        outer[key] = value
        try:
            keypoints = read(saved(path, whole[0]))
        except UserError:
            return
        assert (np.diff(keypoints.times) > 0).all()
        assert not np.isinf(keypoints.body).any()

    check()
