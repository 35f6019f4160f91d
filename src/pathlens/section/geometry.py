"""Work out a section's platform and pixel size from its spots."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from pathlens.section.barcodes import HD_BIN, VISIUM_BARCODE, legacy_coordinates
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError, PixelSizeNeeded

_SAMPLED = 2000  # spots that are enough to measure a grid
_LEGACY_PLACES = 100**2  # more than any legacy array has
_LEGACY_SIDE = 35  # spots; its arrays count from 1
_FEWEST_IRREGULAR = 20  # spots; fewer can lie anyhow on a grid
_POOLED_BINS_UM = 128  # HEST's squares of Visium HD, whose names do not follow their places
_NOMINAL_SPOT_UM = {"visium": 65.0, "legacy_st": 100.0}  # what spot_diameter_fullres stands for
_NO_PLATFORM = (
    "The platform is not known, so the coordinates are taken to be microns. "
    "If they are pixels, give the microns per pixel."
)
_NO_NEIGHBOURS = (
    "No spots are neighbours, so the pixel size comes from the nominal spot diameter and may "
    "be a tenth off. Give the microns per pixel if you know it."
)
_NAMES_ONLY = {
    pitch: f"Only their names suggest that the spots are {pitch} µm apart, so every length and "
    "area may be wrong. Give the microns per pixel if you know it."
    for pitch in (100, _POOLED_BINS_UM, 200)
}
UNCERTAIN_SIZE_NOTES = (_NO_PLATFORM, _NO_NEIGHBOURS, *_NAMES_ONLY.values())
"""The notes that say that a section's pixel size may be wrong."""


class Grid(NamedTuple):
    """The layout of a platform's array, in microns."""

    platform: str
    pitch: float
    spot: float
    column_step: float
    row_step: float


VISIUM = Grid("visium", 100.0, 55.0, 50.0, 87.0)
LEGACY_ST = Grid("legacy_st", 200.0, 100.0, 200.0, 200.0)
POOLED = Grid("other", 100.0, 100.0, 100.0, 100.0)
"""The squares into which HEST pools cells and bins. Its scale factors give them 55 µm spots."""


def coordinates(adata: AnnData) -> np.ndarray:
    """The spots' (x, y) in full-resolution pixels, as floats."""
    if keys.SPATIAL not in adata.obsm:
        raise PathlensError(
            'These data have no spot positions. Put each spot\'s x and y in obsm["spatial"], '
            "or open the Space Ranger folder."
        )
    try:
        xy = np.asarray(adata.obsm[keys.SPATIAL], dtype=np.float64)
        return xy[:, :2].reshape(adata.n_obs, 2)
    except (ValueError, TypeError, IndexError) as error:
        raise PathlensError(
            'obsm["spatial"] must hold two numbers, x and y, for each spot.'
        ) from error


def array_coordinates(adata: AnnData, spots: slice = slice(None)) -> np.ndarray | None:
    """The array (column, row) of some spots, from their columns or their names, if known."""
    if keys.ARRAY_ROW in adata.obs and keys.ARRAY_COL in adata.obs:
        found = adata.obs[[keys.ARRAY_COL, keys.ARRAY_ROW]].iloc[spots].to_numpy(float)
    else:
        names = adata.obs_names[spots]
        if not re.search(HD_BIN, names[0]):
            named = legacy_coordinates(names)
            # Cells are named after their place too, but fill next to nothing of so large an array.
            places = 0 if named is None else np.prod(np.ptp(named, axis=0) + 1)
            return None if places > max(_LEGACY_PLACES, 100 * adata.n_obs) else named
        found = names.str.extract(HD_BIN)[[2, 1]].to_numpy(float)
    return None if np.isnan(found).any() else found


def positive(scalefactors: Mapping[str, Any], key: str) -> float | None:
    """A scale factor, if it is there and makes sense."""
    try:
        value = float(scalefactors[key])
    except (KeyError, TypeError, ValueError):
        return None
    return value if 0 < value < np.inf else None


