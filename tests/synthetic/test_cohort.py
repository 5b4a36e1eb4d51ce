from dataclasses import replace

import av
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from dementia_lightning.errors import UserError
from dementia_lightning.flow import tvl1
from dementia_lightning.landmarks.faces import find_faces
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS
from dementia_lightning.synthetic import cohort
from dementia_lightning.synthetic.cohort import write_cohort
from dementia_lightning.synthetic.faces import face_frames
from dementia_lightning.synthetic.scene import Scene
from tests.flow.references import face_segment

BRIEF = {"participants": 4, "seconds": 1}


def rows(manifest):
    table = pd.read_csv(manifest)
    paths = [manifest.parent / name for name in table.recording]
    return table.assign(path=paths, positive=table.label == "MCI")


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("kind", ["mmse", "bsl"])
def test_the_seed_alone_decides_the_bytes(kind, tmp_path, monkeypatch):
    for name, seed, threads in [("a", 0, "1"), ("b", 0, "3"), ("c", 1, "1")]:
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        write_cohort(kind, tmp_path / name, seed=seed, **BRIEF)
    a, b, c = (contents(tmp_path / name) for name in "abc")
    assert a == b
    assert len({*a.values(), *c.values()}) == 10


@pytest.mark.parametrize("kind", ["mmse", "bsl"])
def test_with_no_effect_the_label_changes_no_recording(kind, tmp_path):
    for name, positives, effect in [("a", 1, 0), ("b", 3, 0), ("c", 3, 1)]:
        people = rows(
            write_cohort(kind, tmp_path / name, positives=positives, effect=effect, **BRIEF)
        )
    a, b, c = (contents(tmp_path / name / "recordings") for name in "abc")
    assert a == b
    assert [b[path.name] != c[path.name] for path in people.path] == list(people.positive)


def test_nothing_in_the_manifest_tells_the_label(tmp_path):
    manifest = write_cohort("bsl", tmp_path, participants=300, seconds=1, fps=5)
    assert manifest.read_text().startswith("participant,label,recording,age,sex,site,synthetic\n")
    people = rows(manifest)
    assert people.label.value_counts().to_dict() == {"MCI": 150, "normal": 150}
    assert set(people.synthetic) == {"yes"}
    order = people.index
    for clue in (order, order % 2, people.age, people.sex == "male", people.site == "north"):
        assert roc_auc_score(people.positive, clue) == pytest.approx(0.5, abs=0.1)


def test_confounds_tell_the_labels_apart(tmp_path):
    people = rows(write_cohort("bsl", tmp_path, participants=30, seconds=1, confound="age"))
    assert roc_auc_score(people.positive, people.age) == 1
    size = {"width": 160, "height": 120, "fps": 15}
    people = rows(write_cohort("mmse", tmp_path, confound="resolution", **size, **BRIEF))
    for path, positive in zip(people.path, people.positive, strict=True):
        with av.open(path) as video:
            stream = video.streams.video[0]
            assert (stream.codec.name, stream.average_rate, stream.frames) == ("h264", 15, 15)
            assert (stream.width, stream.height) == ((240, 180) if positive else (160, 120))


@pytest.mark.parametrize("people", [20, pytest.param(500, marks=pytest.mark.slow)])
def test_the_detector_finds_one_face_in_every_frame(people):
    sizes = [(320, 240), (320, 240), (96, 96), (192, 96), (180, 360)]
    for seed in range(people):
        for frame in face_frames(Scene(seed, 0, 6, 1, *sizes[seed % len(sizes)])):
            assert len(find_faces(np.ascontiguousarray(frame[..., :3]))) == 1, seed


def test_the_effect_is_plain_in_the_flow_of_a_small_crop(tmp_path):
    people = rows(write_cohort("mmse", tmp_path, participants=12, seconds=2))
    motion = [abs(tvl1(face_segment(path, 64))).mean() for path in people.path]
    assert roc_auc_score(~people.positive, motion) >= 0.9


def test_a_face_moves_the_same_at_any_frame_rate_or_length():
    scene = Scene(3, 0, 2, 5, 128, 96)
    slow, fast = (list(face_frames(s)) for s in (scene, replace(scene, fps=15, seconds=3)))
    assert abs(np.array(slow, int) - fast[:30:3]).mean() < 0.01
    assert abs(np.diff(np.array(slow, int), axis=0)).mean() > 0.5


def test_signers_keep_to_the_picture_with_a_few_dropouts(tmp_path):
    people = rows(write_cohort("bsl", tmp_path, participants=10))
    table = pd.concat([pd.read_csv(p, keep_default_na=False, na_values=[""]) for p in people.path])
    assert list(table) == ["time", *(f"{p}_{a}" for p in JOINTS + FACE_POINTS for a in "xy")]
    assert 0 < table.left_wrist_x.isna().mean() < 0.03
    assert (table.right_shoulder_x < table.left_shoulder_x).all()
    assert table.iloc[:, 1:].min().min() > 0
    assert table.filter(like="_x").max().max() < 320
    assert table.filter(like="_y").max().max() < 240


