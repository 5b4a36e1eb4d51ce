"""Speech against its goals. `python -m benchmarks.speech [PART ...]` runs some of the parts."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from lightning import Trainer
from sklearn.metrics import roc_auc_score

import dementia_lightning
from benchmarks.sounds import Clip, forms, read_sound, write_sound
from benchmarks.timing import SHARED_DATA
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.cohort.splits import Fold
from dementia_lightning.data import SpeechDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.experiment.prediction import predict
from dementia_lightning.features.speech import SpeechFeatures
from dementia_lightning.features.speech.hearing import Who
from dementia_lightning.features.unusable import find_unusable, without
from dementia_lightning.models import Linear
from dementia_lightning.sound.reader import RATE

FACES = sorted((SHARED_DATA / "faces").glob("*.mpg"))
HELD_OUT = ("brbk7n", "lbax4n", "lrwp9a", "sbwe5n")
"""The faces on which no threshold of the lips was chosen."""
VOWELS = "data.speaker=alone data.positive_label=ALS"
STORIES = "data.positive_label=MCI data.negative_label=normal"
_sweeps = count()


def _train(manifest: Path, words: str, folder: Path) -> pd.DataFrame:
    words += f" data=speech model=linear logger=none cache_dir={folder}/cache"
    words += f" output={folder}/{next(_sweeps)}" * ("output=" not in words)
    with redirect_stdout(StringIO()):
        return dementia_lightning.train(*words.split(), manifest=manifest).leaderboard


def _print(name: str, board: pd.DataFrame) -> None:
    columns = board.filter(regex=r"^(model|model\.views|auroc(_low|_high)?)$")
    print(f"{name}\n{columns.round(3).to_string(index=False)}", flush=True)


def accuracy(folder: Path) -> None:
    """The public cohorts, with every default."""
    for name, manifest, words in (
        ("vowels (goal 0.79)", "vowels/manifest.csv", f"{VOWELS} model.views=all,each"),
        ("cinderella (goal 0.61)", "stories/cinderella.csv", STORIES),
        ("dog", "stories/dog.csv", STORIES),
    ):
        _print(name, _train(SHARED_DATA / manifest, f"{words} protocol.repeats=10", folder))


def lips(folder: Path) -> None:
    """Each held-out face with each other held-out voice in its pauses."""
    clips = [Clip.of(path) for path in FACES if path.stem in HELD_OUT]
    for gap, longer in (0.2, 0), (0, 0), (0.2, 2), (0, 2):
        totals, asked = np.zeros(3), 0
        for clip, other in (pairs := [(a, b) for a in clips for b in clips if a is not b]):
            own, _ = clip.interrupted(path := folder / "face.mp4", other.sentence, gap, longer)
            try:
                heard = SpeechFeatures().heard(Source(path), Cache(folder / "cache"))
                kept = heard.arrays["heard"][: len(own)] == Who.PARTICIPANT
            except UserError:
                kept, asked = np.zeros_like(own), asked + 1
            totals += (kept & own[: len(kept)]).sum(), kept.sum(), own.sum()
        print(
            f"Gap {gap} s, pauses {longer} s longer: {totals[0] / totals[1]:.1%} of what is kept "
            f"is theirs (goal 90%), and {totals[0] / totals[2]:.1%} of theirs is kept (goal 70%). "
            f"It asked for {asked} of {len(pairs)}, which count as nothing kept.",
            flush=True,
        )


def examiner(folder: Path) -> None:
    """Nine faces, each twice with either of two examiners, so that nothing else differs by class.

    Each face is scored by a model of the other eight. The same recordings taken as one voice show
    what the examiner would give away.
    """
    clips = [Clip.of(path) for path in FACES]
    examiners, rng, rows = (clips.pop(1), clips.pop(2)), np.random.default_rng(0), []
    for number, (clip, label) in enumerate((c, n) for c in clips for n in (0, 1, 0, 1)):
        voice = np.roll(examiners[label].sentence, rng.integers(RATE))
        clip.interrupted(folder / f"{number}.mp4", voice, rng.uniform(0.1, 0.3), 1)
        rows.append((number, ("normal", "MCI")[label], f"{number}.mp4"))
    pd.DataFrame(rows, columns=["participant", "label", "recording"]).to_csv(folder / "faces.csv")
    quieten()
    for name, speaker in ("By lips (goal 0.5)", None), ("Taken as one voice", "alone"):
        data = SpeechDataModule(
            folder / "faces.csv", speaker=speaker, cache=Cache(folder / "cache")
        )
        asked = find_unusable(data.recordings, data.extractor, data.cache)
        data = data.with_people(without(data.cohort, asked)[0], None)
        faces, labels = data.samples["participant"].astype(int) // 4, data.samples["label"]
        scores = np.zeros(len(faces))
        for tested in ((faces == face).to_numpy() for face in faces.unique()):
            data.fold = Fold(0, 0, {"train": ~tested, "test": tested})
            trainer = Trainer(barebones=True, max_epochs=1)
            trainer.fit(model := Linear(data.views), data)
            scores[tested] = np.concatenate(trainer.predict(model, data))
        shuffled = [
            roc_auc_score(labels.groupby(faces).transform(rng.permutation), scores)
            for _ in range(500)
        ]
        print(
            f"{name}: AUROC {roc_auc_score(labels, scores):.2f}, where 95% of shuffles within a "
            f"face give {np.quantile(shuffled, [0.025, 0.975]).round(2)}. "
            f"It asked for {len(asked)} of {len(rows)}.",
            flush=True,
        )


def formats(folder: Path) -> None:
    """People whom a model of the vowels has not heard, and sentences, each in 24 forms."""
    table = pd.read_csv(SHARED_DATA / "vowels/manifest.csv")
    new = table.groupby("label").head(8).groupby("participant").head(1)
    table[~table["participant"].isin(new["participant"])].to_csv(folder / "most.csv")
    words = f"{VOWELS} data.root={SHARED_DATA}/vowels baselines=false output={folder}/vowels"
    _train(folder / "most.csv", words, folder)
    cases = {"vowels": [read_sound(SHARED_DATA / "vowels" / name) for name in new["recording"]]}

    sentences, rng = [Clip.of(path).sentence for path in FACES], np.random.default_rng(0)

    def talk(voice: int, slowness: float) -> np.ndarray:
        pauses = [rng.normal(0, 3e-4, int(rng.uniform(0.3, 0.9) * slowness * RATE)) for _ in "1234"]
        return np.concatenate([part for pause in pauses for part in (sentences[voice], pause)])

    rows = [
        (n, ("normal", "MCI")[n % 2], write_sound(folder / f"{n}.wav", talk(n // 3, 1 + n % 2 / 2)))
        for n in range(24)
    ]
    table = pd.DataFrame(rows, columns=["participant", "label", "recording"])
    # Three ids share each sentence, which does not matter to how alike the forms score.
    table.assign(differs_from=";".join(map(str, range(24)))).to_csv(folder / "talk.csv")
    words = f"data.speaker=alone baselines=false output={folder}/sentences"
    _train(folder / "talk.csv", words, folder)
    cases["sentences"] = [talk(voice, 1.25) for voice in (8, 9, 10)]

    for name, waves in cases.items():
        (inputs := folder / f"{name}-forms").mkdir()
        for number, wave in enumerate(waves):
            forms(wave, inputs, str(number))
        found = predict(folder / name, inputs, cache=Cache(folder / "cache")).recordings
        assert found["score"].notna().all(), found["status"].unique()
        scores = found.groupby(found["recording"].str.partition("-")[0])["score"]
        spans = scores.max() - scores.min()
        by_kind = found.groupby([found["recording"].str[0], found["recording"].str[-3:]])["score"]
        wav = by_kind.median().xs("wav", level=1)
        moves = (found["score"] - found["recording"].str[0].map(wav)).abs()
        most = moves.groupby(found["recording"].str[-3:]).max().round(3).to_dict()
        print(
            f"{name}: the 24 forms' scores span {spans.median():.3f} (median) and at most "
            f"{spans.max():.3f} (goal 0.05), for {len(spans)} recordings that score "
            f"{scores.mean().min():.2f} to {scores.mean().max():.2f}. Furthest from WAV: {most}",
            flush=True,
        )


def cost(folder: Path) -> None:
    """Real sentences with a pause of 0.4 s after each, as AAC at 48 kHz, in a new process."""
    parts = [np.append(Clip.of(path).sentence, np.zeros(round(0.4 * RATE))) for path in FACES]
    minute = np.concatenate(list(islice(cycle(parts), 40)))[: 60 * RATE]
    for minutes in 10, 120:
        path = write_sound(folder / f"{minutes}.m4a", [minute] * minutes, 48_000)
        words = [sys.executable, "-m", "benchmarks.speech", "--measure", str(path)]
        process = subprocess.Popen(words, env=os.environ | {"OMP_NUM_THREADS": "1"})
        usage = os.wait4(process.pid, 0)[2]
        print(f"  {minutes} minutes: at most {usage.ru_maxrss / 1e6:.2f} GB", flush=True)


def _measure(path: Path) -> None:
    """CPU time, once the libraries and networks are loaded."""
    cache = Cache(path.with_suffix(".cache"))
    for source in Source(path, end=10), Source(path):
        start = time.process_time()
        footage = (extractor := SpeechFeatures("alone")).survey(source, cache)
        timing, extractor = time.process_time() - start, extractor.for_cohort([footage])
        samples = extractor.samples(source, cache)
        extractor.on_demand("voice", source, cache, 1, samples)
        both = time.process_time() - start
    share = (samples.arrays["heard"] == Who.PARTICIPANT).mean()
    print(
        f"timing: {footage.seconds / timing:.0f}x real time. With voice: {both:.1f} s, "
        f"{footage.seconds / both:.1f}x (goal 30x), where the participant speaks for {share:.0%}.",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        _measure(Path(sys.argv[2]))
        sys.exit()
    for part in (accuracy, lips, examiner, formats, cost):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
