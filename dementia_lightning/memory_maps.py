"""Files as read-only arrays that keep no file open.

`np.memmap` holds a descriptor for each array, and a process is often allowed only 1,024. Python's
`mmap` can do without one only from 3.13 on, and `make gpu-check` must run on 3.12. So this calls
the C library.
"""

import ctypes
import errno
import mmap
import os
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError

_ADDRESS, _SIZE, _INT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_FAILED = _ADDRESS(-1).value
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = [_ADDRESS, _SIZE, _INT, _INT, _INT, ctypes.c_long]
_libc.mmap.restype = _ADDRESS
_libc.munmap.argtypes = [_ADDRESS, _SIZE]


class _Map:
    """A file's bytes in memory, unmapped when the last array that views them is gone."""

    def __init__(self, descriptor: int, size: int) -> None:
        address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        if address == _FAILED:
            raise _failure(ctypes.get_errno())
        # Not at exit, when other threads may still be reading.
        weakref.finalize(self, _libc.munmap, address, size).atexit = False
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, True),  # True makes it read-only.
        }


# Maps are limited too, so the runs of a sweep share one for each file.
_in_use: weakref.WeakValueDictionary[tuple[int, ...], _Map] = weakref.WeakValueDictionary()


def mapped(path: Path) -> NDArray[np.uint8]:
    """The bytes of a file that is not empty. They stay readable if the file is deleted."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if (memory := _in_use.get(identity)) is None:
            memory = _in_use[identity] = _Map(file.fileno(), status.st_size)
    return np.asarray(memory)


def _failure(code: int) -> Exception:
    if code == errno.ENOMEM:
        return UserError(
            "Linux lets this process map no more of the cache into memory. Raise `ulimit -v` or "
            "`sysctl vm.max_map_count`, or use fewer recordings."
        )
    return OSError(code, os.strerror(code))
