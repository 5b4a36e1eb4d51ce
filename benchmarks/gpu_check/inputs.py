"""Stand-ins for what a GPU machine may lack: videos, a decoder and pretrained weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import timm
import torch
from safetensors.torch import save_file

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Source
from dementia_lightning.cohort.splits import CrossValidation
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.experiment.study import Study
from dementia_lightning.features.samples import Extractor, Footage, Summary
from dementia_lightning.pretrained import models_from
from dementia_lightning.views import View

FIELDS = 9


@contextmanager
def offline(folder: Path, backbone: str) -> Iterator[None]:
    """Within the block, `backbone` has random weights and no manifest needs chardet."""
    torch.manual_seed(0)
    network = timm.create_model(backbone, pretrained=False, zero_init_last=False)
    save_file(network.state_dict(), folder / f"{backbone}.safetensors")
    as_utf8 = patch("dementia_lightning.cohort.sheets.text_encoding", return_value="utf-8")
    with models_from(folder), as_utf8:
        yield


@dataclass(frozen=True)
class Blobs(Extractor):
    """Face video's image views, filled with smooth noise. People with odd numbers move less."""

    segments: int
    side: int

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        person, side = int(source.path.name), self.side
        rng = np.random.default_rng(person)

        def noise(channels: int) -> np.ndarray:
            coarse = rng.standard_normal((16, 16, channels), np.float32)
            return cv2.resize(coarse, (side, side)).transpose(2, 0, 1)[None]

        for _ in range(self.segments):
            writer.append("rgb", (128 + 50 * noise(3)).clip(0, 255).astype(np.uint8))
            pixels = side / 224 * rng.lognormal(-0.3 * (person % 2), 0.3)
            for view in ("flow_x", "flow_y"):
                writer.append(view, (pixels * noise(FIELDS)).astype(np.float16))
        views = {f"flow_{axis}": View.flow(FIELDS, side, side, axis=axis) for axis in "xy"}
        views = {"rgb": View.rgb(side, side), **views}
        return Summary(Footage("synthetic"), [*range(self.segments)], views=views)


def prepared_study(folder: Path, people: int, segments: int, side: int, folds: int) -> Study:
    """A synthetic cohort whose samples are in the cache."""
    rows = ["participant,label,recording,synthetic"]
    for person in range(people):
        (folder / str(person)).mkdir(parents=True)  # A folder is never opened as a video.
        (folder / str(person) / "number").write_text(str(person))
        rows.append(f"P{person:03},{'MCI' if person % 2 else 'normal'},{person},yes")
    (manifest := folder / "manifest.csv").write_text("\n".join(rows))
    cache = Cache(folder / "cache")
    data = CohortDataModule(
        manifest, extractor_type=Blobs, cache=cache, segments=segments, side=side
    )
    study = Study.of(data, CrossValidation(folds=folds))
    study.data.setup("fit")
    return study
