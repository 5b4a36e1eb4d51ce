"""Random changes to training images, with one geometry for all of a sample's views."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from dementia_lightning.errors import require_number
from dementia_lightning.views import View


@dataclass(frozen=True)
class Augment:
    """A flip and a zoom for each sample. Flow moves with the picture.

    Attributes:
        flip: The chance of mirroring, which negates flow along x.
        crop: The smallest share of the side that is kept. Flow grows with the zoom.
        colour: Any torchvision transform that moves no pixel. It is given the RGB views only.
    """

    flip: float = 0.5
    crop: float = 0.85
    colour: Callable[[Tensor], Tensor] | None = None

    def __post_init__(self) -> None:
        require_number("augment.flip", self.flip, 0, 1)
        require_number("augment.crop", self.crop, 0.1, 1)

    def __call__(self, batch: Mapping[str, Tensor], views: Mapping[str, View]) -> dict[str, Tensor]:
        """The batch with each of its image views changed."""
        draws = torch.rand(len(batch["label"]), 4).tolist()
        changed = {
            name: torch.stack([self._change(view, *pair) for pair in zip(rows, draws, strict=True)])
            for name, rows in batch.items()
            if (view := views.get(name)) and view.is_image
        }
        return {**batch, **changed}

    def _change(self, view: View, image: Tensor, draw: list[float]) -> Tensor:
        mirror, zoom, down, across = draw
        is_flow, size = view.kind == "flow", list(view[1:])
        height, width = (round(side * (self.crop + (1 - self.crop) * zoom)) for side in size)
        top, left = round(down * (size[0] - height)), round(across * (size[1] - width))
        image = F.resized_crop(image.float() if is_flow else image, top, left, height, width, size)
        if is_flow:
            image = image * (size[1] / width if view.axis == "x" else size[0] / height)
        elif self.colour:
            image = self.colour(image)
        if mirror < self.flip:
            image = F.horizontal_flip(-image if view.axis == "x" else image)
        return image
