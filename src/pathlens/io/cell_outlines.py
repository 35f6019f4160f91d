"""Read where Space Ranger's segmented cells are, from their outlines."""

import json
from array import array
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import read_text, translate_read_errors
from pathlens.utils.progress import Progress

_BATCH = 20_000  # cells whose corners are in memory at once


def read_centres(path: Path, progress: Progress) -> tuple[list[int | str], np.ndarray]:
    """Each cell's id, and the (x, y) of its outline's centroid in full-resolution pixels."""
    outlines = _Outlines(progress)
    with translate_read_errors(path, "the outlines of cells"):
        json.loads(read_text(path), object_hook=outlines.take)
        outlines.measure()
    if not outlines.ids:
        raise PathlensError(
            f"{path.name} has no outline with a cell_id. Use the cell_segmentations.geojson that "
            "Space Ranger wrote."
        )
    return outlines.ids, np.concatenate(outlines.centres)


class _Outlines:
    """Takes each feature as it is parsed: kept as lists, the corners would fill gigabytes."""

    def __init__(self, progress: Progress) -> None:
        self.ids: list[int | str] = []
        self.centres: list[np.ndarray] = []
        self._progress, self._corners = progress, array("d")
        self._rings: list[tuple[int, int, int]] = []  # cell, corners, and -1 for a hole

    def take(self, item: dict[str, Any]) -> dict[str, Any] | None:
        if "geometry" not in item:
            return item
        name, shape = (item.get("properties") or {}).get("cell_id"), item["geometry"] or {}
        parts = shape.get("coordinates")
        if name is None or not parts or shape["type"] not in ("Polygon", "MultiPolygon"):
            return None
        for rings in [parts] if shape["type"] == "Polygon" else parts:
            for at, ring in enumerate(rings):
                self._corners.extend(chain.from_iterable(ring))
                self._rings.append((len(self.ids), len(ring), -1 if at else 1))
        self.ids.append(name if isinstance(name, str) and not name.isdigit() else int(name))
        if len(self.ids) % _BATCH == 0:
            self.measure()
        return None

    def measure(self) -> None:
        import shapely

        if not self._rings:
            return
        self._progress.report("Reading the cells' outlines")
        cell, sizes, sign = np.array(self._rings).T
        corners = np.array(self._corners).reshape(sizes.sum(), -1)[:, :2]
        rings = shapely.linearrings(corners, indices=np.repeat(np.arange(len(sizes)), sizes))
        polygons = shapely.polygons(rings)
        weights = sign * np.maximum(shapely.area(polygons), 1e-9)  # a line has a centre too
        weighted = shapely.get_coordinates(shapely.centroid(polygons)) * weights[:, None]
        starts = np.flatnonzero(np.diff(cell, prepend=-1))
        total = np.add.reduceat(weights, starts)
        self.centres.append(np.add.reduceat(weighted, starts) / total[:, None])
        self._corners, self._rings = array("d"), []
