"""Ranger (RAdam inside Lookahead) that works under Lightning, on torch's fused Adam kernel."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch_optimizer
from torch.optim.adam import adam


class Ranger(torch_optimizer.Ranger):  # type: ignore[misc]
    """`torch_optimizer.Ranger`'s arguments and updates.

    Its own `step` never calls the closure in which Lightning computes the loss, and makes about
    eight passes over each tensor where this makes one.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                if parameters := [p for p in group["params"] if p.grad is not None]:
                    self._update(parameters, group)
        return loss

    def _update(self, parameters: list[Any], group: dict[str, Any]) -> None:
        for parameter in parameters:
            if not self.state[parameter]:
                self.state[parameter].update(
                    step=torch.zeros((), device=parameter.device),
                    exp_avg=torch.zeros_like(parameter),
                    exp_avg_sq=torch.zeros_like(parameter),
                    slow_buffer=parameter.clone(),
                )
        steps, means, squares, slow = (
            [self.state[parameter][name] for parameter in parameters]
            for name in ("step", "exp_avg", "exp_avg_sq", "slow_buffer")
        )
        step = group["step_counter"] = group["step_counter"] + 1
        lr, (beta1, beta2) = group["lr"], group["betas"]
        rectifier = _rectifier(step, beta2, group["N_sma_threshhold"])

        if group["weight_decay"]:
            torch._foreach_mul_(parameters, 1 - lr * group["weight_decay"])
        adam(
            parameters,
            [parameter.grad for parameter in parameters],
            means,
            squares,
            [],
            [count.to(parameters[0].device).fill_(step - 1) for count in steps],
            fused=True,
            amsgrad=False,
            beta1=beta1,
            beta2=beta2,
            lr=lr * rectifier,
            weight_decay=0.0,
            eps=group["eps"] / math.sqrt(1 - beta2**step),  # Ranger adds it before the correction.
            maximize=False,
        )
        if not rectifier:
            torch._foreach_add_(parameters, means, alpha=-lr / (1 - beta1**step))
        if step % group["k"] == 0:
            torch._foreach_lerp_(slow, parameters, group["alpha"])
            torch._foreach_copy_(parameters, slow)


def _rectifier(step: int, beta2: float, threshold: float) -> float:
    """RAdam's factor on the learning rate, or 0 while it takes plain momentum steps."""
    longest = 2 / (1 - beta2) - 1
    length = longest - 2 * step * beta2**step / (1 - beta2**step)
    if length <= threshold:
        return 0.0
    return math.sqrt(
        (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
    )
