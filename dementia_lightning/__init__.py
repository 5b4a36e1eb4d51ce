"""Screening for mild cognitive impairment from video. A research tool, not a medical device."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if sys.platform != "linux":
    # An ImportError would reach the console script's user as a traceback.
    sys.exit("dementia-lightning runs only on Linux. Use WSL, a container or a Linux server.")

if TYPE_CHECKING:
    from dementia_lightning.cli.notebook import train
    from dementia_lightning.errors import UserError
    from dementia_lightning.experiment.prediction import predict
    from dementia_lightning.reporting.summary import load

__all__ = ["DISCLAIMER", "UserError", "load", "predict", "train"]
__version__ = "0.2.0"

DISCLAIMER = "This is a research tool, not a medical device: its scores are not a diagnosis."
_MODULES = {
    "UserError": "errors",
    "load": "reporting.summary",
    "predict": "experiment.prediction",
    "train": "cli.notebook",
}


def __getattr__(name: str) -> Any:
    # They need torch or pandas, which `--help` should not wait for.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
