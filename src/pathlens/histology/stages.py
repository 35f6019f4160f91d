"""Takes a feature map from a network's inner stages as it runs. Needs only torch and numpy."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from pathlens.utils.devices import adaptive_pool

STAGE_WIDTHS = (32, 56, 48, 24)
"""What is kept of each stage. The early ones place a border, and the late ones know more."""


class Stages:
    """Hooks on four stages. Several threads may run the network at once."""

    def __init__(self, model: nn.Module) -> None:
        self._local = threading.local()
        listed = getattr(model, "feature_info", [])
        stages = list(getattr(listed, "info", listed))
        if len({stage.get("reduction") for stage in stages}) == 1:  # a transformer's blocks
            stages = [stages[(len(stages) - 1) * part // 4] for part in (1, 2, 3, 4)]
        for stage in stages[-len(STAGE_WIDTHS) :]:
            module = model.get_submodule(stage["module"])
            module.register_forward_hook(partial(self._take, stage["num_chs"]))

    @contextmanager
    def taken(self, across: int) -> Iterator[list[Tensor]]:
        """Gathers each stage as (tiles, rows, columns, channels); nothing if `across` is 0."""
        self._local.across, self._local.maps = across, []
        try:
            yield self._local.maps
        finally:
            self._local.across, self._local.maps = 0, []

    def _take(self, channels: int, _module: nn.Module, _inputs: object, output: Tensor) -> None:
        across = getattr(self._local, "across", 0)
        if not across or not isinstance(output, Tensor):
            return
        if output.ndim == 3:  # class and register tokens come first
            side = math.isqrt(output.shape[1])
            output = output[:, -side * side :].unflatten(1, (side, side))
        if output.shape[1] != channels or output.shape[2] != output.shape[3]:
            output = output.permute(0, 3, 1, 2)
        self._local.maps.append(adaptive_pool(output, across).permute(0, 2, 3, 1).float())


class Reduction:
    """A fixed random projection of each stage, so that a map means the same on every slide.

    Channels differ widely in scale, so each is first divided by its size on made-up tiles.
    """

    def __init__(self, probed: list[Tensor]) -> None:
        self._axes = []
        for stage, width in zip(probed, STAGE_WIDTHS, strict=False):
            size = stage.flatten(0, 2).square().mean(0).sqrt()
            size += size.mean() + 1e-6  # a channel that the probe hardly stirs stays small
            self._axes.append(_axes(len(size), width).to(size.device) / size[:, None])

    def __call__(self, stages: list[Tensor]) -> list[Tensor]:
        return [stage @ axes for stage, axes in zip(stages, self._axes, strict=True)]


@cache
def _axes(channels: int, width: int) -> Tensor:
    """From numpy's legacy generator, whose numbers no later version may change."""
    signs = np.random.RandomState(width).randint(2, size=(channels, width)) * 2 - 1
    return torch.tensor(signs / math.sqrt(channels), dtype=torch.float32)
