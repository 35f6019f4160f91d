"""Read the XML annotations of Aperio ImageScope and of ASAP."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from defusedxml.ElementTree import fromstring

from pathlens.annotations.locator import repaired
from pathlens.annotations.regions import Region
from pathlens.io.region_file import UNCLASSIFIED, Drawn, RegionFile, check_points, ellipse_in
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, read_text, translate_read_errors
from pathlens.utils.text import format_count

MAX_BYTES = 100 * 2**20
_APERIO_TYPES = {"1": "rectangle", "2": "ellipse", "3": "arrow", "4": "ruler"}
_POINTERS = {"arrow": "arrow", "ruler": "ruler", "measurement": "ruler"}
_UNNAMED = re.compile(r"(?i)((layer|annotation)s?[ _]*\d*|_\d+|none|null)?")
_SPLINE_STEPS = 16


def read_annotation_xml(path: StrPath) -> RegionFile:
    """The file's regions, made valid. Both programs measure from the whole image's corner."""
    path, left_out = Path(path).expanduser(), Counter[str]()
    with translate_read_errors(path, "XML"):
        if path.stat().st_size > MAX_BYTES:
            raise PathlensError(
                f"{path.name} is larger than {MAX_BYTES >> 20} MB. Save the drawn layers without "
                "those of an analysis."
            )
        root = fromstring(read_text(path))
        if root.tag == "ASAP_Annotations" or root.find(".//Coordinates") is not None:
            regions = list(_asap_regions(path, root, left_out))
        elif root.tag == "Annotations":
            regions = list(_aperio_regions(path, root, left_out))
        else:
            raise PathlensError(
                f"{path.name} is not the XML of Aperio ImageScope or ASAP. Export the regions as "
                "GeoJSON."
            )
        microns = _number(root.get("MicronsPerPixel") or "0")
    counts = ", ".join(format_count(count, what) for what, count in left_out.items())
    notes = (f"Left out, as they mark no tissue: {counts}.",) if counts else ()
    if not regions:
        said = (f"{path.name} holds no regions.", *notes, "Draw some, and save it again.")
        raise PathlensError(" ".join(said))
    return RegionFile([*map(Drawn, regions)], False, microns if microns > 0 else None, notes)


def _aperio_regions(path: Path, root: Element, left_out: Counter[str]) -> Iterator[Region]:
    """A layer is a class. In a layer without a name, each region's text is."""
    layers = root.findall("Annotation")
    for place, layer in enumerate(layers, 1):
        positive: list[tuple[Any, str]] = []
        negative = []
        for region in layer.iter("Region"):
            kind = region.get("Type", "")
            xy = _points(path, region.iterfind("Vertices/*"))
            if (shape := _shape(_APERIO_TYPES.get(kind, kind), xy, left_out)) is None:
                continue
            if region.get("NegativeROA") == "1":
                negative.append(shape)
            else:
                positive.append((shape, _named(region.get("Text")) or _attribute(region)))
        name, colour = _named(layer.get("Name")), _aperio_colour(layer.get("LineColor", ""))
        # Layers without names are still told apart, as each usually stands for one thing.
        numbered = f"Layer {layer.get('Id', place)}" if len(layers) > 1 else UNCLASSIFIED
        unnamed = _attribute(layer) or numbered
        shapes = _with_holes([shape for shape, _ in positive], negative, left_out)
        for shape, (_, text) in zip(shapes, positive, strict=True):
            if shape.is_empty:
                continue
            if name or not text:
                yield Region(shape, name or unnamed, colour, text if text != name else "")
            else:
                yield Region(shape, text, "")


def _with_holes(positive: list[Any], negative: list[Any], left_out: Counter[str]) -> list[Any]:
    """Negative regions are cut out of their layer. A region drawn within one is an island."""
    tree = shapely.STRtree(positive)
    holes: list[list[Any]] = [[] for _ in positive]
    for hole in negative:
        cut = np.setdiff1d(tree.query(hole, "intersects"), tree.query(hole, "covers"))
        if not len(cut):
            left_out["negative region"] += 1
        for at in cut:
            holes[at].append(hole)
    pairs = zip(positive, holes, strict=True)
    return [shape.difference(shapely.union_all(own)) if own else shape for shape, own in pairs]


