"""Choosing the CPU or a GPU, and refusing a GPU that does not work."""

import re

import torch

from dementia_lightning.errors import UserError


class DeviceError(UserError):
    """The GPU is at fault, not the run."""


def choose_device(name: str, remedy: str = "device=cpu") -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:N`. With `cpu`, CUDA is never started."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(name)):
        raise UserError(f'The device cannot be "{name}". Choose from: auto, cpu, cuda, cuda:N.')
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    device = torch.device("cuda" if name == "auto" else name)
    try:
        torch.ones(8, device=device).square().sum().item()
    except (RuntimeError, AssertionError) as error:  # A CPU build of torch asserts.
        reason = str(error).strip().partition("\n")[0]
        raise DeviceError(
            f"torch cannot compute on the GPU ({reason}). Install a torch that supports this card, "
            f"choose another with CUDA_VISIBLE_DEVICES, or set {remedy}."
        ) from error
    return device


def device_name(device: torch.device) -> str:
    """`cpu`, or a GPU's model."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def is_device_fault(error: Exception) -> bool:
    """Whether a run might succeed on another GPU. One that is full may hold someone else's job."""
    is_of_cuda = re.search(r"CUDA (error|driver|out of memory)|CUBLAS_|CUDNN_", str(error))
    return isinstance(error, DeviceError) or (isinstance(error, RuntimeError) and bool(is_of_cuda))
