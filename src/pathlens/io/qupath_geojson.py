"""Read GeoJSON as QuPath, the Digital Slide Archive and we export it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry import shape

from pathlens.annotations.locator import repaired
from pathlens.annotations.regions import Region
from pathlens.io.region_file import (
    UNCLASSIFIED,
    UNRECORDED,
    Drawn,
    RegionFile,
    check_points,
    ellipse_in,
)
from pathlens.section.image_frames import ImageFrame
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, read_text, translate_read_errors

DESCRIPTION = "ANNOTATION_DESCRIPTION"  # where QuPath keeps the text that it shows for a region
EXPORTED = "pathlens_exported"
_IMAGE, _PLACEMENT = "pathlens_image", "pathlens_image_placement"
MAX_BYTES = 500 * 2**20
_ROUNDING = 0.005  # pixels; QuPath writes two decimals
_CLASS_KEYS = ("classification", "label", "class", "class_name", "className", "group")
_NAME_KEYS = ("name", "names", "value")


class Exported(NamedTuple):
    """An object as it was exported. QuPath keeps this text whatever is done to the object."""

    order: int
    classification: str
    name: str
    class_note: str
    outline: list[float]
    """See `summary_of`."""
    marks: list[int]


def read_geojson(path: StrPath) -> RegionFile:
    """The file's objects, made valid.

    A file of ours may also hold domains. Those that were changed in QuPath are a person's work,
    and are read. The others are the model's, and are read only where there is nothing else.
    """
    path = Path(path).expanduser()
    objects: list[tuple[str, Drawn]] = []
    with translate_read_errors(path, "GeoJSON"):
        if path.stat().st_size > MAX_BYTES:
            raise PathlensError(
                f"{path.name} is larger than {MAX_BYTES >> 20} MB. In QuPath, export the "
                "annotations without the cells in them."
            )
        content = json.loads(read_text(path))
        listed = content if isinstance(content, list) else content.get("features", [content])
        for item in _with_children(listed):
            outline = item if "coordinates" in item else item.get("geometry")
            properties = item.get("properties") or {}
            if not outline or properties.get("objectType") == "root":
                continue
            if not (geometry := _geometry(path, outline, properties)).is_empty:
                objects.append(_object(item, geometry, len(objects)))
    if not objects:
        raise PathlensError(
            f"{path.name} holds no regions. In QuPath, select some, and choose File > "
            "Export objects as GeoJSON."
        )
    wanted = [one for kind, one in objects if one.region.changed or kind == keys.ANNOTATION]
    if not wanted:
        main = keys.DOMAIN if any(kind == keys.DOMAIN for kind, _ in objects) else objects[0][0]
        wanted = [one for kind, one in objects if kind == main]
    return RegionFile(wanted)


def summary_of(geometry: Any) -> list[float]:
    """Area, centre and bounds: they tell a changed outline, whichever corner QuPath starts at."""
    numbers = (geometry.area, *geometry.centroid.coords[0], *geometry.bounds)
    return [round(number, 4) for number in numbers]


def _with_children(items: Iterable[Any]) -> Iterator[Any]:
    """A script can export QuPath's hierarchy, in which objects hold those inside them."""
    for item in items:
        yield item
        properties = item.get("properties") or {}
        if isinstance(children := properties.get("childObjects", properties.get("children")), list):
            yield from _with_children(child for child in children if isinstance(child, dict))


def _geometry(path: Path, outline: dict[str, Any], properties: dict[str, Any]) -> Any:
    with np.errstate(invalid="ignore"):
        geometry = shapely.force_2d(shape(outline))
    check_points(path, xy := shapely.get_coordinates(geometry))
    if properties.get("type") in ("circle", "ellipse") and len(xy) == 5:
        return ellipse_in(xy)  # the Digital Slide Archive writes the box around it
    return repaired(geometry)


