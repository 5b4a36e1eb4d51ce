"""Scoring new recordings with a run's fold models."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning import DISCLAIMER
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.inputs import read_input
from dementia_lightning.cohort.records import Recording
from dementia_lightning.data.batches import Columns
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.evaluation.votes import decide
from dementia_lightning.experiment.devices import choose_device, device_name
from dementia_lightning.experiment.doubts import Doubts
from dementia_lightning.experiment.fold_models import FoldModels
from dementia_lightning.experiment.members import Folds
from dementia_lightning.experiment.preprocessing import extractor_of
from dementia_lightning.experiment.provenance import Provenance, check_code
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.features.preparation import Prepared, attempt_each
from dementia_lightning.features.samples import Samples
from dementia_lightning.features.tables import measures_table, samples_table
from dementia_lightning.parallel import cores
from dementia_lightning.pretrained import models_from
from dementia_lightning.reporting.choice import find_run
from dementia_lightning.reporting.pictures import Picture, heated, view_picture
from dementia_lightning.reporting.prediction_page import MOST_EXPLAINED, prediction_page
from dementia_lightning.reporting.predictions import OK, Predictions, check_prediction_files
from dementia_lightning.runs.folder import RunInfo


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
    device: str = "auto",
    allow_changed_code: bool = False,
    **options: Any,
) -> Predictions:
    """Score recordings, preprocessed as the run's cohort was. Not a medical device.

    Args:
        run: A run, a sweep (its best model) or a bundle.
        input: A recording, a folder of them, or a manifest, which needs no labels.
        output: A folder for `predictions.csv`, `samples.csv` and `predictions.html`.
        min_usable: There is no score where a smaller share of the recording was usable: by
            default 0.5 for face video, and 0.2 for signing, where resting hands are out of view.
        explain: Whether to write the page, which shows faces.
        root: Where a manifest's paths start.
        columns: A manifest's own headers.
        cache: The user's cache by default.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        allow_changed_code: Whether to go on if the run's code has been edited since training.
        **options: `subject`, `mirrored`, `start`, `end` and `fps`, as in a manifest.
    """
    found, cache, source = find_run(run), cache or Cache(), Path(input).expanduser()
    folder = None if output is None else Path(output).expanduser()
    if folder:
        check_prediction_files(folder, source)
    info, chosen = found.info, choose_device(device)
    changed = check_code(found, allow_changed=allow_changed_code)
    provenance, recordings = Provenance.of(found), read_input(source, options, root, columns)
    extractor = extractor_of(info.preprocessing)
    min_usable = extractor.min_usable if min_usable is None else min_usable
    require_number("min_usable", min_usable, 0, 1)

    bundled = found.path / "models"
    with models_from(bundled) if bundled.is_dir() else nullcontext():
        models = FoldModels(found, chosen)
        made = attempt_each(extractor.samples, recordings, cache, "Preparing")
        left_out = provenance.members.recognise(
            recordings, made, lambda whole: extractor.samples(whole, cache, cores())
        )
        doubts = Doubts(extractor, info.preprocessing, provenance.ranges, models, min_usable)
        table = pd.DataFrame(
            _row(*each, doubts) for each in zip(recordings, made, left_out, strict=True)
        ).astype({"decision": object, "samples": "Int64", "fold_models": "Int64"})
        good = table.index[table["status"] == OK]
        prepared = Prepared(extractor, [recordings[i] for i in good], [made[i] for i in good])
        views = models.batches(prepared) if len(good) else None

    samples = samples_table(prepared).drop(columns="label")
    if views:
        scores = models.scores(views, TrunkOutputs(prepared, cache))
        samples = _with_scores(samples, scores, prepared, [left_out[i] for i in good])
        for row, (_, own) in zip(good, samples.groupby("recording", sort=False), strict=True):
            table.loc[row, ["score", "decision", "fold_models"]] = (
                own["score"].mean(),
                info.labels[decide(own["score"].to_numpy(), info.decision)],
                len(_folds_used(own)),
            )
    unrecognised = False if provenance.members.knows_recordings else None
    notes = [DISCLAIMER, *["The model was trained on synthetic data."] * info.synthetic]
    predictions = Predictions.of(
        table.assign(in_cohort=[unrecognised if f is None else True for f in left_out]),
        samples,
        provenance.verdict,
        " ".join([*notes, *provenance.unknowns(), *changed]),
        device_name(chosen) if chosen.type == "cpu" else f"{chosen} ({device_name(chosen)})",
    )
    if folder and explain:
        pictures = _evidence(models, views, predictions, info) if views else {}
        measures = measures_table(prepared) if views else None
        predictions.write(folder, prediction_page(info, predictions, measures, pictures))
    elif folder:
        predictions.write(folder, None)
    cache.trim()
    return predictions


def _row(
    recording: Recording, made: Samples | UserError, left_out: Folds | None, doubts: Doubts
) -> dict[str, Any]:
    row = {"recording": recording.name, "participant": recording.participant, "score": np.nan}
    row |= dict.fromkeys(["decision", "usable", "samples", "fold_models"], np.nan)
    if isinstance(made, UserError):
        return row | {"status": str(made)}
    status = doubts.about(recording, made, left_out) or OK
    return row | {"status": status, "usable": made.summary.usable, "samples": len(made)}


def _with_scores(
    samples: pd.DataFrame, scores: Any, prepared: Prepared, left_out: Sequence[Folds | None]
) -> pd.DataFrame:
    """The samples with `(samples, models)` scores, less those of models that know the person."""
    folds = range(scores.shape[1])
    by_recording = [[own is None or fold in own for fold in folds] for own in left_out]
    is_fair = np.repeat(by_recording, [len(each) for each in prepared.samples], axis=0)
    columns = {f"fold_{k}": np.where(is_fair[:, k], scores[:, k], np.nan) for k in folds}
    return samples.join(pd.DataFrame({"score": scores.mean(axis=1, where=is_fair), **columns}))


def _folds_used(samples: pd.DataFrame) -> list[int]:
    """The fold models that scored one recording's samples."""
    return [int(k) for k in np.flatnonzero(samples.filter(like="fold_").notna().any())]


def _evidence(
    models: FoldModels, views: Columns, predictions: Predictions, info: RunInfo
) -> dict[str, list[Picture]]:
    """For each recording, Grad-CAM on the sample that speaks most for its decision."""
    pictures = {}
    scored = predictions.recordings.query("status == @OK").head(MOST_EXPLAINED)
    for name, decision in zip(scored["recording"], scored["decision"], strict=True):
        own = predictions.samples[predictions.samples["recording"] == name]
        positive = decision == info.labels[1]
        sample = int(own["score"].idxmax() if positive else own["score"].idxmin())
        evidence = models.evidence(views, sample, _folds_used(own), positive=positive)
        pictures[name] = [
            Picture(f"{view} at {own['time'][sample]:.0f} s", heated(view_picture(image), heat))
            for view, (image, heat) in evidence.items()
        ]
    return pictures
