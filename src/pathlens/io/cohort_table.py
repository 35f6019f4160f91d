"""Read the table that lists a cohort: a slide, a feature file or a section in each row."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pandas as pd

from pathlens.io.labels import NO_LABEL, NO_VALUE
from pathlens.io.sample_choice import is_plain_id
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.tables import read_table

_COLUMNS = {
    "path": (
        *("file", "filename", "slide_path", "slide_file", "feature_file", "features", "slide"),
        *("section", "folder", "image", "slide_id", "sample"),
    ),
    "patient": ("patient_id", "case", "case_id", "subject", "donor"),
    "label": ("subtype", "call", "class"),
    "confidence": ("tier",),
    "mpp": ("microns_per_pixel", "um_per_pixel", "pixel_size"),
    "image": (),
    "name": ("id",),
    "sample": (),
    "annotations": (),
    "drawn_on": (),
}


@dataclass(frozen=True)
class CohortRow:
    """One row. What the table does not give is "" or None."""

    line: int
    name: str
    """No two rows have the same one, in any letter case. It may hold any character."""
    path: Path
    """It may not exist."""
    patient: str = ""
    label: str = ""
    confidence: str = ""
    microns_per_pixel: float | None = None
    image: Path | None = None
    """A section's full-resolution image."""
    sample: str | None = None
    """Which of several samples in `path`."""
    named: bool = False
    """Whether the table gave it its name, which is otherwise a file's."""
    annotations: Path | None = None
    """A table of barcodes and labels, or GeoJSON, that marks the tumour."""
    drawn_on: str | None = None
    """The image that the regions in `annotations` were drawn on."""


@dataclass(frozen=True)
class Cohort:
    """A table's rows, in its order."""

    path: Path
    rows: list[CohortRow]
    others: pd.DataFrame
    """The remaining columns, as text, by line number."""

    @contextmanager
    def at(self, row: CohortRow) -> Iterator[None]:
        """Say which row an error is about."""
        try:
            yield
        except PathlensError as error:
            if len(error.args) == 1:
                error.args = (f"Line {row.line} of {self.path.name}: {error}",)
            raise


def read_cohort(path: StrPath, *, label_column: str | None = None) -> Cohort:
    """Read a table whose paths are absolute, or relative to the table's folder.

    Only the column of paths is needed: `path`, `slide`, `features` or `section`. The others are
    `patient`, `label` (or `label_column`), `confidence`, `mpp`, `image`, `name`, `sample`,
    `annotations` and `drawn_on`. Where a path has only one sample, `sample` just names the row.
    """
    path = Path(path).expanduser().absolute()
    label = label_column or "label"
    columns = {label: () if label_column else _COLUMNS["label"]}
    columns |= {name: accepted for name, accepted in _COLUMNS.items() if name != "label"}
    optional = set(columns) - {"path", label_column}
    try:
        table = read_table(path, columns, optional=optional, others=True)
    except PathlensError:  # `others` takes a header of one column for a title
        table = read_table(path, columns, optional=optional)
    known = table.reindex(columns=list(columns), fill_value="")
    rows, listed = [], Counter(known["path"])
    for (line, cells), name in zip(known.iterrows(), _names(known), strict=True):
        where = f"Line {line} of {path.name}"
        if not cells["path"]:
            raise PathlensError(f"{where} names no file. Fill it in, or remove the row.")
        source, sample = _beside(path, cells["path"]), cells["sample"] or None
        # Two rows of one path mean two samples, and must not both get the only one.
        if sample and listed[cells["path"]] == 1 and is_plain_id(source, sample):
            sample = None
        rows.append(
            CohortRow(
                int(line),
                name,
                source,
                _given(cells["patient"]),
                _given(cells[label], NO_LABEL),
                _given(cells["confidence"]),
                _pixel_size(_given(cells["mpp"]), where),
                _beside(path, cells["image"]) if _given(cells["image"]) else None,
                sample,
                bool(cells["name"]),
                _beside(path, cells["annotations"]) if _given(cells["annotations"]) else None,
                _given(cells["drawn_on"]) or None,
            )
        )
    return Cohort(path, rows, table.drop(columns=list(columns), errors="ignore"))


def _given(cell: str, missing: tuple[str, ...] = NO_VALUE) -> str:
    return "" if cell.casefold() in missing else cell


def _beside(table: Path, cell: str) -> Path:
    """A table made on Windows has backslashes, wherever it is read."""
    path = table.parent / Path(cell).expanduser()
    return path if path.exists() else table.parent / Path(cell.replace("\\", "/")).expanduser()


def _pixel_size(cell: str, where: str) -> float | None:
    if not cell:
        return None
    size = pd.to_numeric(cell.replace(",", "."), errors="coerce")
    if not 0 < size < 100:
        raise PathlensError(
            f"{where} has {cell[:40]} as its microns per pixel. Give a number such as 0.5."
        )
    return float(size)


def _names(table: pd.DataFrame) -> list[str]:
    names = []
    for given, sample, cell in zip(table["name"], table["sample"], table["path"], strict=True):
        path = PureWindowsPath(cell)  # either kind of slash
        names.append(given or sample or (path.parent.name if path.name == "outs" else path.stem))
    counts = Counter(name.casefold() for name in names)
    return [
        name if name and counts[name.casefold()] == 1 else f"{name} (line {line})".strip()
        for name, line in zip(names, table.index, strict=True)
    ]