def measure(
    adata: AnnData, scalefactors: Mapping[str, Any], given: float | None, notes: list[str]
) -> tuple[Grid, float]:
    """The section's grid and its microns for each full-resolution pixel, unless that is `given`."""
    xy = coordinates(adata)
    if not len(xy) or not np.isfinite(xy).all():
        raise PathlensError('Some spots have no position in obsm["spatial"]. Remove those spots.')
    spots = slice(None, None, max(1, len(xy) // _SAMPLED))
    array = array_coordinates(adata, spots)
    size = given or positive(scalefactors, "microns_per_pixel")
    hd = re.search(HD_BIN, first := adata.obs_names[0])
    diameter = positive(scalefactors, "spot_diameter_fullres")
    grid: Grid | None = None
    if side := positive(scalefactors, "bin_size_um") or (hd and float(hd[1])):
        grid = Grid("visium_hd", side, side, side, side)
    elif not size and re.fullmatch(r"\d{4}x\d{4}", first) and diameter:
        notes.append(_NAMES_ONLY[_POOLED_BINS_UM])
        return Grid("other", *[_POOLED_BINS_UM] * 4), _POOLED_BINS_UM / diameter
    elif array is not None and legacy_coordinates(adata.obs_names[:1]) is not None:
        if _follows(xy[spots], array):
            grid = _square_grid(xy[spots], array, first, diameter, size, notes)
    elif array is not None and (array.sum(axis=1) % 2 == 0).all():
        # Visium's rows are staggered: a spot's row and column are both even or both odd.
        steps = (VISIUM.column_step, VISIUM.row_step)
        ways = (way for way in (array, array[:, ::-1]) if _follows(xy[spots], way * steps))
        grid = None if (array := next(ways, None)) is None else VISIUM
    if grid and not size and array is not None:
        size = _size_from_array(xy[spots], array * (grid.column_step, grid.row_step))
    if grid and size:
        return grid, size

    gaps, turns = _nearest_spots(xy)
    barcoded = array is None and re.search(rf"(?<![ACGT]){VISIUM_BARCODE}(?![ACGT])", first)
    if grid is None and (_is_hexagonal(gaps) or (barcoded and _may_be_hexagonal(gaps, turns))):
        grid = VISIUM
    if grid is None:
        if not size:
            notes.append(_NO_PLATFORM)
        size = size or 1.0
        pitch = float(np.median(gaps[:, 0])) * size if gaps.size else size
        return Grid("other", pitch, pitch, pitch, pitch), size
    return grid, size or _size_from_gaps(grid, gaps, diameter, notes)


def _follows(xy: np.ndarray, array: np.ndarray) -> bool:
    """Whether the positions are those of `array`, but for scale, rotation, mirror and jitter."""
    xy, array = xy - xy.mean(axis=0), array - array.mean(axis=0)
    linear, _, rank, _ = np.linalg.lstsq(array, xy, rcond=None)
    if rank < 2:
        return True
    longer, shorter = np.linalg.svd(linear, compute_uv=False)
    misses = np.linalg.norm(xy - array @ linear, axis=1)
    # The margin allows for tissue that was warped onto an image.
    spread = np.median(np.linalg.norm(xy, axis=1))
    return bool(longer < 1.3 * shorter and np.median(misses) < 0.15 * spread)


def _square_grid(
    xy: np.ndarray,
    array: np.ndarray,
    name: str,
    diameter: float | None,
    size: float | None,
    notes: list[str],
) -> Grid:
    """The grid of spots that are named like 10x13, as those of other arrays than legacy ST are."""
    step = 1 / (_size_from_array(xy, array) or np.nan)  # in pixels
    share = (diameter or np.nan) / step
    if size and step > 1.5 and not 0.8 < size * step / LEGACY_ST.pitch < 1.25:
        return Grid("other", *[size * step] * 4)
    if size or abs(share - LEGACY_ST.spot / LEGACY_ST.pitch) < 0.025:
        return LEGACY_ST
    if abs(share - VISIUM.spot / POOLED.pitch) < 0.025:
        return POOLED
    padded = re.search(r"(?<![\d.])\d{3}x\d{3}(?![\d.])", name)
    if not padded and array.min() > 0.5 and array.max() < _LEGACY_SIDE + 1:
        return LEGACY_ST
    grid = POOLED if padded else LEGACY_ST
    notes.append(_NAMES_ONLY[round(grid.pitch)])
    return grid


def _is_hexagonal(gaps: np.ndarray) -> bool:
    """On a hexagonal grid, the six nearest spots are equally far away."""
    return gaps.shape[1] == 6 and bool(np.median(gaps[:, 5] / gaps[:, 0]) < 1.05)


def _may_be_hexagonal(gaps: np.ndarray, turns: np.ndarray) -> bool:
    """Even with most spots missing, the nearest lies at a multiple of 30°. A cell's does not."""
    if len(gaps) < _FEWEST_IRREGULAR:
        return True
    fourth, fifth = np.median(gaps[:, 3:5] / gaps[:, :1], axis=0)
    square = fourth < 1.05 and 1.35 < fifth < 1.48
    return not square and abs(np.exp(12j * turns).mean()) > 0.5


def _size_from_array(xy: np.ndarray, microns: np.ndarray) -> float | None:
    """Compare distances between pairs of spots, which no rotation, mirror or gap disturbs."""
    own = np.lexsort(microns.T)
    partner = np.roll(own, len(own) // 2)
    pixels = np.linalg.norm(xy[own] - xy[partner], axis=1)
    apart = np.linalg.norm(microns[own] - microns[partner], axis=1)
    usable = (pixels > 0) & (apart > 0)
    return float(np.median(apart[usable] / pixels[usable])) if usable.any() else None


def _nearest_spots(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For distinct spots near the middle: distances to up to six, and the angle to the nearest."""
    from scipy.spatial import KDTree

    if len(xy) > _SAMPLED:
        distance = np.linalg.norm(xy - xy.mean(axis=0), axis=1)
        xy = xy[np.argpartition(distance, _SAMPLED)[:_SAMPLED]]
    xy = np.unique(xy, axis=0)
    if len(xy) < 2:
        return np.empty((0, 0)), np.empty(0)
    gaps, nearest = KDTree(xy).query(xy, min(7, len(xy)))
    return gaps[:, 1:], np.arctan2(*(xy[nearest[:, 1]] - xy).T)


def _size_from_gaps(
    grid: Grid, gaps: np.ndarray, diameter: float | None, notes: list[str]
) -> float:
    rough = diameter and _NOMINAL_SPOT_UM.get(grid.platform, grid.spot) / diameter
    if gaps.size:
        nearest = gaps[:, 0]
        size = grid.pitch / float(np.median(nearest[nearest < 1.3 * nearest.min()]))
        # A size far below the rough one means that no two spots are neighbours on the array.
        if not rough or size > 0.7 * rough:
            return size
    if not rough:
        raise PixelSizeNeeded(
            "The pixel size cannot be measured from a single position. Give the microns per pixel."
        )
    notes.append(_NO_NEIGHBOURS)
    return rough
