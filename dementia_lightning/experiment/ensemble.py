"""`ensemble=true`: the mean probability of a sweep's models, as one more run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import pandas as pd

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.metrics import evaluate
from dementia_lightning.evaluation.votes import levels
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.folder import Run, RunInfo
from dementia_lightning.runs.tables import PREDICTION_COLUMNS, TableName

_KEYS = ["split", "repeat", "fold", "participant", "label"]
_OF_THE_FIRST_MEMBER = set(get_args(TableName)) - {"predictions", "curves"}
TOO_FEW = (
    "ensemble=true needs at least two models on the same people and folds. Sweep a key, as in "
    "-m model=linear,svm."
)


def write_ensembles(runs: Sequence[Run]) -> list[Run]:
    """One ensemble of each comparable group of models among these finished runs.

    No member is picked by its score, so the ensemble's own needs no more correction than a run's.
    """
    models = [run for run in runs if not (run.info.baseline or run.info.members)]
    groups = grouped(sorted(models, key=lambda run: run.name), lambda run: run.info.comparable)
    return [write_ensemble(members) for members in groups.values() if len(members) > 1]


def write_ensemble(members: Sequence[Run]) -> Run:
    """The mean of these runs, as a run beside them."""
    first, info = members[0], _info(members)
    # With the members' results in its name, a repaired member gives a new ensemble if it differs.
    identity = fingerprint([(member.name, member.info.results) for member in members])[:10]
    run = Run(first.path.with_name("-".join(["ensemble", *["debug"] * info.debug, identity])))
    if run.is_done():
        return run
    run.path.mkdir(mode=0o700, exist_ok=True)
    predictions = _mean_of(members)
    run.write_table("predictions", predictions)
    run.write_table("curves", pd.DataFrame(columns=["repeat", "fold", "epoch", "train_loss"]))
    for name in sorted(_OF_THE_FIRST_MEMBER):
        if first.has_table(name):
            run.write_table(name, first.table(name))
    run.write_metrics(evaluate(predictions, info.decision, optimistic=info.optimistic))
    run.write_info(replace(info, files=run.checksums()))
    return run


def _info(members: Sequence[Run]) -> RunInfo:
    infos = [member.info for member in members]
    shared = ("protocol", "version")
    settings = {k: v for k, v in infos[0].settings.items() if k.partition(".")[0] in shared}
    return replace(
        infos[0],
        settings={"model": "ensemble", **settings},
        data_hash=fingerprint(sorted({info.data_hash for info in infos})),
        decision="mean",
        optimistic=any(info.optimistic for info in infos),
        searched=any(info.searched for info in infos),
        fits=0,
        has_models=True,
        preprocessing={},
        code={},
        source="",
        covariates="",
        reads=list(dict.fromkeys(view for info in infos for view in info.reads)),
        devices=sorted({device for info in infos for device in info.devices}),
        members=[member.name for member in members],
    )


def _mean_of(members: Sequence[Run]) -> pd.DataFrame:
    """A row for each participant and fold, since the members need not share their samples."""
    people = [
        levels(table, member.info.decision, split)["participant"].assign(split=split)
        for member in members
        for table in [member.table("predictions")]
        for split in table["split"].unique()
    ]
    mean = pd.concat(people).groupby(_KEYS, as_index=False)["score"].mean()
    return mean.assign(recording=mean["participant"], sample=0)[PREDICTION_COLUMNS]
