"""Takes a prepared section through the network: trains it or applies a trained one."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from pathlens.domains.checkpoints import Checkpoint
from pathlens.domains.image_input import image_input
from pathlens.domains.matching import measured, topology_of
from pathlens.domains.model import TrainedModel
from pathlens.domains.network import Spots
from pathlens.domains.pipeline import fit_network, fuse, run_network
from pathlens.domains.section import Programmes, Section
from pathlens.domains.settings import Settings
from pathlens.io import open_image
from pathlens.pathways import Match
from pathlens.progress import Progress


@dataclass
class Run:
    """One analysis of one section."""

    section: Section
    programmes: Programmes
    use_image: bool
    device: torch.device
    progress: Progress
    _checkpoint: Checkpoint | None = None

    def train(self, match: Match, settings: Settings, seed: int) -> tuple[TrainedModel, Spots]:
        graph, genes = topology_of(match)
        neighbours = self.section.neighbours
        data = Spots(self.section.genes(genes), graph, self._image(settings, None))
        self._checkpoint = Checkpoint(data, neighbours.table, settings, seed)
        network, losses = fit_network(
            data, neighbours, settings, seed, self.device, self.progress, self._checkpoint
        )
        pathways = match.table.drop(columns="n_matched")
        learned = (self.programmes.loadings, self.programmes.genes, seed, losses)
        return TrainedModel(network, graph, genes, pathways, match.collection, *learned), data

    def prepare(self, model: TrainedModel) -> Spots:
        """The section's values for the genes of a model that was trained elsewhere."""
        columns = self.section.columns(model.genes)
        graph = measured(model.graph, columns)
        self.section.note(
            f"A trained model was applied. The section has {(columns >= 0).sum():,} of its "
            f"{len(columns):,} genes in {model.collection}."
        )
        return Spots(self.section.genes(model.genes), graph, self._image(model.settings, model))

    def embed(self, model: TrainedModel, data: Spots) -> tuple[Tensor, Tensor]:
        """The embedding to cluster, and the attention."""
        programmes, neighbours = self.programmes.values, self.section.neighbours
        outputs = run_network(
            model.network, data, programmes, neighbours, self.device, self.progress
        )
        return fuse(outputs, programmes, model.settings), outputs.attention

    def finish(self) -> None:
        """Call once the result is stored. Until then, a long training run can be resumed."""
        if self._checkpoint is not None:
            self._checkpoint.discard()

    def _image(self, settings: Settings, model: TrainedModel | None) -> Tensor | None:
        section = self.section
        wanted = self.use_image and (model is None or model.network.image_head is not None)
        pyramid = open_image(section.adata) if wanted else None
        if pyramid is None:
            reason = "There is no image" if wanted else "The image was not used"
            section.note(f"{reason}, so the domains come from expression alone.")
            return None
        image, note = image_input(
            pyramid,
            section.neighbours,
            self.programmes.values,
            settings,
            model is None,
            self.device,
            self.progress,
        )
        section.note(note)
        return image
