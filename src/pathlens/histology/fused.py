"""timm's DenseNet rearranged for float32 on a CPU. The features are the same, but for rounding.

Each block fills one buffer instead of concatenating. A batch norm that follows a convolution is
folded into it, and oneDNN gets its weights in its own layout, as torch.compile would arrange
without needing a compiler.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d


class FusedDenseNet:
    """Standardised pixels in, pooled features out."""

    def __init__(self, model: Any) -> None:
        parts = model.features
        self._stem, self._pool = _Convolution(parts.conv0, parts.norm0), parts.pool0
        self._blocks = []
        for number in range(1, 5):
            layers = [
                (
                    _affine(layer.norm1),
                    _Convolution(layer.conv1, layer.norm2),
                    _Convolution(layer.conv2),
                )
                for layer in getattr(parts, f"denseblock{number}").values()
            ]
            following = getattr(parts, f"transition{number}", None)
            closing = _affine(following.norm if following else parts.norm5)
            self._blocks.append((layers, closing, following and _Convolution(following.conv)))

    def __call__(self, pixels: Tensor) -> Tensor:
        x = self._pool(self._stem(pixels))
        for layers, closing, transition in self._blocks:
            count, filled, *sides = x.shape
            maps = torch.empty((count, len(closing[0]), *sides), memory_format=torch.channels_last)
            maps[:, :filled] = x
            for opening, narrow, grow in layers:
                new = grow(narrow(_activated(maps[:, :filled], *opening)))
                maps[:, filled : filled + new.shape[1]] = new
                filled += new.shape[1]
            x = _activated(maps, *closing)
            if transition:
                x = transition(avg_pool2d(x, 2))  # the two commute, and this order is less work
        return x.mean((2, 3))


class _Convolution:
    """One without a bias, with the batch norm and ReLU that may follow it."""

    def __init__(self, convolution: Any, norm: Any = None) -> None:
        self._weight, self._bias, self._then = convolution.weight, None, "none"
        self._shape = (convolution.padding, convolution.stride, convolution.dilation, 1)
        if norm is not None:
            scale, shift = _affine(norm)
            self._weight, self._bias = self._weight * scale[:, None], shift.flatten()
            self._then = "relu"

    def __call__(self, x: Tensor) -> Tensor:
        ops, weight = torch.ops.mkldnn, self._weight
        if not weight.is_mkldnn:  # the best layout depends on the input's size
            weight = self._weight = ops._reorder_convolution_weight(weight, *self._shape, x.shape)
        return ops._convolution_pointwise(x, weight, self._bias, *self._shape, self._then, [], None)


def _affine(norm: Any) -> tuple[Tensor, Tensor]:
    """The scale and the shift of a trained batch norm."""
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return scale[:, None, None], (norm.bias - scale * norm.running_mean)[:, None, None]


def _activated(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return torch.addcmul(shift, x, scale).relu_()
