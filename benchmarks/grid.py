"""All 27 configurations of `mcnn_grid` to the end, on a small synthetic cohort.

`python -m benchmarks.grid FOLDER` keeps the sweep. The top of its report is the README's picture.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import command, show

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        command(f"synth output={folder}/people participants=24 seconds=40 fps=5 effect=0.4")
        show(
            "mcnn_grid, 24 people of 20 segments at 64 px",
            f"train experiment=mcnn_grid data.manifest={folder}/people/manifest.csv "
            f"data.image_size=64 checkpoints=best output={folder}/grid cache_dir={folder}/cache",
            3600,
        )
        kept = sum(file.stat().st_size for file in folder.glob("grid/*/*/model.ckpt"))
        print(f"Its checkpoints take {kept / 1e9:.2f} GB.")
