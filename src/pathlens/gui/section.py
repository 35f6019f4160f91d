"""An open section and its result, with all that is slow to derive. Built in workers; no Qt."""

from __future__ import annotations

from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData

from pathlens import io, keys
from pathlens.errors import PathlensError
from pathlens.gui.overlay import overlay_for
from pathlens.plots.colours import domain_colours
from pathlens.plots.graph import GeneGraph, lay_out
from pathlens.plots.values import EXPRESSION_UNIT, Expression, SpotMap, Standout, spot_map

if TYPE_CHECKING:
    import pandas as pd

    from pathlens.domains.analysis import TrainedModel
    from pathlens.gui.request import Request
    from pathlens.progress import Progress


class Result:
    """The domains and pathway scores stored in an analysed AnnData."""

    def __init__(self, adata: AnnData, model: TrainedModel | None = None) -> None:
        self.adata = adata
        self.model = model
        stored = adata.uns[keys.ROOT]
        domain = adata.obs[keys.DOMAIN].astype("category")
        self.codes = domain.cat.codes.to_numpy(int)
        self.names = [str(name) for name in domain.cat.categories]
        self.colours = domain_colours(len(self.names))
        self.confidence = adata.obs[keys.CONFIDENCE].to_numpy(float)
        self.notes = [str(note) for note in stored[keys.NOTES]]
        self.suggested = int(stored[keys.SUGGESTED_DOMAINS])
        self.standout = Standout(adata.obsm[keys.ATTENTION])
        telling = self.standout.between(self.codes).sort_values(ascending=False, kind="stable")
        self.pathways: pd.DataFrame = stored[keys.PATHWAYS].loc[telling.index]
        """Those whose attention differs most between the domains come first."""
        self._graphs: dict[str, GeneGraph] = {}

    def pathway_map(self, key: str, pathway: str) -> SpotMap:
        """`key` is `keys.ATTENTION` or `keys.ACTIVITY`."""
        signed = key == keys.ACTIVITY
        title = f"{'Activity' if signed else 'Attention'}: {self.pathways.at[pathway, 'name']}"
        return spot_map(title, self.adata.obsm[key][pathway].to_numpy(float), signed=signed)

    def graph(self, pathway: str) -> GeneGraph:
        """The pathway's laid-out graph; slow the first time."""
        if pathway not in self._graphs:
            stored = self.adata.uns[keys.ROOT]
            genes, edges = stored[keys.PATHWAY_GENES], stored[keys.PATHWAY_EDGES]
            members = genes.loc[genes["pathway"] == pathway, "gene"]
            present = [gene for gene in members if gene in self.adata.var_names]
            self._graphs[pathway] = lay_out(present, edges[edges["pathway"] == pathway])
        return self._graphs[pathway]


def _analysed(adata: AnnData) -> bool:
    return keys.PATHWAYS in adata.uns.get(keys.ROOT, {}) and keys.DOMAIN in adata.obs


class Section:
    """One section as the docks see it. Only the main thread replaces its `result`."""

    def __init__(self, request: Request, progress: Progress) -> None:
        self.request = request
        if request.path is None:
            self._opened = io.read_demo()
        else:
            self._opened = io.read_section(
                request.path,
                image=request.image,
                microns_per_pixel=request.microns_per_pixel,
                sample=request.sample,
                progress=progress,
            )
        progress.report("Preparing the view")
        adata = self._opened
        self.info = io.section_info(adata)
        self.name = self.info.name
        self.pyramid = io.open_image(adata)
        if self.pyramid is not None:
            self.pyramid.prepare(progress)
        self.overlay = overlay_for(adata, self.info)
        self.genes = adata.var_names[np.argsort(adata.var_names.str.casefold(), kind="stable")]
        """In alphabetical order."""
        self.expression = Expression(io.counts(adata))
        self.result = Result(adata) if _analysed(adata) else None

    @property
    def adata(self) -> AnnData:
        """Treat it as read-only: workers read it too. To change it, see `working_copy`."""
        return self._opened if self.result is None else self.result.adata

    @property
    def as_opened(self) -> bool:
        """Whether opening it again would lose nothing."""
        return self.adata is self._opened

    def check_not_source(self, path: Path) -> None:
        """A result may replace an earlier result, but not the data that it was computed from."""
        source = self.request.path
        if source and path.resolve() == source.resolve() and not _analysed(self._opened):
            raise PathlensError(f"{path.name} is the section's own data. Choose another name.")

    def working_copy(self) -> AnnData:
        """An AnnData that shares the large arrays, whose keys a worker may add or replace."""
        adata = self.adata
        shared = {
            name: dict(getattr(adata, name)) for name in ("obsm", "varm", "obsp", "varp", "layers")
        }
        uns = {key: copy(value) for key, value in adata.uns.items()}
        return AnnData(
            adata.X, obs=adata.obs.copy(), var=adata.var.copy(), uns=uns, raw=adata.raw, **shared
        )

    def gene_map(self, gene: str) -> SpotMap:
        values = self.expression.of_gene(self.adata.var_names.get_loc(gene))
        return spot_map(f"{gene}: {EXPRESSION_UNIT}", values)

    def patch(self, spot: int, side_um: float, pixels: int) -> np.ndarray | None:
        """The H&E centred on a spot; may read from the disk."""
        if self.pyramid is None:
            return None
        side = side_um / self.info.microns_per_pixel
        x, y = np.asarray(self.adata.obsm[keys.SPATIAL])[spot, :2] - side / 2
        return self.pyramid.read(x, y, side, side, pixels, pixels)
