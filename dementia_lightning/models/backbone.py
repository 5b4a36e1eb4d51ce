"""Pretrained timm networks: their weights, and splitting one before its last block."""

import inspect
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from timm.models.resnet import ResNet
from timm.models.vgg import VGG
from torch import Tensor, fx, nn
from torch.nn import functional as F

from dementia_lightning.errors import UserError, suggestion
from dementia_lightning.files import checksum
from dementia_lightning.pretrained import VARIABLE, model_folder

PAPER_TAGS = {name: f"{name}.tv_in1k" for name in ("resnet18", "resnet34", "resnet50", "vgg16")}
"""The papers' networks, with torchvision's ImageNet weights."""


def full_tag(name: str) -> str:
    """A timm name with the tag of its weights."""
    return _tagged(PAPER_TAGS.get(str(name), str(name)))


@cache
def _tagged(name: str) -> str:
    known = timm.list_pretrained()
    if name in known:
        return name
    if "." not in name and timm.is_model_pretrained(name):
        return f"{name}.{timm.models.get_pretrained_cfg(name).tag}".removesuffix(".None")  # type: ignore[union-attr]
    hint = suggestion(name, [*PAPER_TAGS, *known])
    raise UserError(f'model.backbone: timm has no pretrained "{name}". {hint}')


def weights_file(tag: str) -> Path:
    """The file of the tag's weights, downloaded only if it is not on this machine."""
    if (local := model_folder() / f"{tag}.safetensors").is_file():
        return local
    source = timm.models.get_pretrained_cfg(tag)
    repository = (source and source.hf_hub_id) or f"timm/{tag}"
    if isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub's client raises errors of several libraries.
        raise UserError(
            f"The weights of {tag} could not be downloaded ({type(error).__name__}). Run "
            f"`dementia-lightning fetch backbones=[{tag}] output=FOLDER` on a machine with "
            f"internet, and set {VARIABLE}=FOLDER here."
        ) from error


weights_checksum = cache(checksum)


@lru_cache(maxsize=2)
def pretrained(tag: str, weights: Path, size: tuple[int, ...]) -> nn.Module:
    """The network up to its pooled features. It is shared: copy it before changing it."""
    source = timm.models.get_pretrained_cfg(tag)
    sized = {"img_size": size} if source and source.fixed_input_size else {}
    # Building draws random numbers. A fold's result must not depend on whether this was cached.
    with torch.random.fork_rng(devices=[]):
        network = timm.create_model(
            tag,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights), "custom_load": False},
            num_classes=0,
            **sized,  # type: ignore[arg-type]
        )
    if isinstance(network, VGG):
        for name in ("pre_logits.fc1", "pre_logits.fc2"):
            network.set_submodule(name, FullyConnected(network.get_submodule(name)))
    return network.eval().to(memory_format=torch.channels_last)


class FullyConnected(nn.Module):
    """One of VGG's dense layers, which timm stores as a convolution, as a matrix product.

    The convolution's backward pass would make `predict`'s Grad-CAM over twice as slow.
    """

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self.weight: Tensor = convolution.weight
        self.bias: Tensor = convolution.bias

    def forward(self, maps: Tensor) -> Tensor:
        if maps.shape[2:] != self.weight.shape[2:]:  # The image is larger than 224 pixels.
            return F.conv2d(maps, self.weight, self.bias)
        # Both are stored with channels last, so this copies neither.
        rows, weight = (x.permute(0, 2, 3, 1).flatten(1) for x in (maps, self.weight))
        return F.linear(rows, weight, self.bias)[..., None, None]


def tolerates_bf16(network: nn.Module) -> bool:
    """Whether it is of a family whose features have been seen to hardly change in bfloat16."""
    return isinstance(network, ResNet | VGG)


def last_block(network: nn.Module) -> str:
    """The name of the module that gives the deepest features."""
    return str(network.feature_info[-1]["module"])  # type: ignore[index]


def cut(network: nn.Module, block: str) -> tuple[nn.Module, nn.Module]:
    """The layers before `block`, and the rest. Both share the network's modules."""

    class Outline(fx.Tracer):
        def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
            return not block.startswith(f"{module_qualified_name}.")

    try:
        nodes = list(Outline().trace(network, concrete_args=_defaults(network)).nodes)
        first = next(i for i, n in enumerate(nodes) if f"{n.target}.".startswith(f"{block}."))
        seam = nodes[first].args[0]

        before, copies = fx.Graph(), dict[fx.Node, fx.Node]()
        for node in nodes[:first]:
            copies[node] = before.node_copy(node, copies.__getitem__)
        before.output(copies[seam])

        after = fx.Graph()
        copies = {seam: after.placeholder("features")}
        for node in nodes[first:]:
            copies[node] = after.node_copy(node, copies.__getitem__)
    except Exception as error:  # Tracing runs the network's own code, which may raise anything.
        raise UserError(
            f"model.finetune=last_block: this backbone cannot be cut in front of {block}. "
            "Use model.finetune=head or model.finetune=all."
        ) from error
    return fx.GraphModule(network, before), fx.GraphModule(network, after)


def _defaults(network: nn.Module) -> dict[str, object]:
    """The optional arguments of `forward`, such as an attention mask, which are never given."""
    parameters = list(inspect.signature(network.forward).parameters.values())
    return {parameter.name: parameter.default for parameter in parameters[1:]}
