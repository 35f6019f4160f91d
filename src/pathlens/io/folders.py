"""Read a section from Space Ranger's files, or from legacy ST tables."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from pathlens.io.aggregated import own_positions, take_library
from pathlens.io.completion import STAGE, complete_section, put_counts
from pathlens.io.count_matrices import read_matrix
from pathlens.io.feature_kinds import GENOME
from pathlens.io.file_names import is_filtered
from pathlens.io.positions import (
    place_spots,
    read_cell_positions,
    read_positions,
    read_scale_factors,
    read_selection,
)
from pathlens.io.sample import Sample
from pathlens.section.barcodes import legacy_coordinates
from pathlens.section.images import close_images, read_pixels
from pathlens.section.info import PREVIEWS, attach_image, open_preview
from pathlens.section.libraries import libraries
from pathlens.section.orientation import exchange_axes
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import checksum
from pathlens.utils.progress import Progress


def read_folder(
    found: Sample, microns_per_pixel: float | None, swap_axes: bool, progress: Progress
) -> AnnData:
    """Read the sample's counts and positions, and any reduced images."""
    if not (found.libraries and found.kind == "matrix"):
        _check_placed(found)
    notes: list[str] = []
    asked = (found.library or "").split("/")
    # Hashing, decoding images and inflating the matrix all release the interpreter's lock.
    with ThreadPoolExecutor(1) as pool:
        whole, loaded = found, pool.submit(_read_rest, found)
        adata = read_matrix(found.counts, found.lists.get(found.counts), asked[-1], notes)
    if GENOME in adata.var and asked[-1] in set(adata.var[GENOME]):
        asked.pop()
    if found.kind == "matrix":
        adata, found = take_library(adata, found, "/".join(asked) or None, notes)
        _check_placed(found)
    progress.report(STAGE)
    if found.positions:
        filtered = found.kind == "matrix" and is_filtered(found.counts)
        positions = _read_places(found, found.positions, progress)
        if found.tag is not None:
            positions = own_positions(positions, found.tag, found.positions)
        adata = place_spots(adata, positions, found.positions, filtered=filtered, notes=notes)
    elif (named := legacy_coordinates(adata.obs_names)) is not None:
        adata.obsm[keys.SPATIAL] = named
    else:
        raise PathlensError(
            f"Some spots in {found.counts.name} are not named after their place, as 10x13 is. "
            "Remove any rows or columns that are not spots, such as totals."
        )
    library, complaints, checksums = loaded.result() if found is whole else _read_rest(found)
    if library["images"] or library["scalefactors"]:
        adata.uns[keys.IMAGES] = {found.name: library}
    put_counts(adata, notes)
    if swap_axes:
        exchange_axes(adata)
    complete_section(adata, found.name, microns_per_pixel, notes + complaints, checksums)
    keys.section_record(adata)["axes_swapped"] = swap_axes
    # Images that were turned down are not kept, lest another tool draw the spots on them.
    preview = keys.section_record(adata)["preview"]
    for key in PREVIEWS[: PREVIEWS.index(preview)] if preview else PREVIEWS:
        libraries(adata).get(found.name, library)["images"].pop(key, None)
    if found.packed_image:
        _keep_reduced(adata, found.packed_image, progress)
    return adata


def _keep_reduced(adata: AnnData, image: Path, progress: Progress) -> None:
    """Take a reduced copy of an image that will not stay on disk, and no link to it."""
    record = keys.section_record(adata)
    linked = record.copy()
    try:
        attach_image(adata, linked, image, progress)
    except PathlensError as error:
        linked["image_notes"] = [str(error), *record["image_notes"]]
    finally:
        close_images()
    record["preview"], record["image_notes"] = linked["preview"], linked["image_notes"]
    if (
        linked["image_path"]
        and (kept := open_preview(adata))
        and kept.scale < linked["image_scale"]
    ):
        record["image_notes"].append(
            f"{image.name} is in an archive, so a reduced copy is used. For its full resolution, "
            "unpack the archive and open the folder."
        )


def _check_placed(found: Sample) -> None:
    if found.kind == "matrix" and found.positions is None:
        raise PathlensError(
            f"{found.name} has counts but no spot positions. Put Space Ranger's spatial folder, "
            f"or this sample's tissue_positions.csv (for cells, cell_segmentations.geojson), "
            f"beside {found.counts.name}. If that names the sample, they must name it too."
        )


def _read_places(found: Sample, path: Path, progress: Progress) -> pd.DataFrame:
    if found.has_cells:
        return read_cell_positions(path, progress)
    return read_positions(path) if found.kind == "matrix" else read_selection(path)


def _read_rest(found: Sample) -> tuple[dict[str, Any], list[str], dict[str, str]]:
    """The reduced images and scale factors, what is wrong with the images, and the checksums."""
    library: dict[str, Any] = {"images": {}, "scalefactors": {}}
    complaints = []
    if found.scalefactors:
        library["scalefactors"] = read_scale_factors(found.scalefactors)
        if found.has_cells:  # a flat deposit may have only the bins' factors
            library["scalefactors"].pop("bin_size_um", None)
    for key, file in zip(PREVIEWS, (found.hires, found.lowres), strict=True):
        try:
            if file:
                library["images"][key] = read_pixels(file)
        except PathlensError as error:
            complaints.append(str(error))
    used = replace(found, libraries={}, image=None).files
    return library, complaints, {file.name: checksum(file) for file in used}
