"""Progress bars that show only when a job takes a while."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from tqdm import tqdm

NO_BARS = "DEMENTIA_LIGHTNING_NO_BARS"


def progress(
    items: Iterable[Any] | None, what: str, *, total: float | None = None, unit: str = "it"
) -> Any:
    """A tqdm bar with the time left. In a log file it writes once a minute."""
    delay, interval = (1, 0.2) if sys.stderr.isatty() else (60, 60)
    return tqdm(
        items,
        desc=what,
        total=total,
        unit=unit,
        leave=False,
        disable=bool(os.environ.get(NO_BARS)),
        delay=delay,
        mininterval=interval,
        maxinterval=max(interval, 10),
        dynamic_ncols=True,
        miniters=0,
        smoothing=0,
    )


@contextmanager
def watching(count: Callable[[], int], what: str, *, total: int, unit: str) -> Iterator[None]:
    """A bar for work that other code or processes do, of which `count` says how much is done."""
    before, finished = count(), threading.Event()
    bar = progress(None, what, total=total - before, unit=unit)

    def watch() -> None:
        while not finished.wait(2):
            bar.update(count() - before - bar.n)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        bar.close()


def say(message: str) -> None:
    """Print a line without breaking a bar."""
    with tqdm.external_write_mode() if sys.stderr.isatty() else nullcontext():
        print(message, flush=True)


def duration(seconds: float) -> str:
    """A rough length of time, such as `40 minutes`."""
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{seconds / length:.0f} {unit}"


def size(count: float) -> str:
    """A number of bytes, such as `1.20 GB`."""
    return str(re.sub(r"(?<=\d)(?=[^\d.])", " ", tqdm.format_sizeof(count, "B"), count=1))
