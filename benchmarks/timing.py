"""Timing, and the one form in which results are printed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import psutil

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
PROGRAM = (sys.executable, "-m", "dementia_lightning")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of `work` on all of this process's threads, which other jobs hardly change."""
    start = time.process_time()
    work()
    return time.process_time() - start


def row(work: str, ours: float, baseline: float, goal: float, note: str = "") -> None:
    """Print two times in seconds, their ratio, and whether it reaches the goal."""
    ratio = baseline / ours
    verdict = "reached" if ratio >= goal else "MISSED"
    print(
        f"{work}: {ours:.4g} s against {baseline:.4g} s, {ratio:.1f}x "
        f"(goal {goal:g}x, {verdict}). {note}",
        flush=True,
    )


@dataclass(frozen=True)
class Cost:
    """A command's wall and CPU time, and the most memory that it held, mapped files aside."""

    seconds: float
    gigabytes: float
    cpu: float


def command(line: str, program: Sequence[str] = PROGRAM) -> Cost:
    """Run one of our commands in a new process, as a user would."""
    start, peak, children = time.perf_counter(), 0, []
    words, before = [*program, *line.split()], _childrens_seconds()
    with psutil.Popen(words, stdout=subprocess.DEVNULL) as process:
        for tick in takewhile(lambda _: process.poll() is None, count()):
            with suppress(psutil.Error):
                if not tick % 20:  # Finding them reads every process, which slows the command.
                    children = process.children()
                family = [member.memory_info() for member in [process, *children]]
                peak = max(peak, sum(memory.rss - memory.shared for memory in family))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"This failed: {line}")
    return Cost(time.perf_counter() - start, peak / 1e9, _childrens_seconds() - before)


def _childrens_seconds() -> float:
    return os.times().children_user + os.times().children_system


def show(work: str, line: str, goal: float | None = None) -> None:
    """Run a command, and print its time and memory."""
    cost = command(line)
    verdict = (
        f" (goal {goal:.3g} s, {'reached' if cost.seconds <= goal else 'MISSED'})" if goal else ""
    )
    print(f"{work}: {cost.seconds:.2f} s{verdict}, {cost.gigabytes:.2f} GB", flush=True)
