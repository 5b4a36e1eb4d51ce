"""The Python interface on a small and a large input, once its libraries are imported."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from lightning import Trainer

from benchmarks.timing import SHARED_DATA, command, seconds
from dementia_lightning import predict
from dementia_lightning.cache import Cache
from dementia_lightning.data import BSLDataModule, MMSEDataModule
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.experiment.reuse import TrunkReuse
from dementia_lightning.flow import tvl1
from dementia_lightning.models import MCNN, Shallow
from dementia_lightning.synthetic.cohort import write_cohort
from tests.flow.references import middlebury, opencv_flow

QUIET = dict.fromkeys(
    ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
)


def show(work: str, call: Callable[[], object]) -> None:
    """Print the time of one call."""
    print(f"{work}: {seconds(call):.3g} s", flush=True)


def flow() -> None:
    """On all cores, beside OpenCV with its own threads."""
    pair, _ = middlebury(SHARED_DATA / "flow" / "RubberWhale")
    tvl1(pair)
    for size, pairs in ((48, 48), 400), ((1920, 1080), 1), ((1920, 1080), 4):
        resized = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in pair]
        frames = np.array([resized[n % 2] for n in range(pairs + 1)])
        theirs = seconds(partial(opencv_flow, frames[:2])) * pairs
        show(f"tvl1, {pairs} pairs of {size} (OpenCV {theirs:.3g} s)", partial(tvl1, frames))


def fit(data, model_type: type, epochs: int, *callbacks) -> None:
    """One fold with a plain Trainer, and its scores."""
    trainer = Trainer(max_epochs=epochs, callbacks=list(callbacks), devices=1, **QUIET)
    trainer.fit(model := model_type(data.views), data)
    trainer.predict(model, data)


def faces(folder: Path, people: int) -> None:
    """Four segments each, at 224 px."""
    manifest = write_cohort("mmse", folder / "people", participants=people, seconds=8)
    data = MMSEDataModule(manifest, cache=Cache(folder / "cache"))
    show(f"MMSEDataModule.setup, {people} videos", partial(data.setup, "fit"))
    show("MCNN, 5 epochs", partial(fit, data, MCNN, 5))
    show("The same with TrunkReuse", partial(fit, data, MCNN, 5, TrunkReuse()))


def signers(folder: Path, people: int) -> None:
    """Four clips each."""
    manifest = write_cohort("bsl", folder / "people", participants=people, seconds=40)
    data = BSLDataModule(manifest, clip_seconds=10, cache=Cache(folder / "cache"))
    show(f"BSLDataModule.setup, {people} keypoint files", partial(data.setup, "fit"))
    show("Shallow, 40 epochs", partial(fit, data, Shallow, 40))
    where = f"data.manifest={manifest} cache_dir={data.cache.root} output={folder}/run"
    command(f"train data=bsl data.clip_seconds=10 model=svm logger=none baselines=false {where}")
    new = Cache(folder / "empty")
    show("predict with an SVM, from nothing", partial(predict, folder / "run", manifest, cache=new))


def main() -> None:
    """Print a line for each."""
    quieten()
    flow()
    for part, people in (faces, 4), (faces, 24), (signers, 10), (signers, 200):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder), people)


if __name__ == "__main__":
    main()
