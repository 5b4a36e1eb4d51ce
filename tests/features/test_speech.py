import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sounds import Clip, write_sound
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import SetupError, UserError
from dementia_lightning.features.speech import SpeechFeatures
from dementia_lightning.features.speech.hearing import Who, own_words
from dementia_lightning.features.speech.speaker import Speaker
from dementia_lightning.features.speech.timing import UNITS, timing_of
from dementia_lightning.sound.reader import FRAME, RATE, STEP
from dementia_lightning.sound.transcripts import Turn
from dementia_lightning.synthetic.faces import write_face_video
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.voices import Interview

SCENE = Scene(3, 0, 9, 15, 160, 120)
TALK = Interview.of(SCENE)
OWN, OTHER = np.zeros((2, len(TALK.sound)), bool)
for phrase in TALK.phrases:
    (OWN if phrase.is_own else OTHER)[round(phrase.start * RATE) : round(phrase.end * RATE)] = True
NEAR, FAR = (TALK.sound * np.where(mask, 0.2, 1) for mask in (OTHER, OWN))


def shares(samples, truth=OWN[FRAME // 2 :: FRAME]):
    """Of what was kept, the participant's; and of the participant's, what was kept."""
    kept = samples.arrays["heard"][: len(truth)] == Who.PARTICIPANT
    both = (kept & truth[: len(kept)]).sum()
    return both / kept.sum(), both / truth.sum()


def views(extractor, sources, cache, name):
    fixed = extractor.for_cohort([extractor.survey(source, cache) for source in sources])
    return [fixed.on_demand(name, s, cache, 1, fixed.samples(s, cache))[0] for s in sources]


def heard_of(*turns):
    return np.concatenate([np.full(round(s / STEP), who, np.uint8) for who, s in turns])


def test_timing_is_the_participants_and_the_examiner_only_times_the_answers():
    def interview(question):
        asked = [(Who.OTHER, question), (Who.NOBODY, question), (Who.OTHER, 1), (Who.NOBODY, 0.64)]
        answer = [(Who.PARTICIPANT, 1.6), (Who.NOBODY, 1.6), (Who.PARTICIPANT, 3.2)]
        return [*asked, *answer, (Who.NOBODY, question)]

    row = timing_of(heard_of(*interview(1)))
    assert dict(zip(UNITS, row, strict=True)) == pytest.approx(
        {"speaking_share": 0.75, "pauses": 60 / 6.4, "long_pauses": 60 / 6.4, "pause_mean": 1.6}
        | {"pause_sd": 0, "stretch_mean": 2.4, "stretch_sd": 0.8}
        | {"answer_delay_mean": 0.64, "answer_delay_sd": 0}
    )
    assert timing_of(heard_of(*interview(7) * 5)) == pytest.approx(row, abs=1e-6)


@pytest.mark.parametrize(
    ("speaker", "channels"),
    [
        ("left", [NEAR, FAR]),
        ("Right", [FAR, NEAR / 10]),
        ("alone", [0 * FAR, TALK.sound * ~OTHER]),
        ("alone", [TALK.sound * ~OTHER, -TALK.sound * ~OTHER]),
        ("channel 3", [FAR, 0 * FAR, NEAR, FAR / 2]),
    ],
)
def test_only_the_participants_channel_is_kept(tmp_path, cache, speaker, channels):
    path = write_sound(tmp_path / "a.wav", np.array(channels))
    assert min(shares(SpeechFeatures().heard(Source(path, speaker=speaker), cache))) > 0.85


def test_in_a_video_the_lips_tell_who_speaks_or_else_it_asks(tmp_path, cache):
    write_face_video(tmp_path / "a.mp4", SCENE, TALK)
    theirs, kept = shares(SpeechFeatures().heard(Source(tmp_path / "a.mp4"), cache))
    assert theirs > 0.9
    assert kept > 0.7
    dubbed = replace(TALK, opening=Interview.of(replace(SCENE, seed=4)).opening)
    write_face_video(tmp_path / "b.mp4", SCENE, dubbed)
    with pytest.raises(UserError, match="lips do not move with the speech"):
        SpeechFeatures().heard(Source(tmp_path / "b.mp4"), cache)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("names", "gap", "longer"),
    [("lbax4n lrwp9a", 0.2, 1), ("lbax4n brbk7n", 0, 0)],
)
def test_a_real_face_is_told_from_a_real_voice_in_its_pauses(
    shared, tmp_path, cache, names, gap, longer
):
    face, other = (Clip.of(shared / f"data/faces/{name}.mpg") for name in names.split())
    truth = face.interrupted(tmp_path / "a.mp4", other.sentence, gap, longer)[0]
    theirs, kept = shares(SpeechFeatures().heard(Source(tmp_path / "a.mp4"), cache), truth)
    assert theirs >= 0.9
    assert kept >= 0.7


def test_a_held_vowel_is_a_voice_and_a_hum_is_not(tmp_path, cache):
    times = np.arange(3 * RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * 120 * n * times) / n for n in range(1, 9)) / 10
    vowel = write_sound(tmp_path / "a.wav", buzz * (1 + 0.2 * np.sin(5 * times)))
    assert SpeechFeatures("alone").heard(Source(vowel), cache).arrays["heard"].mean() > 0.95
    with pytest.raises(UserError, match="has no voice"):
        SpeechFeatures("alone").heard(Source(write_sound(tmp_path / "b.wav", buzz)), cache)


