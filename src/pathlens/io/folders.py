"""Read a section from Space Ranger's files, or from legacy ST tables."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from anndata import AnnData

from pathlens.io.completion import STAGE, complete_section
from pathlens.io.count_matrices import read_matrix
from pathlens.io.discover import Sample, is_filtered, mtx_companion
from pathlens.io.positions import place_spots, read_positions, read_selection
from pathlens.section.barcodes import legacy_coordinates
from pathlens.section.images import read_pixels
from pathlens.section.info import PREVIEWS
from pathlens.section.libraries import libraries
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import (
    checksum,
    plain_name,
    read_text,
    translate_read_errors,
)
from pathlens.utils.progress import Progress


def read_folder(found: Sample, microns_per_pixel: float | None, progress: Progress) -> AnnData:
    if found.kind == "matrix" and found.positions is None:
        raise PathlensError(
            f"{found.name} has counts but no spot positions. Put Space Ranger's spatial folder, "
            f"or this sample's tissue_positions.csv, beside {found.counts.name}, under the same "
            "prefix if it has one."
        )
    notes: list[str] = []
    # Hashing, decoding images and inflating the matrix all release the interpreter's lock.
    with ThreadPoolExecutor(1) as pool:
        checksums = pool.submit(lambda: {file.name: checksum(file) for file in input_files(found)})
        pictures = pool.submit(_read_library, found)
        adata = read_matrix(found.counts)
    progress.report(STAGE)
    if found.positions:
        positions = (read_positions if found.kind == "matrix" else read_selection)(found.positions)
        filtered = found.kind == "matrix" and is_filtered(found.counts)
        adata = place_spots(adata, positions, found.positions, filtered=filtered, notes=notes)
    elif (named := legacy_coordinates(adata.obs_names)) is not None:
        adata.obsm[keys.SPATIAL] = named
    else:
        raise PathlensError(
            f"Some spots in {found.counts.name} are not named after their place, as 10x13 is. "
            "Remove any rows or columns that are not spots, such as totals."
        )
    library, complaints = pictures.result()
    if library["images"] or library["scalefactors"]:
        adata.uns[keys.IMAGES] = {found.name: library}
    complete_section(adata, found.name, microns_per_pixel, notes + complaints, checksums.result())
    # Images that were turned down are not kept, lest another tool draw the spots on them.
    preview = keys.section_record(adata)["preview"]
    for key in PREVIEWS[: PREVIEWS.index(preview)] if preview else PREVIEWS:
        libraries(adata).get(found.name, library)["images"].pop(key, None)
    return adata


def input_files(found: Sample) -> list[Path]:
    files = [found.counts, found.positions, found.scalefactors, found.hires, found.lowres]
    if plain_name(found.counts).endswith(".mtx"):
        files.append(mtx_companion(found.counts, "barcodes"))
        files.append(mtx_companion(found.counts, "features", "genes"))
    return [file for file in files if file]


def _read_library(found: Sample) -> tuple[dict[str, Any], list[str]]:
    """The reduced images and scale factors, and what is wrong with those that cannot be read."""
    library: dict[str, Any] = {"images": {}, "scalefactors": {}}
    complaints = []
    if found.scalefactors:
        with translate_read_errors(found.scalefactors, "scale factors"):
            factors = json.loads(read_text(found.scalefactors))
            library["scalefactors"] = {k: v for k, v in factors.items() if v is not None}
    for key, file in zip(PREVIEWS, (found.hires, found.lowres), strict=True):
        try:
            if file:
                library["images"][key] = read_pixels(file)
        except PathlensError as error:
            complaints.append(str(error))
    return library, complaints
