"""What identifies a source: its content, and the way in which it is read."""

from typing import Any

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.files import checksum


def reading(source: Source) -> dict[str, Any]:
    """The way a source is read, as part of a cache key. Its path is not."""
    unread = ("path", "row", "transcript", *["speaker"] * (not source.speaker))
    way = {name: value for name, value in vars(source).items() if name not in unread}
    if file := source.transcript:
        way["transcript"] = checksum(file) if file.is_file() else ""
    return way


def digest_of(source: Source, cache: Cache) -> str:
    """A hash of its content."""
    return source.row.digest if source.row else cache.digest(source.path)
