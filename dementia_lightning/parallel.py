"""Threads for work that releases the GIL: decoding, landmark models and flow."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from joblib import cpu_count

_POOL = "thread_map"


def cores() -> int:
    """The cores that this process may use: `OMP_NUM_THREADS`, or all that it is allowed."""
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cpu_count())


def thread_map[T, R](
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


def in_pool() -> bool:
    """Whether this is one of `thread_map`'s threads, so that other work runs beside it."""
    return threading.current_thread().name.startswith(_POOL)
