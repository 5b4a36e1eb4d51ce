"""Keypoints that repeat another recording's, or carry on from them."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints

Pairs = Iterator[tuple[int, int]]

_NECK = JOINTS.index("neck")
_LIMBS = [JOINTS.index(f"{s}_{j}") for s in ("left", "right") for j in ("wrist", "elbow")]
_TRUNK = [JOINTS.index(joint) for joint in ("nose", "left_shoulder", "right_shoulder")]
_ANCHORS = 128
_NEAR = 0.06
"""How far a copy's pose may be from its original, as a share of the pose's size."""
_TRIED = 3
_LAG = 0.1
"""Seconds over which movement is compared: short, so that doing the same task is not enough."""
_RHYTHM = 4
"""Steps of that length, after which only a rhythm can be foretold."""
_OVERLAP = 1.0
"""The fewest seconds that make a copy."""
_COPY, _BRIEF_COPY, _BRIEF = 0.7, 0.92, 40
"""The correlation of a copy's movement with its original's, and that of under so many steps."""
_VALUES, _ROUNDING = 50, 0.51
"""The fewest coordinates that are compared, and the pixels within which they are the same."""
_ENDS = 15
_TELLING = 12
"""The fewest coordinates that must meet."""
_SLOW = 0.008
"""Most must meet within this share of the body. Walkers' steps are so long that any would."""
_SEAM, _STANDS_OUT = 2.5, 0.3
"""A seam is within so many usual steps, and this share of the way to any other's first pose."""


def copies(recordings: Mapping[int, Keypoints], people: NDArray[np.intp]) -> Pairs:
    """Pairs under different ids that share a stretch, at any offset, scale, rate or precision.

    The poses at which a joint turns round are the same in any part of a copy. Two that match give
    the offset at which whole recordings are compared.
    """
    anchors = {number: _anchors(keypoints) for number, keypoints in recordings.items()}
    owners = np.array([number for number, (times, _) in anchors.items() for _ in times], int)
    if not len(owners):
        return
    times, poses = (np.concatenate(part) for part in zip(*anchors.values(), strict=True))
    away, nearest = KDTree(poses).query(poses, k=4, eps=1, distance_upper_bound=_NEAR)
    these, rank = np.nonzero(np.isfinite(away))
    those, away = nearest[these, rank], away[these, rank]
    tried: dict[int, list[tuple[int, float]]] = {number: [] for number in recordings}
    strangers = np.flatnonzero(people[owners[these]] != people[owners[those]])
    for match in strangers[np.argsort(away[strangers], kind="stable")]:
        this, that = these[match], those[match]
        offset = int(owners[that]), round(float(times[that] - times[this]), 3)
        if len(own := tried[owners[this]]) < _TRIED and offset not in own:
            own.append(offset)
    for a, offsets in tried.items():
        for b, by in offsets:
            correlation, steps = _agreement(recordings[a], recordings[b], by)
            if correlation > (_BRIEF_COPY if steps < _BRIEF else _COPY):
                yield a, b


def _anchors(keypoints: Keypoints) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """The times and poses at which a joint is furthest in some direction for a second or more."""
    points = keypoints.body[:, _LIMBS + _TRUNK] - keypoints.body[:, [_NECK]]
    poses = np.nan_to_num(points.reshape(len(points), -1))
    sizes = np.linalg.norm(poses, axis=1)
    second = int(keypoints.times.searchsorted(keypoints.times[0] + 1)) | 1
    reach = poses[:, : 2 * len(_LIMBS) + 2].T
    reach = np.vstack([reach, -reach])
    reach[(reach == 0) | (sizes == 0)] = -np.inf
    is_peak, window = reach > np.roll(reach, 1, axis=1), second
    # A long recording keeps its highest peaks, which any part of it then has too.
    while True:
        is_peak &= reach == maximum_filter1d(reach, window)
        frames = np.flatnonzero(is_peak.any(axis=0))
        if len(frames) <= _ANCHORS or window > len(poses):
            break
        window = 2 * window + 1
    frames = frames[:_ANCHORS]
    return keypoints.times[frames], poses[frames] / sizes[frames, None]


