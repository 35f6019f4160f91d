"""Lets a long training run go on from where it stopped."""

import time
from functools import cached_property

import torch
from torch import Tensor

from pathlens import __version__
from pathlens.domains.network import NetworkInput, PathCLAST
from pathlens.domains.settings import Settings
from pathlens.utils.cache import Cached, holds_files
from pathlens.utils.optimiser import Adam

INTERVAL_SECONDS = 60.0
_FOLDER = "checkpoints"


class Checkpoint:
    """A file in the cache, named after everything that the run depends on."""

    def __init__(
        self, data: NetworkInput, neighbours: Tensor, settings: Settings, seed: int
    ) -> None:
        graph = data.graph
        self._inputs = data.genes.z, data.image, neighbours, graph.gene, graph.pathway, graph.edges
        self._recipe = f"{__version__} {settings} {seed}"
        self._kept = time.monotonic()

    @cached_property
    def _file(self) -> Cached:
        """Naming it reads every input, which a short run with an empty cache is spared."""
        inputs = (part.numpy() for part in self._inputs if part is not None)
        return Cached(_FOLDER, self._recipe, inputs)

    def keep(self, network: PathCLAST, optimiser: Adam, epoch: int, losses: list[float]) -> None:
        """Save the state after an epoch, unless it was saved within the last minute."""
        if time.monotonic() - self._kept < INTERVAL_SECONDS:
            return
        state = network.state_dict() | optimiser.state
        state |= {"run/epoch": torch.tensor(epoch), "run/losses": torch.tensor(losses)}
        self._file.save({name: value.cpu().contiguous().numpy() for name, value in state.items()})
        self._kept = time.monotonic()

    def restore(self, network: PathCLAST, optimiser: Adam) -> tuple[int, list[float]]:
        """Load the saved state if there is one; return the epochs done and their losses."""
        saved = self._file.load() if holds_files(_FOLDER) else {}
        if not saved:
            return 0, []
        for name, value in (network.state_dict() | optimiser.state).items():
            value.copy_(torch.from_numpy(saved[name]))
        return int(saved["run/epoch"]), saved["run/losses"].tolist()
