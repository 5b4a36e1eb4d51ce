"""Scoring new recordings with a run's fold models, or with an ensemble of runs."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning import DISCLAIMER
from dementia_lightning.cache import Cache
from dementia_lightning.code import forget_imports
from dementia_lightning.cohort.inputs import read_input
from dementia_lightning.cohort.records import Layout, Recording
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.evaluation.votes import decide
from dementia_lightning.experiment.devices import choose_device, device_name
from dementia_lightning.experiment.members import Folds
from dementia_lightning.experiment.preprocessing import covariates_read, extractor_of
from dementia_lightning.experiment.provenance import Provenance, check_code, verdict_of
from dementia_lightning.experiment.scoring import Scored, Scorer, spread
from dementia_lightning.pretrained import models_from
from dementia_lightning.reporting.choice import find_run
from dementia_lightning.reporting.explanation import Reasons
from dementia_lightning.reporting.prediction_page import prediction_page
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
        output: A folder for `predictions.csv`, the other tables and `predictions.html`.
        min_usable: There is no score where a smaller share of the recording was usable: by
            default 0.5 for face video, and 0.2 for signing, where resting hands are out of view.
        explain: Whether to write the page, which shows faces.
        root: Where a manifest's paths start.
        columns: A manifest's own headers.
        cache: The user's cache by default.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        allow_changed_code: Whether to go on if the run's code has been edited since training.
        **options: `subject`, `mirrored`, `start`, `end`, `fps`, `picture_size`, `speaker` and
            `transcript`, as in a manifest.
    """
    found, cache, source = find_run(run), cache or Cache(), Path(input).expanduser()
    folder = None if output is None else Path(output).expanduser()
    if folder:
        check_prediction_files(folder, source)
    if min_usable is not None:
        require_number("min_usable", min_usable, 0, 1)
    forget_imports([Path.cwd()], only_if_edited=True)  # What is checked must be what runs.
    info, runs, chosen = found.info, found.members() or [found], choose_device(device)
    notes = [DISCLAIMER, *["The model was trained on synthetic data."] * info.synthetic]
    changed = [note for each in runs for note in check_code(each, allow_changed=allow_changed_code)]
    verdict, extractors = verdict_of(found), [extractor_of(r.info.preprocessing) for r in runs]
    layouts = [
        replace(extractor.layout, covariates=covariates_read(each.info))
        for each, extractor in zip(runs, extractors, strict=True)
    ]
    inputs = _inputs(source, options, root, columns, layouts)
    scorers = [
        Scorer(each, Provenance.of(each), extractor, recordings, cache, verdict.threshold)
        for each, extractor, recordings in zip(runs, extractors, inputs, strict=True)
    ]

    bundled, left_out = found.path / "models", dict[str, Folds]()
    with models_from(bundled) if bundled.is_dir() else nullcontext():
        for scorer in scorers:  # Whomever one run recognises, all of them trained on.
            left_out |= {w: f & left_out.get(w, f) for w, f in scorer.recognised().items()}
        each_run, mapped = [], set[str]()
        for scorer in scorers:  # In an ensemble, the first run that reads a view pictures it.
            reads = set(scorer.run.info.reads)
            is_new = not (reads and reads <= mapped)
            scored = scorer.score(left_out, chosen, min_usable, bool(folder and explain), is_new)
            mapped |= {m.view for each in scored.explanation.values() for m in each.heat_maps}
            each_run.append(scored)
    scored = _mean_of(info, each_run, verdict.threshold) if info.members else each_run[0]

    unrecognised = False if any(s.provenance.members.knows_recordings for s in scorers) else None
    in_cohort = [where in left_out or unrecognised for where in scored.recordings.index]
    notes += [note for scorer in scorers for note in scorer.provenance.unknowns()]
    results = scored.recordings.join(spread(scored.folds, verdict.threshold))
    predictions = Predictions.of(
        results.assign(in_cohort=in_cohort).reset_index(drop=True),
        scored.samples,
        scored.contributions,
        verdict,
        " ".join(dict.fromkeys(notes + changed)),
        device_name(chosen) if chosen.type == "cpu" else f"{chosen} ({device_name(chosen)})",
    )
    if folder:
        page = prediction_page(info, predictions, scored.explanation) if explain else None
        predictions.write(folder, page)
    cache.trim()
    return predictions


def _inputs(
    source: Path,
    options: Mapping[str, Any],
    root: str | Path | None,
    columns: Mapping[str, str | None] | None,
    layouts: Sequence[Layout],
) -> list[Sequence[Recording]]:
    """The recordings as each run reads them. An ensemble's runs must find the same rows."""
    several = (
        "This ensemble reads several kinds of input. Give input= a manifest that has them all."
    )
    is_mixed = len({layout.columns for layout in layouts}) > 1
    try:
        found = {each: read_input(source, options, root, columns, each) for each in set(layouts)}
    except UserError as error:
        raise UserError(f"{error}\n{several}") if is_mixed else error from None
    if len({frozenset(r.where for r in recordings) for recordings in found.values()}) > 1:
        raise UserError(several)
    return [found[layout] for layout in layouts]


def _mean_of(info: RunInfo, members: Sequence[Scored], threshold: float | None) -> Scored:
    """An ensemble's results. A recording has a score only if every member gave it one."""
    rows = pd.concat([member.recordings for member in members])
    by_row = rows.groupby(level=0, sort=False)
    table = by_row.first().assign(**by_row[["usable", "samples", "fold_models"]].min())
    refusals = rows["status"][rows["status"] != OK].groupby(level=0).first()
    table["status"] = refusals.reindex(table.index, fill_value=OK)
    is_scored = table["status"] == OK
    table["score"] = by_row["score"].mean().where(is_scored)
    scores = table["score"].fillna(0)
    decisions = [info.labels[decide(np.array([score]), "mean", threshold)] for score in scores]
    table["decision"] = pd.Series(decisions, table.index, object).where(is_scored)
    table["fold_models"] = table["fold_models"].where(is_scored)
    table["samples_positive"] = pd.Series(dtype="Int64")  # Its runs need not share their samples.
    folds = pd.concat([member.folds for member in members]).groupby(level=0).mean()

    named = dict(zip(info.members, members, strict=True))
    samples = pd.concat(
        [m.samples.assign(run=name) for name, m in named.items()], ignore_index=True
    )
    linear = {name: m.contributions for name, m in named.items() if m.contributions is not None}
    terms = pd.concat(linear, names=["run"]).reorder_levels([1, 2, 0]) if linear else None
    reasons = {
        recording: Reasons.mean_of({name: m.explanation[recording] for name, m in named.items()})
        for recording in table["recording"][is_scored]
        if all(recording in member.explanation for member in members)
    }
    return Scored(table, samples, terms, reasons, folds.reindex(table.index[is_scored]))