def _agreement(a: Keypoints, b: Keypoints, offset: float) -> tuple[float, int]:
    """The correlation of their movement, and over how many steps, if `b` is `offset` s on."""
    if len(b.times) * np.ptp(a.times) < len(a.times) * np.ptp(b.times):
        a, b, offset = b, a, -offset  # The slower rate's frames are among the faster one's.
    start, end = np.clip(b.times[[0, -1]] - offset + (-1e-3, 1e-3), *a.times[[0, -1]])
    if end - start < _OVERLAP:
        return 0.0, 0
    frames = np.flatnonzero((a.times >= start) & (a.times <= end))
    frames = frames[:: max(1, round(_LAG * len(frames) / (end - start)))][:300]
    places = np.interp(a.times[frames] + offset, b.times, np.arange(len(b.times))).round(1)
    low, share = places.astype(int), (places % 1)[:, None, None]
    theirs = b.body[low] * (1 - share) + b.body[np.ceil(places).astype(int)] * share
    gaps = abs(a.body[frames] - theirs)
    if np.isfinite(gaps).sum() >= _VALUES and np.nanmax(gaps) <= _ROUNDING:
        return 1.0, len(frames)
    moves = np.array([_less_rhythm(np.diff(each, axis=0)) for each in (a.body[frames], theirs)])
    # Less the whole body's, or any two people who walk at one speed would agree.
    seen = np.isfinite(moves).all(axis=0)
    steps = int(seen.any(axis=(1, 2)).sum())
    whole = np.where(seen, moves, 0).sum(axis=2) / seen.sum(axis=1).clip(1)
    moves = (moves - whole[:, :, None]).reshape(2, -1)
    moves = moves[:, np.isfinite(moves).all(axis=0) & moves.any(axis=0)]
    if steps < 5 or moves.shape[1] < _VALUES:
        return 0.0, 0
    # Bounded, so that one glitch in each is not most of the movement.
    x, y = np.tanh(moves / (np.percentile(abs(moves), 98, axis=1, keepdims=True) + 1e-9))
    return float(x @ y / (np.linalg.norm(x) * np.linalg.norm(y) + 1e-9)), steps


def _less_rhythm(moves: NDArray[np.float64]) -> NDArray[np.float64]:
    """Less what two earlier steps foretell, if that is most. Any two tremors at one rate agree."""
    later = moves[_RHYTHM + 1 :]
    earlier = np.stack([moves[1:-_RHYTHM], moves[: -_RHYTHM - 1]], axis=-1)
    seen = np.isfinite(later) & np.isfinite(earlier).all(axis=-1)
    rest = np.full(moves.shape, np.nan)
    rest[_RHYTHM + 1 :] = later - earlier @ np.linalg.lstsq(earlier[seen], later[seen])[0]
    is_rhythmic = np.nansum(rest**2) < 0.7 * np.square(later[seen]).sum()
    return rest if is_rhythmic else moves


def continuations(recordings: Mapping[int, Keypoints], people: NDArray[np.intp]) -> Pairs:
    """Pairs under different ids in which the second starts where the first ends, in every joint."""
    numbers = np.array([n for n, each in recordings.items() if len(each.times) > _ENDS], int)
    if not len(numbers):
        return
    firsts, ids = np.array([recordings[n].body[0].ravel() for n in numbers]), people[numbers]
    for number in numbers:
        tail = recordings[number].body[-_ENDS:].reshape(_ENDS, -1)
        steps = np.sqrt(np.ma.masked_invalid(np.diff(tail, axis=0) ** 2).mean(axis=0).filled(0))
        telling = np.flatnonzero(np.isfinite(tail[-1]) & (steps > 0))
        if len(telling) < _TELLING:
            continue
        gaps = abs(firsts[:, telling] - tail[-1, telling])
        seen = np.isfinite(gaps).sum(axis=1)
        away = np.sqrt(np.nansum(np.square(gaps / steps[telling]), axis=1) / seen.clip(1))
        away[(seen < _TELLING) | (ids == people[number])] = np.inf
        best = int(away.argmin())
        if away[best] < min(_SEAM, _STANDS_OUT * away[ids != ids[best]].min(initial=np.inf)):
            points = tail[-1].reshape(-1, 2)
            size = np.nanmax(np.nanmax(points, axis=0) - np.nanmin(points, axis=0))
            if np.nanpercentile(gaps[best], 75) < _SLOW * size:
                yield number, numbers[best]
