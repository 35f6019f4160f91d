"""A section as the model sees it: units with counts, their neighbours, and genes by name."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData
from torch import Tensor

from pathlens.domains.expression import Expression, Genes
from pathlens.domains.neighbours import Neighbours
from pathlens.domains.pooling import Units, pool_factor
from pathlens.domains.programmes import programme_axes
from pathlens.domains.settings import Settings
from pathlens.errors import PathlensError
from pathlens.io import counts, section_info
from pathlens.io.geometry import array_coordinates, coordinates
from pathlens.io.info import only_section
from pathlens.pathways import canonical_names
from pathlens.progress import Progress

MIN_SPOTS = 20


class Section:
    """Prepared from an AnnData, which it leaves unchanged."""

    def __init__(self, adata: AnnData, settings: Settings, progress: Progress) -> None:
        progress.report("Preparing the counts")
        self.adata = adata
        self._progress = progress
        self.notes: list[str] = []
        only_section(adata)
        matrix = counts(adata)
        totals = np.asarray(matrix.sum(axis=1)).ravel()
        pitch = section_info(adata).pitch_um
        factor = pool_factor(_grid(adata), totals, pitch)
        self.units = units_of(adata, totals > 0, factor)
        if factor > 1:
            self.note(
                f"The {adata.n_obs:,} bins were pooled into {len(self.units):,} squares of "
                f"{factor * pitch:.0f} µm for the analysis."
            )
        if empty := int((self.units.of_spot < 0).sum()):
            self.note(f"{empty:,} of the {adata.n_obs:,} spots have no counts, and no domain.")
        matrix = self.units.sum(matrix)
        seen = np.flatnonzero(np.asarray(matrix.sum(axis=0)).ravel() > 0)
        self._columns = pd.Series(seen, canonical_names(adata.var)[seen])
        self.names = self._columns.index
        """Canonical names of the genes that have counts."""
        self.neighbours = Neighbours(self.units.xy)
        self._expression = Expression(matrix, settings.depth_correction)

    def note(self, sentence: str) -> None:
        """Tell the user something now, and keep it for the result."""
        if sentence not in self.notes:
            self.notes.append(sentence)
            self._progress.report("Preparing the section", note=sentence)

    def columns(self, names: list[str]) -> np.ndarray:
        """Where the named genes are in the AnnData; -1 for one without counts."""
        return self._columns.reindex(names, fill_value=-1).to_numpy()

    def genes(self, names: list[str]) -> Genes:
        self._progress.check()
        return self._expression.genes(self.columns(names))

    def programmes(self, n: int) -> Tensor:
        """The `n` strongest patterns of the genes that are most alike between neighbours."""
        z = self._expression.genes(self._expression.patterned(self.neighbours, self._progress)).z
        return z @ programme_axes(z, self.neighbours, n)


def units_of(adata: AnnData, counted: np.ndarray, factor: int) -> Units:
    """The spots with counts, or their squares of `factor` bins a side."""
    units = Units(_grid(adata), coordinates(adata), counted, factor)
    if len(units) < MIN_SPOTS:
        what = "spots" if factor == 1 else "squares of pooled bins"
        raise PathlensError(
            f"Domains need at least {MIN_SPOTS} {what} with counts, and this section has "
            f"{len(units)}. Open the whole section, not a cut-down example."
        )
    return units


def _grid(adata: AnnData) -> np.ndarray:
    """Positions in pitches. Visium HD's own grid keeps pooled squares whole."""
    info, array = section_info(adata), array_coordinates(adata)
    if info.platform == "visium_hd" and array is not None:
        return array
    return coordinates(adata) * (info.microns_per_pixel / info.pitch_um)
