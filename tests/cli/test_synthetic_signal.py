"""A planted difference is found, and none is invented."""

import numpy as np
import pytest

from tests.commands import QUICK, auroc, only_run, runs


@pytest.mark.slow
def test_a_split_by_clip_finds_a_difference_that_is_not_there_and_cv_does_not(cli):
    cli("synth data=bsl output=people participants=30 seconds=240 effect=0 fps=10")
    cli(
        f"train -m {QUICK} data=bsl data.clip_seconds=40 data.manifest=people/manifest.csv "
        "model=shallow optimizer.lr=0.003 protocol=cv,clip_split protocol.folds=5 "
        "protocol.repeats=2"
    )
    score = {run.info.settings["protocol"]: auroc(run) for run in runs()}
    print(score)
    assert score["clip_split"] > 0.85
    assert score["cv"] < 0.7


@pytest.mark.slow
@pytest.mark.parametrize(("effect", "low", "high"), [(1, 0.9, 1), (0, 0.3, 0.7)])
def test_mcnn_on_five_cohorts_of_faces(cli, effect, low, high):
    scores = []
    for seed in range(5):
        cli(f"synth output=people participants=24 seconds=16 effect={effect} seed={seed}")
        cli(
            "train experiment=demo model.activation=relu optimizer=adam baselines=false "
            f"logger=none data.manifest=people/manifest.csv output=out{seed}"
        )
        scores.append(auroc(only_run(f"out{seed}")))
    print(f"effect={effect}", np.round(scores, 2), np.mean(scores))
    assert low <= np.mean(scores) <= high


@pytest.mark.slow
def test_mcnn_sees_a_tremor_that_the_sum_of_the_flow_hides(cli):
    cli("synth output=people participants=30 seconds=16 effect=0 tremor=1.1 seed=2")
    cli(
        "train experiment=demo model.activation=relu optimizer=adam baselines=false logger=none "
        "data.manifest=people/manifest.csv output=out protocol.repeats=2 "
        "model.streams=[flow_x,flow_y] model.flow_channels=motion,sum"
    )
    score = {run.info.settings["model.flow_channels"]: auroc(run) for run in runs()}
    print(score)
    assert score["motion"] > score["sum"] + 0.15
