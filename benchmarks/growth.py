"""How time and memory grow with the cohort, for the largest network at full size.

`python -m benchmarks.growth 5154` takes the papers' number of segments, and most of an hour.
"""

import sys
import tempfile

from benchmarks.timing import command, show

PEOPLE, SEGMENTS = 10, 4


def main(*totals: int) -> None:
    """One epoch of one ResNet-50 fold, from cold videos, at each number of segments."""
    for total in totals or (PEOPLE * SEGMENTS, 10 * PEOPLE * SEGMENTS):
        with tempfile.TemporaryDirectory() as folder:
            command(
                f"synth output={folder} participants={total // SEGMENTS} seconds={2 * SEGMENTS}"
            )
            cohort = f"data.manifest={folder}/manifest.csv cache_dir={folder}/cache"
            show(f"prepare, {total} segments", f"prepare {cohort}")
            show(
                f"train, {total} segments",
                f"train {cohort} output={folder}/out model.backbone=resnet50 optimizer=ranger "
                "protocol=holdout trainer.max_epochs=1 baselines=false logger=none",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
