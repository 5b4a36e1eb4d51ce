"""Progress bars that show only when a job takes a while."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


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
        delay=delay,
        mininterval=interval,
        maxinterval=max(interval, 10),
        dynamic_ncols=True,
    )


def say(message: str) -> None:
    """Print a line without breaking a bar."""
    tqdm.write(message)
    sys.stdout.flush()
