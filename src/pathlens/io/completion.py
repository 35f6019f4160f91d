"""The last steps of every reader of sections."""

import numpy as np
from anndata import AnnData

from pathlens.section.counts import find_counts
from pathlens.section.geometry import array_coordinates, coordinates
from pathlens.section.info import describe
from pathlens.section.stored import free_key
from pathlens.utils import keys

STAGE = "Reading the section"


def put_counts(adata: AnnData, notes: list[str]) -> None:
    """Make X the counts, wherever they are."""
    matrix, source = find_counts(adata)
    if source:
        if adata.X is not None:
            key = free_key(adata.layers, keys.ORIGINAL)
            adata.layers[key] = adata.X
            source += f" The file's own X is kept as the layer '{key}'."
        notes.append(source)
    # A copy where they came from a layer, so that normalising X in place leaves the layer alone.
    adata.X = None
    adata.X = matrix.astype(np.float32, copy=bool(source))


def complete_section(
    adata: AnnData,
    name: str,
    microns_per_pixel: float | None,
    notes: list[str],
    checksums: dict[str, str],
) -> None:
    """Complete the names and positions of a section with counts, and record what is known of it."""
    adata.var_names_make_unique()
    if not adata.X.nnz:
        notes.append("Every count in this section is zero, so there is nothing to analyse.")
    if np.ndim(adata.obsm[keys.SPATIAL]) == 2 and adata.obsm[keys.SPATIAL].shape[1] == 2:
        adata.obsm[keys.SPATIAL] = coordinates(adata)
    if keys.ARRAY_ROW not in adata.obs and (array := array_coordinates(adata)) is not None:
        adata.obs[keys.ARRAY_COL], adata.obs[keys.ARRAY_ROW] = array.round().astype(np.int64).T
    record = describe(adata, name, microns_per_pixel, notes)
    adata.uns.setdefault(keys.ROOT, {}).update({keys.SECTION: record, keys.CHECKSUMS: checksums})
