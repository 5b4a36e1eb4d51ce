"""Stand-ins for `sbatch`, `srun` and `sacct`, which run jobs on this machine.

They keep each job's state in the folder `slurm`. The file `slurm/fates` may give the state in which
some jobs end without running, such as `1_0=NODE_FAIL`. The others wait until that has been seen.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

STATE = Path("slurm")


def install(folder, fates=""):
    """Put the three commands in `folder`."""
    STATE.mkdir()
    (STATE / "fates").write_text(fates)
    for name in ("sbatch", "srun", "sacct"):
        (folder / name).write_text(f'#!/bin/sh\nexec {sys.executable} {__file__} {name} "$@"')
        (folder / name).chmod(0o755)


def scripts():
    return [file.read_text() for file in sorted(STATE.glob("*.sh"))]


def sbatch(path):
    script = Path(path).read_text()
    (kept := STATE / f"{len(scripts()) + 1}.sh").write_text(script)
    if "--partition=closed" in script:
        sys.exit("sbatch: error: invalid partition specified: closed")
    array = re.search(r"--array=0-(\d+)", script)
    ids = [f"{kept.stem}_{n}" for n in range(int(array[1]) + 1)] if array else [kept.stem]
    fates = dict(line.split("=") for line in (STATE / "fates").read_text().splitlines())
    for job in ids:
        (STATE / f"{job}.state").write_text(fates.get(job, "PENDING"))
        if job not in fates:
            delay = 5 if fates.keys() & ids else 0
            quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
            subprocess.Popen([sys.executable, __file__, "node", job, str(delay)], **quiet)
    print(f"Submitted batch job {kept.stem}")


def node(job, delay):
    time.sleep(int(delay))
    number, _, task = job.partition("_")
    array = {"SLURM_ARRAY_JOB_ID": number, "SLURM_ARRAY_TASK_ID": task} if task else {}
    environment = {**os.environ, **array, "SLURM_JOB_ID": number, "SLURM_PROCID": "0"}
    (STATE / f"{job}.state").write_text("RUNNING")
    failed = subprocess.call(["bash", STATE / f"{number}.sh"], env=environment)
    (STATE / f"{job}.state").write_text("FAILED" if failed else "COMPLETED")


def srun(*words):
    os.execv(sys.executable, words[words.index("-u") - 1 :])


def sacct(*_):
    print("JobID|State|NodeList")
    for file in STATE.glob("*.state"):
        print(f"{file.stem}|{file.read_text() or 'PENDING'}|here")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
