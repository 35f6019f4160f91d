"""Cut a slide into square tiles of tissue."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData
from PIL import Image

from pathlens.io.slides import TILE_UM, take_thumbnail, with_tiles
from pathlens.io.stain_check import check_h_and_e, is_overruled
from pathlens.section import stain
from pathlens.section.info import HIRES_SIDE, open_image, section_info
from pathlens.section.pyramid import Pyramid
from pathlens.utils import keys, limits
from pathlens.utils.errors import PathlensError
from pathlens.utils.prefetch import prefetch
from pathlens.utils.progress import Progress

if TYPE_CHECKING:
    from shapely import Geometry

LEAST_PIXELS = 16
"""Of the image, along a tile's side."""
TISSUE, GLASS, PEN, BLUR = range(4)
LEAST_TISSUE, MOST_PEN, LEAST_FOCUS = 0.5, 0.1, 0.26
_FEATURELESS = 0.05  # contrast that noise and compression leave anywhere
_COARSE_PIXELS = 4  # pixels along a tile's side, in the search for tissue
_PATCH_UM = 7.0  # colours are judged in patches of about a nucleus
_FOCUS_UM = 1.0  # the pixel size at which focus is judged


def tile_slide(
    slide: AnnData,
    *,
    tile_um: float = TILE_UM,
    regions: Geometry | Iterable[Geometry] | None = None,
    keep_blurred: bool = False,
    progress: Progress | None = None,
) -> AnnData:
    """Find the square tiles that are mostly tissue, in focus and free of pen.

    Parameters
    ----------
    slide
        From `read_slide`.
    tile_um
        A tile's side in microns.
    regions
        Shapely geometry in level-0 pixels. Only the tiles centred in it are kept.
    keep_blurred
        Also keep tiles that are out of focus.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        A new one, with a row for each tile and no features.

    Raises
    ------
    PathlensError
        If the image is missing, too coarse or not H&E, or no tile is left.

    Notes
    -----
    The result has the tiles' centres in `obsm["spatial"]`, their places on the grid in
    `obs["array_row"]` and `obs["array_col"]`, and the slide's image and annotations.
    """
    progress = progress or Progress()
    info, image = section_info(slide), tile_source(slide, tile_um)
    if not info.is_slide:
        raise PathlensError(f"{info.name} is a section. Open its image as a slide to cut tiles.")
    side = tile_um / info.microns_per_pixel
    rows, columns = (math.floor(size / side + 1e-6) for size in image.shape)
    limits.check_grid(info.name, rows * columns)
    image.prepare(progress)
    slide = with_tiles(slide, np.empty((0, 2)), np.empty((0, 2), int), tile_um)
    if keys.section_record(slide)["rough_preview"]:
        take_thumbnail(slide, image, progress)
        check_h_and_e(slide)
    glass = stain.glass_colour(image.overview(HIRES_SIDE // 2)[0])
    any_colour = is_overruled(slide)
    cells = _candidates(image, side, rows, columns, glass, any_colour, progress)
    if regions is not None:
        cells = cells[_inside(regions, (cells + 0.5) * side)]
    limits.check_tiles(info.name, len(cells))
    tile_classes = _tile_classes(image, cells * side, side, tile_um, glass, any_colour, progress)
    if keep_blurred:
        tile_classes[tile_classes == BLUR] = TISSUE
    counts = np.bincount(tile_classes, minlength=4)
    if not counts[TISSUE]:
        raise PathlensError(_why_none(info.name, counts, tile_um, regions is not None))
    cells = cells[tile_classes == TISSUE]
    tiles = with_tiles(slide, (cells + 0.5) * side, cells, tile_um)
    blur = f"{counts[BLUR]:,} for blur."
    left_out = f"{counts[PEN]:,} for pen or ink, and {blur}"
    if any_colour:
        left_out = f"{blur} Pen and ink cannot be told from this stain, and are kept."
    note = f"{counts[TISSUE]:,} tiles of {tile_um:g} µm hold tissue. Left out: {left_out}"
    keys.section_record(tiles).update({"notes": [note], "in_regions": regions is not None})
    progress.report("Checking the tiles", note=note)
    return tiles


def tile_source(adata: AnnData, tile_um: float) -> Pyramid:
    """The image of a slide or section, if tiles of this size can be cut from it."""
    info, image = section_info(adata), open_image(adata)
    if not 0 < tile_um < math.inf:
        raise PathlensError(f"The tile size must be a number of microns, such as {TILE_UM:g}.")
    if image is None:
        raise PathlensError(f"{info.name} has no image to cut tiles from. Open it with its image.")
    if info.is_slide and info.missing_image:
        raise PathlensError(
            f"{info.missing_image} is gone or has changed. Open this result again, "
            "and give the slide's new place."
        )
    check_h_and_e(adata)
    size = info.microns_per_pixel / image.scale
    if tile_um / size < LEAST_PIXELS:
        raise PathlensError(
            f"At {size:.3g} µm a pixel, {info.name} is too coarse for tiles of {tile_um:g} µm. Use "
            f"a finer scan, or tiles of at least {math.ceil(LEAST_PIXELS * size)} µm."
        )
    if tile_um / size > limits.MAX_TILE_PIXELS:
        raise PathlensError(
            f"A tile of {tile_um:g} µm would be over {limits.MAX_TILE_PIXELS:,} pixels across. "
            "Use smaller tiles."
        )
    return image


def classify_tile(
    tile: np.ndarray, tile_um: float, glass: np.ndarray, any_colour: bool = False
) -> int:
    """Whether a tile, read at about a micron a pixel, is `TISSUE`, `GLASS`, `PEN` or `BLUR`."""
    size = tile_um / len(tile)
    if not any_colour and stain.pen_share(tile, glass, size) > MOST_PEN:
        return PEN
    patches = np.asarray(Image.fromarray(tile).reduce(max(1, round(_PATCH_UM / size))))
    if stain.stained(stain.density(patches, glass), any_colour).mean() < LEAST_TISSUE:
        return GLASS
    fine, coarse = stain.detail(tile)
    if coarse < _FEATURELESS:
        return GLASS  # stain that has bled into the mountant
    return BLUR if fine < LEAST_FOCUS * (coarse + _FEATURELESS) else TISSUE


def _candidates(
    image: Pyramid,
    side: float,
    rows: int,
    columns: int,
    glass: np.ndarray,
    any_colour: bool,
    progress: Progress,
) -> np.ndarray:
    """The (column, row) of the tiles that show some stain in a coarse image."""
    span = max(1, int(16_384 / side))  # tiles along the side of one read

    def scan(corner: tuple[int, int]) -> np.ndarray:
        row, column = corner
        high, wide = min(span, rows - row), min(span, columns - column)
        box = (column * side, row * side, wide * side, high * side)
        pixels = image.read(*box, wide * _COARSE_PIXELS, high * _COARSE_PIXELS)
        stained = stain.stained(stain.density(pixels, glass), any_colour)
        share = stained.reshape(high, _COARSE_PIXELS, wide, _COARSE_PIXELS).mean(axis=(1, 3))
        return np.argwhere(share >= LEAST_TISSUE / 2) + corner

    corners = [(row, column) for row in range(0, rows, span) for column in range(0, columns, span)]
    found = [np.empty((0, 2), np.int64)]
    for done, cells in enumerate(prefetch(scan, corners, 2)):
        progress.report("Finding the tissue", done, len(corners))
        found.append(cells)
    return np.concatenate(found)[:, ::-1]


def _tile_classes(
    image: Pyramid,
    corners: np.ndarray,
    side: float,
    tile_um: float,
    glass: np.ndarray,
    any_colour: bool,
    progress: Progress,
) -> np.ndarray:
    pixels = int(min(side, max(tile_um / _FOCUS_UM, LEAST_PIXELS)))

    def check(start: int) -> list[int]:
        part = corners[start : start + 32]
        tiles = (image.read(x, y, side, side, pixels, pixels) for x, y in part)
        return [classify_tile(tile, tile_um, glass, any_colour) for tile in tiles]

    tile_classes: list[int] = []
    for part in prefetch(check, range(0, len(corners), 32)):
        tile_classes += part
        progress.report("Checking the tiles", len(tile_classes), len(corners))
    return np.array(tile_classes, np.int64)


def _inside(regions: Geometry | Iterable[Geometry], xy: np.ndarray) -> np.ndarray:
    import shapely

    inside = np.zeros(len(xy), bool)
    for region in [regions] if isinstance(regions, shapely.Geometry) else regions:
        inside |= shapely.intersects_xy(shapely.make_valid(region), *xy.T)
    return inside


def _why_none(name: str, counts: np.ndarray, tile_um: float, in_regions: bool) -> str:
    where = f"the regions of {name}" if in_regions else name
    if counts[BLUR]:
        return (
            f"All the tissue in {where} is out of focus. Check the pixel size, scan it again, or "
            "ask to keep blurred tiles (--keep-blurred)."
        )
    remedy = "Draw larger regions on the tissue" if in_regions else "Check the pixel size"
    return f"No tile of {tile_um:g} µm in {where} is mostly tissue and free of pen. {remedy}."
