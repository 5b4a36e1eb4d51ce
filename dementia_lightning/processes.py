"""Helper processes for work that holds the GIL. None outlives the program that started it."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import cache

from joblib.externals.loky import ProcessPoolExecutor

from dementia_lightning.errors import SetupError
from dementia_lightning.parallel import cores, in_pool

_MOST_WORKERS = 8
_IDLE_SECONDS = 10
_ONE_POOL = threading.Lock()


def off_the_gil[T, R](work: Callable[[T], R], item: T) -> R:
    """`work(item)` for long work in Python: in another process, if threads work beside it."""
    if not in_pool():
        return work(item)
    try:
        with _ONE_POOL:
            future: Future[R] = _workers().submit(work, item)
        return future.result()
    except BrokenExecutor:
        _workers.cache_clear()
        raise SetupError(
            "the process that was reading it was killed, perhaps for lack of memory. Run the "
            "command again, with OMP_NUM_THREADS=1 to read one file at a time."
        ) from None


@cache
def _workers() -> ProcessPoolExecutor:
    # Unlike the standard library's, these do not run the user's script again as they start.
    return ProcessPoolExecutor(
        min(cores(), _MOST_WORKERS),
        timeout=_IDLE_SECONDS,
        initializer=_serve,
        initargs=(os.getpid(),),
        env={"OMP_NUM_THREADS": "1"},
    )


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
