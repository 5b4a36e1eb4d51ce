"""How time and memory grow with the cohort, for the largest network at full size.

`python -m benchmarks.growth 10 100` reaches the papers' 5,154 segments, in about 40 minutes.
"""

import sys
import tempfile

from benchmarks.timing import command, show

SEGMENTS = 52


def main(*cohorts: int) -> None:
    """One epoch of one ResNet-50 fold, from cold videos, for each number of recordings."""
    for people in cohorts or (10,):
        with tempfile.TemporaryDirectory() as folder:
            command(f"synth output={folder} participants={people} seconds={2 * SEGMENTS}")
            cohort = f"data.manifest={folder}/manifest.csv cache_dir={folder}/cache"
            size = f"{people} recordings, {people * SEGMENTS:,} segments"
            show(f"prepare, {size}", f"prepare {cohort}")
            show(
                f"train, {size}",
                f"train {cohort} output={folder}/out model.backbone=resnet50 optimizer=ranger "
                "protocol=holdout trainer.max_epochs=1 baselines=false logger=none",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
