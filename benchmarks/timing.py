"""Timing, and the one form in which results are printed."""

import time
from collections.abc import Callable
from pathlib import Path

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def row(work: str, ours: float, baseline: float, goal: float, note: str = "") -> None:
    """Print two times in seconds, their ratio, and whether it reaches the goal."""
    ratio = baseline / ours
    verdict = "reached" if ratio >= goal else "MISSED"
    print(
        f"{work}: {ours:.4g} s against {baseline:.4g} s, {ratio:.1f}x "
        f"(goal {goal:g}x, {verdict}). {note}",
        flush=True,
    )
