"""One person under two ids."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import repeats
from benchmarks.repeats import pairs_in
from benchmarks.splices import FACES
from dementia_lightning.cohort.manifest import read_manifest
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.repeats import find_repeats
from dementia_lightning.features.signing.edits import less_freezes
from dementia_lightning.landmarks.keypoint_files import read_keypoints
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.signers import signer_points
from tests.commands import CLIPS, QUICK, TINY_FACES, edited
from tests.video.clips import images, write


def signer(seed, **changes):
    scene = replace(Scene(seed, seed % 2, 20, 25, 320, 240), **changes)
    return Keypoints(scene.times, np.float32(signer_points(scene)[:, : len(JOINTS)]), None, "")


def part(keypoints, frames):
    times = keypoints.times[frames]
    return replace(keypoints, times=times - times[0], body=keypoints.body[frames])


SAVED_AGAIN = {
    "in whole pixels": lambda k: replace(k, body=k.body.round()),
    "trimmed": lambda k: part(k, slice(203, 290)),
    "at half the rate": lambda k: part(k, slice(1, None, 2)),
    "in a larger picture": lambda k: replace(k, body=3 * k.body + 50),
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_keypoints_saved_again_are_found_under_another_id_only(how):
    everyone = [*map(signer, range(6)), SAVED_AGAIN[how](signer(1))]
    likenesses = [Likeness(keypoints=each) for each in everyone]
    assert pairs_in("abcdefg", likenesses) == {frozenset("bg")}
    assert not pairs_in("abcdefB", likenesses)


def test_a_minute_of_a_long_recording_is_found():
    whole = signer(0, seconds=800)
    everyone = whole, signer(1), part(whole, slice(5000, 6500))
    assert pairs_in("abc", [Likeness(keypoints=each) for each in everyone]) == {frozenset("ac")}


def test_people_who_shake_at_one_rate_are_not_copies():
    shaking = [signer(seed, effect=3, tremor=20, seconds=4) for seed in range(300)]
    assert not pairs_in([f"S{n}" for n in range(300)], [Likeness(keypoints=k) for k in shaking])


def test_keypoints_that_freeze_are_missing_but_drawn_ones_may_rest():
    frozen = signer(0)
    frozen.body[101:200] = frozen.body[100]
    unseen = np.isnan(less_freezes(frozen).joint("neck")[:, 0])
    assert np.flatnonzero(unseen).tolist() == list(range(101, 200))
    frozen.body[:, JOINTS.index("neck")] = 100
    assert not np.isnan(less_freezes(frozen).joint("neck")).any()


@pytest.mark.parametrize(("data", "middle"), [(TINY_FACES, 3), (CLIPS, 10)])
def test_halves_under_two_ids_are_refused_with_both_rows(cli, faces, signers, data, middle):
    def halved(rows):
        second = {**rows[0], "participant": "again", "start": middle}
        return [{**rows[0], "end": middle}, *rows[1:], second]

    sheet = edited(signers if data == CLIPS else faces, "sheet.csv", halved)
    printed = cli(f"train {QUICK} {data} model=metadata data.manifest={sheet}", status=1)
    assert re.findall(r"row (\d+) and sheet.csv, row (\d+)", printed) == [
        ("2", str(len(pd.read_csv(sheet)) + 1))
    ]


@pytest.mark.parametrize("command", ["check", f"train {QUICK} model=metadata"])
def test_a_trimmed_copy_in_an_external_cohort_is_refused(cli, faces, command):
    rows = pd.read_csv(edited(faces, "all.csv", list)).sort_values("label")
    write("copy.mkv", images(Path(rows["recording"].iloc[3]), start=1.3, end=4), rate=10)
    rows[2:6].to_csv(sheet := "sheet.csv", index=False)
    rows.iloc[[0, 7]].assign(recording=["copy.mkv", rows["recording"].iloc[7]]).to_csv("new.csv")
    external = "protocol=external protocol.manifest=new.csv"
    printed = cli(f"{command} {TINY_FACES} {external} data.manifest={sheet}", status=1)
    assert re.findall(r"(\S+, row \d+) and (\S+, row \d+)", printed) == [
        ("sheet.csv, row 3", "new.csv, row 2")
    ]


def test_look_alikes_are_cleared_a_pair_at_a_time(cli, signers):
    def checked(differs_from, status):
        def with_twin(rows):
            twin = {**rows[0], "participant": "twin", "start": 12, "differs_from": differs_from}
            return [{**rows[0], "end": 10}, *rows[1:3], twin]

        return cli(
            f"check data=bsl data.manifest={edited(signers, 'a.csv', with_twin)}", status=status
        )

    assert "`differs_from`" in checked("S002", status=1)
    checked("S002; s001", status=0)


@pytest.mark.slow
def test_whole_frames_are_compared_by_their_faces(cli, faces):
    write("copy.mkv", images(faces.parent / "recordings/synthetic-001.mp4", start=1), rate=10)

    def with_copy(rows):
        return [*rows, {**rows[0], "participant": "again", "recording": "copy.mkv"}]

    line = f"check {TINY_FACES} data.crop=none data.manifest={edited(faces, 'a.csv', with_copy)}"
    assert cli(line, status=1).count("seem to show the same person") == 1


@pytest.mark.slow
def test_drawn_people_are_never_joined():
    everyone = [first for first, _ in repeats.drawn_people(300)]
    for size in (2, 4, 20, 300):
        for first in range(0, len(everyone), size):
            assert not pairs_in([f"S{n}" for n in range(size)], everyone[first : first + size])


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(
    "sheet",
    [
        "remap/manifest.csv",
        "gait/arthritis-severity.csv",
        "gait/parkinsons-or-arthritis.csv",
        "gait/parkinsons-or-normal.csv",
    ],
)
def test_the_public_cohorts_have_no_repeats(shared, sheet):
    rows = read_manifest(shared / "data" / sheet, labelled=False).recordings
    assert not find_repeats(rows, [Likeness(keypoints=read_keypoints(r.source)) for r in rows])


@pytest.mark.slow
@pytest.mark.real_data
def test_every_copy_of_a_real_face_is_found_and_nobody_else(tmp_path):
    counts = repeats.among_real_people(FACES, tmp_path)
    assert counts.pop("joined") == 0
    assert all("found" in outcome for outcome in counts)
    assert counts.total() == 5 * 11 + 1
