"""Other programs' files through the command line."""

from pathlib import Path

import pandas as pd
import pytest

from tests.landmarks.tracker_writers import OF_SEVERAL, person, plain, saved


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
