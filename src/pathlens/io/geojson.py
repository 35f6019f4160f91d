"""Read the GeoJSON that QuPath exports."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry import shape

from pathlens import keys
from pathlens.errors import PathlensError
from pathlens.io.files import read_text, reading

UNCLASSIFIED = "Unclassified"
MAX_BYTES = 500 * 2**20
_FARTHEST = 1e9  # pixels; past any slide, and far from where geometry overflows


class Feature(NamedTuple):
    geometry: Any
    name: str
    colour: str
    """As "#rrggbb", or empty."""
    note: str


def read_geojson(path: str | PathLike[str], offset: Sequence[float] = (0, 0)) -> list[Feature]:
    """The file's objects from the bottom to the top, made valid and moved by `offset`.

    A file of ours may also hold domains. They are read only where it has no annotations.
    """
    path = Path(path).expanduser()
    kinds: dict[str, list[Feature]] = {}
    ours = False
    with reading(path, "GeoJSON"):
        if path.stat().st_size > MAX_BYTES:
            raise PathlensError(
                f"{path.name} is larger than {MAX_BYTES >> 20} MB. In QuPath, export the "
                "annotations without the cells in them."
            )
        content = json.loads(read_text(path))
        for item in content if isinstance(content, list) else content.get("features", [content]):
            outline = item if "coordinates" in item else item.get("geometry")
            properties = item.get("properties") or {}
            if not outline or properties.get("objectType") == "root":
                continue
            if not (geometry := _geometry(path, outline, offset)).is_empty:
                kind = (properties.get("metadata") or {}).get(keys.ROOT)
                ours = ours or kind is not None
                kinds.setdefault(kind or keys.ANNOTATION, []).append(_feature(geometry, properties))
    if not kinds:
        raise PathlensError(
            f"{path.name} holds no regions. In QuPath, select some, and choose File > "
            "Export objects as GeoJSON."
        )
    features = kinds.get(keys.ANNOTATION) or kinds.get(keys.DOMAIN) or next(iter(kinds.values()))
    return features if ours else _stacked(features)


def repaired(geometry: Any) -> Any:
    """A valid geometry. An outline that crosses itself keeps all that it goes around."""
    return geometry if geometry.is_valid else shapely.make_valid(geometry, method="structure")


def _stacked(features: list[Feature]) -> list[Feature]:
    """QuPath lists objects in no fixed order. None may be hidden by one that it lies in, and
    no class by an object that has none, such as a detected cell."""
    shapes = np.array([feature.geometry for feature in features], object)
    outer, inner = shapely.STRtree(shapes).query(shapes, "covers")
    area = shapely.area(shapes)
    depth = np.bincount(inner[area[inner] < area[outer]], minlength=len(shapes))
    classified = np.array([feature.name != UNCLASSIFIED for feature in features])
    return [features[at] for at in np.lexsort((depth, classified))]


def _geometry(path: Path, outline: dict[str, Any], offset: Sequence[float]) -> Any:
    with np.errstate(invalid="ignore"):
        geometry = shapely.transform(shape(outline), lambda xy: xy + offset)
    if not (abs(shapely.get_coordinates(geometry)) < _FARTHEST).all():
        raise PathlensError(f"{path.name} has a point that is in no image. Export it again.")
    return repaired(geometry)


def _feature(geometry: Any, properties: dict[str, Any]) -> Feature:
    found = properties.get("classification") or {}
    found = found if isinstance(found, dict) else {"name": found}
    own_name, metadata = _text(properties.get("name")), properties.get("metadata") or {}
    name = _text(found.get("name") or found.get("names")) or own_name or UNCLASSIFIED
    note = _text(metadata.get("note"))
    if not note and keys.ROOT not in metadata:
        told = (own_name * (own_name != name), _text(metadata.get("ANNOTATION_DESCRIPTION")))
        note = "\n".join(filter(None, told))
    return Feature(geometry, name, _colour(found) or _colour(properties), note)


def _text(value: Any) -> str:
    """QuPath lists the parts of a derived class, such as Tumor: Positive."""
    parts = value if isinstance(value, list) else [value]
    return ": ".join(str(part).strip() for part in parts if part is not None)


def _colour(holder: dict[str, Any]) -> str:
    colour = holder.get("color", holder.get("colorRGB"))
    if isinstance(colour, int):
        return f"#{colour & 0xFFFFFF:06x}"
    if isinstance(colour, list) and len(colour) >= 3 and all(c in range(256) for c in colour):
        return "#" + bytes(map(int, colour[:3])).hex()
    return ""
