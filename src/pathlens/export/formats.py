"""Export a result for other programs and for people. Each format has a module of its own."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pathlens.export.destination import atomic_export, check_store
from pathlens.utils.atomic import check_free
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.progress import Progress

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.export.contents import Choice


@dataclass(frozen=True)
class Format:
    title: str
    suffixes: tuple[str, ...]
    module: str
    options: tuple[str, ...]
    """The arguments of `export_result` that it takes."""


_REPORT = ("show", "title", "opacity")
_FIGURE = (*_REPORT, "outline", "field", "side_by_side")
_MASKS = ("show", "downsample", "for_image")
FORMATS = {
    "html": Format("Report for a browser", (".html",), "report", _REPORT),
    "geojson": Format("QuPath regions", (".geojson",), "geojson", ("show", "for_image")),
    "csv": Format("Table of spots", (".csv",), "table", ("show",)),
    "loupe": Format("Loupe categories", (".csv",), "loupe", ("show",)),
    "png": Format("Figure", (".png",), "figure", _FIGURE),
    "svg": Format("Editable figure", (".svg",), "figure", _FIGURE),
    "pdf": Format("Figure for print", (".pdf",), "figure", _FIGURE),
    "ome": Format("Label images", (".ome.tif", ".ome.tiff"), "ome_tiff", _MASKS),
    "zarr": Format("SpatialData store", (".zarr",), "zarr_store", ()),
}


def export_result(
    adata: AnnData,
    path: StrPath,
    *,
    show: Choice | Sequence[Choice] | None = None,
    loupe: bool = False,
    title: str | None = None,
    opacity: float | None = None,
    outline: bool = False,
    field: Sequence[float] | None = None,
    side_by_side: bool = False,
    downsample: float | None = None,
    for_image: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> None:
    """Export a section or a slide, with a person's edits. The suffix of `path` picks the format.

    Failing or being cancelled leaves no file, and an earlier one whole.

    Parameters
    ----------
    adata
        A section or a slide, analysed or only annotated. It is not changed.
    path
        Ends in `.html`, `.geojson`, `.csv`, `.png`, `.svg`, `.pdf`, `.ome.tif` or `.zarr`.
    show
        One or several of `"domain"`, `"annotation"`, `"annotation_predicted"`, `"drawings"`,
        `"domain_confidence"`, `"annotation_confidence"`, `"basal_probability"`, `"image"`, a gene,
        a pathway's name or id (its attention) and `"activity:PATHWAY"`. The report and the table
        add it to what they hold anyway. A figure also takes `"rulers"`. Not for `.zarr`.
    loupe
        Write the `.csv` as Loupe Browser's categories.
    title
        Of a figure or the report.
    opacity
        Of the colours in a figure or the report: from 0 to 1, and 0.65 by default.
    outline
        In a figure, draw the regions' outlines, and leave their insides bare.
    field
        The part that a figure shows: left, top, width and height, in full-resolution pixels.
    side_by_side
        Put the bare H&E beside a figure.
    downsample
        The side of an OME-TIFF's pixel, in full-resolution pixels, or in those of `for_image` if
        that is given.
    for_image
        The image that GeoJSON or an OME-TIFF lines up with: `"full"`, `"hires"`, `"lowres"`, or
        `"attached"` for an attached image of another size. By default, the attached image if the
        section has one, or else its hires image, or else its lowres image.
    overwrite
        Replace an earlier export. The section's own files are never replaced.
    progress
        Hears of the work and of the image that was chosen, and can cancel it.

    Raises
    ------
    PathlensError
        If the format has no use for an option, the result lacks what `show` names, or the file
        exists without `overwrite`.
    """
    path = Path(path).expanduser()
    given: dict[str, object] = {
        "show": show,
        "title": title,
        "opacity": opacity,
        "downsample": downsample,
        "for_image": for_image,
    }
    given |= {"outline": outline, "field": field, "side_by_side": side_by_side}
    chosen = check_export(path, loupe=loupe, overwrite=overwrite, **given)

    from pathlens.export.contents import Contents

    progress = progress or Progress()
    progress.report("Preparing the export")
    contents = Contents(adata)
    contents.check_not_source(path)
    options = _given(given)
    if show is not None:
        options["show"] = contents.choose(show)
    with atomic_export(path) as scratch:
        writer = import_module(f"pathlens.export.{chosen.module}")
        writer.write(contents, scratch, progress, **options)
        progress.check()


def format_of(path: Path) -> str | None:
    """The key in `FORMATS` that a file's name asks for."""
    name = path.name.lower()
    return next((key for key, kind in FORMATS.items() if name.endswith(kind.suffixes)), None)


def check_export(path: Path, *, loupe: bool, overwrite: bool, **options: object) -> Format:
    """Make the refusals of `export_result` that need no data."""
    if (key := format_of(path)) is None:
        suffixes = ", ".join(dict.fromkeys(kind.suffixes[0] for kind in FORMATS.values()))
        raise PathlensError(f"{path.name} names no format to export. End it in one of {suffixes}.")
    if loupe and key != "csv":
        raise PathlensError(f"Loupe reads a .csv file, which {path.name} is not. Rename it.")
    chosen = FORMATS["loupe" if loupe else key]
    for name in _given(options):
        if name not in chosen.options:
            raise PathlensError(f"{chosen.suffixes[0]} has no use for {name}. Leave it out.")
    check_opacity(options.get("opacity"))
    check_field(options.get("field"))
    if key == "zarr":
        check_store(path, overwrite)
    else:
        check_free(path, overwrite)
    return chosen


def _given(options: dict[str, object]) -> dict[str, object]:
    return {
        key: value for key, value in options.items() if value is not None and value is not False
    }


def check_field(field: Any) -> None:
    with suppress(TypeError, ValueError):
        if field is None or (len(field) == 4 and all(map(isfinite, field)) and min(field[2:]) >= 1):
            return
    raise PathlensError(
        "A field is four numbers: its left, top, width and height, in the original image's pixels. "
        "It is at least a pixel across."
    )


def check_opacity(opacity: object) -> None:
    if isinstance(opacity, int | float) and not 0 <= opacity <= 1:
        raise PathlensError(f"The opacity is from 0 to 1, not {opacity}.")
