"""Tell apart the sections, or libraries, that one AnnData holds."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.section.barcodes import bare_barcodes, is_barcode, library_tags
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
_FEWEST_CELLS = 100  # of a sample that only a suffix tells of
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
    array = array_coordinates(adata) if keys.ARRAY_ROW in adata.obs else None
    xy, names = coordinates(adata), set(libraries(adata))
    stacked = partial(_stacked, _places(adata.obs_names, xy if array is None else array))
    if len(names) > 1:
        # Libraries called 0 and 1 could be mistaken for clusters, so the usual names come first.
        ordered = sorted(adata.obs, key=lambda key: plain_word(str(key)) not in _SAMPLE_COLUMNS)
        named = [
            adata.obs[key] for key in ordered if set(map(str, adata.obs[key].unique())) <= names
        ]
        if named and not stacked(fullest := max(named, key=pd.Series.nunique).astype(str)):
            return fullest
    usual, tags, on_top = sample_columns(adata), _tags(adata.obs_names), stacked(None)
    # In a name of an unknown kind, a suffix may as well number cells, as in fov3-12.
    if tags is not None and not (on_top or is_barcode(adata.obs_names[0])):
        tags = tags if tags.value_counts().min() >= _FEWEST_CELLS and _overlap(xy, tags) else None
    if on_top or tags is not None or len(names) > 1:
        for column in [*usual.values(), *([] if tags is None else [tags])]:
            one_tag_each = tags is None or tags.groupby(column.to_numpy()).nunique().max() == 1
            if one_tag_each and not stacked(column):
                return column
    if on_top:
        raise PathlensError(
            "Many spots share a position or a barcode, so these seem to be several sections on top "
            "of each other. Open one section at a time, or name each spot's section in "
            'obs["library_id"].'
        )
    # A column such as "sample" may also name the pieces of tissue on one slide.
    telling = [
        column
        for key, column in usual.items()
        if plain_word(str(key)) == _SAMPLE_COLUMNS[0] or _overlap(xy, column)
    ]
    return max(telling, key=pd.Series.nunique, default=None)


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


def _places(names: pd.Index, positions: np.ndarray) -> list[pd.DataFrame]:
    """What no two spots of an array share: the position, and a barcode that stands for one."""
    places = [pd.DataFrame(positions)]
    if is_barcode(names[0]) and len(_some_tags(names)) > 1:
        names = bare_barcodes(names)
    return [*places, pd.DataFrame({"name": names})]


def _stacked(places: list[pd.DataFrame], samples: pd.Series | None) -> bool:
    """Whether many spots of one sample share a place."""
    if samples is not None:
        places = [table.assign(sample=samples.to_numpy()) for table in places]
    return any(table.dropna().duplicated().mean() > _MOST_SHARED for table in places)


def _added(names: pd.Index) -> pd.Index:
    if is_barcode(names[0]):
        return library_tags(names)
    return names.str.extract(r"[-_](\d+)$", expand=False).fillna("")


def _some_tags(names: pd.Index) -> set[str]:
    """From a few of the names, as a million take seconds."""
    return set(_added(names[:: len(names) // _SAMPLED + 1].append(names[-1:])))


def _tags(names: pd.Index) -> pd.Series | None:
    """The samples that prefixes and suffixes tell of, if there are several."""
    if not 1 < len(_some_tags(names)) <= min(_SAMPLED, len(names)) / 2:
        return None
    kinds = set(tags := pd.Series(_added(names), names))
    if len(kinds) < 2 or "" in kinds:
        return None
    # Making names unique marks only the repeats, which leaves both sections in the rest.
    for kind in kinds:
        if (base := re.sub(r"[-._]\d+$", "", kind)) != kind and base in kinds:
            marked, rest = (bare_barcodes(names[tags == one]) for one in (kind, base))
            if len(set(marked.isin(rest))) == 1:  # none repeats once a section has been chosen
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
