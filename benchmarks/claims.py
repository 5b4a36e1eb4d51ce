"""How often claims are wrong on real features: draws of 13 + 32 people from the PARK smiles.

`python -m benchmarks.claims DRAWS NETWORK_DRAWS` sets how many draws each check takes.
"""

import sys
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.model_selection import RepeatedStratifiedKFold

import dementia_lightning
from benchmarks.timing import SHARED_DATA
from dementia_lightning.evaluation.auroc import Floats, Integers, Scores
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.comparison import Best, compare

LABELS = np.repeat([True, False], [13, 32])
FEATURES, PENALTIES = ("smile_", "_mean", "_var", "_entropy"), (0.1, 1, 10)


def _draw(is_case: pd.Series, seed: int, *, shuffled: bool) -> Integers:
    """The places of 45 people, in the order of `LABELS` unless those are to be meaningless."""
    random = np.random.default_rng(100_000 + seed)
    classes = (np.flatnonzero(is_case == side) for side in (True, False))
    drawn = np.hstack([random.choice(c, n, False) for c, n in zip(classes, (13, 32), strict=True)])
    return random.permutation(drawn) if shuffled else drawn


def _ridge(x: Floats, train: Integers, labels: Floats, penalty: float) -> Floats:
    """Everyone's score from a ridge regression on the training rows."""
    z = ((x - x[train].mean(axis=0)) / (x[train].std(axis=0) + 1e-9)).clip(-3, 3) / x.shape[
        1
    ] ** 0.5
    dual = z[train] @ z[train].T + penalty * np.eye(len(train))
    return z @ (z[train].T @ np.linalg.solve(dual, labels - labels.mean()))


def _sweep(people: pd.DataFrame, drawn: Integers, seed: int) -> tuple[Best, float]:
    """The best of 12 ridge models, and its fold models' mean AUROC on everyone else."""
    folds = list(RepeatedStratifiedKFold(n_repeats=3, random_state=seed).split(LABELS, LABELS))
    rows = np.array([(p, *divmod(n, 5)) for n, (_, test) in enumerate(folds) for p in test]).T
    candidates, everyone = [], {}
    for features, penalty in product(FEATURES, PENALTIES):
        x, name = people.filter(like=features).to_numpy(), f"{features} {penalty}"
        everyone[name] = [_ridge(x, drawn[train], LABELS[train], penalty) for train, _ in folds]
        tested = [s[drawn[test]] for s, (_, test) in zip(everyone[name], folds, strict=True)]
        candidates.append(Candidate(name, {}, [Scores(LABELS, *rows, np.hstack(tested))]))
    best, is_case = compare(candidates).best, np.delete(people["is_case"].to_numpy(bool), drawn)
    ranks = rankdata(np.delete(everyone[best.run], drawn, axis=1), axis=1)
    return best, (ranks[:, is_case].mean() - (is_case.sum() + 1) / 2) / (~is_case).sum()


def _network_claims(people: pd.DataFrame, drawn: Integers, seed: int) -> bool:
    """Whether a sweep of `shallow`, trained as a user would, is called better than chance."""
    sheet = people.iloc[drawn].filter(like="smile_").assign(label=np.where(LABELS, "MCI", "normal"))
    line = "data=table model=shallow optimizer.lr=0.001,0.01 baselines=false logger=none"
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        more = f"protocol.repeats=2 protocol.seed={seed} trainer.max_epochs=15 output={folder}"
        results = dementia_lightning.train(*f"{line} {more}".split(), manifest=sheet)
        return bool(results.comparison["best"]["beats_chance"])


def main(draws: int = 1000, network_draws: int = 200) -> None:
    """Print each rate beside its goal."""
    table = pd.read_csv(SHARED_DATA / "smile/features.csv")
    table["is_case"] = table["label"] == "PD"
    people = (
        table.groupby("participant").mean(numeric_only=True).fillna(table.median(numeric_only=True))
    )
    for shuffled in (True, False):
        found = [
            _sweep(people, _draw(people["is_case"], n, shuffled=shuffled), n) for n in range(draws)
        ]
        claims = np.mean([best.beats_chance for best, _ in found])
        covered = np.mean([b.corrected.low <= truth <= b.corrected.high for b, truth in found])
        if shuffled:
            print(f"Shuffled labels, {draws} draws: {claims:.1%} claims (goal 7% at most)")
        else:
            corrected, true = np.mean([(b.corrected.value, truth) for b, truth in found], axis=0)
            print(f"Real labels: {claims:.1%} claims; corrected {corrected:.3f}, true {true:.3f}")
            print(f"The corrected interval covers {covered:.1%} (goal 93%)", flush=True)
    made = 0
    for n in range(network_draws):
        made += _network_claims(people, _draw(people["is_case"], n, shuffled=True), n)
        if (n + 1) % 50 == 0 or n + 1 == network_draws:
            print(f"shallow on shuffled labels: {made} claims in {n + 1} draws", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
