"""Screening for mild cognitive impairment from video. A research tool, not a medical device."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if sys.platform != "linux":
    # An ImportError would reach the console script's user as a traceback.
    sys.exit("dementia-lightning runs only on Linux. Use WSL, a container or a Linux server.")

if TYPE_CHECKING:
    from dementia_lightning.experiment.prediction import predict

__all__ = ["DISCLAIMER", "predict"]
__version__ = "0.2.0"

DISCLAIMER = "This is a research tool, not a medical device: its scores are not a diagnosis."


def __getattr__(name: str) -> Any:
    # It needs torch, which takes seconds to import.
    if name != "predict":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("dementia_lightning.experiment.prediction").predict
