"""Small videos for tests. A clock's brightness tells the number of its frame."""

from fractions import Fraction

import av
import numpy as np

from dementia_lightning.cohort.records import Source
from dementia_lightning.video.reader import Video

BITS = 12


def clock(number, width=96, height=64):
    """A bar for each bit of the number, so that no codec's rounding can change it."""
    bars = np.array([220 if number >> bit & 1 else 30 for bit in range(BITS)], np.uint8)
    return np.tile(np.repeat(bars, width // BITS)[None, :, None], (height, 1, 3))


def told(image):
    bars = image[len(image) // 2, :, 1].reshape(BITS, -1).mean(axis=1)
    return int((bars > 125) @ (1 << np.arange(BITS)))


def interlaced(frame, order):
    frame, graph = frame.reformat(format="yuv420p"), av.filter.Graph()
    source = graph.add_buffer(None, frame.width, frame.height, "yuv420p", time_base=frame.time_base)
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def write(
    path,
    images,
    codec="libx264",
    *,
    rate=25,
    ticks=None,
    options=None,
    setup=None,
    fields=None,
    **more,
):
    """Write RGB images at `ticks` of 1/rate seconds. `setup(container, stream)` may add to it."""
    images = iter(images)
    first = next(images)
    with av.open(str(path), "w", **more) as container:
        stream = container.add_stream(codec, rate, options or {})
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.thread_count = 1
        if setup:
            setup(container, stream)
        for number, image in enumerate([first, *images]):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts, frame.time_base = ticks[number] if ticks else number, 1 / Fraction(rate)
            container.mux(stream.encode(interlaced(frame, fields) if fields else frame))
        container.mux(stream.encode(None))
    return path


def write_clock(path, frames=150, codec="libx264", **settings):
    return write(path, map(clock, settings.get("ticks") or range(frames)), codec, **settings)


def images(path, threads=1, **reading):
    video = Video(Source(path, **reading))
    return [picture.rgb() for picture in video.pictures(np.arange(len(video.times)), threads)]
