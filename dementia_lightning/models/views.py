"""What a model is told about the data, and how it picks its inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from torch import Tensor

from dementia_lightning.errors import UserError, suggestion

Views = Mapping[str, Sequence[int]]
"""The shape of one sample in each view: `(C, H, W)` for an image, `(F,)` for a vector."""

Batch = dict[str, Tensor]
"""The views that a model reads, with `label`, `weight`, `participant` (a number) and `index`."""

Batches = Callable[[], Iterable[Batch]]


def image_views(views: Views) -> list[str]:
    """The image views. The first is the default."""
    images = [name for name, shape in views.items() if len(shape) == 3]
    if not images:
        raise UserError("This model reads images, and the data has no image view.")
    return images


def image_view(views: Views, wanted: str | None, key: str = "model.view") -> str:
    """The image view that was asked for, or the default."""
    images = image_views(views)
    if wanted is not None and wanted not in images:
        raise UserError(
            f'{key}: this cohort has no image view "{wanted}". {suggestion(str(wanted), images)}'
        )
    return wanted or images[0]
