"""Using every core, mostly with threads: decoding, landmark models and flow release the GIL."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

T = TypeVar("T")
R = TypeVar("R")
_POOL = "thread_map"
_IDLE_SECONDS = 10
_STARTING = threading.Lock()


def cores() -> int:
    """The cores that this process may use: `OMP_NUM_THREADS`, or all that it is allowed."""
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cpu_count())


def thread_map(
    work: Callable[[T], R], items: Iterable[T], threads: int, *, ahead: int | None = None
) -> Iterator[R]:
    """`map` on threads, in order, taking at most `ahead` items before their results are used."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, _POOL)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= (ahead or 2 * threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def off_the_gil(work: Callable[[T], R], item: T) -> R:
    """`work(item)` for long work in Python. A pool's thread hands it to another process."""
    if not threading.current_thread().name.startswith(_POOL):
        return work(item)
    with _STARTING:
        future: Future[R] = _processes().submit(work, item)
    return future.result()


@cache
def _processes() -> ProcessPoolExecutor:
    # Unlike the standard library's, these do not run the user's script again as they start.
    ignore_ctrl_c = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return ProcessPoolExecutor(cores(), timeout=_IDLE_SECONDS, **ignore_ctrl_c)


@contextmanager
def head_start(fill_cache: Callable[[], object]) -> Iterator[None]:
    """Begin cached work in a forked process, while the block holds the GIL with imports.

    The block must ask for the same work: it then waits on the cache's lock, or meets the same
    error. No library may have started its threads yet, as a fork has none of them.
    """

    def quietly() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(Exception):
            fill_cache()

    helper = multiprocessing.get_context("fork").Process(target=quietly, daemon=True)
    helper.start()
    try:
        yield
    finally:
        helper.kill()
        helper.join()