def test_voice_follows_the_participant_and_neither_the_examiner_nor_the_format(tmp_path, cache):
    (transcript := tmp_path / "a.vtt").write_text(TALK.webvtt())
    stranger = 3 * np.resize(Interview.of(replace(SCENE, seed=9)).sound[4000:18000], len(OWN))
    files = [
        write_sound(tmp_path / "plain.wav", TALK.sound),
        write_sound(tmp_path / "examiner.wav", np.where(OTHER, stranger, TALK.sound) / 3),
        write_sound(tmp_path / "quiet.mp3", np.array([TALK.sound / 10] * 2), 48_000),
        write_sound(tmp_path / "participant.wav", np.where(OWN, stranger / 3, TALK.sound)),
    ]
    sources = [Source(file, end=5, transcript=transcript) for file in files]
    plain, *others = views(SpeechFeatures(), sources, cache, "voice")
    examiner, quiet, participant = (np.linalg.norm(other - plain) for other in others)
    assert max(examiner, quiet) < participant / 4


def test_a_recording_unlike_the_cohorts_is_refused(tmp_path, cache):
    wide = Source(write_sound(tmp_path / "wide.wav", TALK.sound, 48_000))
    phone = Source(write_sound(tmp_path / "phone.wav", TALK.sound, 8000))
    extractor = SpeechFeatures("alone")
    footage = [extractor.survey(source, cache) for source in (wide, phone)]
    assert extractor.for_cohort(footage).sample_rate == 8000
    with pytest.raises(UserError, match="sampled at 8,000 Hz"):
        extractor.for_cohort(footage[:1]).samples(phone, cache)
    with pytest.raises(UserError, match="under a fifth"):
        extractor.for_cohort(footage).samples(replace(wide, end=0.9), cache)


def test_words_are_the_participants_between_start_and_end(tmp_path):
    turns = [Turn("Dr Lee", "why", (0, 2)), Turn("Anna", "so", (2, 4)), Turn("Anna", "yes", (5, 7))]
    source = Source(tmp_path)
    assert own_words(source, Speaker.of("anna"), turns, None) == "so yes"
    assert own_words(replace(source, start=4.5), Speaker.of("Anna"), turns, None) == "yes"
    unlabelled = [replace(turn, speaker="") for turn in turns]
    heard = heard_of((Who.OTHER, 2), (Who.PARTICIPANT, 5))
    assert own_words(source, Speaker.of("left"), unlabelled, heard) == "so yes"
    for speaker, given, message in [
        (None, turns, 'the speakers "Dr Lee" and "Anna"'),
        ("alone", turns, 'the speakers "Dr Lee" and "Anna"'),
        (None, unlabelled, "does not say who speaks"),
    ]:
        with pytest.raises(UserError, match=message):
            own_words(source, Speaker.of(speaker), given, None)


@pytest.mark.parametrize("other", ["Anna", "AB", "A", "Anna Berg (cont'd)", "AnnaBerg"])
def test_a_second_spelling_of_the_participants_label_is_a_question(other):
    turns = [Turn(name, "so") for name in ("Anna Berg", "Tom Berg", other, "anna berg.")]
    with pytest.raises(UserError, match="may be the participant too"):
        Speaker.of("Anna Berg").whose(turns)
    assert Speaker.of(f"Anna Berg; {other}").whose(turns) == [True, False, True, True]


def test_two_speakers_may_have_similar_labels_but_a_slip_is_a_question():
    for pair in ("Interviewee", "Interviewer"), ("Speaker 1", "Speaker 11"), ("Mr Li", "Mrs Li"):
        assert Speaker.of(pair[0]).whose([Turn(name, "so") for name in pair]) == [True, False]
    with pytest.raises(UserError, match="may be the participant too"):
        Speaker().whose([Turn("Participant", "so"), Turn("Particpant", "yes")])
    with pytest.raises(UserError, match='the speakers "Examiner"'):
        Speaker.of("alone").whose([Turn("Examiner", "why")])


def test_sound_whose_speaker_is_unclear_is_a_question(tmp_path, cache):
    mono = write_sound(tmp_path / "a.wav", TALK.sound)
    twice = write_sound(tmp_path / "b.wav", np.array([TALK.sound, TALK.sound / 4]))
    one_side = write_sound(tmp_path / "c.wav", np.array([TALK.sound, 0 * TALK.sound]))

    def shifted(by):
        late = [replace(each, start=each.start + by, end=each.end + by) for each in TALK.phrases]
        (path := tmp_path / f"{by}.vtt").write_text(replace(TALK, phrases=late).webvtt())
        return path

    (untimed := tmp_path / "a.txt").write_text("Examiner: Why?\nParticipant: So.")
    for source, message in [
        (Source(mono, speaker="alone", transcript=untimed), "several speakers and no times"),
        (Source(mono), "nothing says whose voice"),
        (Source(mono, speaker="lfet"), "no transcript with that label"),
        (Source(mono, speaker="left"), "has only 1"),
        (Source(twice, speaker="left"), "carry the same sound"),
        (Source(one_side, speaker="left"), "only the left channel has a voice"),
        (Source(mono, transcript=shifted(6)), "times do not fit"),
        (Source(mono, transcript=shifted(1)), r"better (0\.9|1\.[01]) s earlier"),
    ]:
        with pytest.raises(UserError, match=message):
            SpeechFeatures().heard(source, cache)


def test_without_the_extra_the_message_has_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "silero_vad", None)
    with pytest.raises(SetupError, match=r"pip install .*\[speech\]"):
        SpeechFeatures()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_recording(tmp_path, cache):
    peaks = []
    for minutes in 0.2, 10, 40:
        path = write_sound(tmp_path / f"{minutes}.wav", [TALK.sound] * round(minutes * 60 / 9))
        tracemalloc.start()
        SpeechFeatures("alone").heard(Source(path), cache)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]
