"""Real people spliced in pairs, to see that only the participant is followed, and is not lost."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import permutations
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.timing import SHARED_DATA
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face.crops import FRAMES, face_crops, spread
from dementia_lightning.landmarks.faces import find_faces
from dementia_lightning.landmarks.pose import sight
from dementia_lightning.video.reader import Video

RATE = 10
Frames = list[np.ndarray]
FACES = [[name] for name in ("bbaf2n", "brbk7n", "lbax4n", "lbbc2a", "sbia1a")]
FACES += [["pwij3p", "id2_vcd_swwp2s"], ["lrwp9a"], ["lwbsza"], ["sbwe5n"], ["swiz3n"]]
SIGNERS = [["again", "brother", "help", "no"], ["bird", "milk", "please"], ["eat", "night"]]
SIGNERS += [["book", "learn"], ["hungry"], ["gebaerden", "du_wohn_wo"]]
"""Each person's clips."""
HELD_OUT = {"lrwp9a", "lwbsza", "sbwe5n", "swiz3n", "help", "no", "please", "hungry"}
HELD_OUT |= {"gebaerden", "du_wohn_wo"}
"""The clips that had no part in choosing the look and its threshold."""


def clip_path(name: str) -> Path:
    """The public clip of that name."""
    return next(p for kind in ("faces", "signers") for p in SHARED_DATA.glob(f"{kind}/**/{name}.*"))


