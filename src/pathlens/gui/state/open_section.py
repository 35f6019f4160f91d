"""An open section and its result, with all that is slow to derive. Built in workers; no Qt."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.annotations.extension import is_stale
from pathlens.annotations.labellings import OUT_OF_DATE, labellings
from pathlens.annotations.subtype_call import current_call
from pathlens.gui.state.layers import Role
from pathlens.gui.state.overlay import overlay_for
from pathlens.gui.state.views import LABELS, SHARES
from pathlens.io.results import check_not_input, is_saved_result, read_description
from pathlens.pathways.gene_search import GeneSearch
from pathlens.plots.graph import GeneGraph, lay_out
from pathlens.plots.values import LogExpression, by_difference, gene_map, share_map
from pathlens.section.counts import counts
from pathlens.section.info import open_image, section_info
from pathlens.section.spot_map import SpotMap
from pathlens.section.spot_patches import read_patch
from pathlens.section.stored import structure_warning, why_no_pathways
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError

if TYPE_CHECKING:
    from pathlens.annotations.tumour import Tumour
    from pathlens.domains.analysis import TrainedModel
    from pathlens.gui.state.request import Request
    from pathlens.section.labelling import Labelling
    from pathlens.utils.progress import Progress

Stamp = tuple[int, int] | None
"""A file's date and size; None if it is gone."""


class Result:
    """The domains and pathway scores stored in an analysed AnnData."""

    def __init__(self, adata: AnnData, model: TrainedModel | None = None) -> None:
        self.adata = adata
        self.model = model
        stored = keys.root(adata)
        domain = adata.obs[keys.DOMAIN].astype("category")
        self.codes = domain.cat.codes.to_numpy(int)
        """The model's own domains. `OpenSection.labellings` has them with a person's edits."""
        self.count = len(domain.cat.categories)
        self.notes = [str(note) for note in stored[keys.NOTES]]
        self.warning = structure_warning(adata)
        self.why_no_pathways = why_no_pathways(adata)
        self.suggested = int(stored[keys.SUGGESTED_DOMAINS])
        self.pathways = pd.DataFrame(columns=["name", "category"])
        """Those whose attention differs most between the domains come first. There may be none."""
        if keys.ATTENTION in adata.obsm:
            order = by_difference(adata.obsm[keys.ATTENTION], self.codes)
            self.pathways = stored[keys.PATHWAYS].loc[order]
        self._graphs: dict[str, GeneGraph] = {}

    def about(self, pathway: str) -> str:
        """Its name, meaning and source. Older results and a user's own pathways have the name."""
        row = self.pathways.loc[pathway]
        source = row.get("source") and f"Source: {row['source']}"
        parts = (row["name"], row.get("meaning"), source)
        return " ".join(f"{part.rstrip('.')}." for part in parts if part and isinstance(part, str))

    def graph(self, pathway: str, leading: Sequence[str] = ()) -> GeneGraph:
        """The pathway's laid-out graph, with at least the `leading` genes; slow the first time."""
        if pathway not in self._graphs or not set(leading) <= set(self._graphs[pathway].genes):
            stored = keys.root(self.adata)
            genes, edges = stored[keys.PATHWAY_GENES], stored[keys.PATHWAY_EDGES]
            members = genes.loc[genes["pathway"] == pathway, "gene"]
            present = [gene for gene in members if gene in self.adata.var_names]
            self._graphs[pathway] = lay_out(present, edges[edges["pathway"] == pathway], leading)
        return self._graphs[pathway]


def _analysed(adata: AnnData) -> bool:
    stored = keys.root(adata)
    ours = keys.DOMAIN in stored.get(keys.DOMAIN_KEYS, [keys.DOMAIN])  # or the column is the file's
    return keys.SUGGESTED_DOMAINS in stored and ours and keys.DOMAIN in adata.obs


def stamp(path: Path) -> Stamp:
    with suppress(OSError):
        return path.stat().st_mtime_ns, path.stat().st_size
    return None


def _corrected(request: Request, adata: AnnData, path: Path) -> bool:
    """Whether a result was opened with another image or pixel size than it was saved with."""
    given = {"image_path": request.image, "microns_per_pixel": request.microns_per_pixel}
    now = keys.section_record(adata)
    return any(read_description(path).get(key) != now.get(key) for key in given if given[key])


