"""A video's picture quality, measured once for every extractor that reads it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from dementia_lightning.cache import Cache
from dementia_lightning.code import PARSING, code_of
from dementia_lightning.cohort.records import Source
from dementia_lightning.video.quality import Quality, is_video


def picture_quality(source: Source, cache: Cache, threads: int) -> Mapping[str, Any]:
    """The fields of `Quality`, if the source is a video."""
    if not is_video(source.path):
        return {}
    with PARSING:
        settings = [code_of(Quality), source.start, source.end]
    digest = cache.digest(source.path)
    return cache.entry(
        digest, "quality", settings, lambda _: asdict(Quality.of(source, threads))
    ).facts
