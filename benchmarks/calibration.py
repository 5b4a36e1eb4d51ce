"""How often the comparison's claims are right, in 200 simulated sweeps per scenario."""

from math import inf

from tests.evaluation.simulation import figures, trials

COHORTS = 200
COVERAGE = {"a run's interval covers": (0.9, inf), "corrected interval covers": (0.9, inf)}
NO_EFFECT = {"view called real": (0, 0.08)}
NOISE = {"corrected": (0.45, 0.55), "better than chance": (0, 0.08), **COVERAGE, **NO_EFFECT}
SIGNAL = {"better than chance": (0.65, inf), **COVERAGE, **NO_EFFECT}
SCENARIOS = [
    ("Noise", 0.5, {}, NOISE),
    ("Noise, 3 repeats", 0.5, {"repeats": 3}, NOISE),
    ("Noise, 3 seeds", 0.5, {"seeds": 3}, NOISE),
    ("AUROC 0.8", 0.8, {}, SIGNAL),
    ("AUROC 0.95", 0.95, {}, SIGNAL),
    ("AUROC 0.9, one view blind", 0.9, {"weakened": 0.0}, {"view called real": (0.8, inf)}),
    ("AUROC 0.95, one view blind", 0.95, {"weakened": 0.0}, {"view called real": (0.8, inf)}),
    ("AUROC 0.9, one view's signal halved", 0.9, {"weakened": 0.5}, {}),
]


def main() -> None:
    """Print each scenario's figures, and whether those with a goal reach it."""
    for title, auroc, design, goals in SCENARIOS:
        print(f"{title} (synthetic, {COHORTS} cohorts of 13 cases and 32 controls)", flush=True)
        for name, value in figures(trials(COHORTS, auroc, **design)).items():
            verdict = ""
            if name in goals:
                low, high = goals[name]
                reached = "reached" if low <= value <= high else "MISSED"
                verdict = f" (goal {low:g} to {min(high, 1):g}, {reached})"
            print(f"  {name}: {value:.3f}{verdict}", flush=True)


if __name__ == "__main__":
    main()
