"""Cuts, swaps and freezes, in drawn faces and in real ones."""

import shutil
from functools import cache

import numpy as np
import pytest

from benchmarks import splices
from benchmarks.splices import (
    dissolved,
    looped,
    save,
    segment_spans,
    tracked_spans,
    with_inset,
    zoomed,
)
from dementia_lightning.cohort.cells import parse
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.landmarks.faces import find_faces
from dementia_lightning.landmarks.looks import apart, look_of, mirrored
from dementia_lightning.synthetic.faces import face_frames, write_face_video
from dementia_lightning.synthetic.scene import Scene


@cache
def drawn(seed):
    """10 s of a drawn person, at 10 frames a second."""
    return [frame[..., :3].copy() for frame in face_frames(Scene(seed, 0, 10, 10, 256, 192))]


def starts(path, **reading):
    return segment_spans(Source(path, **reading))[:, 0].round(1).tolist()


def test_a_frozen_call_is_missing_and_not_still(tmp_path, cache):
    path = save(tmp_path / "a.mp4", drawn(0)[:40] + drawn(0)[40:41] * 60)
    summary = FaceSegments(image_size=32).samples(Source(path), cache).summary
    assert (summary.times, summary.usable) == ([0, 2], 0.4)


def test_a_call_that_stutters_in_every_segment_says_so(tmp_path):
    with pytest.raises(UserError, match="freezes"):
        starts(save(tmp_path / "a.mp4", drawn(0)[:10] + drawn(0)[10:11] * 10))
    held = [drawn(0)[n - (n + 5) % 10] for n in range(60)]
    with pytest.raises(UserError, match="freezes"):
        starts(save(tmp_path / "held.mp4", held))


def test_a_photograph_is_not_trained_on(tmp_path, cache):
    extractor, photograph = FaceSegments(image_size=64), save(tmp_path / "a.mp4", drawn(0)[:1] * 60)
    for look in (extractor.survey, extractor.preview):
        with pytest.raises(UserError, match="frozen throughout"):
            look(Source(photograph), cache)


@pytest.mark.parametrize("effect", [2.5, 10])
def test_a_drawn_person_who_hardly_moves_is_not_frozen(tmp_path, effect):
    write_face_video(tmp_path / "a.mp4", Scene(1, effect, 6, 10, 256, 192))
    assert starts(tmp_path / "a.mp4") == [0, 2, 4]


def test_speaker_view_is_a_question_that_a_time_answers(tmp_path):
    one, other = drawn(0), drawn(1)
    shown = with_inset(one[:40] + other[40:80] + one[80:], other[:40] + one[40:80] + other[80:])
    path = save(tmp_path / "a.mp4", shown)
    with pytest.raises(UserError, match=r"2 people take turns .* at 2.0 s and at 6.0 s"):
        starts(path)
    assert starts(path, subject=parse("subject", "At 2.0 s")) == [0, 2, 8]
    assert starts(path, subject=9.0, end=6) == [0, 2]


def test_whoever_takes_the_seat_for_longer_is_not_taken_for_the_participant(tmp_path):
    with pytest.raises(UserError, match="take turns"):
        starts(save(tmp_path / "a.mp4", drawn(0)[:20] + drawn(1)[:80]))


def test_an_examiner_who_starts_the_camera_and_comes_back_is_a_question(tmp_path):
    with pytest.raises(UserError, match="take turns"):
        starts(save(tmp_path / "a.mp4", drawn(1)[:10] + drawn(0)[:30] + drawn(1)[10:]))


def test_a_cutaway_is_a_gap(tmp_path):
    path = save(tmp_path / "a.mp4", drawn(0)[:25] + drawn(1)[25:35] + drawn(0)[35:60])
    assert starts(path) == [0, 4]
    with pytest.raises(UserError, match="not in the part used"):
        starts(path, subject=3.0, end=2)
    times = tracked_spans(Source(path))[:, 0]
    assert not ((times > 2.45) & (times < 3.45)).any()
    assert len(times) >= 48


