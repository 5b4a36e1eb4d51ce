"""The search for one person under two ids: what it finds among real people, and how fast."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks.splices import FACES, HELD_OUT, SIGNERS, Frames, looped, save, zoomed
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.repeats import find_repeats
from dementia_lightning.landmarks.faces import find_faces
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.landmarks.looks import look_of
from dementia_lightning.synthetic.faces import face_frames
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.signers import signer_points

RECORDINGS = 5000
PLANTED = 50


def pairs_in(ids: Sequence[str], likenesses: Sequence[Likeness]) -> set[frozenset[str]]:
    """The pairs of ids that would be refused."""
    rows = [Recording(Source(Path(each)), each, each, each) for each in ids]
    return {frozenset((a.participant, b.participant)) for a, b, _ in find_repeats(rows, likenesses)}


def copies_of(name: str) -> Iterator[tuple[str, Frames, int]]:
    """Each kind of copy, with its frames and H.264's `crf`."""
    frames = looped(name, 2.5)
    yield "re-encoded", frames, 32
    yield "trimmed", looped(name, 2, 0.9), 26
    yield "half size", [cv2.pyrDown(frame) for frame in frames], 26
    yield "cropped and darker", [cv2.convertScaleAbs(f, alpha=0.7) for f in zoomed(frames, 1.1)], 26
    yield "mirrored", [frame[:, ::-1] for frame in frames], 26


def among_real_people(people: Sequence[Sequence[str]], folder: Path) -> Counter:
    """Counts of what was planted and `found`, and of the different people who were `joined`."""
    extractor, cache, counts = FaceSegments(image_size=32), Cache(folder / "cache"), Counter()
    person = {name: names[0] for names in people for name in names}

    def likeness(path: Path) -> Likeness:
        return extractor.likeness(Source(path), extractor.samples(Source(path), cache), cache, 1)

    originals = {name: likeness(save(folder / "a.mp4", looped(name, 3), 18)) for name in person}
    cohorts: dict[str, dict[str, Likeness]] = {"second id": originals}
    for name in person:
        for kind, frames, crf in copies_of(name):
            try:
                copy = likeness(save(folder / "a.mp4", frames, crf, "medium"))
            except UserError:
                counts[f"{kind}: unusable"] += 1
            else:
                cohorts.setdefault(kind, dict(originals))[f"{name} copy"] = copy
    for kind, cohort in cohorts.items():
        found = pairs_in(list(cohort), list(cohort.values()))
        counts["joined"] += sum(len({person[n.split()[0]] for n in pair}) > 1 for pair in found)
        planted = [(name.split()[0], name) for name in cohort if " " in name]
        for pair in planted or [pair for names in people for pair in combinations(names, 2)]:
            outcome = "found" if frozenset(pair) in found else "missed"
            counts[f"{kind}: {outcome}{', held out' * bool(HELD_OUT & set(pair))}"] += 1
            if outcome == "missed":
                print("missed", kind, *pair)
    return counts


def drawn_people(count: int) -> list[tuple[Likeness, Likeness]]:
    """The two halves of each drawn person's recording: 2 looks and 20 s of keypoints each."""
    halves = []
    for seed in range(count):
        scene = Scene(10_000 + seed, seed % 2, 4, 1, 320, 240)
        images = [frame[..., :3].copy() for frame in face_frames(scene)]
        looks = np.array([look_of(image, find_faces(image)[0]) for image in images])
        scene = replace(scene, seconds=40, fps=25)
        body = signer_points(scene)[:, : len(JOINTS)].astype(np.float32)
        moving = [Keypoints(scene.times[:500], part, None, "") for part in np.split(body, 2)]
        halves.append((Likeness(looks[:2], moving[0]), Likeness(looks[2:], moving[1])))
    return halves


def main() -> None:
    """Print what is found among real people, then among drawn ones, with the time taken."""
    with tempfile.TemporaryDirectory() as scratch:
        for title, people in ("faces", FACES), ("signers", SIGNERS):
            print(title, dict(sorted(among_real_people(people, Path(scratch)).items())))
    halves = drawn_people(RECORDINGS - PLANTED)
    cohort = [first for first, _ in halves] + [second for _, second in halves[:PLANTED]]
    ids = [f"S{n}" for n in range(len(halves))] + [f"S{n} again" for n in range(PLANTED)]
    planted = {frozenset((f"S{n}", f"S{n} again")) for n in range(PLANTED)}
    for title, likenesses in (
        # Four times the looks, as a longer recording has.
        ("faces", [Likeness(np.tile(each.looks, (4, 1))) for each in cohort]),
        ("keypoints", [Likeness(keypoints=each.keypoints) for each in cohort]),
    ):
        start = time.process_time()
        found = pairs_in(ids, likenesses)
        print(
            f"{RECORDINGS} drawn {title}: {time.process_time() - start:.1f} s of CPU, "
            f"{len(found & planted)} of {PLANTED} found, {len(found - planted)} wrongly joined"
        )


if __name__ == "__main__":
    main()
