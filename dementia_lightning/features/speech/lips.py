"""Telling the participant's speech in a video by whether their lips move with the sound."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import binary_propagation, gaussian_filter1d, median_filter, uniform_filter1d

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.speech.activity import Flags, bridged, lasting, powers, runs
from dementia_lightning.features.speech.speaker import UNCLEAR, WHERE
from dementia_lightning.landmarks.faces import FaceFinder, face_finder
from dementia_lightning.landmarks.mesh import Mesh, is_at, track_mesh
from dementia_lightning.landmarks.watching import Watched, follow_watched, watch
from dementia_lightning.parallel import thread_map
from dementia_lightning.progress import progress
from dementia_lightning.sound.reader import RATE, STEP, Wave
from dementia_lightning.video.pictures import Picture
from dementia_lightning.video.reader import Video

Signal = NDArray[np.float64]

_FPS, _LOOKS_A_FACE, _GROUP = 15, 3, 30
"""The mouth is measured 15 times a second, and faces are looked for at every third of those."""
_FEWEST_FPS = 9
_HEIGHT, _WIDTH, _EYES = [0, 17], [61, 291], [33, 263]
"""Vertices of MediaPipe's mesh."""
_VOWEL_HERTZ = 700, 3000
_JITTER, _DRIFT, _WINDOW = 0.022, 0.064, 1.0
_IN_STEP, _MOVING = 0.0025, 0.07
"""How far the mouth opens with the sound, in spans of the eyes, and how many it moves a second."""
_HELD, _SHORTEST, _WORD, _ALL_THROUGH = 0.2, 0.5, 0.25, 0.9
_LEAD, _BEFORE = 4, 5
"""Lips move before their voice, so these frames are left out after so many of other speech."""
_MOST_LAG, _LAG_NEEDS = 0.3, 15.0
_CORRELATED = 0.25
_OTHERWISE = f"{WHERE} to the participant's channel, to their label in a transcript, or to `alone`."


def mouth_shapes(source: Source, frames: int, threads: int) -> Signal:
    """`(frames, 2)`: the participant's mouth's height and width at each frame of the sound."""
    video = Video(source)
    if video.fps < _FEWEST_FPS:
        raise UserError(
            f"at {video.fps:.0f} frames a second, lips cannot tell who speaks. {_OTHERWISE}",
            cause=UNCLEAR,
        )
    wanted = np.arange(video.start, video.end, 1 / min(_FPS, video.fps))
    places = np.unique(video.nearest(wanted))
    threads = video.affordable(threads, 2 * _GROUP)
    work = partial(_everyone, find_faces=face_finder(video, threads))
    shapes, counts = bytearray(), list[int]()  # Small arrays would keep pictures' memory in use.
    groups = np.split(places, range(_GROUP, len(places), _GROUP))

    def watched() -> Iterator[Watched]:
        with closing(video.groups(groups, threads)) as pictures:
            found = thread_map(work, pictures, threads, ahead=threads + 1)
            for seen, mouths in progress(found, "lips", total=len(groups), unit="part"):
                shapes.extend(mouths.tobytes())
                counts.extend(map(len, seen.faces))
                yield seen

    times = video.times[places]
    followed = follow_watched(times[::_LOOKS_A_FACE], watched(), source, video)
    is_seen = (followed.chosen >= 0) & ~followed.frozen
    own = np.full((len(counts), _LOOKS_A_FACE, 2), np.nan)
    rows = (np.cumsum(counts) - counts + followed.chosen)[is_seen]
    own[is_seen] = np.frombuffer(shapes).reshape(-1, _LOOKS_A_FACE, 2)[rows]
    moments = video.start + (np.arange(frames) + 0.5) * STEP
    found = np.column_stack(
        [np.interp(moments, times, s[: len(times)]) for s in own.reshape(-1, 2).T]
    )
    found[abs(video.times[video.nearest(moments)] - moments) > 2 / _FEWEST_FPS] = np.nan
    return found