def test_a_reframing_costs_only_the_segment_that_it_falls_in(tmp_path):
    path = save(tmp_path / "a.mp4", drawn(0)[:30] + zoomed(drawn(0)[30:60], 0.7, 0.15))
    assert starts(path) == [0, 4]


def test_a_mirror_image_has_the_mirrored_look():
    pictures = drawn(0)[0], drawn(0)[0][:, ::-1].copy()
    plain, flipped = (look_of(image, find_faces(image)[0])[None] for image in pictures)
    assert apart(mirrored(plain), flipped) < 0.6 * apart(plain, flipped)


@pytest.mark.real_data
def test_the_public_faults_give_their_right_values(shared, tmp_path):
    call, view = (
        tmp_path / shutil.copy(shared / "data/faults" / name, tmp_path)
        for name in ("frozen-call/frozen.mp4", "speaker-view/speaker_thumb.mp4")
    )
    assert starts(call) == [0, 2]
    with pytest.raises(UserError, match="take turns"):
        starts(view)


@pytest.mark.real_data
def test_a_hand_at_the_brow_loses_nothing():
    source = Source(splices.clip_path("brother"))
    assert len(tracked_spans(source)) == 65


@pytest.mark.slow
@pytest.mark.real_data
def test_a_dissolve_does_not_join_two_people(tmp_path):
    mixed = dissolved(looped("pwij3p", 1, 4.5), looped("sbia1a", 1))
    path = save(tmp_path / "a.mp4", looped("pwij3p", 4.5) + mixed + looped("sbia1a", 4.5, 1))
    assert starts(path, subject=1.0) == [0, 2]


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize("crf", [18, 30, 40])
@pytest.mark.parametrize("name", ["bbaf2n", "lwbsza", "swiz3n", "please"])
def test_compression_hides_no_freeze_and_makes_none(tmp_path, name, crf):
    talking, noise = looped(name, 4), np.random.default_rng(0)
    path = save(tmp_path / "a.mp4", talking + talking[-1:] * 40, crf, "medium")
    assert starts(path) == [0, 2]
    # The 0.3 s before the person speaks, slowed to a third, with a camera's noise.
    resting = [looped(name, 0.4)[abs(n // 3 % 6 - 3)] for n in range(80)]
    noisy = [(f + noise.normal(0, 2, f.shape)).clip(0, 255).astype(np.uint8) for f in resting]
    assert starts(save(tmp_path / "b.mp4", noisy, crf, "medium")) == [0, 2, 4, 6]


@pytest.mark.slow
@pytest.mark.real_data
def test_a_signer_moves_the_same_through_a_reframing_and_a_freeze(tmp_path, cache):
    frames = looped("again", 5)

    def measured(name, shown):
        samples = SigningClips().samples(Source(save(tmp_path / name, shown)), cache)
        values = dict(zip(samples.summary.measures, samples.arrays["measures"][0], strict=True))
        return [values[name] for name in ("right_speed", "right_space_width", "pause_share")]

    plain = pytest.approx(measured("a.mp4", frames + frames), rel=0.15, abs=0.05)
    assert measured("b.mp4", frames + zoomed(frames, 0.7, 0.15)) == plain
    assert measured("c.mp4", frames + frames[:30] + frames[29:30] * 60 + frames[30:]) == plain


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(
    ("people", "spans"), [(splices.FACES, segment_spans), (splices.SIGNERS, tracked_spans)]
)
def test_no_sample_of_spliced_people_shows_the_other(tmp_path, people, spans):
    counts = splices.spliced(people, spans, tmp_path, every=11).values()
    assert sum(count["wrong"] for count in counts) == 0
    assert sum(c["kept"] for c in counts) >= 0.95 * sum(c["possible"] for c in counts)