def _object(item: dict[str, Any], geometry: Any, place: int) -> tuple[str, Drawn]:
    """With the labelling that it belongs to."""
    properties = item.get("properties") or {}
    own_name, metadata = _text(properties.get("name")), properties.get("metadata") or {}
    given, colour = _class_of(properties)
    kind = metadata.get(keys.ROOT)
    note, description = _text(metadata.get("note")), _text(metadata.get(DESCRIPTION))
    if kind is None:
        name = given or own_name or UNCLASSIFIED
        note = _lines(own_name if own_name != name else "", description or note)
        return keys.ANNOTATION, Drawn(Region(geometry, name, colour, note))

    if EXPORTED in metadata:
        was = Exported(**json.loads(metadata[EXPORTED]))
        same_outline = _same_outline(geometry, was.outline)
    else:
        was = _as_first_exported(kind, given, own_name, place)
        # Only QuPath adds an id. A description that it has not seen ends in the class's note.
        same_outline = "id" not in item or kind != keys.ANNOTATION
        description = description if "id" in item or not description.startswith(note) else note
    reclassified = _parts(given) != _parts(was.classification)
    renamed = own_name if own_name != was.name else ""
    name = (given if reclassified else was.classification) or renamed or UNCLASSIFIED
    typed = _lines(renamed if renamed != name else "", _without(description, was.class_note))
    changed = reclassified or not same_outline or typed != note
    region = Region(geometry, name, colour, typed, tuple(map(int, was.marks)), changed)
    order = int(was.order) if same_outline else None
    return kind, Drawn(region, _frame(metadata), order, reclassified)


def _class_of(properties: dict[str, Any]) -> tuple[str, str]:
    """Its name and colour. Each program has its own key, for a text or for a record with one."""
    for key in _CLASS_KEYS:
        found = properties.get(key)
        found = found if isinstance(found, dict) else {"name": found}
        if name := next(filter(None, (_text(found.get(part)) for part in _NAME_KEYS)), ""):
            return name, _colour(found) or _colour(properties)
    return "", _colour(properties)


def frame_record(frame: ImageFrame) -> dict[str, str]:
    """For each object's metadata, as QuPath keeps nothing of the collection around them."""
    placement = {"scale": frame.scale, "offset": frame.offset}
    return {_IMAGE: frame.name, _PLACEMENT: json.dumps(placement)}


def _frame(metadata: dict[str, Any]) -> ImageFrame:
    if _PLACEMENT not in metadata:
        return UNRECORDED
    placement = json.loads(metadata[_PLACEMENT])
    scale, x, y = map(float, (placement["scale"], *placement["offset"]))
    if not (1e-6 < scale < 1e3 and abs(x) + abs(y) < 1e9):
        raise ValueError(f"{_PLACEMENT} fits no image")
    return ImageFrame(str(metadata[_IMAGE]), scale, (x, y))


def _as_first_exported(kind: str, given: str, own_name: str, place: int) -> Exported:
    """Early exports tell only in its name what class an object had, as in "Domain 3"."""
    prefix = name_prefix(kind)
    if kind == keys.ANNOTATION or not own_name.startswith(prefix):
        return Exported(place, given, "", "", [], [])
    return Exported(place, own_name.removeprefix(prefix), own_name, "", [], [])


def name_prefix(kind: str) -> str:
    """What stands before the class in the name of an exported domain or other labelling."""
    return {keys.DOMAIN: "Domain ", keys.PREDICTED: "Extended: "}.get(kind, f"{kind}: ")


def _same_outline(geometry: Any, summary: list[float]) -> bool:
    difference = abs(np.subtract(summary_of(geometry), summary))
    return difference[0] <= _ROUNDING * geometry.length and difference[1:].max() <= 10 * _ROUNDING


def _parts(name: str) -> list[str]:
    """QuPath takes a name with colons for a derived class, and trims its parts."""
    return [part.strip() for part in name.split(":")]


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def _without(description: str, class_note: str) -> str:
    """The note of a class is shown below that of each of its regions."""
    before, found, after = f"\n{description}\n".rpartition(f"\n{class_note}\n")
    return _lines(before.strip(), after.strip()) if class_note and found else description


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
