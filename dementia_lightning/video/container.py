"""Opening a local video file, and nothing else, within the stated limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from dementia_lightning.errors import UserError

MAX_SIDE = 8192
MAX_HOURS = 6

# FFmpeg would otherwise follow a playlist, whatever its name, to other files and to the network.
_ONLY_MEDIA = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,dv,flv,ogg,mxf",
}
# Cameras write tags in any encoding. PyAV 18 must be told to allow that, and 19 always does.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_DECODER = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file, and its first video stream that is not a cover picture."""
    if not path.is_file():
        raise UserError("there is no such video file. Give the path of a file on this machine.")
    if not path.stat().st_size:
        raise UserError("the file is empty. Copy it again from where it was recorded.")
    try:
        container = av.open(f"file:{path.absolute()}", container_options=_ONLY_MEDIA, **_ANY_TAGS)
    except OSError as error:
        raise UserError(f"the file cannot be read: {error.strerror}.") from error
    except av.FFmpegError as error:
        raise UserError(
            "none of the file decodes: it is not a video, or it was cut short before its index was "
            "written. Copy it again from where it was recorded. MP4, MOV, MKV, WebM, AVI, MTS, "
            "MPG, WMV, DV, FLV, OGV and MXF files are read, but not playlists."
        ) from error
    with container:
        moving = (
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        )
        stream = next(moving, None)
        if stream is None:
            raise UserError("the file has no picture, only sound or data. Give the video itself.")
        if not stream.codec_context:
            raise UserError("the video's codec is not one that FFmpeg reads. Save it as H.264.")
        require_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.options = dict(_DECODER)
        yield container, stream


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
            f"the video is longer than the limit of {MAX_HOURS} hours. "
            "Set `end` to use its first part, or cut it into shorter files."
        )


def damaged(sound: float, whole: float) -> UserError:
    """The error for a video of `whole` seconds that decodes up to the second `sound`."""
    end = int(sound * 10) / 10
    remedy = f", or set `end` to {end:g} in the manifest to use that part" if end else ""
    return UserError(
        f"the file is cut short or damaged: only the first {end:g} s of {whole:.1f} s decode. "
        f"Copy it again from where it was recorded{remedy}."
    )
