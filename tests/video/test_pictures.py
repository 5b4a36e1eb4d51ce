from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorTrc

from dementia_lightning.errors import UserError
from dementia_lightning.video.crops import Square
from dementia_lightning.video.hdr import to_sdr
from tests.video.clips import images, write

LOSSLESS = {"qp": "0"}


def scene(width=96, height=64):
    coarse = np.random.default_rng(0).integers(30, 220, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_the_display_matrix_and_mirrored_are_applied(tmp_path, turns, flipped, mirrored):
    played = scene()[:, ::-1] if mirrored else scene()
    stored = np.rot90(played[:, ::-1] if flipped else played, -turns)
    path = write(
        tmp_path / "a.mp4",
        [stored] * 2,
        options=LOSSLESS,
        setup=lambda _, stream: stream.set_display_rotation(90 * turns, hflip=flipped),
    )
    assert difference(images(path, mirrored=mirrored)[0], scene()) < 4


@pytest.mark.parametrize("turns", [0, 1])
def test_pixels_are_made_square(tmp_path, turns):
    def setup(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90 * turns)

    path = write(tmp_path / "a.mp4", [scene(48)] * 2, options=LOSSLESS, setup=setup)
    assert difference(images(path)[0], np.rot90(scene(), turns)) < 4


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_motion_shows_the_first_field_with_no_combs(tmp_path, order):
    def at(field):
        image = np.full((64, 192, 3), 30, np.uint8)
        image[:, 8 * field : 8 * field + 20] = 220
        return image

    woven = [at(2 * number) for number in range(10)]
    for number, image in enumerate(woven):
        later = slice(order == "tff", None, 2)
        image[later] = at(2 * number + 1)[later]
    path = write(tmp_path / "a.mts", woven, options={"flags": "+ildct", "qp": "5"}, fields=order)
    with av.open(path) as container:
        assert difference(next(container.decode(video=0)).to_ndarray(format="rgb24"), at(0)) > 5
    assert max(difference(image, at(2 * n)) for n, image in enumerate(images(path))) < 2.5


@pytest.mark.parametrize(
    ("transfer", "grey", "white"),
    [(ColorTrc.ARIB_STD_B67, 0.38, 0.75), (ColorTrc.SMPTE2084, 0.38, 0.58)],
)
def test_hdr_reference_levels_become_ordinary_ones(transfer, grey, white):
    """ITU-R BT.2408 puts a grey card at 26 candelas a square metre, and white at 203."""
    signal = np.array([0, grey, white, 1])[None, :, None].repeat(3, axis=2) * 65535
    expected = [0, 255 * (26 / 203) ** (1 / 2.4), 255, 255]
    assert to_sdr(signal.astype(np.uint16), transfer)[0, :, 1] == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("scale", [1.5, 2, 3.3, 7])
def test_a_crop_does_not_alias(scale):
    side = int(64 * scale) + 80
    stripes = 128 + 100 * np.sin(np.arange(side) * 2 * np.pi * min(0.45, 1.1 / scale))
    image = np.tile(stripes.astype(np.uint8)[None, :, None], (side, 1, 3))
    assert Square(side / 2, side / 2, 64 * scale).cut(image, 64).std() < 0.25 * stripes.std()


@pytest.mark.parametrize("angle", [0, 0.7])
@pytest.mark.parametrize("scale", [0.6, 1, 2.7, 9])
def test_a_point_is_in_the_same_place_from_any_resolution(scale, angle):
    y, x = (np.indices((int(100 * scale), int(150 * scale))) + 0.5) / scale
    spot = (255 * np.exp(-((x - 80.3) ** 2 + (y - 41.6) ** 2) / 50)).astype(np.uint8)
    square = Square(73.4 * scale, 47.9 * scale, 64 * scale, angle)
    moments = cv2.moments(square.cut(spot, 64))
    centre = np.array([[moments["m10"], moments["m01"]]]) / moments["m00"] + 0.5
    assert square.to_picture(centre / 64)[0] / scale == pytest.approx([80.3, 41.6], abs=0.05)


@pytest.mark.parametrize("x", [-500, 0, 96, 900])
def test_a_crop_may_leave_the_picture(x):
    image = np.full((64, 96, 3), 77, np.uint8)
    assert (Square(x, 10, 200).cut(image, 32) == 77).all()


def test_colours_that_cannot_be_converted_are_named(tmp_path):
    path = write(tmp_path / "a.mp4", [scene()] * 2, options={"x264-params": "colormatrix=ICtCp"})
    with pytest.raises(UserError, match="colours"):
        images(path)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("sony_good_quality.dv", (480, 640, 3)),
        ("rotated_hdr_video.mov", (1920, 1080, 3)),
        ("sideways movie.mov", (640, 480, 3)),
    ],
)
def test_real_cameras_files_come_upright_in_square_pixels(shared, name, shape):
    pictures = images(shared / "data" / "recordings" / "found" / name, end=0.12)
    assert {image.shape for image in pictures} == {shape}
