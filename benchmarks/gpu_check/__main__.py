"""Run every check, print a row for each, and exit with 1 if any does not match or cannot run."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.gpu_check.plan import FULL, REHEARSAL, Row


def report(checks: dict[str, Callable[[], Iterator[Row]]]) -> list[str]:
    """Print the rows as they come, and name those that failed. An error stops only its check."""
    failed = []
    for name, check in checks.items():
        try:
            for row in check():
                print(row, flush=True)
                failed += [row.what] * row.fails
        except Exception:
            traceback.print_exc()
            print(Row(name, "", "", "ERROR"), flush=True)
            failed.append(name)
    return failed


def main() -> None:
    """Check this machine's GPU, or rehearse."""
    parser = argparse.ArgumentParser("python -m benchmarks.gpu_check")
    parser.add_argument("--rehearse", action="store_true", help="run small, with no GPU")
    plan, start = REHEARSAL if parser.parse_args().rehearse else FULL, time.perf_counter()
    os.environ["HF_HUB_OFFLINE"] = "1"
    if plan is REHEARSAL:
        os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

    import torch

    if plan is FULL and not torch.cuda.is_available():
        sys.exit(
            f"torch {torch.__version__} sees no GPU. To try the check without one, add REHEARSE=1."
        )

    from benchmarks.gpu_check import flow, inputs, speed, training
    from dementia_lightning.experiment.devices import device_name
    from dementia_lightning.experiment.fitting import quieten
    from dementia_lightning.parallel import cores

    quieten()
    print(f"{device_name(torch.device(plan.device))}, {cores()} cores, torch {torch.__version__}.")
    if plan is REHEARSAL:
        print("This is a rehearsal on the CPU and numba's simulator. It says nothing of a GPU.")
    print(Row("synthetic inputs, random weights", "found", "wanted", ""))
    with (
        tempfile.TemporaryDirectory() as scratch,
        inputs.offline(folder := Path(scratch), plan.backbone),
    ):
        failed = report(
            {
                "Flow": partial(flow.check, plan),
                "Training and prediction": partial(training.check, plan, folder / "small"),
                "Training speed": partial(speed.check, plan, folder / "large"),
            }
        )
    print(f"It took {time.perf_counter() - start:.0f} s.")
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