def test_the_effect_shrinks_signs_adds_pauses_and_stills_the_face(tmp_path):
    people = rows(write_cohort("bsl", tmp_path))
    measures = []
    for path in people.path:
        points = pd.read_csv(path)
        points /= (points.left_shoulder_x - points.right_shoulder_x).median()
        wrists = points.filter(like="wrist")
        moving = (wrists.diff().abs().max(axis=1) > 0.006).mean()
        mouth = (points.lower_lip_y - points.upper_lip_y).std()
        measures.append((wrists.std().mean(), moving, mouth))
    for measure in np.transpose(measures):
        assert roc_auc_score(~people.positive, measure) >= 0.9


def test_a_signers_style_fools_a_split_by_clip_but_not_by_participant(tmp_path):
    people = rows(write_cohort("bsl", tmp_path, participants=60, seconds=60, effect=0, fps=5))
    clips = []
    for path in people.path:
        points = pd.read_csv(path)
        for axis in "xy":
            points[f"left_{axis}"] = points[f"left_wrist_{axis}"] - points[f"neck_{axis}"]
            points[f"right_{axis}"] = points[f"right_wrist_{axis}"] - points[f"neck_{axis}"]
        clips.append(points.iloc[:, -4:].groupby(points.time // 15).mean())
    data = KNeighborsClassifier(3), pd.concat(clips), people.positive.repeat(4)
    by_clip = cross_val_score(*data, cv=StratifiedKFold(shuffle=True, random_state=0))
    by_person = cross_val_score(*data, cv=GroupKFold(), groups=people.index.repeat(4))
    assert by_clip.mean() > 0.85
    assert 0.3 < by_person.mean() < 0.7


def test_a_new_cohort_replaces_only_the_old_one(tmp_path):
    write_cohort("bsl", tmp_path / "used", participants=6, seconds=1, seed=1)
    (tmp_path / "used/recordings/visit.mp4").write_bytes(b"mine")
    for name in ("used", "fresh"):
        write_cohort("bsl", tmp_path / name, **BRIEF)
    expected = contents(tmp_path / "fresh") | {"recordings/visit.mp4": b"mine"}
    assert contents(tmp_path / "used") == expected


def test_an_interrupted_run_leaves_no_old_recording_and_can_be_repeated(tmp_path, monkeypatch):
    def interrupt(path, scene):
        raise KeyboardInterrupt

    write_cohort("bsl", tmp_path, **BRIEF)
    with monkeypatch.context() as patch:
        patch.setitem(cohort._KINDS, "bsl", (interrupt, "csv", 25))
        with pytest.raises(KeyboardInterrupt):
            write_cohort("bsl", tmp_path, seed=1, **BRIEF)
    assert set(contents(tmp_path)) == {"manifest.csv"}
    assert all(path.exists() for path in rows(write_cohort("bsl", tmp_path, **BRIEF)).path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("manifest.csv", b"participant,label,recording\n1,MCI,a.mp4\n"),
        ("manifest.csv", b"recording,synthetic\nrecordings/synthetic-001.csv,yes\na.mp4,\n"),
        ("manifest.csv", b"recording,synthetic\n../visit.mp4,yes\n"),
        ("manifest.csv", "participant\tlabel\n".encode("utf-16")),
        ("manifest.csv", b""),
        ("recordings/synthetic-002.csv", b"mine"),
    ],
)
def test_files_made_elsewhere_are_never_touched(tmp_path, name, content):
    (tmp_path / "recordings").mkdir()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name} is not part of a synthetic cohort"):
        write_cohort("bsl", tmp_path, **BRIEF)
    assert contents(tmp_path) == {name: content}


@pytest.mark.parametrize(
    "wrong",
    [
        {"participants": 1},
        {"participants": 4.5},
        {"positives": 20},
        {"seconds": 0},
        {"effect": -1},
        {"effect": float("nan")},
        {"seed": -1},
        {"fps": 0},
        {"width": 321},
        {"height": 2000},
        {"confound": "sex"},
        {"confound": "resolution"},
    ],
)
def test_a_wrong_setting_is_named_before_anything_is_written(tmp_path, wrong):
    with pytest.raises(UserError, match=next(iter(wrong))):
        write_cohort("bsl", tmp_path / "cohort", **wrong)
    assert not (tmp_path / "cohort").exists()


def test_an_output_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Choose another output"):
        write_cohort("bsl", tmp_path / "file", **BRIEF)
