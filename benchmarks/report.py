"""Writing a sweep's report in a fresh process, and its resampling beside scikit-learn's."""

import subprocess
import sys
import tempfile

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.timing import row, seconds
from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.selection import RESAMPLES, corrected_auroc
from dementia_lightning.reporting.results import groups
from dementia_lightning.runs.sweep import Sweep
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort

LIMIT = 10
TIMED_RESAMPLES = 10
REPORT = """
import sys
from dementia_lightning.reporting.sweep import report_sweep
from dementia_lightning.runs.sweep import Sweep
report_sweep(Sweep(sys.argv[1]))
assert "torch" not in sys.modules
"""


def weighted_auroc(scores: Scores, weights: np.ndarray) -> float:
    """Within-fold AUROC under a resample's weights, by scikit-learn."""
    wins = pairs = 0.0
    for rows in scores.folds():
        weight, is_case = weights[scores.person[rows]], scores.labels[scores.person[rows]]
        if met := weight[is_case].sum() * weight[~is_case].sum():
            wins += met * roc_auc_score(is_case, scores.score[rows], sample_weight=weight)
            pairs += met
    return wins / pairs if pairs else 0.5


def plain_correction(runs: list[Scores], resamples: int) -> float:
    """Bootstrap bias correction as its paper writes it, a resample at a time."""
    draws = np.random.default_rng(0).poisson(size=(resamples, len(runs[0].labels)))
    picks = (max(runs, key=lambda run: weighted_auroc(run, drawn)) for drawn in draws)
    return float(np.mean(list(map(weighted_auroc, picks, (draws == 0) * 1))))


def main() -> None:
    """Time the whole report against its limit, and the correction against a plain one."""
    with tempfile.TemporaryDirectory() as folder:
        sweep, people = Sweep(folder), cohort(15, 35)
        for settings in GRID:
            add_run(sweep, settings, people, samples=100)
        add_baselines(sweep, people, samples=100)
        taken = seconds(lambda: subprocess.run([sys.executable, "-c", REPORT, folder], check=True))
        print(
            f"Report of 27 synthetic runs of 5,000 samples, with start-up: {taken:.2g} s "
            f"(goal under {LIMIT} s, {'reached' if taken < LIMIT else 'MISSED'}).",
            flush=True,
        )
        models = [c for c in groups(sweep)[0].ranked if not c.run.info.baseline]
    runs = [Scores.of(c.units("participant")) for c in models]
    row(
        "Correcting the best of 27 runs",
        seconds(lambda: corrected_auroc([[run] for run in runs]), 3),
        seconds(lambda: plain_correction(runs, TIMED_RESAMPLES)) * RESAMPLES / TIMED_RESAMPLES,
        20,
        f"The baseline is scaled from {TIMED_RESAMPLES} of {RESAMPLES} resamples.",
    )


if __name__ == "__main__":
    main()