class OpenSection:
    """One section or slide as the docks see it. Only the main thread changes it."""

    def __init__(self, request: Request, progress: Progress) -> None:
        self.request = request
        path = request.path and request.path.expanduser()
        opened = stamp(path) if path else None  # first, as it may be replaced while it is read
        adata = self._opened = request.read(progress)
        progress.report("Preparing the view")
        self.take(adata)
        self.name = self.info.name
        self._changed = False
        self.saved_as: Path | None = None
        """The result that it was opened from, or was last saved as."""
        self._stamp: Stamp = None
        self.edit_history: keys.HistoryRecord = keys.root(adata).get(keys.EDIT_HISTORY, {})
        """That of `saved_as`. It is kept apart from `adata`, which saving does not change."""
        self.from_result = path is not None and is_saved_result(path)
        if path and self.from_result:
            self.belongs_to(path, opened)
            self._changed = _corrected(request, adata, path)
        self.pyramid = open_image(adata)
        if self.pyramid is not None and not (self.info.is_slide and self.pyramid.slow):
            self.pyramid.prepare(progress)

    def take(self, adata: AnnData) -> None:
        """Start from other rows, as when a slide is cut into tiles."""
        self.labellings: dict[str, Labelling] = {}
        self.update(adata)
        self.info = section_info(adata)
        self.overlay = overlay_for(adata, self.info)
        vars(self).pop("corners", None)
        genes = adata.var_names[: 0 if self.info.is_slide else None]
        self.genes = genes[np.argsort(genes.str.casefold(), kind="stable")] if len(genes) else genes
        """In alphabetical order. A slide has none."""
        self.gene_search = GeneSearch(adata.var.iloc[: len(genes)])
        self.gene_names = sorted([*genes.tolist(), *self.gene_search.stains], key=str.casefold)
        """The genes and the names of their stains, such as HER2, for a completer."""
        self.expression = None if self.info.is_slide else LogExpression(counts(adata))
        self.result = Result(adata) if _analysed(adata) else None

    def update(self, adata: AnnData) -> None:
        """Go on with the same rows under other keys."""
        self.adata = adata
        """Read-only, as workers read it too. Change a `Transaction`, and commit that."""
        earlier, self.labellings = self.labellings, labellings(adata)
        # What has not changed stays the same object, so that it is not painted again.
        self.labellings |= {k: old for k, old in earlier.items() if old == self.labellings.get(k)}
        self._views: dict[Role, Labelling | SpotMap] = {}
        vars(self).pop("subtype", None)

    @cached_property
    def subtype(self) -> tuple[keys.SubtypeRecord, Tumour | None]:
        """The call as it stands, and the tumour outside which its map is greyed."""
        return current_call(self.adata, self.labellings)

    def view(self, role: Role) -> Labelling | SpotMap | None:
        """One of the views that follow from the section alone."""
        if role not in self._views:
            if role is Role.SPOTS:
                self._views[role] = self.overlay.spots(on_image=self.pyramid is not None)
            elif role in SHARES:
                self._views[role] = share_map(self.adata, SHARES[role], self.labellings)
            elif role in LABELS:
                self._views[role] = self.labellings[LABELS[role]]
            if role is Role.EXTENDED and is_stale(self.adata):
                self._views[role] = replace(self._views[role], title=OUT_OF_DATE)
        return self._views.get(role)

    @cached_property
    def corners(self) -> np.ndarray:
        """Four places around the spots, or around a slide that has no tiles."""
        info, world = self.info, self.overlay.world
        if len(world):
            low, high = world.min(axis=0) - info.pitch_um, world.max(axis=0) + info.pitch_um
        else:
            shape = np.divide(self.pyramid.shape, self.pyramid.scale) if self.pyramid else (1, 1)
            low, high = np.array([info.offset[::-1], shape]) * info.microns_per_pixel
        return np.array([low, (low[0], high[1]), high, (high[0], low[1])])

    @property
    def as_opened(self) -> bool:
        """Whether opening it again would lose nothing."""
        return self.adata is self._opened

    def check_not_source(self, path: Path) -> None:
        """A result may replace an earlier result, but not the data that it was computed from."""
        if not is_saved_result(path):
            check_not_input(path, [self.request.path, self.request.image], self.adata)

    def belongs_to(self, path: Path, written: Stamp) -> None:
        self.saved_as, self._stamp = path, written

    @property
    def unsaved(self) -> bool:
        """Whether it has changed since it was opened or saved, or its file has."""
        return self._changed or self.lost_its_file

    @unsaved.setter
    def unsaved(self, changed: bool) -> None:
        self._changed = changed

    @property
    def lost_its_file(self) -> bool:
        """Whether something else has replaced, moved or deleted `saved_as`."""
        return self.saved_as is not None and not self.owns_its_file

    @property
    def owns_its_file(self) -> bool:
        """Whether `saved_as` is as this section left it, and so may be replaced unasked."""
        return bool(self.saved_as and self._stamp and self._stamp == stamp(self.saved_as))

    def gene_map(self, text: str) -> SpotMap:
        """A gene by any of its names, or a list of genes as one score."""
        if self.expression is None:
            raise PathlensError("A slide has no genes to map.")
        return gene_map(self.expression, self.gene_search, text)

    def patch(self, spot: int, pixels: int) -> np.ndarray | None:
        """The H&E centred on a spot; may read from the disk."""
        return None if self.pyramid is None else read_patch(self.adata, self.pyramid, spot, pixels)
