"""Annotations and domains as GeoJSON for QuPath."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.colors import to_hex

from pathlens.annotations.edit_history import mark_digest
from pathlens.annotations.labellings import DomainEdits
from pathlens.annotations.locator import Locator, repaired
from pathlens.annotations.record import Review
from pathlens.annotations.regions import Region
from pathlens.export.contents import DRAWINGS, Contents, Views
from pathlens.io.qupath_geojson import (
    DESCRIPTION,
    EXPORTED,
    Exported,
    frame_record,
    name_prefix,
    summary_of,
)
from pathlens.section.image_frames import ImageFrame
from pathlens.section.labelling import Labelling
from pathlens.section.measures import drawn_mm2
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress


def write(
    contents: Contents,
    path: Path,
    progress: Progress,
    show: Views | None = None,
    for_image: str | None = None,
) -> None:
    """Without `show`, the domains, and over them the annotations."""
    kinds = [keys.ANNOTATION if kind == DRAWINGS else kind for kind in show or ()]
    kinds = kinds or [*({keys.DOMAIN} & set(contents.labellings)), keys.ANNOTATION]
    frame = contents.frame(for_image, progress)
    locator, features = Locator(contents.adata), list[str]()
    for kind in dict.fromkeys(kinds):
        progress.report("Tracing the regions")
        if kind == keys.ANNOTATION:
            drawn, cells = annotated(contents, frame)
            found = [*drawn, *cells]
            members = (locator.under(region.geometry) for region in found)
        elif isinstance(shown := (show or contents.labellings)[kind], Labelling):
            drawn, found = [], list(traced(contents, kind, shown))
            members = (np.flatnonzero(shown.codes == shown.names.index(r.name)) for r in found)
        else:
            raise PathlensError(
                f"GeoJSON holds regions, and '{kind}' has none. Choose domain or annotation, or "
                "export it as .ome.tif."
            )
        for at, (region, spots) in enumerate(zip(found, members, strict=True)):
            progress.check()
            if at < len(drawn):
                mm2 = drawn_mm2(region.geometry, contents.info.microns_per_pixel)
            elif kind != keys.ANNOTATION and isinstance(shown, Labelling):
                mm2 = shown.areas[shown.names.index(region.name)] * contents.spot_mm2
            else:
                mm2 = len(spots) * contents.spot_mm2
            written = replace(region, geometry=_in_pixels(contents, frame, region.geometry))
            if not written.geometry.is_empty:
                features.append(_feature(contents, frame, kind, written, spots, mm2, len(features)))
    if not features:
        raise PathlensError("There are no regions to export. Find domains or annotate first.")
    text = '{"type": "FeatureCollection", "features": [\n' + ",\n".join(features) + "\n]}\n"
    path.write_text(text, encoding="utf-8")


def traced(contents: Contents, kind: str, shown: Labelling) -> Iterator[Region]:
    """One region for each class that a spot has."""
    said: list[tuple[str, str]] = []
    marks = []
    if kind == keys.DOMAIN:
        said = [(name, entry.note) for name, entry in DomainEdits(contents.adata).entries.items()]
    elif kind == keys.ANNOTATION:
        marks = [mark for mark in Review.of(contents.adata).marks if not mark.drawn]
        said = [(mark.name, mark.note) for mark in marks]
    cells = contents.cells
    outlines = shown.fine.outlines(cells.decimals) if shown.fine else cells.outlines(shown.codes)
    for code, outline in outlines.items():
        name = shown.names[code]
        note = "\n".join(dict.fromkeys(text for about, text in said if about == name and text))
        own = tuple(mark_digest(mark) for mark in marks if mark.name == name)
        yield Region(outline, name, to_hex(shown.colours[code]), note, own)


def annotated(
    contents: Contents, frame: ImageFrame | None = None
) -> tuple[list[Region], list[Region]]:
    """The drawings, and the cells of the spots to which they do not give their class.

    With `frame`, drawings are as an import will find them after rounding in that image's pixels.
    """
    locator = Locator(contents.adata)

    def as_written(regions: list[Region]) -> list[Region]:
        if frame is not None and frame.scale != 1:
            regions = [
                replace(r, geometry=frame.to_full(_in_pixels(contents, frame, r.geometry)))
                for r in regions
            ]
        return [region for region in regions if not region.geometry.is_empty]

    marks = (mark for mark in Review.of(contents.adata).marks if mark.drawn)
    drawn = [
        replace(r, geometry=_as_area(contents, locator, r.geometry), marks=(mark_digest(mark),))
        for r, mark in zip(contents.regions, marks, strict=True)
    ]
    drawn = as_written(drawn)
    if not contents.adata.n_obs:
        return drawn, []
    wanted = contents.labellings.get(keys.ANNOTATION)
    names = list(dict.fromkeys([*(wanted.names if wanted else ()), *(r.name for r in drawn)]))
    codes = wanted.codes if wanted else np.full(contents.adata.n_obs, -1)

    def painted() -> np.ndarray:
        return locator.paint(((region.geometry, region.name) for region in drawn), names).codes

    if (erased := (painted() >= 0) & (codes < 0)).any():
        gaps, grid = contents.cells.outline_of(erased), 10.0**-contents.cells.decimals
        cut = (_areas(region.geometry.difference(gaps, grid_size=grid)) for region in drawn)
        drawn = [replace(r, geometry=area) for r, area in zip(drawn, cut, strict=True) if area.area]
        drawn = as_written(drawn)
    if wanted is None:
        return drawn, []
    rest = replace(wanted, codes=np.where(painted() == codes, -1, codes))
    return drawn, list(traced(contents, keys.ANNOTATION, rest))


def _as_area(contents: Contents, locator: Locator, geometry: shapely.Geometry) -> shapely.Geometry:
    """Rounded as it is written. A click or a line becomes the cells of the spots that it marks."""
    has_spots = contents.adata.n_obs > 0
    if shapely.get_dimensions(geometry) == 2 or not has_spots:
        rounded = shapely.set_precision(geometry, 10.0 ** -_decimals(contents))
        return shapely.set_precision(_areas(rounded) if rounded.area else rounded, 0)
    return contents.cells.outline_of(locator.under(geometry))


def _areas(geometry: shapely.Geometry) -> shapely.Geometry:
    parts = shapely.get_parts(shapely.get_parts(geometry))
    parts = parts[shapely.area(parts) > 0]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))


def _decimals(contents: Contents) -> int:
    return contents.cells.decimals if contents.adata.n_obs else 2


def _in_pixels(contents: Contents, frame: ImageFrame, geometry: shapely.Geometry) -> Any:
    """Rounding in a reduced image can make edges cross, and QuPath rejects such a polygon."""
    exact, decimals = frame.from_full(geometry), _decimals(contents)
    rounded = shapely.transform(exact, lambda xy: xy.round(decimals))
    if frame.scale == 1 or rounded.is_valid:
        return rounded
    return shapely.set_precision(repaired(exact), 10.0**-decimals)


def _feature(
    contents: Contents,
    frame: ImageFrame,
    kind: str,
    region: Region,
    spots: np.ndarray,
    mm2: float,
    order: int,
) -> str:
    measurements = {"Area mm^2": mm2, f"{contents.noun.title()}s": len(spots)}
    for shown in contents.shares.values():
        if np.isfinite(values := shown.counted[spots]).any():
            measurements[f"{shown.title}, mean"] = np.nanmean(values)
    metadata = {keys.ROOT: kind} | frame_record(frame)
    metadata |= {"note": region.note} if region.note else {}
    of_class = contents.class_notes.get(region.name, "") if kind == keys.ANNOTATION else ""
    if description := "\n".join(filter(None, [region.note, of_class])):
        metadata[DESCRIPTION] = description
    properties: dict[str, Any] = {
        "objectType": "annotation",
        "classification": {"name": region.name, "color": list(bytes.fromhex(region.colour[1:]))},
        "measurements": {name: float(f"{value:.6g}") for name, value in measurements.items()},
        "metadata": metadata,
    }
    if kind != keys.ANNOTATION:
        properties |= {"name": name_prefix(kind) + region.name, "isLocked": True}
    name, marks = properties.get("name", ""), list(region.marks)
    exported = Exported(order, region.name, name, of_class, summary_of(region.geometry), marks)
    metadata[EXPORTED] = json.dumps(exported._asdict())
    geometry = shapely.to_geojson(shapely.orient_polygons(region.geometry))
    return f'{{"type": "Feature", "geometry": {geometry}, "properties": {json.dumps(properties)}}}'
