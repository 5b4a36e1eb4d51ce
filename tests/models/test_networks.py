from copy import deepcopy

import pytest
import timm
import torch
import torch_optimizer
from torch import nn

from dementia_lightning.errors import UserError
from dementia_lightning.models import MCNN, VGG16, ResNet50
from dementia_lightning.models.backbone import FullyConnected, full_tag, weights_file
from dementia_lightning.models.ranger import Ranger
from dementia_lightning.models.stream import Stream
from dementia_lightning.views import View

TAG = "resnet18.a1_in1k"
VIT = "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
VIEWS = {"rgb": [3, 64, 64], "flow_x": [9, 64, 64], "flow_y": [9, 64, 64], "measures": [5]}


def images(seed=0):
    random = torch.Generator().manual_seed(seed)
    return {
        "rgb": torch.randint(256, (2, 3, 64, 64), generator=random, dtype=torch.uint8),
        "flow_x": torch.randn(2, 9, 64, 64, generator=random).half() / 4,
    }


def trained(model):
    return sum(p.numel() for p in model.parameters() if p.requires_grad)


def test_the_trained_parameters_number_as_in_liang_et_al():
    views = {"trajectory": [3, 224, 224]}
    assert trained(VGG16(views)) == 524_674
    assert trained(ResNet50(views)) == 4_098


@pytest.mark.parametrize("finetune", ["head", "last_block", "all"])
@pytest.mark.parametrize("tag", [TAG, "convnext_atto.d2_in1k", "efficientnet_b0.ra_in1k", VIT])
def test_a_stream_starts_as_timms_own_network_with_its_own_normalisation(tag, finetune):
    tag = full_tag(tag)
    sized = {"img_size": 64} if tag.startswith("vit") else {}
    overlay = {"file": str(weights_file(tag)), "custom_load": False}
    whole = timm.create_model(tag, True, pretrained_cfg_overlay=overlay, num_classes=0, **sized)
    mean, std = (torch.tensor(whole.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    stream = Stream("rgb", VIEWS["rgb"], tag, finetune).eval()
    with torch.no_grad():
        expected = whole.eval()((images()["rgb"] / 255 - mean) / std)
        torch.testing.assert_close(stream(images()), expected, atol=2e-2, rtol=2e-3)
    share = trained(stream) / sum(p.numel() for p in whole.parameters())
    assert {"head": share == 0, "last_block": 0.02 < share < 0.8, "all": share == 1}[finetune]


def test_a_frozen_flow_stem_equals_the_rgb_mean_repeated():
    frozen = Stream("flow_x", VIEWS["flow_x"], TAG, "last_block", flow_channels="sum").eval()
    widened = Stream("flow_x", VIEWS["flow_x"], TAG, "all").eval()
    rgb = Stream("rgb", VIEWS["rgb"], TAG, "all").tail.conv1.weight
    assert torch.equal(widened.tail.conv1.weight, rgb.mean(1, keepdim=True).expand(-1, 9, -1, -1))
    torch.testing.assert_close(frozen(images()), widened(images()), atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize(("scope", "relu_in_trunk"), [("tail", True), ("all", False)])
def test_an_activation_replaces_relu_only_within_its_scope(scope, relu_in_trunk):
    stream = Stream("rgb", VIEWS["rgb"], TAG, "last_block", "mish", scope)
    tail, trunk = ({type(m) for m in part.modules()} for part in (stream.tail, stream.trunk))
    assert nn.Mish in tail
    assert nn.ReLU not in tail
    assert (nn.ReLU in trunk) == relu_in_trunk
    plain = Stream("rgb", VIEWS["rgb"], TAG, "last_block")
    assert (stream.trunk.key() == plain.trunk.key()) == relu_in_trunk
    assert nn.Mish not in {type(module) for module in plain.modules()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"activation": "swish", "finetune": "head"}, "would change nothing"),
        ({"activation": "mish", "backbone": "convnext_atto.d2_in1k"}, "would change nothing"),
        ({"activation": "swich"}, 'Did you mean "swish"'),
        ({"backbone": "resnte18"}, 'Did you mean "resnet18"'),
        ({"streams": ["rgb", "expression"]}, 'no image view "expression"'),
        ({"streams": ["rgb", "rgb"]}, "each only once"),
    ],
)
def test_a_setting_that_cannot_work_is_rewrapped(arguments, message):
    with pytest.raises(UserError, match=message):
        MCNN(VIEWS, **{"backbone": TAG, **arguments})


def test_streams_default_to_every_image_view():
    assert MCNN(VIEWS, TAG).reads == ("rgb", "flow_x", "flow_y")
    assert MCNN(VIEWS, TAG, streams="flow_y").reads == ("flow_y",)


@pytest.mark.filterwarnings("ignore:This overload")
@pytest.mark.parametrize("weight_decay", [0, 0.1])
def test_ranger_takes_the_steps_of_torch_optimizers_also_after_resuming(weight_decay):
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Conv2d(4, 2, 1))
    theirs, x = deepcopy(ours), torch.randn(5, 3, 6, 6)
    ours.to(memory_format=torch.channels_last)
    wrapped = Ranger(ours.parameters(), lr=0.05, weight_decay=weight_decay)
    plain = torch_optimizer.Ranger(theirs.parameters(), lr=0.05, weight_decay=weight_decay)
    for step in range(20):
        if step == 8:
            state, wrapped = wrapped.state_dict(), Ranger(ours.parameters())
            wrapped.load_state_dict(state)
        ours.zero_grad()
        theirs.zero_grad()
        wrapped.step(lambda: ours(x).square().mean().backward())
        theirs(x).square().mean().backward()
        plain.step()
        torch.testing.assert_close(list(ours.parameters()), list(theirs.parameters()))


@pytest.mark.parametrize("side", [3, 4])
def test_a_dense_layer_gives_the_values_and_gradients_of_its_convolution(side):
    direct, x = nn.Conv2d(256, 8, 3), torch.randn(2, 256, side, side, requires_grad=True)
    results = [
        (y := layer(x), *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]))
        for layer in (FullyConnected(deepcopy(direct)), direct)
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("channels", "differs"), [("motion", True), ("sum", False)])
def test_a_frozen_stem_tells_back_and_forth_from_still_unless_it_sums(channels, differs):
    view = View.flow(8, 32, 32, axis="x")
    stream = Stream("flow_x", view, "resnet18.a1_in1k", flow_channels=channels)
    shaking = torch.tensor([0.5, -0.5] * 4).view(1, 8, 1, 1).expand(1, *view)
    assert (not torch.equal(*(stream({"flow_x": f}) for f in (shaking, 0 * shaking)))) == differs
