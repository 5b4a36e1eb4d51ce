"""One view's network: a frozen trunk, then a trained tail."""

import zlib
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from dementia_lightning.errors import UserError, require_choice
from dementia_lightning.files import fingerprint
from dementia_lightning.models import backbone as backbones
from dementia_lightning.models.views import Batch, as_views
from dementia_lightning.precision import computing_in
from dementia_lightning.views import View

Finetune = Literal["head", "last_block", "all"]
Activation = Literal["relu", "swish", "mish"]
Scope = Literal["tail", "all"]
FlowChannels = Literal["motion", "sum"]

ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.SiLU, "mish": nn.Mish}
_FLOW_GAIN = 112.0
"""Input units per image width of flow: one pixel at 224 is half a standard deviation of RGB."""
_SMALL_IMAGE = 128
_HALF_MAX = torch.finfo(torch.float16).max


class Normalise(nn.Module):
    """Scales RGB as the backbone was trained, and flow by the image's width.

    A frozen stem takes three channels, which `flow_channels` makes from any number of fields.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, view: View, mean: Sequence[float], std: Sequence[float], flow_channels: str | None
    ) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(-1, 1, 1), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std).view(-1, 1, 1), persistent=False)
        self.is_rgb, self.flow_channels = view.kind == "rgb", flow_channels

    def forward(self, images: Tensor) -> Tensor:
        if self.is_rgb:
            scaled = (images - self.mean) / self.std
        else:
            scaled = images.to(self.mean.dtype) * (_FLOW_GAIN / images.shape[-1])
            if self.flow_channels == "sum":
                # Grey equals a first filter that is the RGB mean, repeated for each field.
                scaled = (scaled.sum(1, keepdim=True) / 3).expand(-1, 3, -1, -1)
            elif self.flow_channels:
                scaled = _motion_channels(scaled)
        return scaled.contiguous(memory_format=torch.channels_last)


def _motion_channels(fields: Tensor) -> Tensor:
    """The net motion, the length of its path, and how much it changes from field to field."""
    parts = [fields.sum(1), fields.abs().sum(1), fields.diff(dim=1).abs().sum(1) / 2]
    return torch.stack(parts, dim=1) / 3


class Trunk(nn.Module):
    """The frozen layers. They stay in eval mode, so one input always gives one output."""

    def __init__(self, normalise: Normalise, layers: nn.Module, identity: list[Any]) -> None:
        super().__init__()
        self.normalise = normalise
        self.layers = layers.requires_grad_(False)
        self.identity = identity
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        """Features in float16 with channels last, as the cache keeps them."""
        features: Tensor = self.layers(self.normalise(images))
        return features.clamp(-_HALF_MAX, _HALF_MAX).half().movedim(1, -1)

    @torch.no_grad()
    def in_parts(self, images: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """`forward` for any number of images, as many at a time as suits their device."""
        with computing_in(dtype, images.device):
            parts = [self(part) for part in images.split(128 if images.is_cuda else 16)]
        with computing_in(torch.float32, images.device):  # Autocast cannot join float16.
            return torch.cat(parts)

    def key(self) -> str:
        """Equal for trunks that compute the same function."""
        flow = None if self.normalise.is_rgb else self.normalise.flow_channels
        return fingerprint(
            [
                self.identity,
                flow,
                [zlib.crc32(buffer.cpu().numpy().tobytes()) for buffer in self.buffers()],
            ]
        )


class Stream(nn.Module):
    """A pretrained network that maps one image view of a batch to `(B, features)`.

    Args:
        view: The view to read.
        shape: Its declaration, `views[view]`, which is RGB or flow.
        backbone: A timm name.
        finetune: What is trained: nothing here (`head`), the last block, or all.
        activation: What replaces ReLU. `relu` leaves the backbone as it is.
        activation_scope: Whether it is replaced in the trained layers only, or in all.
        flow_channels: What a frozen stem sees of flow: its `motion`, or only the fields' `sum`.
    """

    def __init__(
        self,
        view: str,
        shape: Sequence[int],
        backbone: str,
        finetune: Finetune = "head",
        activation: Activation = "relu",
        activation_scope: Scope = "tail",
        flow_channels: FlowChannels = "motion",
    ) -> None:
        super().__init__()
        require_choice("model.finetune", finetune, ("head", "last_block", "all"))
        require_choice("model.activation", activation, ACTIVATIONS)
        require_choice("model.activation_scope", activation_scope, ("tail", "all"))
        require_choice("model.flow_channels", flow_channels, ("motion", "sum"))
        self.view, declared = view, as_views({view: shape})[view]
        if not declared.is_image:
            raise UserError(f'A Stream reads an RGB or flow view, and "{view}" is a vector.')
        self.tag = backbones.full_tag(backbone)
        weights = backbones.weights_file(self.tag)
        self.checksum = backbones.weights_checksum(weights)
        network: Any = backbones.pretrained(self.tag, weights, tuple(shape[1:]))
        self.features: int = getattr(network, "head_hidden_size", network.num_features)
        self.last_block = backbones.last_block(network)
        self.channels_last = getattr(network, "output_fmt", "") == "NHWC"
        self.tolerates_bf16 = backbones.tolerates_bf16(network)
        self.finetune, self.is_frozen = finetune, finetune != "all"

        if finetune == "last_block":
            frozen, trained = backbones.cut(network, self.last_block)
        elif finetune == "head":
            frozen, trained = network, nn.Identity()
        else:
            frozen, trained = nn.Identity(), network
        frozen, self.tail = _sharing_weights(frozen), deepcopy(trained).train()
        # On a small image's last block, channels first makes training 1.3 times as fast.
        self.is_small = finetune == "last_block" and shape[-1] < _SMALL_IMAGE
        if self.is_small:
            self.tail.to(memory_format=torch.contiguous_format)

        if activation != "relu":
            parts = [self.tail, frozen] if activation_scope == "all" else [self.tail]
            if not sum(_replace_relu(part, ACTIVATIONS[activation]) for part in parts):
                raise UserError(
                    f"model.activation={activation} would change nothing: with model.finetune="
                    f"{finetune} and model.activation_scope={activation_scope}, {self.tag} has no "
                    "ReLU to replace. Use model.activation=relu, which leaves a backbone as it is."
                )
        source = network.pretrained_cfg
        if not self.is_frozen and declared.kind == "flow":
            _widen_stem(self.tail, source["first_conv"], shape[0])
        self.trunk = Trunk(
            Normalise(
                declared, source["mean"], source["std"], flow_channels if self.is_frozen else None
            ),
            frozen,
            [
                self.checksum,
                declared.kind,
                finetune,
                activation if activation_scope == "all" else "relu",
                _FLOW_GAIN,
            ],
        )

    @property
    def reused_view(self) -> str:
        """The name under which a batch may bring the trunk's output in place of the view."""
        return f"{self.view}.trunk"

    def forward(self, batch: Batch) -> Tensor:
        if self.is_frozen:
            kept = batch.get(self.reused_view)
            kept = self.trunk(batch[self.view]) if kept is None else kept
            features = kept.movedim(-1, 1).to(self.trunk.normalise.mean.dtype)
        else:
            features = self.trunk.normalise(batch[self.view])
        pooled: Tensor = self.tail(features.contiguous() if self.is_small else features)
        return pooled


