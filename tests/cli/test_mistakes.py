"""A mistake on the command line or in the cohort is refused before any training."""

from pathlib import Path

import pytest

from tests.commands import QUICK, TINY_FACES, edited


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model.bakbone=resnet34", 'Did you mean "model.backbone"'),
        ("model=svm model.backbone=resnet34", "Nothing in this train command reads model.backbone"),
        ("trainer.max_epoch=3", 'Did you mean "trainer.max_epochs"'),
        ("+trainer.max_epoch=3", 'Did you mean "trainer.max_epochs"'),
        ("model=svm optimizer=sgd", "reads optimizer"),
        ("model=[shallow,svm]", "A run has one model"),
        ("model.backbone=[resnet18,resnet34]", "timm has no pretrained"),
        ("seed=${nothing}", "seed: Interpolation key"),
        ("data.balance=no", "true or false"),
        ("trainer.max_epochs=0", "trainer.max_epochs"),
        ("trainer.max_steps=9 scheduler=cosine", "trainer.max_epochs"),
        ("hydra.sweep.dir=mine", "output=FOLDER"),
        ("optimiser=sgd", 'Did you mean "optimizer"'),
        ("optimizer=rangr", 'Did you mean "ranger"'),
        ("model.activation=swich", 'Did you mean "swish"'),
        ("hydra/launcher=jobilb", 'Did you mean "joblib"'),
        ("--multirn", 'Did you mean "--multirun"'),
        ("model.streams=rgb,flow_x", "add -m"),
        ("model.streams=[rgb", "cannot be read"),
        ("trainer.strategy=ddp", "hydra/launcher=joblib"),
        ("trainer.devices=2", "one device"),
        ("trainer.precision=7", "cannot be built"),
        ("optimizer.lr=-1", "cannot be built"),
        ("data.batch_size=1", "data.batch_size"),
        ("data.segments=many", "data.segments"),
        ("protocol.folds=5", 'at least 5 "MCI" participants, one to test in each fold'),
        ("protocol=external", "protocol.site=NAME"),
        ("data.manifest=nowhere.csv", "There is no file"),
    ],
)
def test_a_mistake_gets_one_message_before_any_training(cli, faces, words, message):
    printed = cli(f"train {QUICK} {TINY_FACES} data.manifest={faces} {words}", status=1)
    assert message in printed
    assert not Path("out").exists()


def test_a_bad_cohort_gets_one_message_before_any_training(cli, faces):
    def refusal(change):
        manifest = edited(faces, "changed.csv", change)
        return cli(f"train {QUICK} {TINY_FACES} data.manifest={manifest}", status=1)

    def first(**cells):
        return lambda rows: [{**rows[0], **cells}, *rows[1:]]

    write_blank_video("blank.mp4")
    Path("copy.mp4").write_bytes(sorted(faces.parent.rglob("*.mp4"))[-1].read_bytes())
    assert "row 2: gone.mp4 is not there" in refusal(first(recording="gone.mp4"))
    assert "row 2 (blank.mp4): no face was found" in refusal(first(recording="blank.mp4"))
    assert "are the same recording" in refusal(first(recording="copy.mp4"))
    assert "label" in refusal(lambda rows: [{**row, "label": "MCI"} for row in rows])
    assert not Path("out").exists()


def write_blank_video(path):
    import av
    import numpy as np

    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=64, height=64)
        for _ in range(30):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), "u1"))))
        container.mux(stream.encode())
