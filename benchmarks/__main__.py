"""`python -m benchmarks [NAME ...]` runs each benchmark in a process of its own."""

import subprocess
import sys

BESIDE_A_BASELINE = ("flow", "prepare", "pose", "trajectory", "training")
NAMES = (*BESIDE_A_BASELINE, "screen", "linear", "report", "commands", "sizes", "library", "growth")
NAMES += ("splices", "repeats", "budget", "precision", "speech", "features", "grid")

if __name__ == "__main__":
    failed = False
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        failed |= bool(subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode)
    sys.exit(failed)
