"""TV-L1's settings and its arithmetic for one pixel, shared by the CPU and CUDA solvers.

The names are those of Zach, Pock and Bischof (2007): `u` and `v` are the flow in x and y, and `p`
and `q` their dual fields. The settings are the defaults of OpenCV's `DualTVL1OpticalFlow`.
Constants are float32, since one float64 would turn a whole formula into double precision.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

Real = Any
"""A float32, or a vector of them."""
Decorator = Callable[[Callable[..., Any]], Any]

TAU, LAMBDA, THETA = 0.25, 0.15, 0.3
LEVELS, SHRINK, SMALLEST_SIDE = 5, 0.8, 16
WARPS, MAX_ITERATIONS = 5, 300
TOLERANCE = 0.01
"""A warp ends when an iteration moves the flow by less than this, in RMS pixels."""
MARGIN = 4
"""Zeros around a picture that is warped, as wide as the cubic kernel."""
PLANES = 10
U, V, PX, PY, QX, QY, IX, IY, REST, INVERSE = range(PLANES)
"""What is kept for each pixel: the flow, its duals, the warped slopes and `linearise`'s terms."""

_ZERO, _HALF, _ONE, _TINY = map(np.float32, (0, 0.5, 1, 1e-12))
_THETA, _REACH = np.float32(THETA), np.float32(LAMBDA * THETA)
_DAMPING, _INERTIA = np.float32(THETA / TAU), np.float32(1 / TAU)
_CUBIC = np.float32(-0.75)

shared: Decorator = register_jitable(forceinline=True, error_model="numpy", fastmath={"contract"})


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
def weigh(weights: tuple[Real, ...], taps: tuple[Real, ...]) -> Real:
    """Cubic interpolation along one axis."""
    return weights[0] * taps[0] + weights[1] * taps[1] + weights[2] * taps[2] + weights[3] * taps[3]


@shared
def linearise(brighter: Real, ix: Real, iy: Real, u: Real, v: Real) -> tuple[Real, Real]:
    """The constant part of the brightness residual, and the inverse squared gradient."""
    return brighter - ix * u - iy * v, _ONE / (_TINY + ix * ix + iy * iy)


@shared
def primal_step(
    u: Real, v: Real, ix: Real, iy: Real, rest: Real, inverse: Real, div_p: Real, div_q: Real
) -> tuple[Real, Real]:
    """The change in the flow: towards equal brightness, and along the dual's divergence.

    The paper's three-way threshold is a clamp.
    """
    pull = min(max((rest + ix * u + iy * v) * inverse, -_REACH), _REACH)
    return div_p - pull * ix, div_q - pull * iy


@shared
def dual_step(
    px: Real, py: Real, qx: Real, qy: Real, ux: Real, uy: Real, vx: Real, vy: Real
) -> tuple[Real, Real, Real, Real]:
    """Chambolle's update of both dual fields, from the flow's forward differences.

    The fields are kept multiplied by theta, and the paper's fraction is divided through by its
    step, tau / theta. Each saves two products.
    """
    p_scale = _THETA / (_DAMPING + math.sqrt(_TINY + ux * ux + uy * uy))
    q_scale = _THETA / (_DAMPING + math.sqrt(_TINY + vx * vx + vy * vy))
    return (
        (_INERTIA * px + ux) * p_scale,
        (_INERTIA * py + uy) * p_scale,
        (_INERTIA * qx + vx) * q_scale,
        (_INERTIA * qy + vy) * q_scale,
    )
