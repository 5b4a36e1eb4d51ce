"""Writing a sweep's report in a fresh process."""

import subprocess
import sys
import tempfile

from benchmarks.timing import seconds
from dementia_lightning.runs.sweep import Sweep
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort

LIMIT = 10
REPORT = """
import sys
from dementia_lightning.reporting.sweep import report_sweep
from dementia_lightning.runs.sweep import Sweep
report_sweep(Sweep(sys.argv[1]))
assert "torch" not in sys.modules
"""


def main() -> None:
    """Time the whole report against its limit."""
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


if __name__ == "__main__":
    main()
