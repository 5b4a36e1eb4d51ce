import re
import wave
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.video.reader import Video
from tests.video.clips import clock, images, told, write, write_clock

B_FRAMES = {"x264-params": "keyint=30:bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}
GRADUAL_REFRESH = {"x264-params": "keyint=30:bframes=0:scenecut=0:intra-refresh=1"}
MPEG = {"g": "15", "bf": "2", "sc_threshold": "1000000000"}
CONTAINERS = [
    ("mp4", "libx264", B_FRAMES),
    ("mp4", "libx264", OPEN_GOP),
    ("mov", "libx265", {"x265-params": "keyint=30:log-level=none:pools=none"}),
    ("mkv", "libx264", B_FRAMES),
    ("mkv", "libx264", GRADUAL_REFRESH),
    ("mts", "libx264", OPEN_GOP),
    ("mts", "libx264", {"x264-params": "keyint=30:tff=1"}),
    ("avi", "libx264", B_FRAMES),
    ("avi", "libx264", {"x264-params": "keyint=30:bframes=0"}),
    ("avi", "mpeg4", MPEG),
    ("avi", "mjpeg", {}),
    ("mpg", "mpeg2video", MPEG),
    ("webm", "libvpx", {"g": "30"}),
    ("webm", "libvpx-vp9", {"g": "30", "deadline": "realtime"}),
    ("wmv", "wmv2", {}),
    ("flv", "libx264", B_FRAMES),
]


def shown(video, times, threads=1):
    return [told(p.rgb()) for p in video.pictures(video.nearest(np.array(times)), threads)]


@pytest.mark.parametrize(("suffix", "codec", "options"), CONTAINERS)
def test_each_container_is_sampled_at_the_right_times(tmp_path, suffix, codec, options):
    video = Video(Source(write_clock(tmp_path / f"a.{suffix}", 300, codec, options=options)))
    assert (video.end, video.fps) == pytest.approx((12, 25))
    rng = np.random.default_rng(0)
    for count, threads in [(300, 1), (60, 3), (8, 1), (8, 2), (4, 1)]:
        numbers = np.sort(rng.choice(300, count, replace=False))
        assert shown(video, numbers / 25, threads) == numbers.tolist()
    # These are shown just before a keyframe, and may be stored after it.
    assert shown(video, np.array([89, 178, 269, 299]) / 25) == [89, 178, 269, 299]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mts"])
def test_a_late_start_and_a_variable_rate_go_by_timestamp(tmp_path, suffix):
    ticks = [*range(500, 550), *range(550, 650, 5), *range(650, 700, 2)]
    video = Video(Source(write_clock(tmp_path / f"a.{suffix}", ticks=ticks)))
    assert shown(video, [0, 1, 2.2, 5, 6.4]) == [500, 525, 555, 625, 660]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_tags_that_are_not_utf8_make_no_difference(tmp_path, suffix):
    def tag(container, stream):
        container.metadata["title"] = stream.metadata["handler_name"] = "Caf# visit"

    path = write_clock(tmp_path / f"a.{suffix}", 5, setup=tag)
    assert b"Caf# visit" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Caf# visit", "Café visit".encode("latin-1")))
    assert [told(image) for image in images(path)] == [0, 1, 2, 3, 4]


def test_a_browser_recording_has_no_duration(tmp_path):
    path = write_clock(tmp_path / "a.webm", codec="libvpx", container_options={"live": "1"})
    with av.open(path) as container:
        assert container.duration is None
    video = Video(Source(path))
    assert video.end == pytest.approx(6)
    assert shown(video, [0, 5.8]) == [0, 145]


def test_start_and_end_count_from_the_first_frame(tmp_path):
    path = write_clock(tmp_path / "a.mts", ticks=list(range(250, 600)))
    assert [told(image) for image in images(path, start=2, end=3)] == list(range(300, 325))
    assert Video(Source(path, start=2, end=15)).end == pytest.approx(14)
    with pytest.raises(UserError, match=r"`end` is 99 s, but the file ends at 14\.0 s"):
        Video(Source(path, end=99))
    with pytest.raises(UserError, match="no frame from 20 s"):
        Video(Source(path, start=20))


def test_a_trim_by_edit_list_hides_the_frames_before_it(tmp_path):
    path = write(tmp_path / "a.mp4", map(clock, range(100)), ticks=range(-12, 88), options=B_FRAMES)
    assert [told(image) for image in images(path)] == list(range(12, 100))


def test_joined_camcorder_files_follow_on_though_their_size_changes(tmp_path):
    first = write(tmp_path / "1.mts", (clock(n) for n in range(50)))
    second = write(tmp_path / "2.mts", (clock(n, 192, 64) for n in range(50, 100)))
    (tmp_path / "a.mts").write_bytes(first.read_bytes() + second.read_bytes())
    pictures = images(tmp_path / "a.mts")
    assert [told(image) for image in pictures] == list(range(100))
    assert {image.shape for image in pictures} == {(64, 96, 3)}
    assert not pictures[-1][:15].any()  # The wider picture is fitted in, not squeezed.


@pytest.mark.parametrize("threads", [1, 3])
def test_clips_joined_in_a_mov_are_each_decoded_with_their_own_settings(tmp_path, threads):
    with av.open(tmp_path / "joined.mov", "w") as joined:
        for part, coding in enumerate(["cabac=1", "cabac=0:8x8dct=0"]):
            options = {"x264-params": f"keyint=30:bframes=0:{coding}"}
            frames = map(clock, range(150 * part, 150 * part + 150))
            with av.open(write(tmp_path / "part.mp4", frames, options=options)) as clip:
                own = clip.streams.video[0]
                packets = [packet for packet in clip.demux(own) if packet.size]
                if part:
                    kind = av.packet.packet_sidedata_type_from_literal("new_extradata")
                    settings = av.packet.PacketSideData(kind, own.codec_context.extradata_size)
                    settings.update(own.codec_context.extradata)
                    packets[0].set_sidedata(settings)
                else:
                    stream = joined.add_stream_from_template(own)
                for packet in packets:
                    packet.pts = packet.dts = packet.pts + part * own.duration
                    packet.stream = stream
                    joined.mux(packet)
    numbers = [5, 95, 200, 245, 290]
    assert shown(Video(Source(tmp_path / "joined.mov")), np.divide(numbers, 25), threads) == numbers
    assert told(images(tmp_path / "joined.mov", start=10)[0]) == 250


@pytest.mark.parametrize(("suffix", "codec", "options"), CONTAINERS)
def test_every_picture_is_the_same_on_any_number_of_cores(tmp_path, suffix, codec, options):
    video = Video(Source(write_clock(tmp_path / f"a.{suffix}", 150, codec, options=options)))
    places = np.array([0, 5, 28, 33, 62, 91, 92, 149])
    one, many = ([p.rgb() for p in video.pictures(places, threads)] for threads in (1, 3))
    assert np.array_equal(one, many)
    assert [told(image) for image in many] == places.tolist()


def test_a_stream_that_opens_between_keyframes_starts_at_the_next(tmp_path):
    data = write_clock(tmp_path / "a.ts", options=B_FRAMES).read_bytes()
    (tmp_path / "b.ts").write_bytes(data[len(data) // 188 // 10 * 188 :])
    assert [told(image) for image in images(tmp_path / "b.ts")] == list(range(30, 150))


def noisy(path, frames=200, **settings):
    rng = np.random.default_rng(0)
    pictures = (clock(n) + rng.integers(0, 30, (64, 96, 1), np.uint8) for n in range(frames))
    return write(path, pictures, options=B_FRAMES, **settings)


def assert_the_advice_works(path, low, high, threads=1):
    with pytest.raises(UserError, match=r"only the first [\d.]+ s of 8.0 s decode") as raised:
        images(path, threads)
    end = float(re.search(r"set `end` to ([\d.]+) ", str(raised.value))[1])
    assert low < end < high
    numbers = [told(image) for image in images(path, threads, end=end)]
    assert numbers == list(range(int(np.ceil(end * 25 - 1e-6))))


@pytest.mark.parametrize("share", [0.41, 0.5, 0.57])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_truncated_file_says_how_much_decodes_and_that_part_works(tmp_path, suffix, share):
    more = {"container_options": {"movflags": "faststart"}} if suffix == "mp4" else {}
    path = noisy(tmp_path / f"a.{suffix}", **more)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert_the_advice_works(path, 8 * share - 1, 8 * share + 0.5)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("suffix", ["mp4", "mts"])
def test_damage_in_the_middle_is_located(tmp_path, suffix, threads):
    path = noisy(tmp_path / f"a.{suffix}")
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 4000] = bytes(4000)
    path.write_bytes(data)
    assert_the_advice_works(path, 3, 4.5, threads)
    assert told(images(path, start=6)[0]) == 150


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_sound_that_outlasts_the_picture_is_not_damage(tmp_path, suffix):
    def add_sound(container, _):
        sound = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 64_000), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        container.mux([*sound.encode(frame), *sound.encode(None)])

    path = write_clock(tmp_path / f"a.{suffix}", 100, setup=add_sound)
    assert Video(Source(path)).end == pytest.approx(4)


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.mp4"])
def test_a_playlist_is_not_followed(tmp_path, name):
    write_clock(tmp_path / "a.ts", 25)
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"
    (tmp_path / name).write_text(hls if "m3u8" in name else "ffconcat version 1.0\nfile a.ts\n")
    with pytest.raises(UserError, match="not playlists"):
        Video(Source(tmp_path / name))


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_the_default_track_is_read_though_another_is_first_and_longer(tmp_path, suffix):
    with av.open(tmp_path / f"a.{suffix}", "w") as container:
        streams = [container.add_stream("mpeg4", 25, width=96, height=64) for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default.value
        for stream, numbers in zip(streams, [range(500, 600), range(25)], strict=True):
            for image in map(clock, numbers):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            container.mux(stream.encode(None))
    assert [told(image) for image in images(tmp_path / f"a.{suffix}")] == list(range(25))


def write_wav(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))


def write_without_index(path):
    path.write_bytes(noisy(path, 50).read_bytes()[:5000])


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("a.wav", write_wav, "only sound"),
        ("sound.mp4", write_wav, "only sound"),
        ("a.h264", lambda path: write_clock(path, 25), "no container and so no times"),
        ("raw.mp4", lambda path: write_clock(path, 25, format="h264"), "no container"),
        ("a.mjpeg", lambda path: write_clock(path, 25, "mjpeg"), "no container"),
        ("a.png", lambda path: Image.fromarray(clock(0)).save(path), "a picture"),
        ("a.jpg", lambda path: Image.fromarray(clock(0)).save(path), "a picture"),
        ("a.csv", lambda path: path.write_text("time,left_wrist_x\n0,1"), "use data=bsl"),
        ("page.mp4", lambda path: path.write_text("<html>Sign in</html>"), "text, not a video"),
        ("a.zip", lambda path: path.write_bytes(b"PK\3\4" + bytes(99)), "it is not a video"),
        ("frames", lambda path: path.mkdir(), "a folder"),
        ("a.mp4", write_without_index, "cut short"),
    ],
)
def test_a_file_that_is_no_video_is_called_what_it_is(tmp_path, name, save, cause):
    save(tmp_path / name)
    with pytest.raises(UserError, match=cause) as raised:
        Video(Source(tmp_path / name))
    assert ("cut short" in str(raised.value)) == (cause == "cut short")


def test_a_name_is_never_read_as_a_protocol(tmp_path, monkeypatch):
    write_clock(tmp_path / "a.mp4", 25).rename(tmp_path / "concat:visit 10:30 %d.mp4")
    monkeypatch.chdir(tmp_path)
    assert len(images(type(tmp_path)("concat:visit 10:30 %d.mp4"))) == 25
    with pytest.raises(UserError, match="no such video file"):
        Video(Source(type(tmp_path)("file:a.mp4")))


def test_too_large_a_picture_is_refused(tmp_path):
    path = write(tmp_path / "a.avi", [np.zeros((16, 8200, 3), np.uint8)], "mjpeg")
    with pytest.raises(UserError, match=r"8200x16.*8192"):
        Video(Source(path))


@pytest.mark.parametrize("muxing", [{}, {"live": "1"}])
def test_too_long_a_video_is_refused_unless_it_has_an_end(tmp_path, muxing):
    path = tmp_path / "a.mkv"
    write_clock(path, 430, "mjpeg", rate=Fraction(1, 60), container_options=muxing)
    with pytest.raises(UserError, match="6 hours"):
        Video(Source(path))
    assert len(Video(Source(path, end=600)).times) == 10
