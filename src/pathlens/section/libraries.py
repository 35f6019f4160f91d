"""Tell apart the sections, or libraries, that one AnnData holds."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.section.barcodes import bare_barcodes, is_barcode, legacy_coordinates, library_tags
from pathlens.section.geometry import array_coordinates, coordinates
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.tables import plain_word

_SAMPLE_COLUMNS = (
    *("libraryid", "library", "sample", "sampleid", "samplename", "samples"),
    *("section", "sectionid", "slice", "sliceid", "slicename", "capturearea", "origident"),
    *("imageid", "slide", "slideid", "batch", "batchname", "dataset", "replicate"),
    *("patient", "patientid", "donor", "donorid"),
)
_SAMPLED = 5000  # spots
_MOST_SHARED = 0.05  # of the spots of one array, that have another's place
_MOST_MIXED = 0.1  # of the cells of pieces side by side, whose nearest is another piece's


def libraries(adata: AnnData) -> dict[str, Any]:
    """The entries of `uns["spatial"]` that describe a library."""
    stored = adata.uns.get(keys.IMAGES)
    entries = stored.items() if isinstance(stored, Mapping) else ()
    return {name: entry for name, entry in entries if isinstance(entry, Mapping)}


def sample_of_spots(adata: AnnData) -> pd.Series | None:
    """Each spot's sample, where the spots come from several arrays or say which is theirs."""
    if not adata.n_obs:
        return None
    if len(names := set(libraries(adata))) > 1:
        # Libraries called 0 and 1 could be mistaken for clusters, so the usual names come first.
        for key in sorted(adata.obs, key=lambda key: plain_word(str(key)) not in _SAMPLE_COLUMNS):
            if set(map(str, adata.obs[key].unique())) <= names:
                return adata.obs[key].astype(str)
    array = array_coordinates(adata) if keys.ARRAY_ROW in adata.obs else None
    places = pd.DataFrame(coordinates(adata) if array is None else array)
    stacked, tags = _stacked(places), _tags(adata.obs_names)
    if not is_barcode(adata.obs_names[0]) and not stacked:
        tags = None  # the 12 of fov3-12 numbers a cell
    usual = sample_columns(adata)
    # A column such as "sample" may also name the pieces of tissue on one slide.
    if stacked or len(names) > 1 or (usual and _repeated(adata.obs_names)):
        telling = [key for key, column in usual.items() if not _stacked(places, column)]
    elif tags is not None:
        telling = [key for key, one in usual.items() if tags.groupby(one).nunique().max() == 1]
    else:
        telling = [
            key
            for key, column in usual.items()
            if plain_word(str(key)) == _SAMPLE_COLUMNS[0] or _overlap(coordinates(adata), column)
        ]
    if telling:
        return usual[telling[0]]
    if tags is not None and not _stacked(places, tags):
        return tags
    if stacked:
        raise PathlensError(
            "Many spots share a position, so these seem to be several sections on top of each "
            'other. Open one section at a time, or name each spot\'s section in obs["library_id"].'
        )
    return None


def sample_columns(adata: AnnData) -> dict[str, pd.Series]:
    """Those of the usual columns that divide the spots, the likeliest first."""
    found = {
        key: adata.obs[key].astype(object).fillna("unnamed").astype(str)
        for name in _SAMPLE_COLUMNS
        for key in adata.obs
        if plain_word(str(key)) == name
    }
    # One with a value for each spot is an id.
    return {key: one for key, one in found.items() if 1 < one.nunique() <= adata.n_obs / 2}


def _stacked(places: pd.DataFrame, samples: pd.Series | None = None) -> bool:
    """Whether many spots of one sample share a place."""
    within = places if samples is None else places.assign(sample=samples.to_numpy())
    return bool(within.dropna().duplicated().mean() > _MOST_SHARED)


def _repeated(names: pd.Index) -> bool:
    """Whether barcodes come twice, as they do on two arrays."""
    own = is_barcode(names[0]) or legacy_coordinates(names[:1]) is not None
    return (bare_barcodes(names) if own else names).has_duplicates


def _tags(names: pd.Index) -> pd.Series | None:
    """The samples that prefixes and suffixes tell of, if there are several."""
    if library_tags(names[:: len(names) // _SAMPLED + 1].append(names[-1:])).nunique() < 2:
        return None
    tags = pd.Series(library_tags(names), names)
    kinds = set(tags)
    # `obs_names_make_unique` marks only the repeats, which leaves both sections in the rest.
    if len(kinds) < 2 or "" in kinds or any(kind.rpartition("-")[0] in kinds for kind in kinds):
        return None
    for usual in (r"^1[-_]", r"-1$"):  # what is left of Space Ranger's own suffix
        if all(re.search(usual, kind) for kind in kinds):
            return tags.str.replace(usual, "", regex=True)
    return tags


def _overlap(xy: np.ndarray, samples: pd.Series) -> bool:
    """Whether the samples' cells lie among each other, and not side by side or on one grid."""
    from pathlens.section.neighbours import NeighbourGraph

    placed = np.isfinite(xy).all(axis=1)
    if placed.sum() < 3 or (graph := NeighbourGraph(xy[placed])).is_lattice:
        return False
    pairs = graph.nearest(1, slice(None, None, len(graph) // _SAMPLED + 1))[1]
    own, nearest = samples.to_numpy()[placed][pairs.T]
    return bool(np.mean(own != nearest) > _MOST_MIXED)
