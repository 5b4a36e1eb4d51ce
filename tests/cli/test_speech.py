import json
import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.sounds import forms, write_sound
from dementia_lightning.data import SpeechDataModule
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.voices import Interview
from tests.commands import QUICK, auroc, in_new_process, only_run, runs

SPEECH = "data=speech data.manifest=talks.csv"


def write_talks(rows=8, change=lambda sound, label: (sound, 16_000), seconds=8):
    """Sound files and transcripts, in which the cases pause for longer."""
    table = []
    for n in range(rows):
        talk = Interview.of(Scene(n, n % 2, seconds, 15, 160, 120))
        write_sound(Path(f"{n}.flac"), *change(talk.sound, n % 2))
        Path(f"{n}.vtt").write_text(talk.webvtt().replace("Participant", "Zelda"))
        table.append([f"P{n}", ("normal", "MCI")[n % 2], f"{n}.flac", f"{n}.vtt", "Zelda"])
    columns = ["participant", "label", "audio", "transcript", "speaker"]
    pd.DataFrame(table, columns=columns).to_csv("talks.csv", index=False)


def test_each_bad_recording_gets_one_message_and_the_rest_are_used(cli, faces):
    write_talks()
    write_sound(Path("silent.wav"), np.zeros(32_000))
    Path("empty.txt").touch()
    Path("other.vtt").write_text(Path("0.vtt").read_text() + "\n")
    with Path("talks.csv").open("a") as sheet:
        sheet.write(f"A,MCI,{faces.parent}/recordings/synthetic-001.mp4,,\n")
        sheet.write("B,MCI,silent.wav,,alone\nC,normal,,empty.txt,\nD,normal,,other.vtt,PAR\n")
    printed = cli(f"check {SPEECH}", status=1)
    for message in "no sound track", "is silent", "transcript is empty", 'no speaker "PAR"':
        assert printed.count(message) == 1
    page = Path("checks/check.html").read_text()
    assert page.count('alt="The participant speaks for') == 8
    assert "stool" not in page
    assert stat.S_IMODE(Path("checks/check.html").stat().st_mode) == 0o600

    cli(f"train {SPEECH} {QUICK} model=linear model.views=timing data.unusable=exclude")
    assert auroc(only_run()) == 1
    causes = ["no sound track", "no speech", "empty transcript", "speaker not in transcript"]
    assert pd.read_csv("out/exclusions.csv")["cause"].tolist() == causes
    assert "Zelda" not in Path("out/report.html").read_text()

    new = Interview.of(Scene(21, 1.2, 9, 15, 160, 120))
    write_sound(Path("new.m4a"), new.sound, 44_100)
    Path("new.vtt").write_text(new.webvtt())
    cli("predict run=out input=new.m4a transcript=new.vtt")
    assert pd.read_csv("scores/predictions.csv")["decision"].tolist() == ["MCI"]
    assert "Mean length of a pause (s)" in Path("scores/predictions.html").read_text()
    assert "Forgot 0" not in cli("cache forget=P1 data.manifest=talks.csv")


def test_two_parts_of_one_file_are_not_named_by_the_speakers_label(cli):
    write_talks(2)
    parts = pd.read_csv("talks.csv").iloc[[0, 0, 1]].assign(start=[0, 4, 0], end=[4, 8, 8])
    parts.to_csv("talks.csv", index=False)
    names = [recording.name for recording in SpeechDataModule("talks.csv").recordings]
    assert names == ["0.flac [0-4 s, row 2]", "0.flac [4-8 s, row 3]", "1.flac"]


def test_a_copy_that_was_trimmed_and_saved_again_under_another_id_is_refused(cli):
    sounds = [Interview.of(Scene(n, 0, 14, 15, 160, 120)).sound for n in range(2)]
    files = [write_sound(Path(f"{n}.wav"), sound) for n, sound in enumerate(sounds)]
    files.append(write_sound(Path("copy.mp3"), sounds[0][21_234:] / 3, 44_100))
    rows = {"participant": [*"ABC"], "label": ["MCI", "normal", "normal"], "recording": files}
    pd.DataFrame(rows).to_csv("talks.csv")
    printed = cli(f"check {SPEECH} data.speaker=alone", status=1)
    assert printed.count("hold the same speech") == 1
    assert "of A and C" in printed


def test_how_the_sound_was_recorded_is_a_confound(cli):
    def as_recorded(sound, label):
        noise = np.random.default_rng(0).normal(0, 0.002, len(sound))
        return ((sound + noise) / 4, 8000) if label else (sound * 2, 16_000)

    write_talks(12, as_recorded)
    cli(f"train {SPEECH} {QUICK} model=metadata")
    assert auroc(only_run()) == 1
    confounds = json.loads(Path("out/comparison.json").read_text())["confounds"]
    assert {"sample rate", "loudness"} <= set(confounds)
    assert {"sample_rate", "loudness", "noise_floor"} <= {
        *only_run().info.preprocessing["categories"]["quality"]
    }