def _sharing_weights(module: nn.Module) -> nn.Module:
    """A copy that shares the frozen weights' memory, so that many fold models fit at once."""
    shared = {id(p): nn.Parameter(p.data, requires_grad=False) for p in module.parameters()}
    return deepcopy(module, shared)


def move_together(models: Sequence[nn.Module], to: torch.device | torch.dtype) -> None:
    """Move models so that the weights which they share are copied once, and stay shared."""
    weights = [weight for model in models for weight in model.parameters()]
    shared = {weight.data_ptr(): weight.data for weight in weights}
    moved = {place: weight.to(to) for place, weight in shared.items()}
    for weight in weights:
        weight.data = moved[weight.data_ptr()]
    for model in models:
        model.to(to)


def _replace_relu(network: nn.Module, activation: type[nn.Module]) -> int:
    names = [name for name, module in network.named_modules() if isinstance(module, nn.ReLU)]
    for name in names:
        network.set_submodule(name, activation())
    return len(names)


def _widen_stem(network: nn.Module, names: str | Sequence[str], channels: int) -> None:
    """Give the first convolution one copy of its mean RGB filter for each flow field."""
    for name in [names] if isinstance(names, str) else names:
        stem: Any = network.get_submodule(name)
        repeated = stem.weight.data.mean(1, keepdim=True).repeat(1, channels, 1, 1)
        stem.weight = nn.Parameter(repeated.contiguous(memory_format=torch.channels_last))
        stem.in_channels = channels
