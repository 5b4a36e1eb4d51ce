"""Progress bars that show only when a job takes a while."""

import re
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


def duration(seconds: float) -> str:
    """A rough length of time, such as `40 minutes`."""
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{seconds / length:.0f} {unit}"


def size(count: float) -> str:
    """A number of bytes, such as `1.20 GB`."""
    return str(re.sub(r"(?<=\d)(?=[^\d.])", " ", tqdm.format_sizeof(count, "B"), count=1))
