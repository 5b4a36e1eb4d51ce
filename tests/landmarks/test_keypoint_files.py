import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import MAX_MB, POINTS
from dementia_lightning.landmarks.keypoint_files import read_keypoints
from tests.landmarks.keypoint_writers import WRITERS, motion, write_csv, write_openpose, write_pose

TIMES = np.arange(30) / 25
WRIST = POINTS.index("left_wrist")
HEAD = "time,left_wrist_x,left_wrist_y"


def read(path, **options):
    return read_keypoints(Source(path, **{"fps": 25, **options}))


def points_of(keypoints):
    return np.concatenate([keypoints.body, keypoints.face], axis=1)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("keypoints")


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_the_points_that_were_written(tmp_path, kind):
    points = motion(TIMES)
    points[8:11, WRIST] = points[14] = np.nan
    path = WRITERS[kind](tmp_path, points, 25)
    assert_allclose(points_of(read(path)), points, atol=1e-3)
    part = read(path, start=0.2, end=0.8)
    assert_allclose(part.times, TIMES[5:20])
    assert_allclose(points_of(part), points[5:20], atol=1e-3)


def test_a_mirror_image_is_undone(tmp_path):
    points = motion(TIMES)
    swapped = {"left": "right", "right": "left"}
    names = ["_".join(swapped.get(word, word) for word in name.split("_")) for name in POINTS]
    mirror = points[:, [POINTS.index(name) for name in names]] * (-1, 1) + (640, 0)
    path = write_pose(tmp_path / "k.pose", mirror, 25, mediapipe=True)
    assert_allclose(points_of(read(path, mirrored=True)), points, atol=1e-3)


def test_one_of_two_people_is_followed_and_gaps_stay_gaps(tmp_path):
    left, right = motion(TIMES, neck=(200, 200)), motion(TIMES, neck=(600, 200))
    left[10:15] = np.nan
    folder = write_openpose(tmp_path / "two", left, right, name="{}.json")
    (folder / "20.json").unlink()
    left[20] = right[20] = np.nan
    assert_allclose(points_of(read(folder, subject="left")), left, atol=1e-3)
    assert_allclose(points_of(read(folder, subject="right")), right, atol=1e-3)
    with pytest.raises(UserError, match="subject"):
        read(folder)


def test_guesses_are_not_positions(tmp_path):
    (tmp_path / "k.csv").write_text(
        f"{HEAD},left_wrist_confidence\n0,50,60,.9\n.1,50,60,.1\n.2,0,0,.9\n.3,-1,-1,.9\n.4,inf,6,1"
    )
    seen = np.isfinite(read(tmp_path / "k.csv").joint("left_wrist")).any(1)
    assert seen.tolist() == [True, False, False, False, False]
    points = motion(TIMES)
    points[3, WRIST, 1] = 500
    off_screen = read(write_pose(tmp_path / "k.pose", points, 25, mediapipe=True))
    assert np.isnan(off_screen.joint("left_wrist")[:, 0]).nonzero()[0].tolist() == [3]


@given(
    values=st.lists(st.none() | st.integers(600, 400_000), min_size=1, max_size=8),
    style=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (", ", ".")]),
    blank=st.sampled_from(["", " ", "NA", "nan", "#N/A", "None"]),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    above=st.sampled_from(["", "\ufeff", "Exported keypoints\n\n"]),
    header=st.sampled_from([HEAD, HEAD.upper(), "Time (s),Left wrist X,Left wrist Y"]),
    first=st.sampled_from([0, 12.5, 1.7e9]),
)
def test_any_way_of_saving_a_table_gives_its_values(
    scratch, values, style, blank, line_end, above, header, first
):
    xs = [100.25, *(np.nan if value is None else value / 100 for value in values)]
    lines = [f"{first + n / 25:.2f},{x},{x + 1}".replace("nan", blank) for n, x in enumerate(xs)]
    text = line_end.join([header, *lines]).translate({ord(","): style[0], ord("."): style[1]})
    (scratch / "k.csv").write_bytes((above + text).encode())
    keypoints = read(scratch / "k.csv", fps=None)
    assert_allclose(keypoints.times, np.arange(len(xs)) / 25, atol=1e-5)
    assert_allclose(keypoints.joint("left_wrist"), np.add.outer(xs, [0, 1]), rtol=1e-6)
    assert keypoints.face is None


