import av
import numpy as np
import pytest

from benchmarks.sounds import write_sound
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.sound.reader import RATE, Sound, in_blocks

TIMES = np.arange(4 * RATE) / RATE
BEEP = 0.5 * np.sin(2 * np.pi * 440 * TIMES) * (abs(TIMES - 2.25) < 0.25)
BEEP += np.random.default_rng(0).normal(0, 1e-3, len(TIMES))


def beep_in(source, channel=0):
    wave = np.hstack(list(Sound(source).blocks()))[channel]
    return (np.flatnonzero(abs(wave) > 0.25)[[0, -1]] / RATE).tolist()


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [
        ("a.wav", 8000, 1),
        ("a.flac", 44100, 2),
        ("a.mp3", 48000, 2),
        ("a.m4a", 22050, 1),
        ("a.wav", 48000, 8),
    ],
)
def test_a_sound_is_at_the_same_second_in_every_format(tmp_path, name, rate, channels):
    waves = np.vstack([np.zeros((channels - 1, len(BEEP))), BEEP])
    path = write_sound(tmp_path / name, waves, rate)
    assert beep_in(Source(path), -1) == pytest.approx([2, 2.5], abs=0.01)
    assert beep_in(Source(path, start=1.5, end=3), -1) == pytest.approx([0.5, 1], abs=0.01)
    assert (Sound(Source(path)).sample_rate, Sound(Source(path)).channels) == (rate, channels)


@pytest.mark.parametrize(("delayed", "expected"), [("audio", 3), ("video", 1)])
def test_in_a_video_seconds_count_from_the_first_picture(tmp_path, delayed, expected):
    path = write_sound(tmp_path / "a.mp4", BEEP, pictures=np.zeros((100, 32, 32, 3), np.uint8))
    with av.open(str(path)) as old, av.open(str(tmp_path / "a.mkv"), "w") as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        for packet in (packet for packet in old.demux() if packet.size):
            shift = round((1 + (packet.stream.type == delayed)) / packet.time_base)
            packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
            packet.stream = streams[packet.stream.index]
            new.mux(packet)
    assert beep_in(Source(tmp_path / "a.mkv"))[0] == pytest.approx(expected, abs=0.04)


def test_files_that_cannot_be_heard_say_why(tmp_path):
    whole = write_sound(tmp_path / "a.flac", np.random.default_rng(0).normal(0, 0.1, 8 * RATE))
    (tmp_path / "half.flac").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    (tmp_path / "list.mp3").write_text(f"#EXTM3U\n#EXTINF:8,\n{whole}\n")
    for source, message in [
        (Source(tmp_path / "half.flac"), "cut short"),
        (Source(tmp_path / "list.mp3"), "is not a video, a sound file"),
        (Source(whole, start=9), "none from 9 s"),
        (Source(whole, end=60), "the file ends at 8.0 s"),
    ]:
        with pytest.raises(UserError, match=message):
            list(Sound(source).blocks())


def test_blocks_keep_every_sample_in_order():
    blocks = list(in_blocks(np.split(np.arange(23), [0, 2, 15, 20]), 5))
    assert [*map(len, blocks)] == [5, 5, 5, 5, 3]
    assert np.concatenate(blocks).tolist() == [*range(23)]
