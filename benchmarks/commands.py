"""Every command as a user runs it, start-up included, against the goals that are plain times."""

import tempfile
from pathlib import Path

from benchmarks.recordings import ENCODED, MINUTES
from benchmarks.timing import command, show


def grid(folder: Path) -> None:
    """The 27 configurations at full image size, tried and then repeated."""
    cohort = f"data.manifest={folder}/people/manifest.csv cache_dir={folder}/cache"
    show("--help", "train --help", 1)
    show("synth, 60 videos of 8 s", f"synth output={folder}/people participants=60 seconds=8")
    show("check, those at 64 px", f"check {cohort} data.image_size=64 output={folder}/checks")
    line = f"train experiment=mcnn_grid debug=true {cohort} output={folder}/grid"
    show("train experiment=mcnn_grid debug=true, those at 224 px", line, 300)
    show("The same, once it is finished", line, 15)
    show("report", f"report output={folder}/grid")
    show("cache", f"cache cache_dir={folder}/cache")


def prediction(folder: Path) -> None:
    """Five ResNet-18 fold models on a video that the cache has not seen."""
    cache = f"cache_dir={folder}/cache"
    command(f"synth output={folder}/few participants=10 seconds=2")
    command(
        f"train data.manifest={folder}/few/manifest.csv {cache} output={folder}/run "
        "trainer.max_epochs=1 logger=none baselines=false"
    )
    ENCODED.record(folder / "long.mp4")
    scores = f"{cache} output={folder}/scores"
    show("export", f"export run={folder}/run output={folder}/bundle")
    short = folder / "people/recordings/synthetic-060.mp4"
    show("predict, 8 s of video", f"predict run={folder}/bundle input={short} {scores}")
    line = f"predict run={folder}/run input={folder}/long.mp4 {scores}"
    show(f"predict, {MINUTES} minutes at 640x480", line, MINUTES * 60 / 20)


def main() -> None:
    """Print a line for each."""
    with tempfile.TemporaryDirectory() as folder:
        grid(Path(folder))
        prediction(Path(folder))


if __name__ == "__main__":
    main()
