"""Import annotations from QuPath, ImageScope, ASAP, Loupe or a spreadsheet."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from anndata import AnnData

from pathlens.annotations import record
from pathlens.annotations.edit_history import mark_digest, remember_edits
from pathlens.annotations.locator import Locator
from pathlens.annotations.marks import add_classes, editing, label_spots
from pathlens.annotations.record import Mark, Review, clean_name, clean_note
from pathlens.annotations.regions import Region
from pathlens.io.annotation_xml import read_annotation_xml
from pathlens.io.labels import read_label_table, read_labels
from pathlens.io.qupath_geojson import read_geojson
from pathlens.io.region_placement import check_overlap, place
from pathlens.section.info import section_info
from pathlens.section.palette import class_colours
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, plain_name
from pathlens.utils.progress import Progress
from pathlens.utils.text import format_count

_STAGE = "Importing annotations"
_READERS = {".geojson": read_geojson, ".json": read_geojson, ".xml": read_annotation_xml}


def import_annotations(
    adata: AnnData,
    path: StrPath,
    *,
    column: str | None = None,
    drawn_on: str | None = None,
    progress: Progress | None = None,
) -> str:
    """Lay drawn regions, or a table of barcodes and labels, over the annotations so far.

    Regions that were exported from `adata` and changed replace their earlier selves.

    Parameters
    ----------
    adata
        A section or a slide.
    path
        GeoJSON (.geojson or .json), the .xml of Aperio ImageScope or ASAP, or a table that
        `read_labels` reads.
    column
        A table's column of labels. By default, the first.
    drawn_on
        The image that regions were drawn on: `"full"`, `"hires"`, `"lowres"`, or `"attached"` for
        an attached image of another size. Needed only where the file does not say, and they fit
        several.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    str
        What was imported, in which image's pixels, and what was left out.

    Raises
    ------
    ImageChoiceNeeded
        If `drawn_on` is needed.
    PathlensError
        If the file is damaged, or nothing in it belongs to this tissue.

    Notes
    -----
    Writes `obs["annotation"]`, `uns["annotation_colors"]` and `uns["pathlens"]["review"]`, or
    nothing if it fails.
    """
    path, progress = Path(path).expanduser(), progress or Progress()
    progress.report(_STAGE)
    said: list[str] = []
    if has_regions(path):
        drawn, said = _read_regions(path, adata, drawn_on)
        progress.report(_STAGE)
        check_overlap(adata, drawn, path)
        with editing(adata, progress) as review:
            add_classes(review, {region.name: region.colour for region in drawn})
            review.marks = _laid_over(review.marks, drawn, clean_note(path.name))
        what, classes = format_count(len(drawn), "region"), len({region.name for region in drawn})
    else:
        if not adata.n_obs:
            raise PathlensError("This slide has no tiles to label yet. Import regions instead.")
        labels = read_labels(path, adata.obs_names, column)
        progress.report(_STAGE)
        label_spots(adata, labels, path.name)
        what = format_count(labels.count(), "label")
        classes = labels.nunique()
    imported = f"Imported {what} in {format_count(classes, 'class')} from {path.name}."
    summary = " ".join([imported, *said])
    if not adata.n_obs:
        return summary
    rows = format_count(adata.n_obs, "tile" if section_info(adata).is_slide else "spot")
    return f"{summary} Now {adata.obs[keys.ANNOTATION].count():,} of the {rows} have a class."


def import_given(
    adata: AnnData,
    labels: StrPath | None,
    column: str | None,
    progress: Progress,
    drawn_on: str | None = None,
) -> None:
    """Import a command's labels, if any. They are an input, which a later run's may replace."""
    if labels is None:
        if column is not None:
            raise PathlensError("--label-column names a column of --labels. Give that too.")
        return
    earlier = {mark.id for mark in Review.of(adata).marks}
    summary = import_annotations(adata, labels, column=column, drawn_on=drawn_on, progress=progress)
    remember_edits(adata, [mark for mark in Review.of(adata).marks if mark.id not in earlier])
    progress.report(_STAGE, note=summary)


def read_spot_labels(
    path: Path, adata: AnnData, column: str | None, drawn_on: str | None, progress: Progress
) -> pd.Series:
    """Each spot's label from a table or from regions, without changing the annotations."""
    if not has_regions(path):
        return read_labels(path, adata.obs_names, column)
    drawn, said = _read_regions(path, adata, drawn_on)
    check_overlap(adata, drawn, path)
    for note in said:
        progress.report("Reading the labels", note=note)
    names = list(dict.fromkeys(region.name for region in drawn))
    labels = Locator(adata).paint(((region.geometry, region.name) for region in drawn), names)
    return pd.Series(labels.remove_unused_categories(), adata.obs_names, name="class")


def _laid_over(marks: list[Mark], drawn: list[Region], source: str) -> list[Mark]:
    """What comes back from an export is not added twice, and a changed region replaces its marks.

    A mark that was changed here since the export has another digest, and stays.
    """
    here = {mark_digest(mark): mark for mark in marks} if any(r.marks for r in drawn) else {}
    erased = any(not mark.name for mark in marks)  # such spots were cut out of the exported areas
    unchanged = {digest for region in drawn if not region.changed for digest in region.marks}
    added: list[Mark] = []
    gone: set[Mark] = set()
    for region in drawn:
        own = [here[digest] for digest in region.marks if digest in here]
        new = Mark(region.name, region.geometry, region.note, own[0].source if own else source)
        if region.changed or not own or len(own) < len(region.marks):
            gone.update(own if unchanged.isdisjoint(region.marks) else ())
            added.append(new)
        elif added and own[0].drawn and not erased and own[0] not in gone:
            gone.add(own[0])  # it has to lie on top of what was added
            added.append(own[0])
        elif added:
            added.append(replace(new, note=""))
    return [mark for mark in marks if mark not in gone] + added


def importable_columns(path: Path) -> list[str]:
    """The columns of a table that could be imported. A file of regions has none."""
    return [] if has_regions(path) else list(read_label_table(path)[1])


def has_regions(path: Path) -> bool:
    """Whether it is a file of drawn regions, and not a table."""
    if plain_name(path).endswith(".qpdata"):
        raise PathlensError(
            f"{path.name} is QuPath's own file. Open it there, and choose File > Export objects "
            "as GeoJSON."
        )
    if plain_name(path).endswith(".zip"):
        raise PathlensError(f"{path.name} is an archive. Unpack it, and import the file in it.")
    return plain_name(path).endswith(tuple(_READERS))


def read_regions(path: StrPath, adata: AnnData, drawn_on: str | None = None) -> list[Region]:
    """The regions of a GeoJSON or XML file, in the full-resolution pixels of this tissue."""
    return _read_regions(Path(path).expanduser(), adata, drawn_on)[0]


def _read_regions(
    path: Path, adata: AnnData, drawn_on: str | None
) -> tuple[list[Region], list[str]]:
    """With what the person should be told of them."""
    file = _READERS.get(Path(plain_name(path)).suffix, read_geojson)(path)
    placed, said = place(file, adata, path, drawn_on)
    found = [replace(r, name=clean_name(r.name), note=clean_note(r.note)) for r in placed]
    colours: dict[str, str] = {}
    for region in found:
        colours[region.name] = colours.get(region.name) or region.colour
    record.check_count(len(colours), "classes")
    known = {name: entry.colour for name, entry in record.entries(adata, "classes").items()}
    colours = {name: colour or known.get(name, "") for name, colour in colours.items()}
    colours = record.with_colours(colours, known.values(), class_colours)
    return [replace(r, colour=colours[r.name]) for r in found], [*said, *file.notes]
