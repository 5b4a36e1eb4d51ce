"""Whole sweeps through the command line, beside plain Lightning and beside the release.

All times are CPU seconds on one thread. Plain Lightning has its fastest precision and fused Adam,
and is charged for its steps alone. Ours is also charged for start-up, the frozen layers, model
building, scoring and checkpoints. Sweeps of whole epochs are scaled from one epoch with Adam.

To see an older CPU, set ATEN_CPU_CAPABILITY=avx2 and ONEDNN_MAX_CPU_ISA=AVX2.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from torch import nn

from benchmarks.plain import BATCH, Plain, frozen
from benchmarks.timing import PROGRAM, command, row
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.precision import has_bf16

PEOPLE, SEGMENTS, RUNS, FOLDS, EPOCHS = 10, 100, 3, 5, 5
TRAINED = PEOPLE * SEGMENTS * (FOLDS - 1) // FOLDS
CLIPS, VGG_EPOCHS = 162, 40
IN_BF16 = has_bf16(torch.device("cpu"))
ADAM = partial(torch.optim.Adam, fused=True)


class Sweeps:
    """One version's `train` on prepared recordings."""

    def __init__(self, folder: Path, data: str, program: tuple[str, ...] = PROGRAM) -> None:
        self.folder, self.program = folder, program
        self.where = f"{data} cache_dir={folder}/cache"
        command(f"prepare {self.where}", program)

    def start_afresh(self) -> None:
        """Forget the runs, and the frozen layers' outputs."""
        for made in (self.folder / "runs", *self.folder.glob("cache/made-from/*/trunk-*")):
            shutil.rmtree(made, ignore_errors=True)

    def seconds(self, settings: str) -> float:
        """Of one command."""
        line = f"train -m {self.where} output={self.folder}/runs logger=none baselines=false"
        return command(f"{line} trainer.accelerator=cpu {settings}", self.program).cpu

    def whole_epochs(self, settings: str = "") -> float:
        """The sweep's seconds, from a fit of one step and a fit of one epoch."""
        self.start_afresh()
        fit = f"{settings} protocol=holdout trainer.max_epochs=1"
        first = self.seconds(f"{fit} ++trainer.max_steps=1")
        start_up = self.seconds(f"{fit} ++trainer.max_steps=1")
        of_a_step = self.seconds(f"{fit} ++trainer.max_steps=1 seed=1")
        step = (self.seconds(fit) - of_a_step) / (TRAINED // BATCH - 1)
        each_fit = of_a_step - start_up + step * (EPOCHS * TRAINED // BATCH - 1)
        return first - (of_a_step - start_up) + RUNS * FOLDS * each_fit


def plain_seconds(model: Plain, channels: tuple[int, ...], batches: int) -> float:
    """For each sample."""
    model.clock, count = time.process_time, batches * BATCH
    inputs = [*(torch.randn(count, c, 224, 224).half() for c in channels), torch.arange(count) % 2]
    precision = "bf16-mixed" if IN_BF16 else 32
    return model.epoch_seconds(inputs, 1, accelerator="cpu", precision=precision) / count


def mcnn(folder: Path, release: str | None) -> None:
    """ResNet-18 on three streams at 224x224."""
    if not (manifest := folder / "people/manifest.csv").is_file():
        command(f"synth output={manifest.parent} participants={PEOPLE} seconds={2 * SEGMENTS}")
    ours = Sweeps(folder / "ours", f"data.manifest={manifest}")
    whole = ours.whole_epochs("epoch_samples=all")
    plain = plain_seconds(Plain.mcnn("resnet18", (3, 9, 9), ADAM), (3, 9, 9), batches=2)
    row("MCNN, the same steps", whole, plain * TRAINED * EPOCHS * FOLDS * RUNS, 2.5)
    ours.start_afresh()
    default = ours.seconds("optimizer=sgd,adam,ranger")
    print(
        f"The default sweep: {default:.0f} s. Fewer steps gain {whole / default:.1f}x.", flush=True
    )
    if release:
        old = Sweeps(folder / "release", f"data.manifest={manifest}", (release,)).whole_epochs()
        note = f"Arithmetic alone gains {old / whole:.2f}x."
        row("The default sweep, against the release", default, old, 8 if IN_BF16 else 4, note)


def vgg16(folder: Path) -> None:
    """The paper's head on trajectory images."""
    command(f"synth data=bsl output={folder}/signers participants={CLIPS // 3} seconds=60")
    data = f"data=bsl data.clip_seconds=20 data.manifest={folder}/signers/manifest.csv"
    (ours := Sweeps(folder / "signing", data)).start_afresh()
    head = nn.Sequential(nn.Linear(4096, 128), nn.ReLU(), nn.Dropout(0.4), nn.Linear(128, 2))
    plain = plain_seconds(Plain([frozen("vgg16")], head, ADAM), (3,), batches=1)
    baseline = plain * CLIPS * (FOLDS - 1) * VGG_EPOCHS
    row("VGG16, 162 clips, 5 folds x 40 epochs", ours.seconds("model=vgg16"), baseline, 50)


def main() -> None:
    """Print the rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="the dementia-lightning program of release 0.1")
    parser.add_argument("--folder", type=Path, help="keeps the prepared recordings")
    given = parser.parse_args(sys.argv[1:])
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    quieten()
    print(f"{torch.backends.cpu.get_cpu_capability()}{', with bf16' * IN_BF16}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        mcnn(given.folder or Path(scratch), given.release)
        vgg16(Path(scratch))


if __name__ == "__main__":
    main()
