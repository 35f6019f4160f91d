"""The training loop."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from pathlens.domains.network import NetworkInput, PathCLAST
from pathlens.domains.smoothing import TensorNeighbours
from pathlens.utils.devices import within_memory
from pathlens.utils.errors import PathlensError
from pathlens.utils.optimiser import Adam
from pathlens.utils.progress import Progress

if TYPE_CHECKING:
    from pathlens.domains.checkpoints import Checkpoint

_WEIGHT_DECAY = 1e-4
_WARM_UP_STEPS = 2
_LONG_RUN_SECONDS = 120
_RECORDING = threading.Lock()  # a process can record only one CUDA graph at a time


def train(
    network: PathCLAST,
    data: NetworkInput,
    neighbours: TensorNeighbours,
    seed: int,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> list[float]:
    """Train on the device that holds `network` and `data`, and return each step's loss."""
    settings = network.settings
    device = data.genes.z.device
    optimiser = Adam(network, network.learning_rates(), _WEIGHT_DECAY, decoupled=True)
    epoch, losses = checkpoint.restore(network, optimiser) if checkpoint else (0, [])
    if epoch:
        progress.report("Training", note=f"Training resumed after epoch {epoch}.")

    on_cpu = torch.Generator()
    on_device = on_cpu if device.type == "cpu" else torch.Generator(device)

    def run(batch_size: int) -> None:
        nonlocal epoch
        step = _stepper(network, optimiser, data, on_device)
        clock = _Clock()
        while epoch < settings.epochs:
            # Each epoch has its own seed, so that a resumed run goes on exactly as it would have.
            for generator in (on_cpu, on_device):
                generator.manual_seed(seed * 1_000_003 + epoch)
            batches = _batches(network, neighbours, batch_size, on_cpu).to(device)
            total = len(losses) + len(batches) * (settings.epochs - epoch)
            waiting = []
            for i, pairs in enumerate(batches, 1):
                progress.check()
                waiting.append(step(pairs))
                # Reading a loss stalls the GPU, so there they are read once an epoch.
                if device.type != "cuda" or i == len(batches):
                    for loss in torch.stack(waiting).tolist():
                        losses.append(loss)
                        stage = clock.stage(len(losses), total)
                        progress.report(stage, len(losses), total, loss=loss)
                    waiting.clear()
                    clock.tick(len(losses))
            if not math.isfinite(losses[-1]):
                raise PathlensError("Training diverged. Try another seed, or the default preset.")
            epoch += 1
            if checkpoint:
                checkpoint.keep(network, optimiser, epoch, losses)

    network.train()
    within_memory(run, min(settings.batch_size, len(data)), progress)
    network.eval().zero_grad()
    return losses


def _batches(
    network: PathCLAST, neighbours: TensorNeighbours, batch_size: int, generator: torch.Generator
) -> Tensor:
    """One epoch's spots, as (steps, 2 views, batch). The last batch is filled up with repeats."""
    n = len(neighbours)
    steps = -(-min(n, network.settings.epoch_spots or n) // batch_size)
    first = torch.randperm(n, generator=generator)[torch.arange(steps * batch_size) % n]
    second = first
    if not network.settings.published:  # the second view is a neighbour
        draws = torch.rand(len(first), generator=generator)
        second = neighbours.table[first, (draws * neighbours.count[first]).long()]
    return torch.stack([first.view(steps, -1), second.view(steps, -1)], dim=1)


def _stepper(
    network: PathCLAST,
    optimiser: Adam,
    data: NetworkInput,
    generator: torch.Generator,
) -> Callable[[Tensor], Tensor]:
    on_cuda = data.genes.z.is_cuda
    mixed = on_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
    precision = partial(torch.autocast, "cuda", torch.bfloat16, mixed, cache_enabled=False)

    def step(pairs: Tensor) -> Tensor:
        network.zero_grad()
        with precision():
            loss = network.loss(data, pairs, generator)
        loss.backward()
        optimiser.step()
        return loss.detach()

    return _Replayed(step, generator) if on_cuda else step


class _Replayed:
    """Records a step as a CUDA graph: launching its many small kernels costs more than they do."""

    def __init__(self, step: Callable[[Tensor], Tensor], generator: torch.Generator) -> None:
        self._step = step
        self._calls = 0
        self._graph = torch.cuda.CUDAGraph()
        if torch.__version__ < "2.14":  # later versions notice the generator by themselves
            self._graph.register_generator_state(generator)
        self._stream = torch.cuda.Stream()

    def __call__(self, pairs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= _WARM_UP_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                loss = self._step(pairs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return loss
        if self._calls == _WARM_UP_STEPS + 1:
            self._pairs = pairs.clone()
            with _RECORDING, torch.cuda.graph(self._graph, None, self._stream, "thread_local"):
                self._loss = self._step(self._pairs)
        self._pairs.copy_(pairs)
        self._graph.replay()
        return self._loss.clone()


class _Clock:
    """Says how long a long run has left, from its pace since the first steps."""

    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None
        self._pace = 0.0

    def tick(self, done: int) -> None:
        if self._first is None:
            self._first = monotonic(), done
        else:
            self._pace = (monotonic() - self._first[0]) / (done - self._first[1])

    def stage(self, done: int, total: int) -> str:
        if self._pace * total < _LONG_RUN_SECONDS:
            return "Training"
        hours, minutes = divmod(max(1, round(self._pace * (total - done) / 60)), 60)
        return f"Training, about {f'{hours} h ' if hours else ''}{minutes} min left"
