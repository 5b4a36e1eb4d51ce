"""Synthetic cohorts whose classes were recorded differently."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dementia_lightning.cohort.records import Source
from dementia_lightning.features.background import Background
from dementia_lightning.synthetic import faces as drawing
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.video.quality import Quality

pytestmark = pytest.mark.usefixtures("cli")
LINE = "train experiment=screen data.manifest=m.csv data.image_size=64 logger=none output=out"
ROOM = drawing._room


def striped(rng, scene, *place):
    """A wall with a pattern that leaves its brightness and sharpness about as they were."""
    stripes = 40 * np.sin(np.arange(scene.width) / 9)[:, None] * np.array([1, -0.5, 0, 0])
    return np.clip(ROOM(rng, scene, *place) + stripes, 0, 255).astype(np.uint8)


def record(name, seed, effect=0.0, crf=20, room=ROOM, seconds=6):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(drawing._ENCODER, "crf", str(crf))
        patch.setattr(drawing, "_room", room)
        drawing.write_face_video(Path(name), Scene(seed, effect, seconds, 10, 320, 240))
    return Source(Path(name))


def verdicts(cli, recorded, *more):
    """The screen of 12 + 12 people. `recorded(n, is_case)` gives each one's way of recording."""
    rows = [(f"P{n}", "MCI" if n % 2 else "normal", f"{n}.mp4") for n in range(24)]
    for n, (_, label, file) in enumerate(rows):
        record(file, n, **recorded(n, label == "MCI"))
    pd.DataFrame(rows, columns=["participant", "label", "recording"]).to_csv("m.csv", index=False)
    return cli(LINE, *more), json.loads(Path("out/comparison.json").read_text())


def test_quality_follows_compression_and_hardly_follows_movement():
    plain, still = (Quality.of(record(f"{e}.mp4", 0, effect=e, seconds=2)) for e in (0, 1))
    squeezed = Quality.of(record("squeezed.mp4", 0, crf=35, seconds=2))
    assert squeezed.bit_rate < plain.bit_rate / 2
    assert still.bit_rate == pytest.approx(plain.bit_rate, rel=0.2)
    assert still.sharpness == pytest.approx(plain.sharpness, rel=0.05)
    assert still.brightness == pytest.approx(plain.brightness, rel=0.02)


def test_the_background_shows_the_wall_and_not_the_person(cache):
    def red_wall(rng, scene, *place):
        return np.full_like(ROOM(rng, scene, *place), 0) + np.uint8([200, 30, 30, 0])

    source = record("red.mp4", 0, room=red_wall, seconds=2)
    (room,) = Background().samples(source, cache).arrays["background"]
    assert np.abs(room - np.array([200, 30, 30])[:, None, None]).max() < 25


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cases", "cause"), [({"crf": 35}, "bit rate"), ({"room": striped}, "the room")]
)
def test_a_cohort_that_differs_only_in_its_recordings_is_confounded(cli, cases, cause):
    printed, found = verdicts(cli, lambda n, is_case: cases if is_case else {})
    first = found["finding"].partition(". ")[0]
    assert "the recordings can explain this result" in first.lower()
    assert cause in first
    assert found["best"]["auroc"]["value"] > 0.8
    assert (found["best"]["adds_to_recording"], found["best"]["beats_chance"]) == (False, None)

    printed += cli("export run=out") + cli("predict run=bundle input=0.mp4")
    files = ["out/report.html", "bundle/MODEL_CARD.md", "scores/predictions.csv"]
    for text in (printed, *(Path(file).read_text() for file in files)):
        assert "confounded" in text
        assert "better than chance" not in " ".join(text.split())
        assert "beat chance" not in " ".join(text.split())


@pytest.mark.slow
def test_a_real_effect_is_found_beside_a_weak_confound(cli):
    def recorded(n, is_case):
        return {"effect": float(is_case), "crf": 30 if is_case == (n >= 4) else 20}

    _, found = verdicts(cli, recorded)
    (metadata,) = (b for b in found["baselines"] if b["run"].startswith("metadata"))
    assert 0.65 < metadata["auroc"]["value"] < 0.9
    assert (found["best"]["adds_to_recording"], found["best"]["beats_chance"]) == (True, True)
