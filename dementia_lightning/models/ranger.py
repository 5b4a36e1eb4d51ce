"""Ranger (RAdam inside Lookahead) that works under Lightning."""

import warnings
from collections.abc import Callable
from typing import Any

import torch_optimizer


class Ranger(torch_optimizer.Ranger):  # type: ignore[misc]
    """`torch_optimizer.Ranger`, whose own `step` never calls the closure that computes the loss."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This overload of")  # It calls torch in an old way.
            super().step()
        return loss
