"""Faster ways to compute two kinds of wide convolution on the CPU, to within 1e-5."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)
_TILE = 4
_HEIGHTS = range(4, 17)
_FEWEST_CHANNELS = 256
_FEWEST_COLUMNS = 48
"""Over the batch. With fewer, transforming the weights costs more than it saves."""


class WinogradConv2d(nn.Conv2d):
    """A 3x3 convolution on a small map, with half the multiplications.

    This is Winograd's minimal filtering (Lavin and Gray, 2016) down the rows only: on both axes
    the transformed weights grow too large to pay for themselves.
    """

    def forward(self, input: Tensor) -> Tensor:
        batch, channels, height, width = input.shape
        pays = height in _HEIGHTS and batch * width >= _FEWEST_COLUMNS
        if not (pays and input.is_cpu and input.dtype == torch.float32):
            return super().forward(input)
        of_rows, of_taps, to_rows = _transforms(height)
        rows = (of_rows @ input.permute(2, 0, 3, 1).flatten(1)).view(-1, batch, width, channels)
        padded = F.pad(rows, (0, 0, 1, 1))
        windows = torch.cat([padded[:, :, shift : shift + width] for shift in range(3)], dim=-1)
        taps = (of_taps @ self.weight.permute(2, 0, 3, 1).flatten(1)).view(
            len(rows), -1, 3 * channels
        )
        output = to_rows @ (windows.flatten(1, 2) @ taps.mT).flatten(1)
        output = output.view(height, batch, width, -1).permute(1, 3, 0, 2)
        return output.contiguous(memory_format=torch.channels_last)


class DenseConv2d(nn.Conv2d):
    """An unpadded convolution: a matrix product if it covers its input, as VGG's fc1 does."""

    def forward(self, input: Tensor) -> Tensor:
        if input.shape[2:] != self.kernel_size:
            return super().forward(input)
        flat, weight = (x.permute(0, 2, 3, 1).flatten(1) for x in (input, self.weight))
        return F.linear(flat, weight, self.bias)[..., None, None]


def speed_up(network: nn.Module) -> nn.Module:
    """Switch the convolutions that suit these. Their parameters and names stay as they are."""
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or layer.in_channels < _FEWEST_CHANNELS:
            continue
        if (layer.groups, layer.stride, layer.dilation) != (1, (1, 1), (1, 1)):
            continue
        form = layer.kernel_size, layer.padding, layer.padding_mode
        if form == ((3, 3), (1, 1), "zeros") and layer.bias is None:
            layer.__class__ = WinogradConv2d
        elif layer.padding == (0, 0):
            layer.__class__ = DenseConv2d
    return network


@cache
@torch.inference_mode(False)
def _transforms(height: int) -> tuple[Tensor, Tensor, Tensor]:
    """Matrices that take input rows and kernel rows to products, and products to output rows."""
    of_rows, of_taps, to_rows = [], [], []
    for tile in torch.arange(height).tensor_split(-(-height // _TILE)):
        outputs, first = len(tile), int(tile[0])
        interpolate = _evaluation(outputs, outputs + 2).inverse().T
        of_rows.append(F.pad(interpolate, (first, height - first - outputs))[:, 1:-1])
        of_taps.append(_evaluation(outputs, 3))
        to_rows.append(_evaluation(outputs, outputs).T)
    return (
        torch.cat(of_rows).float(),
        torch.cat(of_taps).float(),
        torch.block_diag(*to_rows).float(),
    )


def _evaluation(outputs: int, terms: int) -> Tensor:
    """Evaluates a polynomial of so many terms at `outputs + 1` points, and at infinity."""
    points = torch.tensor(_POINTS[: outputs + 1], dtype=torch.float64)
    return torch.cat([torch.linalg.vander(points, N=terms), torch.eye(terms)[-1:]])
