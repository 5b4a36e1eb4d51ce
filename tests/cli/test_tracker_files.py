"""Other programs' files through the command line."""

from pathlib import Path

import pandas as pd
import pytest

from dementia_lightning.cohort.records import Source
from dementia_lightning.features.signing import SigningClips
from tests.landmarks.tracker_writers import OF_SEVERAL, mediapipe_wide, person, plain, saved


def test_every_trackers_file_gives_the_same_measures(cli, tmp_path):
    own = person([*range(40), *range(60, 100)])
    paths = [write(tmp_path / f"k{n}", own) for n, write in enumerate(OF_SEVERAL.values())]
    paths.append(saved(tmp_path / "plain", plain(own)))
    pd.DataFrame({"recording": paths, "fps": 25}).to_csv("m.csv")
    cli("prepare data=bsl data.manifest=m.csv output=out")
    speeds = pd.read_csv("out/measures.csv").set_index("recording")["left_speed"]
    assert speeds.tolist() == pytest.approx([speeds[str(paths[-1])]] * len(paths), rel=1e-4)
    assert 1.5 < speeds.min() < 2.5  # A circle of 0.4 body sizes each second, with a pause.


def test_one_cause_in_many_recordings_is_said_once(cli):
    names = [saved(Path(f"k{n}"), plain(person(range(n + 2)))).name for n in range(30)]
    pd.DataFrame({"recording": names}).to_csv("m.csv")
    printed = cli("prepare data=bsl data.manifest=m.csv", status=1)
    assert printed.count("its frames have no times") == 1
    assert "row 2 (k0.csv)" in printed
    assert "and 21 more" in printed


def test_shares_of_the_picture_take_its_size_from_the_manifest(cli):
    table = mediapipe_wide(person(range(50)))
    saved(Path("sized"), table)
    saved(Path("shares"), table.drop(columns=["width", "height"]))
    Path("m.csv").write_text("recording,picture_size\nsized.csv,\nshares.csv,")
    assert "`picture_size`" in cli("prepare data=bsl data.manifest=m.csv", status=1)
    Path("m.csv").write_text("recording,Picture size\nsized.csv,\nshares.csv,640 x 480")
    cli("prepare data=bsl data.manifest=m.csv output=out")
    first, second = pd.read_csv("out/measures.csv")["left_speed"]
    assert first == second > 2


@pytest.mark.parametrize(("frames", "seconds"), [(50, 2), (400, 10)])
def test_debugging_takes_ten_seconds_or_what_there_is(tmp_path, cache, frames, seconds):
    source = Source(saved(tmp_path / "k", plain(person(range(frames)))), fps=25)
    assert SigningClips().for_debug().survey(source, cache).seconds == seconds