def _everyone(pictures: list[Picture], find_faces: FaceFinder) -> tuple[Watched, Signal]:
    """The faces in every third picture, and each one's mouth in that picture and the next two."""
    images = [picture.rgb() for picture in pictures]
    times = np.array([picture.time for picture in pictures])
    seen = watch(times[::_LOOKS_A_FACE], images[::_LOOKS_A_FACE], find_faces)
    mouths = np.full((sum(map(len, seen.faces)), _LOOKS_A_FACE, 2), np.nan)
    rows, before = iter(mouths), list[Mesh]()
    for number, faces in enumerate(seen.faces):
        latest = []
        for face, row in zip(faces, rows, strict=False):
            mesh = next((m for m in before if is_at(m.points[1, :2], face)), None)
            for shape, image in zip(row, images[number * _LOOKS_A_FACE :], strict=False):
                if mesh := track_mesh(image, face, mesh):
                    spans = np.diff(mesh.points[[_HEIGHT, _WIDTH, _EYES]], axis=1)[:, 0]
                    *sides, eyes = np.linalg.norm(spans, axis=1)
                    shape[:] = sides / eyes
            latest += [mesh] if mesh else []
        before = latest
    return seen, mouths


def vowel_levels(blocks: Iterable[Wave]) -> Signal:
    """Each frame's power in the band that an opening mouth lets out."""
    from scipy.signal import butter, sosfilt  # It would slow the start of every command.

    band = butter(2, _VOWEL_HERTZ, "bandpass", fs=RATE, output="sos")
    return np.concatenate([powers(sosfilt(band, block)) for block in blocks]).astype(float)


def speaking(shapes: Signal, levels: Signal, speech: Flags) -> tuple[Flags, Flags]:
    """The frames of `speech` in which the lips speak, and those that are someone else's.

    A listener's lips move too. A speaker's open as each syllable grows louder. Where the face is
    not seen, and at the ends of the participant's own stretches, a frame is neither.

    Raises:
        UserError: If over the whole recording the lips do not follow the sound.
    """
    is_seen = np.isfinite(shapes[:, 0])
    if not (judged := speech & is_seen).any():
        raise UserError(
            f"no face is seen while anyone speaks, so lips cannot tell who does. {_OTHERWISE}",
            cause=UNCLEAR,
        )
    mouth = _syllables(pd.DataFrame(shapes).ffill().bfill().to_numpy())
    sound = _syllables(levels**0.25) * judged
    # A camera or a call may put the sound before or after the picture. It takes some speech to see.
    most = round(_MOST_LAG / STEP) * (judged.sum() * STEP >= _LAG_NEEDS)
    lag = max(range(-most, most + 1), key=lambda n: np.roll(mouth[:, 0], n) @ sound)
    mouth = np.roll(mouth, lag, axis=0)
    opening = mouth[:, 0] * judged

    def nearby(values: Signal) -> Signal:
        """Means within a stretch of speech, as the next stretch may be someone else's."""
        means = np.zeros(len(values))
        for start, stop in runs(speech):
            means[start:stop] = uniform_filter1d(values[start:stop], round(_WINDOW / STEP))
        return means

    energy = (nearby(judged.astype(float)) * nearby(sound**2)).clip(1e-30)
    in_step = nearby(opening * sound) / np.sqrt(energy)
    speed = np.linalg.norm(np.gradient(mouth, STEP, axis=0), axis=1)
    moves = judged & (median_filter(speed, round(_WINDOW / 2 / STEP)) > _MOVING)
    own = _whole(moves & (in_step > _IN_STEP), speech)
    # Lips that have nothing to do with a sound are still in step with it here and there.
    pair = opening[moves], sound[moves]
    if not own.any() or np.dot(*pair) < _CORRELATED * np.prod(np.linalg.norm(pair, axis=1)):
        raise UserError(
            f"the participant's lips do not move with the speech. {_OTHERWISE}", cause=UNCLEAR
        )
    for start, _ in runs(own):
        if start >= _BEFORE and speech[start - _BEFORE : start].all():
            own[start : start + _LEAD] = False
    rest = speech & ~own
    edges = rest & ~lasting(rest, _WINDOW) & binary_propagation(own, mask=speech)
    return own, is_seen & rest & ~edges


def _whole(found: Flags, speech: Flags) -> Flags:
    """The runs that last, and the short stretches that are found all through, as a word is."""
    kept = np.zeros_like(found)
    for start, stop in runs(speech):
        own = bridged(found[start:stop], _HELD)
        kept[start:stop] = lasting(own, _SHORTEST if own.mean() < _ALL_THROUGH else _WORD)
    return kept


def _syllables(signal: Signal) -> Signal:
    """What changes at the pace of syllables, without jitter or slow drift."""
    fast, slow = (
        gaussian_filter1d(signal, seconds / STEP, axis=0) for seconds in (_JITTER, _DRIFT)
    )
    return np.asarray(fast - slow)
