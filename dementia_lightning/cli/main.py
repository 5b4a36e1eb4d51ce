"""The console script: picks a command, and turns what goes wrong into one message."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from dementia_lightning import __version__
from dementia_lightning.cli.usage import COMMANDS, command_help, overview
from dementia_lightning.errors import UserError, is_disk_full, suggestion

_NO_TELEMETRY = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "WANDB_ERROR_REPORTING": "false",
}


def main() -> NoReturn:
    """Run the command in `sys.argv`."""
    signal.signal(signal.SIGINT, _stop)
    gc.set_threshold(100_000)  # Importing torch makes a million objects that are not garbage.
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    words = list(arguments)
    command = next((word for word in words if not word.startswith("-")), None)
    try:
        if command is None:
            print(__version__ if "--version" in words else overview())
        elif command not in COMMANDS:
            raise UserError(f'There is no command "{command}". {suggestion(command, COMMANDS)}')
        elif {"-h", "--help"} & set(words):
            print(command_help(command))
        else:
            words.remove(command)
            execute(command, words)
    except BrokenPipeError:  # As with `| head`.
        sys.stdout = None
        return 1
    except UserError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def execute(command: str, words: Sequence[str]) -> Any:
    """Run a command with its overrides and options, and raise what goes wrong."""
    os.environ.update(_NO_TELEMETRY)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages spare torch most page faults.
    if "OMP_WAIT_POLICY" not in os.environ:
        # torch's idle threads spin so long that two jobs on the same cores each take 6x as long.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    from dementia_lightning.cli.application import Command  # `--help` can do without Hydra.

    try:
        return Command(command, words).run()
    except Exception as error:
        if is_disk_full(error):
            raise UserError(
                "The disk is full. Nothing that was finished is spoilt: free some space, or move "
                "`output` or `cache_dir`, and run the same command again. "
                "`dementia-lightning cache trim=true cache_limit_gb=N` shrinks the cache."
            ) from error
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}. Check that path and its permissions."
            raise UserError(message) from error
        raise


def _stop(*_: object) -> NoReturn:
    """Ctrl-C. Every file is written atomically, so there is nothing to wait for."""
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os.write(2, b"\nStopped. The same command goes on from here.\n")
    os._exit(130)
