"""TV-L1's settings and its arithmetic for one pixel, shared by the CPU and CUDA solvers.

The names are those of Zach, Pock and Bischof (2007): `u` and `v` are the flow in x and y, and `p`
and `q` their dual fields. The settings are the defaults of OpenCV's `DualTVL1OpticalFlow`.
Constants are float32, since one float64 would turn a whole formula into double precision.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

Real = Any
"""A float32, or a vector of them."""

TAU, LAMBDA, THETA = 0.25, 0.15, 0.3
LEVELS, SHRINK, SMALLEST_SIDE = 5, 0.8, 16
WARPS, MAX_ITERATIONS = 5, 300
TOLERANCE = 0.01
"""A warp ends when an iteration moves the flow by less than this, in RMS pixels."""
MARGIN = 4
"""Zeros around a picture that is warped, as wide as the cubic kernel."""

_ZERO, _HALF, _ONE, _TINY = np.float32([0, 0.5, 1, 1e-7])
_THETA, _REACH, _STEP = np.float32([THETA, LAMBDA * THETA, TAU / THETA])
_CUBIC = np.float32(-0.75)

shared: Any = register_jitable(forceinline=True, error_model="numpy", fastmath={"contract"})


def level_shapes(height: int, width: int) -> list[tuple[int, int]]:
    """The sizes of the pyramid's levels, largest first."""
    shapes = [(height, width)]
    while len(shapes) < LEVELS:
        height, width = round(height * SHRINK), round(width * SHRINK)
        if min(height, width) < SMALLEST_SIDE:
            break
        shapes.append((height, width))
    return shapes


@shared
def linear_taps(index: int, step: float, size: int) -> tuple[int, int, Real]:
    """The two source pixels of a resized pixel along one axis, and the second one's weight."""
    place = min(max((index + 0.5) * step - 0.5, 0.0), size - 1.0)
    first = int(place)
    return first, min(first + 1, size - 1), np.float32(place - first)


@shared
def blend(a: Real, b: Real, share: Real) -> Real:
    """Linear interpolation."""
    return a + share * (b - a)


@shared
def slopes(picture: Any, y: int, x: int) -> tuple[Real, Real]:
    """Central differences in x and y, with the edge repeated."""
    height, width = picture.shape
    return (
        _HALF * (picture[y, min(x + 1, width - 1)] - picture[y, max(x - 1, 0)]),
        _HALF * (picture[min(y + 1, height - 1), x] - picture[max(y - 1, 0), x]),
    )


@shared
def padded_place(index: Real, flow: Real, size: Real) -> Real:
    """Where the first of four cubic taps falls in a padded picture, kept inside the margin."""
    return min(max(index + flow + np.float32(MARGIN - 1), _ZERO), size + np.float32(MARGIN))


@shared
def cubic_weights(t: Real) -> tuple[Real, Real, Real, Real]:
    """Keys' weights for the taps at -1, 0, 1 and 2, from a point `t` past tap 0."""
    bump = t * (_ONE - t)
    last = _CUBIC * bump * t
    first = _CUBIC * bump - last
    third = t * (t + bump + bump) - first
    return first, _ONE - first - third - last, third, last


@shared
def linearise(first: Real, warped: Real, ix: Real, iy: Real, u: Real, v: Real) -> tuple[Real, Real]:
    """The constant part of the brightness residual, and the inverse squared gradient."""
    return warped - first - ix * u - iy * v, _ONE / (_TINY + ix * ix + iy * iy)


@shared
def primal_step(
    u: Real, v: Real, ix: Real, iy: Real, rest: Real, inverse: Real, div_p: Real, div_q: Real
) -> tuple[Real, Real]:
    """The change in the flow: towards equal brightness, and along the dual's divergence.

    The paper's three-way threshold is a clamp.
    """
    pull = min(max((rest + ix * u + iy * v) * inverse, -_REACH), _REACH)
    return _THETA * div_p - pull * ix, _THETA * div_q - pull * iy


@shared
def dual_step(
    px: Real, py: Real, qx: Real, qy: Real, ux: Real, uy: Real, vx: Real, vy: Real
) -> tuple[Real, Real, Real, Real]:
    """Chambolle's update of both dual fields, from the flow's forward differences."""
    p_norm = _ONE + _STEP * math.sqrt(ux * ux + uy * uy)
    q_norm = _ONE + _STEP * math.sqrt(vx * vx + vy * vy)
    # Roots and divisions bound the speed, so one division serves all four.
    both = _ONE / (p_norm * q_norm)
    p_scale, q_scale = both * q_norm, both * p_norm
    return (
        (px + _STEP * ux) * p_scale,
        (py + _STEP * uy) * p_scale,
        (qx + _STEP * vx) * q_scale,
        (qy + _STEP * vy) * q_scale,
    )
