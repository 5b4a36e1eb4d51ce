"""Faster ways to compute two kinds of wide convolution on the CPU, to within 1e-5."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)
_TILE, _PRODUCTS = 4, 6
"""Along one axis: a tile's outputs, and the multiplications that give them in place of 12."""
_SIDES = range(7, 57)
_FEWEST_CHANNELS = 256
_FEWEST_TILES = 64
"""Over the batch. With fewer, transforming the weights costs more than it saves."""


class WinogradConv2d(nn.Conv2d):
    """A 3x3 convolution with a quarter of the multiplications.

    This is Winograd's minimal filtering, F(4x4, 3x3) in Lavin and Gray (2016). Every step is a
    matrix product over all tiles at once, so autograd gives a backward pass that is as cheap.
    """

    def forward(self, input: Tensor) -> Tensor:
        batch, channels, height, width = input.shape
        tiles = -(-width // _TILE)
        pays = height == width and width in _SIDES and batch * tiles**2 >= _FEWEST_TILES
        # In 16 bits, the transforms would magnify rounding to several percent.
        is_precise = input.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if not (pays and input.is_cpu and is_precise):
            return super().forward(input)
        of_pixels, of_taps, to_pixels = _transforms(width)
        rows = of_pixels @ input.permute(2, 3, 0, 1).reshape(height, -1)
        factors = of_pixels @ rows.view(len(rows), width, -1)
        # The axes are (product, tile) down and then across. Each pair of products is one matrix.
        factors = factors.view(_PRODUCTS, tiles, _PRODUCTS, -1).transpose(1, 2)
        taps = of_taps @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)
        products = factors.reshape(len(taps), -1, channels) @ taps.view(len(taps), channels, -1)
        products = products.view(_PRODUCTS, _PRODUCTS, tiles, -1).transpose(1, 2)
        columns = to_pixels @ products.reshape(len(rows), len(rows), -1)
        output = (to_pixels @ columns.flatten(1)).view(height, width, batch, -1).permute(2, 3, 0, 1)
        output = output.contiguous(memory_format=torch.channels_last)
        return output if self.bias is None else output + self.bias[:, None, None]


class DenseConv2d(nn.Conv2d):
    """An unpadded convolution: a matrix product if it is 1x1, or covers its input as VGG's fc1."""

    def forward(self, input: Tensor) -> Tensor:
        pixels = input.permute(0, 2, 3, 1)
        # Only the backward pass of a 1x1 convolution is slower than a matrix product's.
        if self.kernel_size == (1, 1) and self.training and input.is_cpu and pixels.is_contiguous():
            return F.linear(pixels, self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)
        if input.shape[2:] != self.kernel_size:
            return super().forward(input)
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        return F.linear(pixels.flatten(1), weight, self.bias)[..., None, None]


def speed_up(network: nn.Module) -> nn.Module:
    """Switch the convolutions that suit these. Their parameters and names stay as they are."""
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or layer.in_channels < _FEWEST_CHANNELS:
            continue
        if (layer.groups, layer.stride, layer.dilation) != (1, (1, 1), (1, 1)):
            continue
        form = layer.kernel_size, layer.padding, layer.padding_mode
        if form == ((3, 3), (1, 1), "zeros"):
            layer.__class__ = WinogradConv2d
        elif layer.padding == (0, 0):
            layer.__class__ = DenseConv2d
    return network


@cache
@torch.inference_mode(False)
def _transforms(side: int) -> tuple[Tensor, Tensor, Tensor]:
    """Matrices that take a row of pixels and a kernel to factors, and products to a row."""
    starts = range(0, side, _TILE)
    interpolate, outputs = _evaluation(_PRODUCTS).inverse().T, _evaluation(_TILE)

    def tiled(block: Tensor, padding: int) -> Tensor:
        placed = [F.pad(block, (start, side))[:, padding : padding + side] for start in starts]
        return torch.stack(placed, dim=1).flatten(0, 1).float()

    of_taps = torch.kron(_evaluation(3), _evaluation(3)).float()
    return tiled(interpolate, 1), of_taps, tiled(outputs, 0).T.contiguous()


def _evaluation(terms: int) -> Tensor:
    """Evaluates a polynomial of so many terms at the points, and at infinity."""
    points = torch.tensor(_POINTS, dtype=torch.float64)
    return torch.cat([torch.linalg.vander(points, N=terms), torch.eye(terms)[-1:]])
