"""Pretrained timm networks: their weights, and cutting one in front of its last block."""

import inspect
from functools import cache, lru_cache
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from torch import fx, nn

from dementia_lightning.errors import UserError, suggestion
from dementia_lightning.files import checksum
from dementia_lightning.models.convolutions import speed_up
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
    """The tag's weights. The network is touched only if they are not on this machine."""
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
    # Building draws random numbers, and a fold must not depend on whether it was the one to build.
    with torch.random.fork_rng(devices=[]):
        network = timm.create_model(
            tag,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights), "custom_load": False},
            num_classes=0,
            **sized,  # type: ignore[arg-type]
        )
    return speed_up(network.eval().to(memory_format=torch.channels_last))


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
