"""Opening a local video file, and nothing else, within the stated limits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dementia_lightning.cohort.sheets import SUFFIXES, text_encoding
from dementia_lightning.errors import UserError

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

MAX_SIDE = 8192
MAX_HOURS = 6

VIDEO_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,dv,flv,ogg,mxf"
SOUND_CONTAINERS = "wav,w64,mp3,flac,aac,aiff,caf,amr,ac3,au"
_FORMATS = (
    "MP4, MOV, MKV, WebM, AVI, MTS, MPG, WMV, DV, FLV, OGV and MXF files are read, "
    "but not playlists."
)
_NO_PICTURE = (
    "the file has no picture, only sound or data. Give the video itself, or use data=speech."
)
_NOT_READ = {
    SOUND_CONTAINERS: _NO_PICTURE,
    "h264,hevc,vvc,m4v,mpegvideo,mjpeg,obu": (
        "it is a raw video stream, which has no container and so no times for its frames. Put it "
        "in one at the camera's frame rate: ffmpeg -r RATE -i FILE -c copy FILE.mp4"
    ),
    "image2,jpeg_pipe,png_pipe,bmp_pipe,tiff_pipe,webp_pipe,gif,apng": (
        "it is a picture, not a video. Give the video itself."
    ),
    "ivf,nut,rm,swf,wtv,yuv4mpegpipe,dhav": f"its kind of container is not read. {_FORMATS}",
}
"""FFmpeg's names for other kinds of file, none of which leads on to another, and what to say."""
_FIRST_BOXES = (b"ftyp", b"mdat", b"moov", b"wide", b"free")
_OTHER_STARTS = (b"\x1aE\xdf\xa3", b"RIFF", b"FLV", b"OggS", b"0&\xb2u", b"\0\0\1\xba", b"\0" * 8)
"""How the containers that are read begin, and a file that was never filled."""
_DECODER = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file, and the video stream that a player shows: the default one, or else the first."""
    if path.is_dir():
        raise UserError("it is a folder, not a video. For a folder of keypoints, use data=bsl.")
    if not path.is_file():
        raise UserError("there is no such video file. Give the path of a file on this machine.")
    import av

    try:
        container = open_media(path, VIDEO_CONTAINERS)
    except av.FFmpegError as error:
        raise UserError(_why_unread(path)) from error
    with container:
        if (stream := shown_stream(container)) is None:
            raise UserError(_NO_PICTURE)
        if not stream.codec_context:
            raise UserError("the video's codec is not one that FFmpeg reads. Save it as H.264.")
        require_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.options = dict(_DECODER)
        yield container, stream


def open_media(path: Path, containers: str) -> InputContainer:
    """A local file in one of these containers. Any other raises FFmpeg's own error."""
    import av

    if not path.stat().st_size:
        raise UserError("the file is empty. Copy it again from where it was recorded.")
    # FFmpeg would otherwise follow a playlist, whatever its name, to other files and the network.
    only = {"protocol_whitelist": "file", "format_whitelist": containers}
    # Cameras write tags in any encoding. PyAV 18 must be told to allow that, and 19 always does.
    tags: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    try:
        file: InputContainer = av.open(f"file:{path.absolute()}", container_options=only, **tags)
    except OSError as error:
        raise UserError(f"the file cannot be read: {error.strerror}.") from error
    return file


def shown_stream(container: InputContainer) -> av.VideoStream | None:
    """The picture that a player shows, if there is one. An album's cover is none."""
    from av.stream import Disposition

    moving = (s for s in container.streams.video if Disposition.attached_pic not in s.disposition)
    return min(moving, key=lambda s: Disposition.default not in s.disposition, default=None)


def _why_unread(path: Path) -> str:
    """What a file is that does not open as a video."""
    import av

    with path.open("rb") as file:
        top = file.read(8)
        for formats, message in _NOT_READ.items():
            file.seek(0)
            options = {"protocol_whitelist": "none", "format_whitelist": formats}
            with suppress(av.FFmpegError, OSError), av.open(file, "r", container_options=options):
                return message
    if top[4:] in _FIRST_BOXES or top.startswith(_OTHER_STARTS):
        return (
            "none of the file decodes: it is damaged, or was cut short before its index was "
            "written. Copy it again from where it was recorded."
        )
    if path.suffix.lower() in (*SUFFIXES, ".json", ".pose", ".npy"):
        return (
            "it is a file of numbers or text, not a video. "
            "For keypoints use data=bsl, and for features data=table."
        )
    return f"it is {'text, ' * bool(text_encoding(path, 4096))}not a video. {_FORMATS}"


def require_size(width: int, height: int) -> None:
    """Refuse a picture past the limit."""
    if max(width, height) > MAX_SIDE:
        raise UserError(
            f"the picture is {width}x{height}, and the limit is {MAX_SIDE} pixels a side. "
            "Save the video at a smaller size."
        )


def require_length(seconds: float) -> None:
    """Refuse a recording past the limit."""
    if seconds > MAX_HOURS * 3600:
        raise UserError(
            f"the recording is longer than the limit of {MAX_HOURS} hours. "
            "Set `end` to use its first part, or cut it into shorter files."
        )


def damaged(sound: float, whole: float) -> UserError:
    """The error for a file of `whole` seconds that decodes up to the second `sound`."""
    end = int(sound * 10) / 10
    remedy = f", or set `end` to {end:g} in the manifest to use that part" if end else ""
    return UserError(
        f"the file is cut short or damaged: only the first {end:g} s of {whole:.1f} s decode. "
        f"Copy it again from where it was recorded{remedy}."
    )
