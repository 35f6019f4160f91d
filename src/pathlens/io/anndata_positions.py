"""Find the positions in someone's AnnData, and settle their axes and their unit."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.section.barcodes import legacy_coordinates
from pathlens.section.geometry import VISIUM, array_coordinates, coordinates, measure, positive
from pathlens.section.images import open_pyramid
from pathlens.section.info import likely_scale, stored_images
from pathlens.section.libraries import libraries
from pathlens.section.orientation import exchange_axes, image_says_swapped
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.tables import plain_word

_OBSM = (keys.SPATIAL, "xspatial", "spatialcoords", "coords", "coordinates", "xy")
# The column and then the row. The best come first: a file may have several pairs.
_PLAIN = (
    ("pxl_col_in_fullres", "pxl_row_in_fullres"),
    ("imagecol", "imagerow"),
    ("pxl_col", "pxl_row"),
    ("pixel_col", "pixel_row"),
    ("x_centroid", "y_centroid"),
    ("center_x", "center_y"),
    ("CenterX_global_px", "CenterY_global_px"),
)
# SpaGCN and Seurat 5 call the row x, and Her2ST calls the column so.
_AMBIGUOUS = (
    ("pixel_x", "pixel_y"),
    ("x_pixel", "y_pixel"),
    ("pxl_x", "pxl_y"),
    ("image_x", "image_y"),
    ("spatial_x", "spatial_y"),
    ("x_coord", "y_coord"),
    ("coord_x", "coord_y"),
    ("x", "y"),
)
_GRIDS = ((keys.ARRAY_COL, keys.ARRAY_ROW), ("col", "row"))

Names = tuple[str, str]


def position_keys(stored: Iterable[str]) -> list[str]:
    """Those keys of `obsm` that may hold positions, the likeliest first."""
    found = sorted(stored, key=lambda key: key != keys.SPATIAL)
    return [key for name in _OBSM for key in found if plain_word(key) == name]


def find_positions(adata: AnnData) -> Names | None:
    """Put (x, y) in `obsm["spatial"]`. Returns their names, if those leave the axes open."""
    key = next(iter(position_keys(adata.obsm)), None)
    table = adata.obs if key is None else adata.obsm[key]
    if isinstance(table, pd.DataFrame):
        columns = {plain_word(str(column)): column for column in table}
        for pair in (*_PLAIN, *_AMBIGUOUS, *(_GRIDS if key else ())):
            if all(plain_word(name) in columns for name in pair):
                x, y = (columns[plain_word(name)] for name in pair)
                if key == keys.SPATIAL and table.shape[1] > 2:
                    adata.obsm[f"{key}_{keys.ORIGINAL}"] = table
                adata.obsm[keys.SPATIAL] = table[[x, y]].to_numpy()
                return (x, y) if pair in _AMBIGUOUS else None
    if key is not None:
        adata.obsm[keys.SPATIAL] = table
        if _is_row_first(adata):
            exchange_axes(adata)
    elif (named := legacy_coordinates(adata.obs_names)) is not None:
        adata.obsm[keys.SPATIAL] = named
    return None


def _is_row_first(adata: AnnData) -> bool:
    """Whether a bare array repeats Seurat's columns, in their order.

    Space Ranger's `pxl_` names are no guide here, as scanpy had them the wrong way round for years.
    """
    if not {"imagerow", "imagecol"} <= set(adata.obs):
        return False
    named = adata.obs[["imagerow", "imagecol"]].apply(pd.to_numeric, errors="coerce")
    likeness = pd.DataFrame(np.column_stack([coordinates(adata), named])).corr().to_numpy()[:2, 2:]
    return bool(likeness.diagonal().min() > 0.999 > likeness[::-1].diagonal().min())


def restore_pixels(adata: AnnData, notes: list[str]) -> None:
    """Undo two habits: positions in a reduced image's pixels, and Visium's rows and columns."""
    xy, array = coordinates(adata), array_coordinates(adata)
    staggered = array is not None and len(xy) > 6 and (array.sum(axis=1) % 2 == 0).all()
    if array is not None and staggered and any((way == array).all() for way in (xy, xy[:, ::-1])):
        adata.obsm[keys.SPATIAL] = array * (1, VISIUM.row_step / VISIUM.column_step)
        notes.append("The positions are the array's rows and columns, and were spaced as Visium's.")
        return
    factors = _library(adata).get("scalefactors", {})
    if not (diameter := positive(factors, "spot_diameter_fullres")):
        return
    with suppress(PathlensError):
        grid, size = measure(adata, {}, None, doubts := list[str]())
        if doubts or grid.platform not in ("visium", "visium_hd"):
            return
        shrunk = grid.spot / size / diameter  # a nominal diameter is up to a fifth too large
        for key in factors:
            name, scale = re.fullmatch("tissue_(.+)_scalef", key), positive(factors, key)
            if name and scale and scale < 0.6 and 0.75 < shrunk / scale < 1.1:
                adata.obsm[keys.SPATIAL] = xy / scale
                notes.append(
                    f"The positions were in the pixels of the {name[1]} image, and were converted "
                    "to full-resolution pixels."
                )
                return


def orient(
    adata: AnnData, image: Path | None, swap: bool | None, ambiguous: Names | None, notes: list[str]
) -> bool:
    """Exchange x and y if asked to, or else if an image says so. Returns whether they were."""
    if swap is None:
        entry = _library(adata)
        picture = next(filter(None, stored_images(entry).values()), None)
        if picture is None and image is not None:
            with suppress(PathlensError):  # which is told when it is attached
                picture = (whole := open_pyramid(image)).rescaled(likely_scale(whole, entry))
        if picture is not None:
            swap = image_says_swapped(adata, picture, ambiguous=bool(ambiguous))
        if swap:
            notes.append("The file's x and y were swapped to fit the image.")
        elif swap is None and ambiguous:
            notes.append(
                f"'{ambiguous[0]}' was taken to run across, and '{ambiguous[1]}' down, but tools "
                "differ. If the tissue is mirrored, swap the axes."
            )
    if swap:
        exchange_axes(adata)
    return bool(swap)


def _library(adata: AnnData) -> dict:
    entries = list(libraries(adata).values())
    return entries[0] if len(entries) == 1 else {}
