"""Checking an extractor's arrays against the views that it declares."""

from collections.abc import Collection, Mapping
from typing import Any

from numpy.typing import NDArray

from dementia_lightning.views import DTYPES, View, ViewError

_TAKEN = ("label", "weight", "participant", "index", "demographics", "metadata", "covariates")
"""The names of what a batch holds besides an extractor's views."""
_TAKEN_COLUMNS = ("participant", "recording", "sample", "label", "time")
"""The columns of `measures.csv` that are not measures."""


def checked_views(
    arrays: Mapping[str, NDArray[Any]],
    samples: int,
    declared: Mapping[str, View],
    not_views: Collection[str],
) -> dict[str, View]:
    """The view of every array but `not_views`, in the order in which they were written."""
    if unwritten := [name for name in declared if name not in arrays]:
        raise ViewError(
            f'the extractor declares the view "{unwritten[0]}" and writes no such array. '
            "Append its rows, or take it out of Summary(views=...)."
        )
    views = {}
    for name, array in arrays.items():
        if name in declared or name not in not_views:
            views[name] = declared.get(name) or _undeclared(name, array)
            _check(name, array, samples, views[name])
    return views


def _undeclared(name: str, array: NDArray[Any]) -> View:
    """The two kinds of array that need no declaration."""
    if array.dtype == DTYPES["rgb"] and array.ndim == 4 and array.shape[1] == 3:
        return View.rgb(*array.shape[2:])
    if array.dtype == DTYPES["vector"] and array.ndim == 2:
        return View.vector(array.shape[1])
    raise ViewError(
        f'the extractor\'s array "{name}" is {array.shape} {array.dtype}, which is neither an RGB '
        "view, (N, 3, H, W) uint8, nor a vector view, (N, F) float32. Convert it to one of those. "
        f'Declare float16 flow with Summary(..., views={{"{name}": View.flow(fields, height, '
        f'width, axis="x")}}), and what no model reads with Summary(..., not_views=["{name}"]).'
    )


def _check(name: str, array: NDArray[Any], samples: int, view: View) -> None:
    if name in _TAKEN or name.endswith(".trunk"):
        raise ViewError(
            f'the extractor has a view named "{name}", a name that batches use for something '
            "else. Rename it."
        )
    if len(array) != samples:
        raise ViewError(
            f'the extractor\'s view "{name}" has {len(array)} rows, and its Summary has {samples} '
            "times. Append one row for each sample, or declare an array that no model reads with "
            f'Summary(..., not_views=["{name}"]).'
        )
    if array.shape[1:] != view.shape or array.dtype != DTYPES[view.kind]:
        raise ViewError(
            f'the extractor declares the view "{name}" as {view}, which is {DTYPES[view.kind]}, '
            f"and its rows are {array.shape[1:]} {array.dtype}. Change the array, or its "
            "declaration in Summary(views=...)."
        )
    if name == "measures" and (view.is_image or set(view.names) & set(_TAKEN_COLUMNS)):
        raise ViewError(
            'the view "measures" is written to measures.csv, so it must be a vector with no '
            f"column named any of: {', '.join(_TAKEN_COLUMNS)}. Rename the view or the column."
        )
