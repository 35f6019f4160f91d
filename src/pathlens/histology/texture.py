"""Colour and texture statistics of a tile: an encoder with no weights, for practice and tests."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from pathlens.utils.devices import adaptive_pool

SCALES = 3
_PIXELS = 8  # along a subtile


class Texture(nn.Module):
    """Pixels from 0 to 1 in; the mean, spread and grain of five channels at three scales out."""

    def forward(self, pixels: Tensor) -> Tensor:
        x = _stains(pixels)
        features = [x.mean((2, 3))]
        for _ in range(SCALES):
            grain = x.diff(dim=2).abs().mean((2, 3)) + x.diff(dim=3).abs().mean((2, 3))
            features += [x.std((2, 3)), grain]
            x = avg_pool2d(x, 2)
        return torch.cat(features, 1)


def texture_map(pixels: Tensor, across: int) -> Tensor:
    """The like for each subtile, at one scale, as (tiles, rows, columns, features).

    The first three features are the densities of red, green and blue.
    """
    x = _stains(adaptive_pool(pixels, min(pixels.shape[2], _PIXELS * across)))
    mean = adaptive_pool(x, across)
    spread = (adaptive_pool(x * x, across) - mean * mean).clamp_min(0).sqrt()
    grain = pad(x.diff(dim=2).abs(), (0, 0, 0, 1), "replicate")
    grain += pad(x.diff(dim=3).abs(), (0, 1, 0, 0), "replicate")
    return torch.cat([mean, spread, adaptive_pool(grain, across)], 1).permute(0, 2, 3, 1)


def _stains(pixels: Tensor) -> Tensor:
    density = -pixels.float().clamp_min(1 / 255).log()
    red, green, blue = density.unbind(1)
    # Haematoxylin takes more red than blue, and eosin mostly green.
    return torch.stack([red, green, blue, red - blue, green - red], 1)
