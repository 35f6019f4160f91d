"""Lets a long training run go on from where it stopped."""

from __future__ import annotations

import hashlib
import time
from collections import defaultdict
from contextlib import suppress

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from pathlens import __version__
from pathlens.atomic import replacing
from pathlens.cache import cache_dir
from pathlens.domains.network import Network, Spots
from pathlens.domains.settings import Settings

INTERVAL_SECONDS = 60.0


class Checkpoint:
    """A file in the cache, named after everything that the run depends on."""

    def __init__(self, data: Spots, positions: Tensor, settings: Settings, seed: int) -> None:
        digest = hashlib.sha256(f"{__version__} {settings} {seed}".encode())
        graph = data.graph
        for part in (data.genes.z, data.image, positions, graph.gene, graph.pathway, graph.edges):
            if part is not None:
                digest.update(part.contiguous().numpy())
        self._path = cache_dir("checkpoints") / f"{digest.hexdigest()}.safetensors"
        self._kept = time.monotonic()

    def keep(
        self, network: Network, optimiser: torch.optim.Optimizer, epoch: int, losses: list[float]
    ) -> None:
        """Save the state after an epoch, unless it was saved within the last minute."""
        if time.monotonic() - self._kept < INTERVAL_SECONDS:
            return
        state = {f"network/{name}": value for name, value in network.state_dict().items()}
        for number, moments in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{name}": value for name, value in moments.items()}
        state |= {"run/epoch": torch.tensor(epoch), "run/losses": torch.tensor(losses)}
        with replacing(self._path) as scratch:
            save_file({name: value.contiguous() for name, value in state.items()}, scratch)
        self._kept = time.monotonic()

    def restore(
        self, network: Network, optimiser: torch.optim.Optimizer
    ) -> tuple[int, list[float]]:
        """Load the saved state if there is one; return the epochs done and their losses."""
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with suppress(OSError, SafetensorError):
            for key, value in load_file(self._path).items():
                group, name = key.split("/")
                groups[group][name] = value
        if not groups:
            return 0, []
        network.load_state_dict(groups.pop("network"))
        run = groups.pop("run")
        parameters = list(network.parameters())
        # The fused optimiser needs each moment laid out in memory as its parameter is.
        state = {
            int(number): {
                name: torch.empty_like(parameters[int(number)]).copy_(value)
                if value.ndim
                else value.clone()
                for name, value in moments.items()
            }
            for number, moments in groups.items()
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(run["epoch"]), run["losses"].tolist()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
