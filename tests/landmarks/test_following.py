import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.following import follow

PICTURE = (1000, 600)
STEADY = np.arange(0, 20, 0.2)
SEGMENTS = (np.arange(0, 400, 9)[:, None] + np.arange(10) * 0.2).ravel()


def person(x, size=80, seen=lambda t: True):
    return lambda t: (x(t) if callable(x) else x, 250, size) if seen(t) else None


def followed(cast, subject=None, times=STEADY, picture=PICTURE, seed=0, **more):
    """Who of the cast is chosen in each frame, when they are listed in a random order."""
    rng = np.random.default_rng(seed)
    who = [[n for n in rng.permutation(len(cast)) if cast[n](t)] for t in times]
    frames = [
        np.reshape([cast[n](t) + rng.normal(0, 2, 3) for n in present], (-1, 3))
        for t, present in zip(times, who, strict=True)
    ]
    chosen = follow(times, frames, subject, picture, **more)
    return np.array([present[k] if k >= 0 else -1 for present, k in zip(who, chosen, strict=True)])


def test_a_larger_face_is_not_plainly_the_subject():
    with pytest.raises(UserError, match=r"2 people .* 0.25,0.42 and 0.60,0.42 .*`subject`"):
        followed([person(250, 50), person(600, 200)])


@pytest.mark.parametrize(
    ("subject", "flipped", "who"),
    [("left", False, 0), ("right", False, 1), ((0.3, 0.7), False, 0), ("left", True, 1)],
)
def test_subject_is_as_a_player_shows_it(subject, flipped, who):
    assert (followed([person(250), person(700, 160)], subject, flipped=flipped) == who).all()


@given(st.floats(0, 15), st.floats(0.2, 15), st.sampled_from(["left", (0.4, 0.4)]), st.integers(0))
def test_a_hidden_participant_leaves_a_gap(start, length, subject, seed):
    def seen(t):
        return not start <= t < start + length

    chosen = followed([person(400, seen=seen), person(520)], subject, seed=seed)
    assert chosen.tolist() == [0 if seen(t) else -1 for t in STEADY]


def test_a_newcomer_beside_the_hidden_participant_is_not_taken_for_them():
    participant = person(400, seen=lambda t: not 4 < t < 8)
    chosen = followed([participant, person(500, seen=lambda t: t > 4.1)], "left")
    assert chosen.tolist() == [0 if participant(t) else -1 for t in STEADY]


def test_people_who_take_turns_in_view_are_two_people():
    cast = [person(250, seen=lambda t: t < 10), person(700, seen=lambda t: t >= 10)]
    with pytest.raises(UserError, match="2 people"):
        followed(cast)
    assert set(followed(cast, "right")) == {-1, 1}


@pytest.mark.parametrize("subject", ["left", (0.2, 0.4)])
def test_the_other_person_is_not_followed_when_the_participant_never_shows(subject):
    with pytest.raises(UserError, match=r"seen only at 0\.75"):
        followed([person(750)], subject)


def test_a_bystander_at_the_edge_causes_no_question():
    participant = person(520, seen=lambda t: t > 3)
    assert set(followed([participant, person(950, 150)])) == {-1, 0}


def test_a_bystander_is_not_followed_for_being_seen_more():
    with pytest.raises(UserError, match="2 people"):
        followed([person(520, seen=lambda t: t < 2), person(950)])


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize("speed", [250, 400, 700])
def test_someone_who_passes_in_front_is_never_followed(fps, speed):
    def x(t):
        return (t - 8) * speed

    participant = person(500, seen=lambda t: abs(x(t) - 500) > 60)
    passer = person(x, 85, seen=lambda t: 0 < x(t) < 1000)
    chosen = followed([participant, passer], times=np.arange(0, 20, 1 / fps))
    assert 1 not in chosen
    assert (chosen == 0).mean() > 0.93


def test_a_participant_who_shifts_between_segments_stays_one_person():
    restless = person(lambda t: 400 + 110 * np.sin(t // 9), seen=lambda t: not 100 < t < 150)
    chosen = followed([restless, person(800)], "left", SEGMENTS)
    assert chosen.tolist() == [0 if restless(t) else -1 for t in SEGMENTS]


def test_a_participant_who_walks_is_followed():
    assert (followed([person(lambda t: 100 + 40 * t)]) == 0).all()


def test_false_detections_cause_no_question():
    blips = [person(100 + 70 * n, 40, seen=lambda t, n=n: round(t * 5) == 9 * n) for n in range(10)]
    assert (followed([person(500), *blips]) == 0).all()


def test_without_the_pictures_size_only_sides_can_be_named():
    cast = [person(250), person(700)]
    assert (followed(cast, "right", picture=None) == 1).all()
    for subject in (None, (0.2, 0.4)):
        with pytest.raises(UserError, match="left or right"):
            followed(cast, subject, picture=None)


def test_nobody_is_all_gaps():
    assert (followed([]) == -1).all()
