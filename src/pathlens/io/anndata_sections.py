"""Read an .h5ad file or a Zarr store: saved results as they are, and other people's as sections."""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.io.anndata_genes import take_genes
from pathlens.io.anndata_positions import find_positions, orient, restore_pixels
from pathlens.io.completion import STAGE, complete_section
from pathlens.io.discover import Sample, SeveralSamples
from pathlens.io.h5ad import load_h5ad, load_store
from pathlens.io.results import fingerprint, is_saved_result
from pathlens.io.slides import rescale_slide
from pathlens.io.spatialdata_store import is_spatialdata, read_spatialdata
from pathlens.section.geometry import coordinates
from pathlens.section.info import describe, set_pixel_size
from pathlens.section.libraries import libraries, sample_columns, sample_of_spots
from pathlens.section.stored import is_result, is_slide, make_room
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import checksum, translate_read_errors
from pathlens.utils.progress import Progress


def read_anndata(
    found: Sample, image: Path | None, size: float | None, swap: bool | None, progress: Progress
) -> AnnData:
    """One section of the file. `image` is looked at for the axes, and is not attached."""
    path, sample, notes = found.counts, found.library, list[str]()
    with ThreadPoolExecutor(1) as pool:
        hashed = None if is_saved_result(path) else pool.submit(_checksum, path)
        if is_spatialdata(path):
            whole, sample = read_spatialdata(found, notes)
        else:
            whole = load_store(path) if path.is_dir() else load_h5ad(path)
    progress.report(STAGE)
    if is_slide(whole) or is_result(whole):
        return _as_saved(whole, found.name, size, swap)
    earlier = keys.section_record(whole)  # read by us, saved by anndata
    ambiguous = find_positions(whole)
    genome = sample if sample in set(whole.var.get("genome", ())) else None
    adata = take_section(whole, found, None if genome else sample, notes)
    is_part = adata.n_obs < whole.n_obs
    adata = take_genes(adata, path, genome, notes)
    restore_pixels(adata, notes)
    swapped = orient(adata, image, False if earlier and swap is None else swap, ambiguous, notes)
    complete_section(adata, found.name, size, notes, {path.name: hashed.result()} if hashed else {})
    record = keys.section_record(adata)
    record["axes_swapped"] = swapped
    if earlier and not (size or swapped) and earlier.get("name") == record["name"]:
        record.update(earlier | {"notes": record["notes"], "axes_swapped": False})
    if is_part:
        record["part_of"] = fingerprint(path)
    if adata is not whole:
        del whole.raw  # which points back, and would keep all of the file in memory
    return adata


def _as_saved(adata: AnnData, name: str, size: float | None, swap: bool | None) -> AnnData:
    if swap not in (None, bool(keys.section_record(adata).get("axes_swapped"))):
        raise PathlensError(
            "The axes of a saved result cannot be swapped, as its domains and drawings depend on "
            "them. Open the section's own data, and swap them there."
        )
    if keys.SECTION not in adata.uns[keys.ROOT]:
        adata.uns[keys.ROOT][keys.SECTION] = describe(adata, name, size)
    elif size:
        (rescale_slide if is_slide(adata) else set_pixel_size)(adata, size)
    return adata


def _checksum(path: Path) -> str:
    """That of a store covers its tables, and not its images, which may be whole slides."""
    if not path.is_dir():
        return checksum(path)
    with translate_read_errors(path, "a Zarr store"):
        folder = path / "tables" if is_spatialdata(path) else path
        files = sorted(file for file in folder.rglob("*") if file.is_file())
    return hashlib.sha256("".join(map(checksum, files)).encode()).hexdigest()


def samples_in(adata: AnnData) -> tuple[pd.Series | None, bool]:
    """Each spot's sample, and whether they are only pieces of tissue on one array."""
    if (samples := sample_of_spots(adata)) is not None:
        return samples, False
    return next(iter(sample_columns(adata).values()), None), True


def take_section(adata: AnnData, found: Sample, sample: str | None, notes: list[str]) -> AnnData:
    """Keep the spots of one sample that lie on the tissue."""
    path, stored = found.counts, adata.uns.get(keys.IMAGES)
    if isinstance(stored, Mapping) and "scalefactors" in stored:  # without a library's name
        adata.uns[keys.IMAGES] = {found.name: stored}
    samples, pieces = samples_in(adata)
    names = [] if samples is None else list(samples.unique())
    whole = [*list(libraries(adata))[:1], path.stem, found.name]
    own = np.ones(adata.n_obs, bool)
    if samples is not None and sample in names:
        own = (samples == sample).to_numpy()
    elif sample is None and len(names) > 1 and not pieces:
        raise SeveralSamples(path.name, [found.chosen_as + name for name in names])
    elif sample is not None and (sample not in whole or (len(names) > 1 and not pieces)):
        raise not_among(f"{path.name} has no sample {sample}", names or whole[:1])
    elif samples is not None and pieces:
        notes.append(
            f"The column '{samples.name}' has {len(names)} values. Their spots lie side by side, "
            "so they are taken as one section. To open one alone, choose it as the sample."
        )
    keep = own & np.isfinite(coordinates(adata)).all(axis=1)
    if keys.IN_TISSUE in adata.obs:
        keep &= ~adata.obs[keys.IN_TISSUE].astype(str).isin(["0", "0.0", "False"]).to_numpy()
    if not keep.any():
        raise PathlensError(
            f"No spot in {path.name} is on the tissue and has a position. "
            'Check obs["in_tissue"] and obsm["spatial"].'
        )
    if lost := int(own.sum() - keep.sum()):
        notes.append(f"{lost:,} spots were left out: they are off the tissue or have no position.")
    if (spots := adata.obs_names[keep]).has_duplicates:
        raise PathlensError(
            f"{path.name} lists the spot {spots[spots.duplicated()][0]} more than once. Give each "
            'spot its own name, or name its section in obs["library_id"].'
        )
    if not keep.all():
        genes = adata.var_names
        adata.var_names_make_unique()  # or the copy would warn of them
        adata = adata[keep].copy()
        adata.var_names = genes  # the counts in `.raw` are matched by them
    if not own.all():
        _keep_library(adata, str(sample), pieces, notes)
    make_room(adata, notes)
    return adata


def _keep_library(adata: AnnData, sample: str, piece: bool, notes: list[str]) -> None:
    """Keep the sample's own images and scale factors, under its name."""
    entries = libraries(adata)
    entry = entries.get(next(iter(entries), "") if piece else sample, {})
    if entries and not entry:
        notes.append("Nothing says which of the file's images is this sample's, so none is used.")
    adata.uns[keys.IMAGES] = {sample.replace("/", "_"): entry}
