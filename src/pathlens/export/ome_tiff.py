"""Labels and probabilities as pyramidal OME-TIFF images, made and written one tile at a time."""

import itertools
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import tifffile
from imagecodecs import deflate_encode, zstd_decode, zstd_encode
from matplotlib.colors import to_hex

from pathlens.annotations.raster import DrawingsRaster
from pathlens.export.contents import Contents, Views
from pathlens.section.class_map import ClassMap
from pathlens.section.geometry import coordinates
from pathlens.section.image_frames import FULL, ImageFrame
from pathlens.section.info import PREVIEWS, open_image
from pathlens.section.labelling import Labelling
from pathlens.section.spot_map import SpotMap
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress

TILE = 512
USUAL_PIXELS = 64e6
MAX_PIXELS = 50e9
_SMALLEST_SIDE = 256
_NAMESPACE = "napari-pathlens"

_RowsAt = Callable[[np.ndarray, np.ndarray], np.ndarray]


def write(
    contents: Contents,
    path: Path,
    progress: Progress,
    show: Views | None = None,
    downsample: float | None = None,
    for_image: str | None = None,
) -> None:
    """One image for each view, all of the whole image's field."""
    show = show or contents.views
    if not show or any(shown is None for shown in show.values()):
        raise PathlensError(
            "An OME-TIFF holds labels, drawings and maps, but not the H&E. "
            "Find domains or annotate first, and choose among those."
        )
    frame = contents.frame(
        FULL if downsample is not None and not for_image else for_image, progress
    )
    size = np.divide(frame.size, frame.scale) if frame.size else _extent(contents)
    usual = _usual_downsample(contents, frame, size)
    downsample = usual if downsample is None else downsample
    step = downsample / frame.scale
    if not (0 < step < math.inf and size.prod() / step**2 <= MAX_PIXELS):
        raise PathlensError(
            f"A downsample of {downsample:g} gives no image of 1 to {MAX_PIXELS:,.0f} pixels. "
            f"Try {usual:g}."
        )
    steps = [step]
    while len(steps) < 2 or size.max() / steps[-1] > 2 * _SMALLEST_SIDE:
        steps.append(2 * steps[-1])
    shapes = [tuple(math.ceil(side / step - 1e-6) or 1 for side in size[::-1]) for step in steps]
    total = len(show) * sum(math.prod(-(-side // TILE) for side in shape) for shape in shapes)
    done = itertools.count()

    def tiles(rows: _Rows, values: np.ndarray, level: int) -> Iterator[bytes]:
        empty = _deflated(np.full((TILE, TILE), values[-1]))
        for top, left in itertools.product(*(range(0, side, TILE) for side in shapes[level])):
            progress.report("Writing the images", next(done), total)
            found = rows.tile(steps[level], top, left)
            yield empty if found is None else _deflated(values[found])

    spots = _Rows(lambda xs, ys: contents.cells.raster(xs, ys))
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as file:
        for name, shown in show.items():
            own = shown.fine if isinstance(shown, Labelling) else shown
            rows = _Rows(own.raster) if isinstance(own, DrawingsRaster | ClassMap) else spots
            values, look, facts = _encode(shown)
            if name == keys.BASAL and contents.subtype:
                facts["subtype"] = contents.subtype
            for level, shape in enumerate(shapes):
                microns = steps[level] * contents.info.microns_per_pixel
                place: dict[str, Any] = {"subfiletype": 1, "metadata": None}
                if not level:
                    metadata = _metadata(contents, frame, name, step, facts)
                    place = {"subifds": len(shapes) - 1, "metadata": metadata}
                file.write(
                    tiles(rows, values, level),
                    shape=shape,
                    dtype=values.dtype,
                    tile=(TILE, TILE),
                    compression="zlib",
                    resolution=(1e4 / microns, 1e4 / microns),
                    resolutionunit="centimeter",
                    **look,
                    **place,
                )


def _deflated(tile: np.ndarray) -> bytes:
    return bytes(deflate_encode(tile.tobytes(), level=1))


class _Rows:
    """The spot or drawing under each pixel. Each level is sampled afresh, and never averaged."""

    def __init__(self, raster: _RowsAt) -> None:
        self._raster = raster
        self._packed: dict[tuple[float, int, int], bytes] = {}

    def tile(self, step: float, top: int, left: int) -> np.ndarray | None:
        """None if it is empty. Tiles are kept compressed, as every image needs the same ones."""
        if (step, top, left) not in self._packed:
            centres = np.arange(TILE) + 0.5
            found = self._raster((left + centres) * step, (top + centres) * step)
            found = found.astype(np.int32, copy=False)
            packed = bytes(zstd_encode(found.tobytes(), level=1)) if found.max() >= 0 else b""
            self._packed[step, top, left] = packed
        packed = self._packed[step, top, left]
        return np.frombuffer(zstd_decode(packed), np.int32) if packed else None


def _extent(contents: Contents) -> np.ndarray:
    """The original image's width and height; without an image, as far as the spots reach."""
    if (image := open_image(contents.adata)) is not None:
        return np.divide(image.shape[::-1], image.scale)
    corners = shapely.get_coordinates([region.geometry for region in contents.regions])
    reach = contents.info.pitch_um / contents.info.microns_per_pixel
    return np.vstack([corners, coordinates(contents.adata) + reach, (1, 1)]).max(axis=0)


def _usual_downsample(contents: Contents, frame: ImageFrame, size: np.ndarray) -> float:
    """A power of two that keeps the cells' shapes, and the image of a workable size."""
    step = max(1, 2 ** math.ceil(math.log2((size * frame.scale).prod() / USUAL_PIXELS) / 2))
    if not contents.adata.n_obs:
        return step
    pitch = contents.cells.pitch * frame.scale
    fine, coarse, least = (2.0 ** math.floor(math.log2(pitch / pixels)) for pixels in (24, 4, 2))
    if frame.name in PREVIEWS:
        return min(1, least)  # pixel for pixel, unless that would lose bins
    return min(max(fine, step), coarse if pitch >= 4 else fine)


def _encode(shown: Any) -> tuple[np.ndarray, dict[str, Any], dict[str, str]]:
    """Each row's pixel value with that of no row last, how to display them, and their meaning."""
    if isinstance(shown, SpotMap):
        values = np.append(shown.values, np.nan).astype(np.float32)
        return values, {"photometric": "minisblack"}, {"title": shown.title}
    shown = shown.labelling if isinstance(shown, DrawingsRaster) else shown
    codes = np.arange(len(shown.names)) if shown.fine else shown.codes
    values = (np.append(codes, -1) + 1).astype(np.min_scalar_type(len(shown.names)))
    facts = {"title": shown.title}
    for value, (name, colour) in enumerate(zip(shown.names, shown.colours, strict=True), 1):
        facts |= {f"name_{value}": name, f"colour_{value}": to_hex(colour)}
    if values.dtype != np.uint8:
        return values, {"photometric": "minisblack"}, facts
    palette = np.zeros((3, 256), np.uint16)
    palette[:, 1 : len(shown.names) + 1] = np.rint(255 * shown.colours[:, :3].T) * 257
    return values, {"photometric": "palette", "colormap": palette}, facts


def _metadata(
    contents: Contents, frame: ImageFrame, name: str, step: float, facts: dict[str, str]
) -> dict[str, Any]:
    microns = step * contents.info.microns_per_pixel
    place = {"downsample": f"{step:.12g}", "bounds_offset": json.dumps(frame.offset)}
    place |= {"image": frame.name, "image_downsample": f"{step * frame.scale:g}"}
    return {
        "axes": "YX",
        "Name": name,
        "Channel": {"Name": facts["title"]},
        "PhysicalSizeX": microns,
        "PhysicalSizeXUnit": "µm",
        "PhysicalSizeY": microns,
        "PhysicalSizeYUnit": "µm",
        "MapAnnotation": {"Namespace": _NAMESPACE} | place | facts,
    }
