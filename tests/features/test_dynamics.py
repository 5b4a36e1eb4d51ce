"""`dynamics` of signals, bodies and faces."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from dementia_lightning.cohort.records import Source
from dementia_lightning.features.dynamics import RATE, dynamics, dynamics_units
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.face.dynamics import mesh_signals
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.landmarks.detections import POINTS
from dementia_lightning.landmarks.keypoint_files import read_keypoints
from dementia_lightning.synthetic import faces as drawn
from dementia_lightning.synthetic.scene import Scene
from tests.landmarks.keypoint_writers import BODY_25, WRITERS, motion, scored, write_csv

TIMES = np.arange(200) / 25


def of(extractor, source, cache, surveyed=True):
    extractor = extractor.for_cohort([extractor.survey(source, cache)]) if surveyed else extractor
    samples = extractor.samples(source, cache)
    rows = extractor.on_demand("dynamics", source, cache, 1, samples)
    return pd.DataFrame(rows, columns=samples.views["dynamics"].names).mean()


def with_knees(folder, points):
    """A left knee that swings from side to side, and a right one that is still."""
    table = pd.read_csv(write_csv(folder / "k.csv", TIMES, points))
    knees = {"Left Knee x": 350 + 30 * np.sin(6 * TIMES), "Left Knee y": 480.0}
    table.assign(**knees, right_knee_x=290.0, right_knee_y=480.0).to_csv(
        folder / "k.csv", index=False
    )
    return folder / "k.csv"


def test_a_steady_rise_has_its_own_changes_however_long_it_lasts():
    for seconds in (4, 60):
        rise = 2 * np.arange(seconds * RATE)[:, None] / RATE
        found = dict(zip(dynamics_units({"x": "m"}), dynamics(rise, 4) ** 3, strict=True))
        assert found["x: range"] == pytest.approx(0.9 * 2 * 3.95, rel=1e-4)
        assert found["x: usual change in 0.4 s"] == pytest.approx(0.8, rel=1e-4)
        assert found["x: large change in 1.6 s"] == pytest.approx(3.2, rel=1e-4)


def test_a_slow_wander_has_no_more_range_in_a_long_recording():
    walks = np.random.default_rng(0).normal(size=(60 * RATE, 400)).cumsum(axis=0)
    short, long = (dynamics(w, 4).reshape(400, -1)[:, 1:].mean(0) for w in (walks[:120], walks))
    np.testing.assert_allclose(short, long, rtol=0.02)


@pytest.mark.parametrize("form", WRITERS)
def test_a_body_is_the_same_in_any_format_at_any_size_and_rate(tmp_path, cache, form):
    expected = of(
        SigningClips(), Source(write_csv(tmp_path / "a.csv", TIMES, motion(TIMES))), cache
    )
    small = motion(np.arange(400) / 50, size=60, neck=(200, 150))
    found = of(SigningClips(), Source(WRITERS[form](tmp_path, small, 50), fps=50), cache)
    wrists = expected.filter(like="wrist").index
    np.testing.assert_allclose(found[wrists], expected[wrists], atol=0.03)
    wrist = motion(np.arange(4 * RATE) / RATE)[:, POINTS.index("left_wrist"), 0]
    true_range = np.ptp(np.percentile(wrist, [5, 95]))
    assert expected["left_wrist_x: range"] ** 3 == pytest.approx(true_range / 100, rel=0.03)


def test_any_further_joint_counts_and_is_mirrored_with_the_rest(tmp_path, cache):
    path = with_knees(tmp_path, motion(TIMES))
    for mirrored, (moving, still) in (False, ("left", "right")), (True, ("right", "left")):
        found = of(SigningClips(), Source(path, mirrored=mirrored), cache)
        assert found[f"{moving}_knee_x: range"] ** 3 == pytest.approx(0.6, abs=0.03)
        assert found[f"{still}_knee_x: range"] < 0.01


def test_the_legs_are_measured_while_the_neck_and_shoulders_are_unseen(tmp_path, cache):
    whole = of(SigningClips(), Source(with_knees(tmp_path, motion(TIMES))), cache)
    hidden = motion(TIMES)
    hidden[np.ix_(np.arange(200) % 20 > 1, [1, 2, 5])] = np.nan
    hidden[-1] = motion(TIMES)[-1]
    found = of(SigningClips(), Source(with_knees(tmp_path, hidden)), cache)
    np.testing.assert_allclose(found.filter(like="knee"), whole.filter(like="knee"), atol=0.02)


def test_openposes_legs_feet_and_hands_have_their_names(tmp_path):
    def part(first, count):
        return [value for n in range(count) for value in (first + n, 300 + n % 3, 0.9)]

    body = scored(motion(TIMES[:1])[0], BODY_25[:8]).ravel().tolist() + part(108, 17)
    person = {"pose_keypoints_2d": body, "hand_right_keypoints_2d": part(200, 21)}
    (tmp_path / "v_0_keypoints.json").write_text(json.dumps({"people": [person]}))
    points = read_keypoints(Source(tmp_path, fps=25), every_joint=True).points()
    places = {"mid_hip": 108, "right_knee": 110, "left_ankle": 114, "left_big_toe": 119}
    places |= {"right_heel": 124, "right_hand_8": 208}
    assert {name: points[name][0, 0] for name in places} == places
    assert np.isnan(points["left_hand_8"]).all()


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "joint"), [("openpose.pose", "left_hand_8"), ("example.pose", "left_thumb")]
)
def test_pose_files_give_their_further_joints(shared, name, joint):
    found = read_keypoints(Source(shared / "data/keypoints" / name), every_joint=True)
    assert np.isfinite(found.points()[joint]).any()


def test_turning_a_head_changes_its_pose_and_no_point_of_its_face():
    face = np.random.default_rng(0).normal(size=(468, 3))
    face[[33, 133, 263, 362, 168, 2]] = [
        (-2, 0, 0),
        (-1, 0, 0),
        (2, 0, 0),
        (1, 0, 0),
        (0, 0, 0),
        (0, 2, 0),
    ]
    turns = Rotation.from_rotvec([(0, 0, 0), (0, 0.3, 0), (0.3, 0, 0), (0, 0, 0.3)]).as_matrix()
    signals = mesh_signals(40 * face @ turns.mT + 300)
    np.testing.assert_allclose(abs(signals[1:, 2:5]), 0.3 * np.eye(3), atol=1e-9)
    np.testing.assert_allclose(signals[1:, 5:], signals[[0, 0, 0], 5:], atol=1e-9)


def test_a_face_that_only_blinks_shows_that_in_its_eyes(tmp_path, cache, monkeypatch):
    def found(blinks):
        scene = Scene(1, 0, 4, 30, 320, 240)
        closed = 1.0 * blinks * (abs(scene.times % 1 - 0.5) < 0.08)
        monkeypatch.setattr(drawn, "_poses", lambda *_: np.outer(closed, np.arange(7) == 6))
        drawn.write_face_video(tmp_path / f"{blinks}.mp4", scene)
        # With no blink it is a photograph, which a survey refuses.
        return of(FaceSegments(image_size=32), Source(tmp_path / f"{blinks}.mp4"), cache, blinks)

    staring, blinking = found(False), found(True)
    assert (staring["blinks"], blinking["blinks"]) == (0, pytest.approx(60, abs=5))
    assert blinking["left_eye_opening: range"] > 2 * staring["left_eye_opening: range"]
