"""A trained H&E subtype model, and the folder or Hugging Face repository that holds it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

import pathlens
from pathlens.histology.encoders import check_same_features, encoder_record, without_path
from pathlens.subtype.calibration import Calibration
from pathlens.subtype.card import TABLE, Card
from pathlens.subtype.network import Ensemble
from pathlens.subtype.out_of_distribution import OutOfDistribution
from pathlens.subtype.slide_call import make_call
from pathlens.utils.atomic import check_outputs
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.hub import explain_hub_error
from pathlens.utils.keys import EncoderRecord
from pathlens.utils.model_folder import CARD, WEIGHTS, ModelFormat, check_model_folder
from pathlens.utils.subtypes import ALL_TISSUE

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

FORMAT = ModelFormat("pathlens-subtype", 2, "calls subtypes")
_HUB_ID = re.compile(r"([A-Za-z0-9][\w-]+)/\w[\w.-]*", re.ASCII)
_SHARPER = 1.25
PREDICTIONS, COMPARISONS, LATENTS = "predictions.csv", "comparisons.csv", "latents_vs_graph.csv"
CARD_TABLES = ("metrics.csv", "roc.csv", "calibration.csv")
FIGURES = ("roc.png", "calibration.png")
FILES = (PREDICTIONS, COMPARISONS, LATENTS, *CARD_TABLES, *FIGURES, WEIGHTS, CARD)


@dataclass(frozen=True, eq=False)
class SubtypeModel:
    """A trained H&E model, for `predict_subtype`. Training or `SubtypeModel.load` makes one.

    Attributes
    ----------
    network
        The ensemble that scores tiles' features.
    calibration
        Turns its scores into probabilities.
    out_of_distribution
        Finds the tiles and slides that are unlike the training data.
    card
        What the model learned from, and how well it did.
    tables
        The evaluation, by file name. Only a model that was just trained has it.
    """

    network: Ensemble
    calibration: Calibration
    out_of_distribution: OutOfDistribution
    card: Card
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def tile_um(self) -> float | None:
        """A tile's side in microns. None for a table's features, or if their files state none."""
        return self.card.tile_um

    def check_features(self, record: EncoderRecord) -> None:
        """Refuse features of another encoder, pooling, tile size or resolution.

        Parameters
        ----------
        record
            What made them, as in `uns["pathlens"]["encoder"]`.

        Raises
        ------
        PathlensError
            Saying what differs.
        """
        own = self.card.encoder
        if own["name"] == TABLE:
            if list(record.get("columns", ())) == own["columns"]:
                return
            raise PathlensError(
                "This model reads features from a table, not from tiles. Give it a table that has "
                f"its columns, such as {own['columns'][0]}."
            )
        if record["name"] == TABLE:
            raise PathlensError("This model reads tiles, not a table. Give it a slide.")
        check_same_features(own, record)
        if 0 < _SHARPER * record["seen_mpp"] < own["seen_mpp"]:
            raise PathlensError(
                f"The model saw {own['seen_mpp']:.2g} µm a pixel, and these features are of a "
                "sharper image. Give it the slide itself, which it will see as coarsely."
            )

    def fits(self, adata: AnnData) -> bool:
        """Whether tiles already have the features that the model reads.

        Parameters
        ----------
        adata
            A slide's tiles.
        """
        try:
            self.check_features(encoder_record(adata))
        except PathlensError:
            return False
        return True

    @torch.no_grad()
    def score(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Score tiles, without calibration.

        Parameters
        ----------
        features
            Tiles x features.

        Returns
        -------
        scores
            Tiles x the ensemble's members.
        latents
            Tiles x genes.
        typical
            Whether each tile is like the training data.
        """
        tiles = torch.tensor(features, dtype=torch.float32)
        scores, latents = self.network.head(self.network.hidden(tiles))
        typical = self.out_of_distribution.typical(self.network.standardised(tiles))
        return scores.T.numpy(), latents.mean(0).numpy(), typical.numpy()

    def shifted(self, features: np.ndarray) -> bool:
        """Whether one slide's tiles are, taken together, unlike the training data.

        Parameters
        ----------
        features
            Tiles x features.
        """
        tiles = torch.tensor(features, dtype=torch.float32)
        return self.out_of_distribution.shifted(self.network.standardised(tiles))

    def save(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Save the weights, the card and the evaluation, by `write_subtype_model`.

        Parameters
        ----------
        folder
            Made if need be.
        overwrite
            Replace an earlier model.
        """
        pathlens.write_subtype_model(self, folder, overwrite=overwrite)

    @classmethod
    def load(cls, source: StrPath) -> SubtypeModel:
        """Read a saved model, or download one from Hugging Face. Nothing is unpickled.

        Parameters
        ----------
        source
            The model's folder, or an id `owner/name`. Only text can be an id, and not if a folder
            `owner` exists.

        Returns
        -------
        SubtypeModel
            Without `tables`.

        Raises
        ------
        PathlensError
            If there is no such model, or it is damaged or of a newer format.
        """
        named = _HUB_ID.fullmatch(source) if isinstance(source, str) else None
        on_hub = named and not Path(named[1]).exists()
        return FORMAT.read(_download(str(source)) if on_hub else source, cls._build)

    @classmethod
    def _build(cls, stored: dict[str, Any], tensors: dict[str, Tensor]) -> SubtypeModel:
        stored = stored | {"encoder": without_path(stored["encoder"])}
        if stored["format_version"] == 1:
            stored["tissue"] = ALL_TISSUE
        card = Card(**{entry.name: stored[entry.name] for entry in fields(Card)})
        members, width, hidden = tensors["network.weights.0"].shape
        network = Ensemble(members, width, hidden, len(card.genes))
        out_of_distribution = OutOfDistribution(width)
        _together(network, out_of_distribution).requires_grad_(False).load_state_dict(tensors)
        model = cls(network, Calibration(**stored["calibration"]), out_of_distribution, card)
        # A card that was edited by hand fails here, and not after a slide has been encoded.
        model.check_features(card.encoder)
        make_call(np.zeros((1, members)), np.ones(1, bool), False, model.calibration, card)
        return model


def check_folder(folder: StrPath, overwrite: bool, inputs: Collection[Path] = ()) -> None:
    """Refuse a place where saving would fail, or replace an input or anything unasked."""
    if (folder := Path(folder).expanduser()).is_file():
        raise PathlensError(f"{folder} is a file, and a model is a folder. Choose another name.")
    check_model_folder(folder, overwrite)
    check_outputs((folder / name for name in FILES), overwrite, *inputs)


def write_weights_and_card(model: SubtypeModel, folder: Path) -> None:
    """The two files that `SubtypeModel.load` reads."""
    card = asdict(model.card) | {"calibration": asdict(model.calibration)}
    tensors = _together(model.network, model.out_of_distribution).state_dict()
    FORMAT.write(folder, card, tensors, overwrite=False)


def _together(network: Ensemble, out_of_distribution: OutOfDistribution) -> nn.Module:
    """Under the names that their weights have in a saved model."""
    return nn.ModuleDict({"network": network, "typicality": out_of_distribution})


def _download(name: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    commit = refusal = None
    try:  # only once: offline, a download would go on trying for half a minute
        commit = get_hf_file_metadata(hf_hub_url(name, CARD)).commit_hash
    except Exception as error:
        refusal = error  # no matter if the model was fetched before
    try:
        folder = Path(hf_hub_download(name, CARD, local_files_only=not commit)).parent
        # From the same commit as the card.
        hf_hub_download(name, WEIGHTS, revision=folder.name, local_files_only=not commit)
    except Exception as error:  # the hub's client and its transports share no base class
        raise PathlensError(
            f"{name} is not a folder here, and Hugging Face gave no model of that name. "
            f"{explain_hub_error(refusal or error, name)}."
        ) from error
    return folder