@pytest.mark.slow
def test_face_and_speech_from_the_same_files_to_a_bundle_that_needs_no_network(cli, tmp_path):
    cli("synth data=speech participants=9 seconds=12")
    sheet = pd.read_csv("cohort/manifest.csv")
    sheet[:8].to_csv("cohort/most.csv", index=False)
    sheet[8:].to_csv("cohort/new.csv", index=False)
    cli(
        f"train -m data=mmse,speech model=linear ensemble=true data.manifest=cohort/most.csv "
        f"{QUICK} data.image_size=32 data.segments=3"
    )
    (ensemble,) = (run for run in runs() if run.info.members)
    assert ["timing", "voice", "words"] in [list(run.info.reads) for run in runs()]
    cli(f"export run={ensemble.path} output=bundle")
    for file in [Path("out/report.html"), *Path("bundle").rglob("*.*")]:
        if file.is_file() and "models" not in file.parts:
            for private in b"wooden stool", b"synthetic-001", b"S001", str(tmp_path).encode():
                assert private not in file.read_bytes(), file
    bare = os.environ | {"HF_HOME": "none", "DEMENTIA_LIGHTNING_MODELS": "none"}
    line = "predict run=bundle input=cohort/new.csv cache_dir=fresh output=offline"
    in_new_process(*line.split(), offline=True, env=bare)
    cli(f"predict run={ensemble.path} input=cohort/new.csv")
    here, there = (
        pd.read_csv(f"{name}/predictions.csv")["score"] for name in ("scores", "offline")
    )
    assert there.tolist() == pytest.approx(here.tolist(), abs=1e-4)
    (speech,) = (run for run in runs() if "voice" in run.info.reads and not run.info.members)
    cli(f"predict run={speech.path} input=cohort/new.csv")
    assert "What was said" in Path("scores/predictions.html").read_text()
    assert {"timing: pauses", "voice", "words"} <= {*pd.read_csv("scores/contributions.csv")}


@pytest.mark.slow
def test_a_screen_has_a_run_for_each_view_and_an_svm_of_voices_is_not_exported(cli):
    write_talks()
    cli(f"train experiment=screen {SPEECH} {QUICK} protocol.repeats=1")
    assert sorted(len(run.info.reads) for run in runs()) == [1, 1, 1, 3]
    cli(f"train {SPEECH} {QUICK} model=svm model.input=voice output=svm")
    assert "voices or words" in cli("export run=svm output=bundle", status=1)


@pytest.mark.slow
@pytest.mark.xfail(reason="An MP3 at 16 kHz moves where babble is found to end: 0.057", strict=True)
def test_one_recording_scores_alike_in_every_form(cli):
    write_talks(12, seconds=20)
    cli(
        f"train {SPEECH} {QUICK} model=linear data.columns.transcript='' data.columns.speaker=''",
        "data.speaker=alone",
    )
    Path("forms").mkdir()
    forms(Interview.of(Scene(30, 0.5, 20, 15, 160, 120)).sound, Path("forms"), "new")
    cli("predict run=out input=forms explain=false")
    scores = pd.read_csv("scores/predictions.csv")["score"]
    assert scores.count() == 24
    assert np.ptp(scores) < 0.05


@pytest.mark.slow
@pytest.mark.real_data
def test_whisper_writes_only_the_participants_words(shared, tmp_path, cache):
    from benchmarks.sounds import Clip
    from dementia_lightning.cohort.records import Source
    from dementia_lightning.features.speech import SpeechFeatures

    own, other = (Clip.of(shared / f"data/faces/{n}.mpg").sound for n in ("lbbc2a", "sbwe5n"))
    channels = np.array([np.append(0 * other, own), np.append(other, 0 * own)])
    sources = [Source(write_sound(tmp_path / "a.wav", channels), speaker="left")]
    for n, text in enumerate(["Lay blue by C two again.", "Set blue with E five now."]):
        (tmp_path / f"{n}.txt").write_text(text)
        sources.append(Source(tmp_path / f"{n}.txt"))
    extractor = SpeechFeatures(transcribe=True)
    fixed = extractor.for_cohort([extractor.survey(source, cache) for source in sources])
    heard, said, asked = (
        fixed.on_demand("words", s, cache, 1, fixed.samples(s, cache))[0] for s in sources
    )
    assert heard @ said > heard @ asked + 0.1