@cache
def _clip(name: str) -> Frames:
    video = Video(Source(clip_path(name)))
    places = video.nearest(np.arange(0, video.end, 1 / RATE))
    images = [picture.rgb() for picture in video.pictures(places)]
    margin = max(0, (video.display.width - 640) // 2)
    return [image[:, margin : margin + 640] for image in images]


def looped(name: str, seconds: float, start: float = 0) -> Frames:
    """A clip to and fro, so that the loop makes no jump."""
    both_ways = _clip(name) + _clip(name)[-2:0:-1]
    first = round(start * RATE)
    return [both_ways[n % len(both_ways)] for n in range(first, first + round(seconds * RATE))]


def save(path: Path, frames: Frames, crf: int = 23, preset: str = "ultrafast") -> Path:
    """As H.264, at `RATE`."""
    with av.open(path, "w") as output:
        height, width, _ = frames[0].shape
        options = {"preset": preset, "crf": str(crf), "threads": "1", "g": str(2 * RATE)}
        stream = output.add_stream("libx264", RATE, options, width=width, height=height)
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        output.mux(stream.encode())
    return path


def zoomed(frames: Frames, scale: float, shift: float = 0.0) -> Frames:
    """Scaled about the upper middle, and moved right by a share of the width."""
    height, width, _ = frames[0].shape
    placing = cv2.getRotationMatrix2D((width / 2, height / 4), 0, scale)
    placing[0, 2] += shift * width
    return [cv2.warpAffine(frame, placing, (width, height)) for frame in frames]


def with_inset(frames: Frames, others: Frames) -> Frames:
    """As a call's speaker view, with the other person small in a corner."""
    shown = [frame.copy() for frame in frames]
    for frame, other in zip(shown, others, strict=True):
        inset = cv2.resize(other, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
        frame[: inset.shape[0], -inset.shape[1] :] = inset
    return shown


def with_hand(frames: Frames) -> Frames:
    """With a drawn hand and arm over the mouth and one cheek."""
    x, y, side = find_faces(frames[0])[0]
    skin = (1.05 * frames[0][round(y), round(x - side / 4)]).tolist()
    palm, elbow = np.int32([(x + side / 6, y + side / 2), (x + side / 2, y + 2 * side)]).tolist()
    covered = [cv2.circle(f.copy(), palm, round(0.3 * side), skin, -1) for f in frames]
    return [cv2.line(frame, palm, elbow, skin, round(0.3 * side)) for frame in covered]


def turned(frames: Frames) -> Frames:
    """With the face's middle drawn a quarter of its width aside over 0.5 s, as in a turn."""
    x, y, side = find_faces(frames[0])[0]
    rows, columns = np.indices(frames[0].shape[:2], np.float32)
    pull = side / 4 * np.exp(-(((columns - x) * 2 / side) ** 2) - ((rows - y) / side) ** 4)
    shifted = (np.float32(columns - pull * min(1, 2 * n / RATE)) for n in range(len(frames)))
    return [cv2.remap(f, x, rows, cv2.INTER_LINEAR) for f, x in zip(frames, shifted, strict=True)]


def dissolved(frames: Frames, others: Frames) -> Frames:
    """Fading from the first frames to the others."""
    shares = np.linspace(0, 1, len(frames) + 2)[1:-1]
    pairs = zip(frames, others, shares, strict=True)
    return [cv2.addWeighted(frame, 1 - share, other, share, 0) for frame, other, share in pairs]


def segment_spans(source: Source) -> np.ndarray:
    """`(N, 2)`: the first and last second of each face segment."""
    video = Video(source)
    with face_crops(video, source, spread(video, 100)[0], 32, 1, source.path.parent) as crops:
        return np.array([video.times[each.places[[0, FRAMES - 1]]] for each in crops.segments])


def tracked_spans(source: Source) -> np.ndarray:
    """`(N, 2)`: the second, twice, of each frame in which a signer's body is looked for."""
    video = Video(source)
    sightings = sight(video, source, 1)
    return np.array([[time, time] for time in video.times if sightings.at(time) is not None])


def every_span(source: Source, spans: Callable) -> np.ndarray:
    """What `spans` would be if nothing were left out."""
    video = Video(source)
    if spans is tracked_spans:
        return np.column_stack([video.times, video.times])
    return np.array([video.times[each.places[[0, -1]]] for each in spread(video, 100)[0]])


def splices(one: str, other: str, gap: float) -> Iterator[tuple[str, Frames, float, float]]:
    """Each kind of splice, with the seconds from and until which it shows the other person."""
    before, guest, after = looped(one, 4.7), looped(other, gap), looped(one, 5.3, 4.7 + gap)
    yield "swap", before + looped(other, 5.3), 4.7, np.inf
    yield "cutaway", before + guest + after, 4.7, 4.7 + gap
    shown = with_inset(
        before + guest + after, looped(other, 4.7) + looped(one, gap) + looped(other, 5.3)
    )
    yield "speaker view", shown, 4.7, 4.7 + gap
    mixed = dissolved(looped(one, 1, 4.7), looped(other, 1))
    yield "dissolve", before + mixed + looped(other, 4.3, 1), 5.4, np.inf


def edits(name: str, takes: Sequence[str]) -> Iterator[tuple[str, Frames]]:
    """One person, with something changed from 4 s on, which is where a segment ends."""
    before, after = looped(name, 4), looped(name, 4, 4)
    yield "none", before + after
    yield "closer", before + zoomed(after, 1.3)
    yield "wider", before + zoomed(after, 0.6, 0.2)
    yield "darker", before + [cv2.convertScaleAbs(frame, alpha=0.6) for frame in after]
    yield "hand", before + after[:5] + with_hand(after[5:30]) + after[30:]
    yield "turned", before + turned(after)
    # The two German clips are from different days, with other clothes.
    if name != takes[0] and "gebaerden" not in takes:
        yield "another take", before + looped(takes[0], 4)


def spliced(people: Sequence[Sequence[str]], spans: Callable, folder: Path, every: int) -> dict:
    """For each kind, counts of videos, questions, and samples: `wrong`, `kept` and `possible`."""
    counts, path = defaultdict(Counter), folder / "spliced.mp4"
    for number, (ones, others) in list(enumerate(permutations(people, 2)))[::every]:
        one, other = ones[number % len(ones)], others[number % len(others)]
        for kind, frames, start, end in splices(one, other, gap=1 + number % 10):
            count = counts[kind, bool(HELD_OUT & {one, other})]
            try:
                found = spans(Source(save(path, frames)))
            except UserError:
                count["asked"] += 1
                found = spans(Source(path, subject=1.0))
            wrong = int(((found[:, 1] > start - 0.01) & (found[:, 0] < end - 0.01)).sum())
            whole = every_span(Source(path), spans)
            possible = int(((whole[:, 1] < start - 0.01) | (whole[:, 0] > end - 0.01)).sum())
            count.update(videos=1, wrong=wrong, kept=len(found) - wrong, possible=possible)
            if wrong or len(found) < 0.8 * possible:
                print(f"{kind}, {one} and {other}: {wrong} wrong, {len(found)} of {possible} kept")
    return dict(counts)


def edited(people: Sequence[Sequence[str]], spans: Callable, folder: Path) -> dict:
    """For each edit, counts of videos, questions, and samples: `kept` and `possible`."""
    counts = defaultdict(Counter)
    for name, takes in ((name, names) for names in people for name in names):
        possible = 4 if spans is segment_spans else 8 * RATE
        for kind, frames in edits(name, takes):
            count = counts[kind, name in HELD_OUT]
            try:
                kept = len(spans(Source(save(folder / "edited.mp4", frames))))
            except UserError:
                count["asked"] += 1
                kept = 0
            count.update(videos=1, kept=kept, possible=possible)
            if kept < 0.95 * possible:
                print(f"{kind}, {name}: {kept} of {possible} kept")
    return dict(counts)


def main() -> None:
    """Print the counts for faces and for signers."""
    with tempfile.TemporaryDirectory() as scratch:
        for title, people, spans in (
            ("faces", FACES, segment_spans),
            ("signers", SIGNERS, tracked_spans),
        ):
            counts = edited(people, spans, Path(scratch)) | spliced(people, spans, Path(scratch), 2)
            for (kind, held_out), count in sorted(counts.items()):
                print(title, kind, "held out" if held_out else "tuned on", dict(count), sep=" | ")


if __name__ == "__main__":
    main()
