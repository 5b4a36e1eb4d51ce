"""`prepare`: recordings to samples, and their measures as CSV."""

from pathlib import Path

from dementia_lightning.cli import config as parts
from dementia_lightning.cli.launching import prepare_in_jobs
from dementia_lightning.errors import UserError
from dementia_lightning.features import tables
from dementia_lightning.features.preparation import Prepared, prepare, said_once
from dementia_lightning.features.unusable import find_unusable, without
from dementia_lightning.files import write_csv
from dementia_lightning.progress import say
from dementia_lightning.reporting.wording import counted
from dementia_lightning.runs.overwriting import check_output
from hydra_plugins.dementia_lightning_grid import GridSweeper

_HEADERS = {
    "measures.csv": "participant,recording,sample,label,time",
    "recordings.csv": "participant,recording,label,age,sex,site,visit,format",
}


def sweep(sweeper: GridSweeper) -> None:
    """Prepare the cohort in each distinct way that the sweep needs."""
    ways = {
        (parts.extractor_of(c), str([c["data"].get(key) for key in parts.MANIFEST_KEYS])): c
        for c in parts.for_preparing(sweeper)
    }
    for (extractor, _), config in ways.items():
        if config["output"] and len(ways) > 1:
            raise UserError("output holds one set of measures. Give each data key one value.")
        if config["output"]:
            check_output(Path(config["output"]), _HEADERS, Path(config["data"]["manifest"]))
        cohort = parts.cohort_of(config, labelled=False, layout=extractor.layout)
        for note in cohort.notes:
            say(note)
        cache = parts.cache_of(config)
        prepare_in_jobs(sweeper, cohort.recordings, extractor, cache)
        while parts.excludes(config) and (
            unusable := find_unusable(cohort.recordings, extractor, cache)
        ):
            causes = said_once((each.recording, each.message) for each in unusable)
            say("\n".join(f"Left out {cause}" for cause in causes))
            if not (cohort := without(cohort, unusable)[0]).recordings:
                raise UserError("No recording can be used.")
        prepared = prepare(cohort.recordings, extractor, cache)
        samples = counted(sum(map(len, prepared.samples)), "sample")
        summary = (
            f"{samples} of {counted(len(cohort.recordings), 'recording')} are in {cache.root}."
        )
        say("\n".join([*prepared.notes(), summary]))
        if config["output"]:
            _export(prepared, Path(config["output"]))
        cache.trim()


def _export(prepared: Prepared, folder: Path) -> None:
    measures = tables.measures_table(prepared)
    measures = measures.join(prepared.extractor.derived_measures(measures, measures))
    for name, table in ("measures", measures), ("recordings", tables.recordings_table(prepared)):
        write_csv(folder / f"{name}.csv", table.astype({"label": "Int64"}))
    say(f"Measures: {folder / 'measures.csv'}")
