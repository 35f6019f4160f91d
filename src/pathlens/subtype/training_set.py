"""From labelled bags to a measured, calibrated model. Slides and sections both end up here."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from pathlens.subtype.card import GRAPH, MODELS, NO_GRAPH, Card
from pathlens.subtype.crossval import HeldOut, Trainer
from pathlens.subtype.evaluation import measure, reliability, roc_curves, subsets
from pathlens.subtype.gene_module import GeneModule
from pathlens.subtype.model import COMPARISONS, LATENTS, PREDICTIONS, SubtypeModel, check_folder
from pathlens.subtype.model_comparison import compare, latents_against_graph
from pathlens.subtype.splits import Grouping
from pathlens.subtype.training import Bags, SubtypeSettings
from pathlens.utils.devices import on_device, pick_device
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.keys import EncoderRecord
from pathlens.utils.progress import Progress
from pathlens.utils.subtypes import ALL_TISSUE

HELD_VALUES = 2**28
"""Feature values that are kept for training: 1 GB."""


def check_start(
    seed: int, device: str, output: StrPath | None, overwrite: bool, inputs: Collection[Path] = ()
) -> None:
    """Refuse now what would otherwise fail after all the slides are encoded."""
    if not 0 <= seed < 2**32:
        raise PathlensError("The seed must be a whole number from 0 to 4,294,967,295.")
    pick_device(device)
    if output is not None:
        check_folder(output, overwrite, inputs)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What there is to learn from."""

    bags: Bags
    grouping: Grouping
    module: GeneModule
    rows: pd.DataFrame
    """For each bag, its `confidence` and the columns that say where it came from."""
    names: tuple[str, str]
    encoder: EncoderRecord
    unit: str
    """What is scored: patients or spots."""
    held_out: str
    """What the groups are: patients, sections, blocks, or the pieces that stand for patients."""
    files: int
    practice: bool = False
    tissue: str = ALL_TISSUE

    def train(
        self,
        settings: SubtypeSettings,
        seed: int,
        device: str,
        output: StrPath | None,
        overwrite: bool,
        progress: Progress,
    ) -> SubtypeModel:
        """Cross-validate the three models, fit the graph model to everything, and save it."""

        def fit(target: torch.device) -> tuple[HeldOut, tuple[Any, Any, Any]]:
            bags = replace(self.bags, tiles=self.bags.tiles.to(target))
            trainer = Trainer(bags, self.grouping, self.module.laplacian, settings, seed, progress)
            return trainer.cross_validate(), trainer.final()

        held, fitted = on_device(device, fit, progress.warn)

        progress.report("Measuring the models")
        table, metrics, tests = self._predictions(held), [], {}
        for subset, predictions in subsets(table, seed):
            measured = measure(predictions).to_dict("records")
            metrics += [{"subset": subset, **row} for row in measured]
            tests[subset] = compare(predictions)
            progress.check()
        weights = self.module.weights
        latents = [
            {"model": name}
            | latents_against_graph(held.latents[name], held.fold, weights, seed, progress)
            for name in (GRAPH, NO_GRAPH)
        ]
        cohort = {
            "unit": self.unit,
            "n": len(table),
            "n_first": int(table["label"].sum()),
            "files": self.files,
            "tiles": int(np.median(self.bags.sizes)),
            "held_out": self.held_out,
            "groups": int(table["group"].nunique()),
        }
        card = Card(
            list(self.names),
            list(self.module.genes),
            self.encoder,
            cohort,
            metrics,
            roc_curves(table),
            reliability(table),
            asdict(settings),
            int(seed),
            self.practice,
            self.tissue,
        )
        tables = {
            PREDICTIONS: table,
            COMPARISONS: pd.concat(tests, names=["subset"]).reset_index("subset"),
            LATENTS: pd.DataFrame(latents),
        }
        model = SubtypeModel(*fitted, card, tables)
        if output is not None:
            progress.report("Saving the model")
            model.save(output, overwrite=overwrite)
        return model

    def _predictions(self, held: HeldOut) -> pd.DataFrame:
        """A row for each spot, or for each patient with the mean of their slides."""
        scores = {f"margin_{name}": held.margins[name] for name in MODELS}
        scores |= {f"probability_{name}": held.probabilities[name] for name in MODELS}
        labels = self.bags.labels.astype(np.int8)
        table = self.rows.assign(group=self.grouping.groups, fold=held.fold, label=labels, **scores)
        if self.unit == "spots":
            return table
        how = {name: "mean" if name in scores else "first" for name in table if name != "group"}
        return table.groupby("group", as_index=False).agg(how)
