"""What a model is told about the data, and how it picks its inputs."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from torch import Tensor

from dementia_lightning.errors import UserError, suggestion
from dementia_lightning.views import View

Views = Mapping[str, View]
"""The data's views by name. Each also indexes as the shape of one sample."""

Batch = dict[str, Tensor]
"""The views that a model reads, with `label`, `weight`, `participant` (a number) and `index`."""

Batches = Callable[[], Iterable[Batch]]


def as_views(views: Mapping[str, Sequence[int]], flow: Collection[str] = ()) -> dict[str, View]:
    """Views in which any plain shape is replaced by the view that it meant in format 1.

    Args:
        views: Views, or plain shapes as checkpoints of format 1 have them.
        flow: The names of the plain shapes that are flow although they have three channels.
    """
    # Signing's plots were the only pictures without people, and this one came first.
    are_plots = next(iter(views), "") == "trajectory" and list(views["trajectory"]) == [3, 224, 224]

    def meant(name: str, shape: Sequence[int]) -> View:
        if len(shape) == 1:
            return View.vector(shape[0])
        if shape[0] == 3 and name not in flow:
            return View("rgb", tuple(shape), shows_people=not are_plots)
        return View("flow", tuple(shape), axis="x" if name == "flow_x" else "y")

    return {name: v if isinstance(v, View) else meant(name, v) for name, v in views.items()}


def views_of_the_person(views: Views) -> list[str]:
    """The views other than the baselines', and than those that show a recording's length."""
    own = [name for name in views if name not in ("demographics", "metadata", "covariates")]
    return [name for name in own if not views[name].shows_length]


def image_views(views: Views) -> list[str]:
    """The RGB and flow views. The first is the default."""
    images = [name for name, view in as_views(views).items() if view.is_image]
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
