"""Scoring new recordings with a run's fold models."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dementia_lightning import DISCLAIMER
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.inputs import read_input
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.evaluation.votes import decide
from dementia_lightning.experiment.preprocessing import extractor_of, unmeasured
from dementia_lightning.features.preparation import Prepared, attempt_each
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.features.tables import measures_table, samples_table
from dementia_lightning.files import write_csv, write_text
from dementia_lightning.parallel import cores
from dementia_lightning.pretrained import models_from
from dementia_lightning.processes import head_start
from dementia_lightning.reporting.pictures import Picture, heated, view_picture
from dementia_lightning.reporting.prediction_page import MOST_EXPLAINED, prediction_page
from dementia_lightning.reporting.wording import listed
from dementia_lightning.runs.folder import Run, check_output
from dementia_lightning.runs.sweep import find_run

if TYPE_CHECKING:
    from dementia_lightning.data.batches import Columns
    from dementia_lightning.experiment.ensemble import Ensemble

OK = "ok"
_COLUMNS = ["recording", "participant", "score", "decision", "status", "usable", "samples"]


@dataclass(frozen=True)
class Predictions:
    """What `predict` found.

    Attributes:
        recordings: A row per recording: `score` (the mean of the fold models), `decision`,
            `usable`, and `status`, which is `ok` or the reason why there is no score.
        samples: The scores over time, with each fold model's own as `fold_K`.
    """

    recordings: pd.DataFrame
    samples: pd.DataFrame


def predict(
    run: str | Path,
    input: str | Path,
    output: str | Path | None = None,
    *,
    min_usable: float | None = None,
    explain: bool = True,
    root: str | Path | None = None,
    columns: Mapping[str, str | None] | None = None,
    cache: Cache | None = None,
    fork: bool = False,
    **options: Any,
) -> Predictions:
    """Score recordings, preprocessed as the run's cohort was. Not a medical device.

    Args:
        run: A run, a sweep (its best run) or a bundle.
        input: A recording, a folder of them, or a manifest, which needs no labels.
        output: A folder for `predictions.csv`, `samples.csv` and `predictions.html`.
        min_usable: There is no score where a smaller share of the recording was usable: by
            default 0.5 for face video, and 0.2 for signing, where resting hands are out of view.
        explain: Whether to write the page, which shows faces.
        root: Where a manifest's paths start.
        columns: A manifest's own headers.
        cache: The user's cache by default.
        fork: Whether a forked process starts preparing while torch is imported, which saves
            seconds. That is safe only in a program that has done no other work yet.
        **options: `subject`, `mirrored`, `start`, `end` and `fps`, as in a manifest.
    """
    found, cache = find_run(run), cache or Cache()
    if output is not None:
        headers = {
            "predictions.csv": ",".join(_COLUMNS),
            "samples.csv": "participant,recording,sample,time",
        }
        check_output(Path(output).expanduser(), headers, Path(input).expanduser())
    recordings = read_input(Path(input).expanduser(), options, root, columns)
    extractor = extractor_of(found.info.preprocessing)
    min_usable = extractor.min_usable if min_usable is None else min_usable
    require_number("min_usable", min_usable, 0, 1)
    bundled = found.path / "models"
    with models_from(bundled) if bundled.is_dir() else nullcontext():
        ensemble, made = _load_and_prepare(found, extractor, recordings, cache, fork=fork)
    doubt = partial(_doubt, found.info.preprocessing, ensemble.reads, min_usable)
    table = pd.DataFrame(
        [_row(*pair, doubt) for pair in zip(recordings, made, strict=True)],
        columns=_COLUMNS,
    ).astype({"decision": object, "samples": "Int64"})
    good = table.index[table["status"] == OK]
    prepared = Prepared(extractor, [recordings[i] for i in good], [made[i] for i in good])

    samples, measures, views = samples_table(prepared).drop(columns="label"), None, None
    if len(good):
        views = ensemble.batches(prepared)
        scores, measures = ensemble.scores(views, len(samples)), measures_table(prepared)
        folds = {f"fold_{fold}": column for fold, column in enumerate(scores.T)}
        samples = samples.assign(score=scores.mean(axis=1), **folds)
        for row, (_, own) in zip(good, samples.groupby("recording", sort=False), strict=True):
            is_positive = decide(own["score"].to_numpy(), found.info.decision)
            table.loc[row, ["score", "decision"]] = (
                own["score"].mean(),
                found.info.labels[is_positive],
            )
    predictions = Predictions(table.assign(note=caveat(found)), samples)

    if output is not None:
        folder = Path(output).expanduser()
        write_csv(folder / "predictions.csv", predictions.recordings)
        write_csv(folder / "samples.csv", samples)
        (folder / "predictions.html").unlink(missing_ok=True)
        if explain:
            pictures = _evidence(ensemble, views, predictions, found) if views is not None else {}
            page = prediction_page(found.info, predictions.recordings, samples, measures, pictures)
            write_text(folder / "predictions.html", page)
    cache.trim()
    return predictions


def caveat(run: Run) -> str:
    """The line that goes with every prediction."""
    return DISCLAIMER + " The model was trained on synthetic data." * run.info.synthetic


def _load_and_prepare(
    run: Run, extractor: Extractor, recordings: Sequence[Recording], cache: Cache, *, fork: bool
) -> tuple["Ensemble", list[Samples | UserError]]:
    first = recordings[0].source
    begin = partial(extractor.samples, first, cache, cores())
    with head_start(begin) if fork else nullcontext(lambda: None) as wait:
        from dementia_lightning.experiment.ensemble import Ensemble

        def samples(source: Source, cache: Cache, threads: int) -> Samples:
            if source is first:
                wait()
            return extractor.samples(source, cache, threads)

        return Ensemble(run), attempt_each(samples, recordings, cache, "Preparing")


def _row(
    recording: Recording, made: Samples | UserError, doubt: Callable[..., str | None]
) -> dict[str, Any]:
    row = {"recording": recording.name, "participant": recording.participant}
    if isinstance(made, UserError):
        return row | {"status": str(made)}
    status = doubt(recording, made) or OK
    return row | {"status": status, "usable": made.summary.usable, "samples": len(made)}


def _doubt(
    preprocessing: Mapping[str, Any],
    reads: Sequence[str],
    min_usable: float,
    recording: Recording,
    made: Samples,
) -> str | None:
    """Why a recording is too unlike the cohort's to be scored, if it is."""
    known = {*made.arrays, "metadata", *["demographics"] * bool(recording.age or recording.sex)}
    if lacking := [view for view in reads if view not in known]:
        return f'the model reads the view "{lacking[0]}", which this recording cannot give.'
    if (usable := made.summary.usable) < min_usable:
        return (
            f"the participant could be measured in only {usable:.0%} of it, and min_usable is "
            f"{min_usable:.0%}. Set `start` and `end` to the part that shows them."
        )
    needed = preprocessing["seconds_needed"]
    if (seconds := made.summary.footage.seconds or needed) < needed:
        return f"it lasts {seconds:g} s, and this model needs at least {needed:g} s."
    lacking = [name for name in unmeasured(made) if name in preprocessing["always_measured"]]
    if lacking and "measures" in reads:
        return (
            f"it lacks {listed(lacking)}, which the model reads and every training recording had."
        )
    return None


def _evidence(
    ensemble: "Ensemble", views: "Columns", predictions: Predictions, run: Run
) -> dict[str, list[Picture]]:
    """For each recording, Grad-CAM on the sample that speaks most for its decision."""
    pictures = {}
    scored = predictions.recordings.query("status == @OK").head(MOST_EXPLAINED)
    for name, decision in zip(scored["recording"], scored["decision"], strict=True):
        own = predictions.samples[predictions.samples["recording"] == name]
        positive = decision == run.info.labels[1]
        sample = int(own["score"].idxmax() if positive else own["score"].idxmin())
        pictures[name] = [
            Picture(
                f"{view} at {own['time'][sample]:.0f} s",
                heated(view_picture(image), heat),
            )
            for view, (image, heat) in ensemble.evidence(views, sample, positive=positive).items()
        ]
    return pictures
