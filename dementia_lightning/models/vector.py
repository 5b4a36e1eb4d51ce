"""A view as one standardised vector, for the models that are not convolutional."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dementia_lightning.errors import UserError, suggestion
from dementia_lightning.models.views import Batch, Views, as_views, image_views

_PIXELS_A_SIDE = 56
_LARGEST_Z = 5.0


def input_view(views: Views, input: str) -> str:
    """The view that `model.input` means: a vector view by name, or the default image's `pixels`."""
    if input == "pixels":
        return image_views(views)[0]
    vectors = [name for name, view in as_views(views).items() if not view.is_image]
    if input == "measures" and input not in vectors and "timing" in vectors:
        return "timing"  # Those of speech.
    if input not in vectors:
        choices = vectors + ["pixels"] * (len(vectors) < len(views))
        raise UserError(
            f'model.input: this cohort has no vector view "{input}". '
            f"{suggestion(str(input), choices)}"
        )
    return input


class Standardise(nn.Module):
    """Maps a view of a batch to `(B, features)`, with the training samples' mean and spread.

    What was not seen becomes the mean. An image is averaged down to 56 pixels a side, and its
    pixels share one scale, or else those that are almost always blank would weigh the most.
    """

    mean: Tensor
    gain: Tensor

    def __init__(self, views: Views, view: str) -> None:
        super().__init__()
        if view not in views:
            raise UserError(
                f'This model reads the view "{view}", and this cohort has only: {", ".join(views)}.'
            )
        declared = as_views(views)[view]
        self.view, self.shows_people = view, declared.shows_people
        self.side = min(_PIXELS_A_SIDE, declared[-1]) if declared.is_image else None
        self.features = declared[0] * (self.side or 1) ** 2
        self.register_buffer("mean", torch.zeros(self.features))
        self.register_buffer("gain", torch.ones(self.features))

    def fit(self, batches: Iterable[Batch]) -> None:
        """Measure the mean and spread. A feature that does not vary is ignored from then on."""
        count, total, squares = torch.zeros(3, self.features, dtype=torch.float64)
        for batch in batches:
            values = self._flat(batch).cpu().double()
            count += (~values.isnan()).sum(0)
            total += values.nansum(0)
            squares += values.square().nansum(0)
        mean = (total / count).nan_to_num()
        variance = (squares / count).nan_to_num() - mean.square()
        varies = variance > 1e-10 * mean.square()
        if self.side:
            variance = variance.sum().expand_as(variance) / _PIXELS_A_SIDE
        self.mean.copy_(mean)
        self.gain.copy_(torch.where(varies, variance.rsqrt(), 0))

    def forward(self, batch: Batch) -> Tensor:
        scaled = (self._flat(batch) - self.mean) * self.gain
        return scaled.nan_to_num().clamp(-_LARGEST_Z, _LARGEST_Z)

    def _flat(self, batch: Batch) -> Tensor:
        values = batch[self.view].to(self.mean.dtype)
        return F.adaptive_avg_pool2d(values, self.side).flatten(1) if self.side else values
