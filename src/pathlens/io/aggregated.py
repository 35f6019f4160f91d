"""Take one section out of a matrix that holds several, as that of `spaceranger aggr` does."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.io.discover import SeveralSamples
from pathlens.io.file_names import partner
from pathlens.io.positions import read_scale_factors
from pathlens.io.sample import Sample
from pathlens.section.barcodes import library_tags
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.tables import read_table


def take_library(
    adata: AnnData, found: Sample, library: str | None, notes: list[str]
) -> tuple[AnnData, Sample]:
    """The spots and the files of one section. A matrix of one section comes back as it is."""
    tags = library_tags(adata.obs_names)
    present = sorted(tags.unique(), key=lambda tag: (len(tag), tag))
    aggregated = found.aggregation or "aggr_" in getattr(found.positions, "name", "")
    if len(present) == 1 and not (aggregated and found.libraries):
        if library not in (None, found.name):
            raise not_among(f"{found.counts.name} has no sample {library}", [found.name])
        return adata, found
    names = _names(found, present)
    if library is None and len(names) > 1:
        raise SeveralSamples(found.counts.name, [found.chosen_as + name for name in names])
    library = (partner(library, (), names) or library) if library else next(iter(names))
    if library not in names:
        raise not_among(f"{found.counts.name} has no sample {library}", names)
    own = found.libraries.get(partner(library, names, found.libraries) or "", {})
    if not own and (found.libraries or found.scalefactors):
        notes.append(
            "Nothing says which image and scale factors are this sample's, so none are used. They "
            "belong in spatial/<library_id>, with aggregation.csv beside the matrix."
        )
    chosen = replace(
        found,
        name=library,
        positions=own.get("positions", found.positions),
        scalefactors=own.get("scalefactors"),
        hires=own.get("hires"),
        lowres=own.get("lowres"),
        tag=None if "positions" in own else names[library],
    )
    return adata[np.asarray(tags == names[library])].copy(), chosen


def own_positions(positions: pd.DataFrame, tag: str, path: Path) -> pd.DataFrame:
    """The rows of one section. Those of any other would fit its barcodes as well."""
    own = positions[library_tags(pd.Index(positions["barcode"])) == tag]
    if own.empty:
        raise PathlensError(
            f"The counts hold several sections, and {path.name} has no barcode that is marked "
            f"{tag}, as this one's are. Use aggr_tissue_positions.csv, or open the section's own "
            "Space Ranger folder."
        )
    return own


def _names(found: Sample, tags: list[str]) -> dict[str, str]:
    """The tag of each name. aggr numbers its libraries, and records the order in three places."""
    numbered = _from_scale_factors(found)
    for source in (_from_table, _from_matrix):
        if not numbered.keys() >= set(tags):
            numbered = {str(at): name for at, name in enumerate(source(found), 1)} | numbered
    names = [(numbered.get(tag) or tag or found.name).replace("/", "_") for tag in tags]
    return dict(zip(names if len(set(names)) == len(names) else tags, tags, strict=True))


def _from_scale_factors(found: Sample) -> dict[str, str]:
    factors = {
        name: read_scale_factors(files["scalefactors"])
        for name, files in found.libraries.items()
        if "scalefactors" in files
    }
    return {str(own["gem_id"]): name for name, own in factors.items() if "gem_id" in own}


def _from_table(found: Sample) -> list[str]:
    if found.aggregation is None:
        return []
    return read_table(found.aggregation, {"library_id": ("sample_id",)})["library_id"].tolist()


def _from_matrix(found: Sample) -> list[str]:
    with suppress(OSError, KeyError), h5py.File(found.counts, "r") as file:
        return np.atleast_1d(file.attrs["library_ids"]).astype(str).tolist()
    return []
