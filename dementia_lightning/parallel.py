"""Using every core, mostly with threads: decoding, landmark models and flow release the GIL."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from joblib import cpu_count

T = TypeVar("T")
R = TypeVar("R")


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
    pool = ThreadPoolExecutor(threads)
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
