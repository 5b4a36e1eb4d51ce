"""The libraries of the `speech` extra, which are imported only when they are needed."""

import threading
from importlib.util import find_spec

from dementia_lightning.errors import SetupError

_MODULES = ("onnxruntime", "pylangacq", "silero_vad", "transformers", "webvtt")
ONE_AT_A_TIME = threading.RLock()
"""Held while a network loads or runs. Recordings are prepared on threads, and torch has its own."""


def has_extra() -> bool:
    """Whether the libraries are installed."""
    return all(map(find_spec, _MODULES))


def require_extra() -> None:
    """Refuse to go on without them."""
    if not has_extra():
        raise SetupError(
            "data=speech needs more libraries. In the project's folder, run: "
            "pip install --constraint constraints.txt '.[speech]'"
        )
