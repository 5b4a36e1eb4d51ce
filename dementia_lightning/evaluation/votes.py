"""From samples' scores to a score and a decision per recording and participant."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from dementia_lightning.errors import UserError
from dementia_lightning.runs.folder import Decision

Level = Literal["participant", "recording", "sample"]
LEVELS: tuple[Level, ...] = get_args(Level)

# A mean that is one half on paper can land a rounding error above it, and a tie is negative.
_HALF = 0.5 + 1e-12
_PARTICIPANT = ["repeat", "fold", "participant"]


def _scaled(scores: Any, decision: Decision) -> Any:
    """Scores on the scale on which they are averaged."""
    return logit(scores) if decision == "odds" else scores


def _unscaled(means: Any, decision: Decision) -> Any:
    return expit(means) if decision == "odds" else means


def mean_score(scores: NDArray[Any], decision: Decision, axis: int | None = None) -> Any:
    """The score of several samples or fold models together. NaN is passed over."""
    return _unscaled(np.nanmean(_scaled(scores, decision), axis=axis), decision)


def is_positive(support: Any) -> Any:
    """Whether a mean score, or a share of votes, is over one half."""
    return support > _HALF


def decide(scores: NDArray[Any], decision: Decision, threshold: float | None = None) -> bool:
    """Whether a recording is positive, from its samples' probabilities.

    `vote` needs a strict majority of samples over 0.5 (Lee et al., eq. 1), and the others a
    `mean_score` over 0.5 (Liang et al.). A tie is negative. With a `threshold`, the `mean_score`
    has to reach that instead.
    """
    scores = np.asarray(scores, np.float64)
    if threshold is not None:
        return bool(mean_score(scores, decision) >= threshold)
    return bool(mean_score(scores > 0.5 if decision == "vote" else scores, decision) > _HALF)


def _pool(units: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = units.groupby(keys)
    means = groups[["score", "support"]].mean()
    # Equal scores must stay tied, or rounding would rank people by their number of samples.
    score = means["score"].clip(groups["score"].min(), groups["score"].max())
    return means.assign(score=score, label=groups["label"].first()).reset_index()


def levels(
    predictions: pd.DataFrame, decision: Decision, split: str = "test"
) -> dict[Level, pd.DataFrame]:
    """One split's rows by participant, recording and sample.

    Each table has `repeat`, `fold`, `participant`, `label`, `score` and `positive`, the decision.
    A participant's recordings weigh equally, in the score and in the share of votes. External
    samples are scored by the mean of the fold models, and so form one fold.
    """
    samples = predictions[predictions["split"] == split].astype({"score": np.float64})
    if not np.isfinite(samples["score"]).all():
        raise UserError("Some scores are not numbers, so training diverged. Lower optimizer.lr.")
    samples = samples.assign(score=_scaled(samples["score"], decision))
    if split == "external":
        keys = ["participant", "recording", "sample", "label"]
        samples = samples.groupby(keys, as_index=False)["score"].mean().assign(repeat=0, fold=0)
    scores = samples["score"]
    samples = samples.assign(support=(scores > 0.5).astype(float) if decision == "vote" else scores)
    recordings = _pool(samples, [*_PARTICIPANT, "recording"])
    tables: dict[Level, pd.DataFrame] = {
        "participant": _pool(recordings, _PARTICIPANT),
        "recording": recordings,
        "sample": samples,
    }
    for table in tables.values():
        table[["score", "support"]] = _unscaled(table[["score", "support"]], decision)
    return {level: t.assign(positive=is_positive(t["support"])) for level, t in tables.items()}
