import json

import cv2
import numpy as np
import pytest

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.keypoints import FACE_POINTS
from dementia_lightning.landmarks.pose import video_keypoints
from tests.video.clips import images, write, write_clock

FAST = {"preset": "ultrafast", "qp": "0"}


@pytest.fixture(scope="module")
def signers(shared):
    return shared / "data" / "signers"


@pytest.fixture(scope="module")
def signing(signers):
    return video_keypoints(Source(signers / "dgs" / "gebaerden.mp4"), threads=3)


def wrist_error(keypoints, folder):
    """The median distance from OpenPose's wrists in shoulder widths, and the share that we see."""
    people = [json.loads(file.read_text())["people"][0] for file in sorted(folder.glob("*.json"))]
    theirs = np.reshape([person["pose_keypoints_2d"] for person in people], (len(people), -1, 3))
    ours = np.stack([keypoints.joint("right_wrist"), keypoints.joint("left_wrist")], axis=1)
    shoulders = np.median(np.linalg.norm(theirs[:, 2, :2] - theirs[:, 5, :2], axis=-1))
    errors = np.linalg.norm(ours - theirs[:, [4, 7], :2], axis=-1)[theirs[:, [4, 7], 2] > 0.3]
    return np.nanmedian(errors) / shoulders, np.isfinite(errors).mean()


@pytest.mark.real_data
def test_wrists_agree_with_openpose(signers, signing):
    other = video_keypoints(Source(signers / "dgs" / "du_wohn_wo.mp4"), threads=1)
    for keypoints, name in [(signing, "gebaerden"), (other, "du_wohn_wo")]:
        error, seen = wrist_error(keypoints, signers / "dgs" / name)
        assert error < 0.05
        assert seen > 0.85


@pytest.mark.real_data
def test_resting_hands_below_the_picture_are_missing(signing):
    assert np.isnan(signing.joint("left_wrist")[:10]).all()
    assert np.nanmax(signing.body[..., 1]) <= signing.height


@pytest.mark.real_data
def test_face_points_lie_as_on_a_face(signing):
    x, y = (dict(zip(FACE_POINTS, axis, strict=True)) for axis in np.median(signing.face, 0).T)
    assert x["right_brow"] < x["nose_tip"] < x["left_brow"]
    assert y["left_brow"] < y["nose_tip"] < y["upper_lip"] < y["lower_lip"]
    assert np.median(np.linalg.norm(signing.face[:, 0] - signing.joint("nose"), axis=1)) < 12


@pytest.mark.real_data
def test_threads_and_mirroring_change_nothing(signers, tmp_path):
    frames = [f[::2, ::2] for f in images(signers / "dgs" / "gebaerden.mp4", start=2, end=4.1)]
    plain = write(tmp_path / "a.mp4", frames, options=FAST)
    one, three = (video_keypoints(Source(plain), threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.body, three.body)
    np.testing.assert_array_equal(one.face, three.face)

    mirror = write(tmp_path / "b.mp4", [frame[:, ::-1] for frame in frames], options=FAST)
    part = video_keypoints(Source(mirror, start=1, end=1.6, mirrored=True), 1)
    np.testing.assert_allclose(part.times, one.times[25:40])
    assert np.nanmedian(abs(part.joint("right_wrist") - one.joint("right_wrist")[25:40])) < 2


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["bird", "please"])
def test_the_signer_is_followed_not_the_bystander(signers, name):
    keypoints = video_keypoints(Source(signers / "asl" / f"{name}.mkv", end=1), 1)
    assert (abs(keypoints.joint("neck")[:, 0] / keypoints.width - 0.5) < 0.15).all()


@pytest.mark.slow
@pytest.mark.real_data
def test_every_clip_yields_its_signer(signers):
    paths = sorted((signers / "asl").glob("*.mkv"))
    assert len(paths) == 12
    for path in paths:
        keypoints = video_keypoints(Source(path), 2)
        assert (abs(keypoints.joint("neck")[:, 0] / keypoints.width - 0.5) < 0.2).all(), path.name


@pytest.mark.real_data
def test_a_hidden_signer_leaves_a_gap_beside_another(signers, tmp_path):
    left = images(signers / "dgs" / "gebaerden.mp4", end=4)[::3]
    right = cv2.resize(images(signers / "asl" / "eat.mkv", end=0.1)[0], (640, 480))
    frames = [np.hstack([frame[:, 160:480], right[:, 160:480]]) for frame in left]
    hidden = np.isin(np.arange(len(frames)), [0, 1, 2, 3, *range(15, 22)])
    for number in np.flatnonzero(hidden):
        frames[number][:, :320] = 120
    path = write(tmp_path / "a.mp4", frames, rate=8, options=FAST)
    with pytest.raises(UserError, match="2 people"):
        video_keypoints(Source(path), 1)
    keypoints = video_keypoints(Source(path, subject="left"), 1)
    assert np.isnan(keypoints.body[hidden]).all()
    assert np.isnan(keypoints.face[hidden]).all()
    assert (keypoints.joint("neck")[~hidden, 0] < 320).all()


def test_a_video_of_nobody_says_so(tmp_path):
    with pytest.raises(UserError, match="nobody was found"):
        video_keypoints(Source(write_clock(tmp_path / "a.mp4", 25)), 1)
