"""A drawn person talking to the camera, as an H.264 video."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from dementia_lightning.files import replacing, write_text
from dementia_lightning.sound.reader import RATE
from dementia_lightning.synthetic.motion import above, tremor, wander
from dementia_lightning.synthetic.portrait import Picture, Portrait, mottle
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.voices import Interview

KEPT = 0.35
"""The share of their motion that a person keeps at an effect of 1."""
# One encoder thread, so that the bytes do not depend on the number of cores.
_ENCODER = {"preset": "ultrafast", "crf": "20", "threads": "1"}


def write_interview(path: Path, scene: Scene) -> None:
    """Write an MP4 in which the person answers an unseen examiner, and its transcript beside it."""
    write_face_video(path, scene, interview := Interview.of(scene))
    write_text(path.with_suffix(".vtt"), interview.webvtt())


def write_face_video(path: Path, scene: Scene, interview: Interview | None = None) -> None:
    """Write an MP4 with a keyframe each second."""
    with (
        replacing(path) as temporary,
        temporary.open("wb") as file,
        av.open(file, "w", "mp4") as mp4,
    ):
        stream = mp4.add_stream("h264", scene.fps, {**_ENCODER, "g": str(scene.fps)})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = scene.width, scene.height, "yuv420p"
        if interview:
            track = mp4.add_stream("aac", RATE, layout="mono")
            sound = av.AudioFrame.from_ndarray(interview.sound[None], "fltp", "mono")
            sound.sample_rate, sound.pts = RATE, 0
            mp4.mux([*track.encode(sound), *track.encode(None)])
        for picture in face_frames(scene, interview):
            planes: Picture = cv2.cvtColor(picture, cv2.COLOR_RGBA2YUV_I420)
            mp4.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        mp4.mux(stream.encode(None))


def face_frames(scene: Scene, interview: Interview | None = None) -> Iterator[Picture]:
    """Each `(height, width, 4)` frame: RGB, and a fourth channel that means nothing."""
    looks, moves = np.random.default_rng(scene.seed).spawn(2)
    unit = min(scene.width, scene.height) * looks.uniform(0.16, 0.2)
    home = looks.uniform([0.42, 0.44], [0.58, 0.52]) * (scene.width, scene.height)
    portrait = Portrait(looks, unit)
    room = _room(looks, scene, home, unit)
    middle = (portrait.side / 2, portrait.side / 2)
    poses = _poses(moves, scene)
    if interview:
        poses[:, 3] = interview.opening[(scene.times * RATE).astype(int)]
    for right, down, degrees, *expression in poses:
        placing = cv2.getRotationMatrix2D(middle, degrees, 1)
        placing[:, 2] += home + unit * np.array([right, down]) - middle
        head = cv2.warpAffine(portrait.draw(*expression), placing, (scene.width, scene.height))
        cover = cv2.extractChannel(head, 3).astype(np.float32)
        yield cv2.blendLinear(head, room, cover, 255 - cover)


def _poses(rng: np.random.Generator, scene: Scene) -> Picture:
    """`(T, 7)`: the head's shift in half face widths, its tilt in degrees, and its expression."""
    times = scene.times
    vigour = rng.lognormal(0, 0.15) * KEPT**scene.effect
    pace = rng.uniform(0.9, 1.1)

    def swing(seconds: float) -> Picture:
        # Bounded, so that the face never leaves the picture.
        return np.asarray(vigour * 2 * np.tanh(wander(rng, times, seconds * pace) / 2))

    sway = [0.12 * swing(0.35), 0.08 * swing(0.3), 3.5 * swing(0.4)]
    sway[0] += 2 * tremor(scene.seed, times, scene.tremor)
    expression = [np.clip(0.4 * abs(swing(0.12)), 0, 1), 0.6 * swing(0.3), 0.7 * swing(0.25)]
    blink = above(wander(rng, times, 0.12), 1.6 - 0.5 * np.log(vigour), 0.4)
    return np.column_stack([*sway, *expression, blink])


def _room(rng: np.random.Generator, scene: Scene, home: Picture, unit: float) -> Picture:
    """A mottled wall, and the person's shoulders."""
    size = (scene.width, scene.height)
    wall = rng.uniform(90, 200) + rng.uniform(-25, 25, 4)
    room = wall + 12 * mottle(rng, 5, *size) + 4 * mottle(rng, 40, *size)
    chest = (round(home[0]), round(home[1] + 3.2 * unit))
    shirt = rng.uniform(30, 200, 4).tolist()
    pixels: Picture = np.clip(room, 0, 255).astype(np.uint8)
    cv2.ellipse(pixels, chest, (round(2.3 * unit), round(1.8 * unit)), 0, 0, 360, shirt, -1)
    return pixels
