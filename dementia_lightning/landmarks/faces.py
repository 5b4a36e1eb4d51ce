"""Finding the faces in a picture, with MediaPipe's full-range BlazeFace."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.model_files import FACE_DETECTOR
from dementia_lightning.landmarks.network import network
from dementia_lightning.parallel import thread_map
from dementia_lightning.video.crops import Square
from dementia_lightning.video.pictures import Picture
from dementia_lightning.video.reader import Video

FaceFinder = Callable[[NDArray[np.uint8]], NDArray[np.float64]]

_INPUT = 192
_STRIDE = 4
_CELLS = (np.arange(_INPUT // _STRIDE) + 0.5) * _STRIDE
_ANCHORS = np.stack(np.meshgrid(_CELLS, _CELLS), axis=-1).reshape(-1, 2)
_MIN_SCORE = 0.6
_SAME_FACE = 0.5
"""Boxes whose centres are within this share of a side are one face."""
_SMALL = 0.08
"""Faces under this share of the picture's longer side begin to be missed in the whole picture."""
_TILED_FROM = 640
"""In a picture of fewer pixels a side, so small a face is too coarse to use."""


def find_faces(image: NDArray[np.uint8], *, tiled: bool = False) -> NDArray[np.float64]:
    """`(K, 3)`: the x, y and side of each face's box, brows to chin, in pixels, surest first.

    `tiled` also looks for small faces in overlapping parts, at about seven times the cost.
    """
    height, width = image.shape[:2]
    longer = max(width, height)
    boxes = _boxes(image, Square(width / 2, height / 2, longer))
    if tiled:
        side = longer / 2
        xs, ys = (
            np.linspace(side / 2, length - side / 2, math.ceil(2.5 * length / longer))
            for length in (width, height)
        )
        parts = np.vstack([_boxes(image, Square(x, y, side)) for x in xs for y in ys])
        boxes = np.vstack([boxes, parts[parts[:, 2] < _SMALL * longer]])
    return _merged(boxes)


def face_finder(video: Video, threads: int) -> FaceFinder:
    """`find_faces`, tiled if that shows someone more in two of three frames of this video.

    Otherwise an examiner near the camera would seem to be alone with a participant far from it.
    """
    if max(video.display.width, video.display.height) < _TILED_FROM:
        return find_faces

    def tiles_show_more(picture: Picture) -> bool:
        image = picture.rgb()
        return len(find_faces(image, tiled=True)) > len(find_faces(image))

    def votes(*sixths: int) -> list[bool]:
        pictures = video.pictures(np.array(sixths) * len(video.times) // 6, threads)
        return list(thread_map(tiles_show_more, pictures, threads))

    first, second = votes(1, 3)
    return partial(find_faces, tiled=first if first == second else votes(5)[0])


def look_closer(image: NDArray[np.uint8], face: NDArray[np.float64]) -> NDArray[np.float64]:
    """A face's box, found again from close up.

    In a whole picture the box varies by a tenth with the face's share of it, which would tell a
    model the camera that was used.
    """
    found = _merged(_boxes(image, Square(face[0], face[1], 3 * face[2])))
    same = found[np.hypot(*(found - face)[:, :2].T) < _SAME_FACE * face[2]]
    return same[0] if len(same) else face


def _boxes(image: NDArray[np.uint8], square: Square) -> NDArray[np.float64]:
    """`(N, 4)`: the x, y, side and weight of every anchor that sees a face in the square."""
    offsets, logits = network(FACE_DETECTOR)(square.cut(image, _INPUT, pad="black"), black=-1)
    scores = 1 / (1 + np.exp(-logits[:, 0].clip(-50, 50)))
    found = np.flatnonzero(scores > _MIN_SCORE)
    centres = square.to_picture((_ANCHORS[found] + offsets[found, :2]) / _INPUT)
    sides = offsets[found, 2:4].mean(axis=1) * square.side / _INPUT
    # Weights that fade to nothing at the threshold keep noise from making a box jump.
    return np.column_stack([centres, sides, scores[found] - _MIN_SCORE])


def _merged(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The weighted mean of each cluster of boxes, surest first."""
    boxes, faces = boxes[np.argsort(-boxes[:, 3])], []
    while len(boxes):
        same = np.hypot(*(boxes[:, :2] - boxes[0, :2]).T) <= _SAME_FACE * abs(boxes[0, 2])
        faces.append(np.average(boxes[same, :3], axis=0, weights=boxes[same, 3]))
        boxes = boxes[~same]
    return np.reshape(faces, (-1, 3))