def _attribute(holder: Element) -> str:
    """ImageScope's Description column, or the first other one that was filled in with words."""
    values = (_named(one.get("Value")) for one in holder.iterfind("Attributes/Attribute"))
    return next((value for value in values if re.search(r"[^\W\d_]", value)), "")


def _aperio_colour(text: str) -> str:
    """A Windows colour, with red in its lowest byte."""
    return "#" + (int(text) & 0xFFFFFF).to_bytes(3, "little").hex() if text.isdecimal() else ""


def _asap_regions(path: Path, root: Element, left_out: Counter[str]) -> Iterator[Region]:
    """A group is a class. Outside any group, an annotation's own name is."""
    colours = {
        group.get("Name", "").strip(): group.get("Color", "") for group in root.iter("Group")
    }
    for one in root.iter("Annotation"):
        points = sorted(one.iter("Coordinate"), key=lambda point: int(point.get("Order", 0)))
        if (shape := _shape(one.get("Type", ""), _points(path, points), left_out)) is None:
            continue
        own, group = _named(one.get("Name")), one.get("PartOfGroup", "").strip()
        name = group if group not in ("", "None") else own or UNCLASSIFIED
        colour = colours.get(name, "").lower()
        colour = colour if re.fullmatch(r"#[0-9a-f]{6}", colour) else ""
        yield Region(shape, name, colour, own if own != name else "")


def _named(text: str | None) -> str:
    """Empty for a name that the program made up, such as "Layer 1" or "Annotation 3"."""
    text = (text or "").strip()
    return "" if _UNNAMED.fullmatch(text) else text


def _number(text: str) -> float:
    """Under some of Windows' regional settings, both programs write decimal commas."""
    return float(text.replace(",", "."))


def _points(path: Path, points: Iterable[Element]) -> np.ndarray:
    xy = np.array([(_number(p.attrib["X"]), _number(p.attrib["Y"])) for p in points])
    check_points(path, xy)
    return xy.reshape(-1, 2)


def _shape(kind: str, xy: np.ndarray, left_out: Counter[str]) -> Any:
    """None for what marks no tissue, which is counted."""
    kind = kind.casefold()
    if kind in _POINTERS:
        left_out[_POINTERS[kind]] += 1
        return None
    if len(xy) == 1 or kind in ("dot", "pointset", "pin"):
        shape = shapely.Point(xy[0]) if len(xy) == 1 else shapely.MultiPoint(xy)
    elif len(xy) == 2 and kind in ("rectangle", "ellipse"):
        shape = shapely.box(*xy.min(axis=0), *xy.max(axis=0))
        shape = ellipse_in(shapely.get_coordinates(shape)) if kind == "ellipse" else repaired(shape)
    elif len(xy) == 2:
        shape = repaired(shapely.LineString(xy))
    else:
        shape = repaired(shapely.Polygon(_spline(xy) if kind == "spline" else xy))
    if shape.is_empty:
        left_out["empty outline"] += 1
        return None
    return shape


def _spline(xy: np.ndarray) -> np.ndarray:
    """The closed centripetal Catmull-Rom curve through the points, which ASAP draws."""
    knots = xy[(xy != np.roll(xy, -1, axis=0)).any(axis=1)]
    if len(knots) < 3:
        return xy
    ahead = np.roll(knots, -1, axis=0) - knots
    span = np.sqrt(np.linalg.norm(ahead, axis=1, keepdims=True))
    behind, before = np.roll(ahead, 1, axis=0), np.roll(span, 1, axis=0)
    slope = behind / before + ahead / span - (behind + ahead) / (before + span)
    leaving, arriving = span * slope, span * np.roll(slope, -1, axis=0)
    t = np.linspace(0, 1, _SPLINE_STEPS, endpoint=False)[:, None, None]
    curve = knots + t**2 * (3 - 2 * t) * ahead + t * (1 - t) * ((1 - t) * leaving - t * arriving)
    return curve.transpose(1, 0, 2).reshape(-1, 2)
