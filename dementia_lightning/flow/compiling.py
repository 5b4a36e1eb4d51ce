"""Compiling the CPU solver, and keeping the result between processes."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

from dementia_lightning.flow.lanes import PROCESSOR

_SOURCES = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
_BUILD = sha256(str(PROCESSOR).encode() + _SOURCES).hexdigest()


def compiled(function: Callable[..., Any]) -> Any:
    """Compile, and cache under a name that tells the processor and this folder's code.

    numba watches only the function's own file for edits. It also numbers one name's builds without
    a lock, so two machines that share a home folder could each load the other's code.
    """
    function.__qualname__ += f"_{_BUILD[:12]}"
    options: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        return njit(**options)(function)
