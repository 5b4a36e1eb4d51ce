"""Finding the faces in a picture, with MediaPipe's full-range BlazeFace."""

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.model_files import FACE_DETECTOR
from dementia_lightning.landmarks.network import network
from dementia_lightning.video.crops import Square

_INPUT = 192
_STRIDE = 4
_CELLS = (np.arange(_INPUT // _STRIDE) + 0.5) * _STRIDE
_ANCHORS = np.stack(np.meshgrid(_CELLS, _CELLS), axis=-1).reshape(-1, 2)
_MIN_SCORE = 0.6
_SAME_FACE = 0.5
"""Boxes whose centres are within this share of a side are one face."""


def find_faces(image: NDArray[np.uint8]) -> NDArray[np.float64]:
    """`(K, 3)`: the x, y and side of each face's box, brows to chin, in pixels, surest first."""
    height, width = image.shape[:2]
    return _faces_in(image, Square(width / 2, height / 2, max(width, height)))


def look_closer(image: NDArray[np.uint8], face: NDArray[np.float64]) -> NDArray[np.float64]:
    """A face's box, found again from close up.

    In a whole picture the box varies by a tenth with the face's share of it, which would tell a
    model the camera that was used.
    """
    found = _faces_in(image, Square(face[0], face[1], 3 * face[2]))
    same = found[np.hypot(*(found - face)[:, :2].T) < _SAME_FACE * face[2]]
    return same[0] if len(same) else face


def _faces_in(image: NDArray[np.uint8], square: Square) -> NDArray[np.float64]:
    offsets, logits = network(FACE_DETECTOR)(square.cut(image, _INPUT, pad="black"), black=-1)
    scores = 1 / (1 + np.exp(-logits[:, 0].clip(-50, 50)))
    found = np.flatnonzero(scores > _MIN_SCORE)
    found = found[np.argsort(-scores[found])]
    centres = square.to_picture((_ANCHORS[found] + offsets[found, :2]) / _INPUT)
    sides = offsets[found, 2:4].mean(axis=1) * square.side / _INPUT
    # Weights that fade to nothing at the threshold keep noise from making a box jump.
    return _merged(np.column_stack([centres, sides]), scores[found] - _MIN_SCORE)


def _merged(boxes: NDArray[np.float64], weights: NDArray[np.float32]) -> NDArray[np.float64]:
    """The weighted mean of each cluster of boxes, which come surest first."""
    faces = []
    while len(boxes):
        same = np.hypot(*(boxes[:, :2] - boxes[0, :2]).T) <= _SAME_FACE * abs(boxes[0, 2])
        faces.append(np.average(boxes[same], axis=0, weights=weights[same]))
        boxes, weights = boxes[~same], weights[~same]
    return np.reshape(faces, (-1, 3))
