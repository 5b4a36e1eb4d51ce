"""`cache`: show it, trim it, or forget a participant."""

from collections import Counter

from dementia_lightning.cli.config import Config, cache_of, cohort_of
from dementia_lightning.cohort.records import Layout
from dementia_lightning.cohort.rows import FILES
from dementia_lightning.errors import UserError
from dementia_lightning.features.preparation import digests
from dementia_lightning.progress import say, size
from dementia_lightning.reporting.wording import counted


def main(config: Config) -> None:
    """Do what was asked, then show what is left."""
    cache = cache_of(config)
    if config["forget"] is not None:
        _forget(config)
    if config["trim"]:
        say(f"Trimmed {size(cache.trim())}.")
    stored, sizes = cache.stored(), Counter[str]()
    for entry in stored:
        sizes[entry.kind] += entry.size
    recordings = counted(len({entry.folder.parent for entry in stored}), "recording")
    say(f"{cache.root}: {size(sizes.total())} of {cache.limit_gb:g} GB, from {recordings}")
    for kind, total in sizes.most_common():
        say(f"  {kind:12} {size(total)}")


def _forget(config: Config) -> None:
    if config["data"]["manifest"] is None:
        raise UserError(
            "The cache holds no ids. Give data.manifest, to find whose files to forget."
        )
    participant, cache = str(config["forget"]), cache_of(config)
    theirs = [
        recording
        for layout in (Layout((first, *FILES), is_spoken=True) for first in FILES)
        for recording in cohort_of(
            config, labelled=False, only=participant, layout=layout
        ).recordings
    ]
    say(
        f"Forgot {size(cache.forget(digests(theirs, cache)))} made from participant {participant}. "
        "Run folders, bundles and pages that were made with them are not touched."
    )
