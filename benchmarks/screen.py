"""`experiment=screen` from the files to the report, with nothing cached."""

import sys
import tempfile
from pathlib import Path

from benchmarks.recordings import ENCODED, MINUTES
from benchmarks.timing import SHARED_DATA, command, show


def keypoints(folder: Path) -> None:
    """Real clips of unequal length, and synthetic ones of which every view is read."""
    screen = "train experiment=screen data=bsl"
    remap = f"data.manifest={SHARED_DATA}/remap/manifest.csv data.positive_label=parkinsons"
    show("REMAP, 401 clips", f"{screen} {remap} output={folder}/a cache_dir={folder}/a.c", 60)
    command(f"synth data=bsl output={folder}/people participants=50 seconds=80")
    clips = f"data.manifest={folder}/people/manifest.csv data.clip_seconds=10"
    show("400 synthetic clips", f"{screen} {clips} output={folder}/b cache_dir={folder}/b.c", 60)


def faces(folder: Path, people: int) -> None:
    """Long videos of real faces, beside `prepare` on the same files."""
    clips, rows = sorted((SHARED_DATA / "faces").iterdir()), ["participant,label,recording"]
    for n in range(people):
        minutes = MINUTES - n // len(clips) / 5
        ENCODED.record(folder / f"{n}.mp4", minutes, clips[n % len(clips)])
        rows.append(f"P{n},{('normal', 'MCI')[n % 2]},{n}.mp4")
    (folder / "manifest.csv").write_text("\n".join(rows))
    cohort = f"data.manifest={folder}/manifest.csv"
    prepare = command(f"prepare {cohort} cache_dir={folder}/c").seconds
    print(f"prepare, {people} videos of {MINUTES} minutes: {prepare:.0f} s", flush=True)
    line = f"train experiment=screen {cohort} output={folder}/d cache_dir={folder}/d.c"
    show("screen, the same", line, 2 * prepare)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        keypoints(Path(scratch))
        faces(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10)
