"""Every command on a small and a large input, of other kinds than the rows with goals use.

`python -m benchmarks.sizes recordings` or `cohorts` runs one half.
"""

import sys
import tempfile
from fractions import Fraction
from pathlib import Path

from benchmarks.recordings import SIGNER, Camera, write_openpose
from benchmarks.timing import SHARED_DATA, show

OTHER_FACE = SHARED_DATA / "faces" / "lbax4n.mpg"
FACES = {
    "720p HEVC at 60 fps": (Camera(1280, 720, 60, 5, "libx265", Fraction(60)), "mov"),
    "720p VP9": (Camera(1280, 720, 120, 2.5, "libvpx-vp9"), "webm"),
}


def one_recording(what: str, path: Path, data: str) -> None:
    """`prepare` with an empty cache, and then a full one."""
    manifest = path.with_name(f"{path.name}.csv")
    manifest.write_text(f"participant,label,recording,fps\n1,MCI,{path.name},25\n")
    line = f"data={data} data.manifest={manifest} cache_dir={path}.cache"
    show(f"prepare, {what}", f"prepare {line}")
    show("The same again", f"prepare {line}")


def recordings(folder: Path) -> None:
    """Each kind of recording, short and long."""
    for name, (camera, suffix) in FACES.items():
        for minutes in (0.25, 5):
            path = camera.record(folder / f"{minutes}.{suffix}", minutes, OTHER_FACE)
            one_recording(f"{minutes} minutes of face, {name}", path, "mmse")
    camera = Camera(1280, 720, 50, 4, rate=Fraction(25))
    for minutes in (0.25, 2.5):
        path = camera.record(folder / f"signer-{minutes}.mp4", minutes, SIGNER)
        one_recording(f"{minutes} minutes of signing at 720p", path, "bsl")
    for frames in (300, 30_000):
        path = write_openpose(folder / f"openpose-{frames}", frames)
        one_recording(f"{frames:,} OpenPose files", path, "bsl")


def cohorts(folder: Path) -> None:
    """Synthetic signers with 4 clips each, from nothing to their scores."""
    for people in (10, 1000):
        here = folder / str(people)
        cache, manifest = f"cache_dir={here}/cache", f"{here}/people/manifest.csv"
        cohort = f"data=bsl data.clip_seconds=10 data.manifest={manifest} {cache}"
        train = f"train -m {cohort} model=shallow,svm output={here}/runs"
        for name, line in {
            "synth": f"synth data=bsl output={here}/people participants={people} seconds=40",
            "check": f"check {cohort} output={here}/checks",
            "prepare": f"prepare {cohort} output={here}/measures",
            "train, shallow and SVM": train,
            "train, once it is finished": train,
            "report": f"report output={here}/runs",
            "export": f"export run={here}/runs output={here}/bundle",
            "predict": f"predict run={here}/bundle input={manifest} {cache} output={here}/scores",
            "cache": f"cache {cache}",
        }.items():
            show(f"{name}, {people:,} signers", line)
    show("fetch, with nothing to download", f"fetch output={folder}/models")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("recordings", "cohorts"):
        with tempfile.TemporaryDirectory() as scratch:
            {"recordings": recordings, "cohorts": cohorts}[part](Path(scratch))
