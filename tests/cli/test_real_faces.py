"""Real faces, half of them slowed to a fifth of their speed."""

from pathlib import Path

import pandas as pd
import pytest

from benchmarks.recordings import write_slowed_faces
from dementia_lightning.cli.main import run
from tests.commands import auroc, only_run

pytestmark = pytest.mark.real_data
SAME_PICTURE = (
    "60fps.mp4 anamorphic.mp4 browser.webm h264.avi hevc-10bit.mov hlg.mov interlaced.mts old.avi "
    "old.wmv rotated-180.mov rotated-90.mp4 variable-rate.mp4 reference.mp4"
)


@pytest.fixture(scope="module")
def sweep(shared, tmp_path_factory, warm_cache):
    folder = write_slowed_faces(tmp_path_factory.mktemp("real"), seconds=16).parent
    line = (
        f"train experiment=demo data.manifest={folder}/sheet.csv output={folder}/out logger=none "
        f"cache_dir={warm_cache.root} model.streams=[flow_x,flow_y] model.activation=relu "
        "optimizer=adam baselines=false"
    )
    assert run(line.split()) == 0
    return folder


@pytest.mark.slow
def test_flow_alone_tells_the_slowed_from_the_rest(sweep):
    print("participant AUROC", auroc(only_run(sweep / "out")))
    assert auroc(only_run(sweep / "out")) >= 0.8


@pytest.mark.slow
def test_one_picture_saved_in_any_way_gets_one_score(cli, sweep, shared):
    files = [shared / "data/recordings/made" / name for name in SAME_PICTURE.split()]
    pd.DataFrame({"recording": files}).to_csv("same.csv")
    cli(f"predict run={sweep}/out input=same.csv explain=false")
    scores = pd.read_csv("scores/predictions.csv")
    by_name = scores.set_index(scores["recording"].map(lambda path: Path(path).name))["score"]
    people = only_run(sweep / "out").table("predictions").groupby("participant")["score"].mean()
    print(by_name.round(3).to_dict(), people.round(2).tolist())
    assert (scores["samples"] == 3).all()
    assert (by_name - by_name["reference.mp4"]).abs().max() <= 0.05
    assert people.max() - people.min() > 0.5
