"""How often the comparison's claims are right, in 1,000 synthetic cohorts for each scenario.

`python -m benchmarks.calibration 200` uses fewer. The constants were chosen on seeds under 3,000.
"""

import sys

from tests.evaluation.simulation import Clips, Gaussian, design_for, figures

FIRST_SEED = 100_000
ALL_KNOWN = {"adds to those and five covariates": (0, 0.075)}
ADDS = {"adds to age and sex": (0, 0.075), **ALL_KNOWN}
NO_EFFECT = {"view matters": (0, 0.065)}
NOISE = {"better than chance": (0, 0.065), **ADDS, **NO_EFFECT}
COVERS = {"a run's interval covers": (0.925, 0.985), "corrected interval covers": (0.94, 1)}
SCENARIOS = [
    (0.5, {"repeats": 3}, NOISE | COVERS),
    *((0.5, {"repeats": repeats}, NOISE) for repeats in (1, 5, 10)),
    (0.5, {"repeats": 3, "seeds": 3}, NOISE),
    *((0.9, {"repeats": repeats, "sees": (0,)}, ADDS) for repeats in (1, 3, 5, 10)),
    (0.97, {"repeats": 3, "sees": (0, 2, 4), "cases": 20, "controls": 20}, ALL_KNOWN),
    (0.8, {"repeats": 3}, {"better than chance": (0.9, 1), **NO_EFFECT, **COVERS}),
    (0.9, {"repeats": 3, "weak": 0.7}, {"view matters": (0.8, 1)}),
    (0.7, {"repeats": 3, "features": 400}, NO_EFFECT | COVERS),
]


def main(cohorts: int = 1000) -> None:
    """Print each scenario's figures, and whether those with a goal reach it."""
    seeds = range(FIRST_SEED, FIRST_SEED + cohorts)
    for auroc, settings, goals in SCENARIOS:
        for generator in (Gaussian, Clips):
            print(f"{generator.__name__} (synthetic), AUROC {auroc}, {settings}")
            design = design_for(generator, auroc, **settings)
            found = figures(generator, design, seeds, estimates=goals.keys() >= COVERS.keys())
            for name, value in found.items():
                verdict = ""
                if name in goals:
                    low, high = goals[name]
                    reached = "reached" if low <= value <= high else "MISSED"
                    verdict = f" (goal {low:g} to {high:g}, {reached})"
                print(f"  {name}: {value:.3f}{verdict}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