@pytest.mark.parametrize("kind", ["csv", "body25", "holistic.pose"])
def test_a_damaged_file_gives_sound_keypoints_or_a_message(tmp_path, kind):
    path = WRITERS[kind](tmp_path, motion(TIMES[:3]), 25)
    file = min(path.iterdir()) if path.is_dir() else path
    whole = file.read_bytes()

    @given(st.integers(0, len(whole)), st.integers(0, 2000), st.binary(max_size=4))
    def check(at, cut, noise):
        file.write_bytes(whole[:at] + noise + whole[at + cut :])
        try:
            keypoints = read(path)
        except UserError:
            return
        assert (np.diff(keypoints.times) > 0).all()
        assert keypoints.body.shape == (len(keypoints.times), 14, 2)
        assert not np.isinf(keypoints.body).any()

    check()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{HEAD}\n0,50,60\n\n0.1,fifty,60", 'row 4: left_wrist_x cannot be "fifty"'),
        (f"{HEAD}\n0,50,60\n0,90,60", "row 3: time does not increase"),
        (f"{HEAD}\n0,50,60\n,90,60", "row 3 has no time"),
        (f"{HEAD}\n0,50,60\n3.3,90,60", "`time` in seconds"),
        (f"{HEAD}\n0,50,60\n1,90,60", "whole numbers"),
        (f'{HEAD}\n0,50,60\n0.1,"1,050",60', "thousands"),
        (f"{HEAD}\n0,0.5,0.6\n0.1,0.4,0.6", "not pixels"),
        (f"{HEAD}\n0,,\n0.1,0,0", "no joint is seen"),
        (f"{HEAD}\n0,50,60\n0.1,50,60\n0.2,50,60\n30000,50,60", "6 hours"),
        ("time,left_wrist_x\n0,50", "only one of"),
        ("time,x,y\n0,50,60", "no keypoint columns"),
        ("left_wrist_x,left_wrist_y\n50,60", "`fps`"),
        (HEAD, "no row"),
    ],
)
def test_a_mistake_in_a_table_is_named(tmp_path, text, expected):
    (tmp_path / "k.csv").write_text(text)
    with pytest.raises(UserError, match=expected):
        read(tmp_path / "k.csv", fps=None)


def test_frames_without_times_take_the_manifests_rate(tmp_path):
    (tmp_path / "k.csv").write_text("frame,left_wrist_x,left_wrist_y\n1,50,60\n2,50,60\n4,50,60")
    assert_allclose(read(tmp_path / "k.csv", fps=10).times, [0, 0.1, 0.3])


def test_a_part_past_the_end_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"the last is at 1\.16 s"):
        read(write_csv(tmp_path / "k.csv", TIMES, motion(TIMES)), start=5)
    assert len(read(tmp_path / "k.csv", end=2).times) == len(TIMES)
    with pytest.raises(UserError, match=r"`end` is 30 s, but the file ends at 1\.2 s"):
        read(tmp_path / "k.csv", end=30)


def test_a_folder_of_two_videos_or_too_many_frames_is_refused(tmp_path):
    folder = write_openpose(tmp_path / "k", motion(TIMES[:2]), name="a_{}.json")
    (folder / "a_1.json").rename(folder / "a_999999999.json")
    with pytest.raises(UserError, match="limit"):
        read(folder)
    (folder / "a_999999999.json").rename(folder / "b_1.json")
    with pytest.raises(UserError, match="not frames of one video"):
        read(folder)


@pytest.mark.parametrize("name", ["k.csv", "k.pose"])
def test_a_file_over_the_limit_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(MAX_MB * 1_000_000 + 1)
    with pytest.raises(UserError, match="limit"):
        read(tmp_path / name)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("example.pose", 97),
        ("mediapipe.pose", 170),
        ("openpose.pose", 93),
        ("openpose-body25-face", 60),
    ],
)
def test_real_files_show_an_upright_person_facing_the_camera(shared, name, frames):
    keypoints = read(shared / "data/keypoints" / name)
    points = dict(zip(POINTS, points_of(keypoints)[frames // 2], strict=True))
    assert len(keypoints.times) == frames
    assert points["right_shoulder"][0] < points["neck"][0] < points["left_shoulder"][0]
    assert points["right_brow"][0] < points["left_brow"][0]
    assert points["left_brow"][1] < points["upper_lip"][1] < points["neck"][1]


@pytest.mark.real_data
def test_real_files_say_what_they_lack(shared, tmp_path):
    with pytest.raises(UserError, match="frame number"):
        read(shared / "data/keypoints/openpose-coco18")
    with pytest.raises(UserError, match="`fps`"):
        read(shared / "data/keypoints/openpose-body25-face", fps=None)
    whole = (shared / "data/keypoints/mediapipe.pose").read_bytes()
    for size in (len(whole) // 2, len(whole) - 178 * 16):
        (tmp_path / "cut.pose").write_bytes(whole[:size])
        with pytest.raises(UserError, match="cut short"):
            read(tmp_path / "cut.pose")


@pytest.mark.real_data
def test_wrists_that_openpose_pins_to_the_edge_are_missing(shared):
    heights = read(shared / "data/signers/dgs/gebaerden").joint("left_wrist")[:, 1]
    assert np.isfinite(heights).sum() > 30
    assert np.nanmax(heights) < 476
