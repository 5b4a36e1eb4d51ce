"""A quick look at a recording, and what preparing all of it would cost."""

import time
from dataclasses import replace
from pathlib import Path

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.features.samples import Extractor, Preview
from dementia_lightning.features.sources import digest_of


def preview(extractor: Extractor, source: Source, cache: Cache, threads: int) -> Preview:
    """The extractor's preview, timed on one core in an empty cache that is then deleted."""
    with cache.scratch(digest_of(source, cache)) as folder:
        start = time.perf_counter()
        found = extractor.preview(source, _Scratch(folder))
        return replace(found, core_seconds=(time.perf_counter() - start) / found.share)


class _Scratch(Cache):
    def digest(self, path: Path) -> str:
        return "preview"  # It holds one recording, so there is no need to read the file again.
