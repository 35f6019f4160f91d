"""A trained model, and the folder that it is saved in."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from pathlens import __version__
from pathlens.atomic import check_writable, replacing
from pathlens.domains.network import Network
from pathlens.domains.settings import Settings
from pathlens.domains.topology import Topology
from pathlens.errors import PathlensError

FORMAT = "pathlens-domains"
FORMAT_VERSION = 1
CARD = "card.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """Everything needed to find another section's domains without training."""

    network: Network
    graph: Topology
    genes: list[str]
    """Canonical names of the genes that `graph` numbers."""
    pathways: pd.DataFrame
    """`name`, `category` and `n_genes`, by pathway id, in the order that `graph` numbers them."""
    collection: str
    seed: int
    losses: list[float]

    @property
    def settings(self) -> Settings:
        return self.network.settings

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write safetensors weights and a JSON card. They hold nothing about single spots."""
        folder = Path(folder).expanduser()
        check_model_folder(folder, overwrite)
        graph = self.graph
        tensors = {f"network.{k}": v for k, v in self.network.state_dict().items()}
        tensors |= {"gene": graph.gene, "pathway": graph.pathway, "edges": graph.edges}
        weights = save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})
        card = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "pathlens": __version__,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
            "settings": asdict(self.settings),
            "seed": self.seed,
            "uses_image": self.network.image_head is not None,
            "collection": self.collection,
            "pathways": self.pathways.to_dict("tight"),
            "genes": self.genes,
            "loss": self.losses,
        }
        with replacing(folder / CARD) as new_card, replacing(folder / WEIGHTS) as new_weights:
            new_weights.write_bytes(weights)
            new_card.write_text(json.dumps(card), encoding="utf-8")

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> TrainedModel:
        """Read a folder that `save` wrote."""
        folder = Path(folder).expanduser()
        if not (folder / CARD).is_file() or not (folder / WEIGHTS).is_file():
            raise PathlensError(
                f"{folder} is not a saved model. Choose a folder that holds {CARD} and {WEIGHTS}."
            )
        try:
            return cls._read(json.loads((folder / CARD).read_bytes()), folder)
        except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise PathlensError(
                f"The model in {folder} is damaged. Copy or save it again."
            ) from error

    @classmethod
    def _read(cls, card: dict, folder: Path) -> TrainedModel:
        if card["format"] != FORMAT:
            raise PathlensError(f"The model in {folder} is not one that finds domains.")
        if card["format_version"] > FORMAT_VERSION:
            raise PathlensError(
                f"The model in {folder} was saved by a newer pathlens. Upgrade napari-pathlens."
            )
        weights = (folder / WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != card["weights_sha256"]:
            raise ValueError("the weights do not belong to the card")
        tensors = load(weights)
        settings = Settings(**card["settings"])
        pathways = pd.DataFrame.from_dict(card["pathways"], "tight")
        with torch.random.fork_rng([]):
            network = Network(settings, len(card["genes"]), len(pathways), card["uses_image"])
        gene, pathway, edges = (tensors.pop(name) for name in ("gene", "pathway", "edges"))
        network.load_state_dict({k.removeprefix("network."): v for k, v in tensors.items()})
        return cls(
            network.eval(),
            Topology(gene, pathway, edges, torch.ones(len(gene)), len(pathways)),
            card["genes"],
            pathways,
            card["collection"],
            card["seed"],
            card["loss"],
        )


def check_model_folder(folder: str | PathLike[str], overwrite: bool = False) -> None:
    """Refuse a place where saving would fail or replace another model."""
    folder = Path(folder).expanduser()
    if not overwrite and any((folder / name).exists() for name in (CARD, WEIGHTS)):
        raise PathlensError(f"{folder} already holds a model. Choose another folder.")
    check_writable(folder)
