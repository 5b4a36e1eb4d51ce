"""`check`: a page to look at before hours are spent."""

from functools import partial
from pathlib import Path

from dementia_lightning.cli.config import cache_of, cohort_of, excludes, extractor_of, for_preparing
from dementia_lightning.cohort.manifest import refuse_duplicates
from dementia_lightning.errors import UserError, refuse
from dementia_lightning.features.preparation import OR_EXCLUDE, attempt_each, digests, said_once
from dementia_lightning.features.preview import preview
from dementia_lightning.features.repeats import refuse_repeats
from dementia_lightning.files import write_text
from dementia_lightning.parallel import cores
from dementia_lightning.progress import duration, say, size
from dementia_lightning.reporting.check_page import TITLE, check_page, concerns, shown_of
from dementia_lightning.reporting.checked import Checked
from dementia_lightning.reporting.page import is_our_page
from dementia_lightning.reporting.wording import counted
from hydra_plugins.dementia_lightning_grid import GridSweeper


def sweep(sweeper: GridSweeper) -> None:
    """Write the page for the first configuration, and fail if anything would stop `train`."""
    config = for_preparing(sweeper)[0]
    extractor, cache, problems = extractor_of(config), cache_of(config), []
    page = Path(config["output"]) / "check.html"
    if page.exists() and not is_our_page(page, TITLE):
        raise UserError(f"{page} would be overwritten. Choose another output.")
    try:
        cohort = cohort_of(config, labelled=True, layout=extractor.layout)
    except UserError as error:
        # The recordings are worth a look all the same.
        problems += str(error).splitlines()
        try:
            cohort = cohort_of(config, labelled=False, layout=extractor.layout)
        except UserError:
            raise error from None
        say("The manifest has problems, which are listed at the end.")
    for note in cohort.notes:
        say(note)
    try:
        refuse_duplicates(cohort.recordings, digests(cohort.recordings, cache))
        extractor.check_cohort(cohort.recordings, cache)
    except UserError as error:
        problems += str(error).splitlines()

    previews = attempt_each(partial(preview, extractor), cohort.recordings, cache, "Checking")
    pairs = list(zip(cohort.recordings, previews, strict=True))
    unusable = said_once(pair for pair in pairs if isinstance(pair[1], UserError))
    seen = [(r, found) for r, found in pairs if not isinstance(found, UserError)]
    try:
        refuse_repeats([r for r, _ in seen], [found.likeness for _, found in seen])
    except UserError as error:
        problems += str(error).splitlines()
    samples = sum(found.samples for _, found in seen)
    cost = (
        f"Preparing about {counted(samples, 'sample')} with an empty cache takes roughly "
        f"{duration(sum(found.core_seconds for _, found in seen) / cores())} on "
        f"{counted(cores(), 'core')}, and {size(samples * extractor.bytes_per_sample())} of disk. "
        "The train command estimates a long sweep before it starts."
    )
    checked = [Checked(recording, found, extractor) for recording, found in pairs]
    write_text(page, check_page(cohort, checked, problems, cost))
    say("\n".join([*concerns(checked), cost, f"The page shows {shown_of(checked)}: {page}"]))
    if excludes(config):
        for line in unusable:
            say(f"To be left out: {line}")
    elif unusable:
        problems += [*unusable, OR_EXCLUDE]
    refuse(problems)
