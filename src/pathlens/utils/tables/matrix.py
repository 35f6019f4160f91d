"""Read a table of numbers whose rows and columns have names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import LEGACY_SPOT
from pathlens.utils.tables.rows import Reading, Row, plain_word, to_numbers, ways_to_read
from pathlens.utils.tables.writing import unquoted

_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_MISSING = frozenset(("", "na", "nan", "n/a", "#n/a", "null", "none", "-", ".", "-inf"))
_CORNER = re.compile(
    "(genes?|hugo|hgnc|ensembl|entrez|symbol|probe|feature|samples?|patient|case|spots?|barcodes?"
    "|id|row|names?|ref|index|unnamed0)*"
)
_SPOT = re.compile(LEGACY_SPOT)
_CHUNK_CELLS = 200_000

Chunk = tuple[np.ndarray, np.ndarray]  # some rows' names, and their values


class MatrixTable:
    """A table whose separator and header are known. The `header` is empty if there is none."""

    def __init__(self, path: Path, separators: str) -> None:
        self._path = path
        # On a tie, a comma is a decimal mark.
        self._separator, top, rest, lines = max(
            ways_to_read(path, separators),
            key=lambda way: (_fit(way), way.separator == ";"),
            default=Reading("", [], iter(())),
        )
        margin = min((next(at for at, cell in enumerate(row) if cell) for _, row in top), default=0)
        top = [(line, cells[margin:]) for line, cells in top]
        self.header, self._top = _split_header(top, self._separator)
        self._rest = ((line, cells[margin:]) for line, cells in rest)
        # Beside semicolons a point may mark thousands, which only `to_numbers` sees.
        self._lines = () if margin or self._separator == ";" else lines

    @property
    def first_row(self) -> list[str]:
        """Under the header, or else of the file. By it, a caller may know which `header` to set."""
        return self._top[0][1] if self._top else []

    def holds_text(self, place: int) -> bool:
        """Whether a column starts with words, and no numbers."""
        cells = [row[place] for _, row in self._top if place < len(row)]
        return not any(map(_NUMBER.fullmatch, cells)) and not _all_missing(cells)

    def chunks(self, names: list[int], column: str) -> Iterator[Chunk]:
        """Yield the columns `names` as text and the others as floats, NaN where one is missing.

        `column` is what messages call a column of numbers, such as "a sample".
        """
        is_name = np.isin(np.arange(len(self.header)), names)
        step, done = 1 + _CHUNK_CELLS // len(is_name), self._top[0][0] - 1
        while lines := self._lines[done : done + step]:
            if (chunk := _plain_chunk(lines, self._separator, is_name)) is None:
                break
            yield chunk
            if (done := done + step) >= len(self._lines):
                return
        rows = (row for row in self._whole_rows() if row[0] > done)
        while part := list(islice(rows, step)):
            cells = np.array([cells for _, cells in part], object)
            numbers = self._numbers(cells[:, ~is_name], [line for line, _ in part], column)
            yield cells[:, is_name], numbers

    def _whole_rows(self) -> Iterator[Row]:
        header, width = self.header, len(self.header)
        for line, cells in chain(self._top, self._rest):
            if cells == header or cells[0].startswith("#"):
                continue
            if any(cells[width:]) or any(header[len(cells) :]):
                raise PathlensError(
                    f"Line {line} of {self._path.name} has {len(cells)} cells, and the table has "
                    f"{width} columns. Correct that line, or copy the file again if it was cut "
                    "short."
                )
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def _numbers(self, cells: np.ndarray, lines: list[int], column: str) -> np.ndarray:
        if self._separator != ";":
            with suppress(ValueError):
                if np.isfinite(values := cells.astype(float)).all():
                    return values
        codes, distinct = pd.factorize(cells.ravel())
        where = np.array(lines)[np.unique(codes, return_index=True)[1] // cells.shape[1]]
        text = pd.Series(distinct, where, name=column)
        given = ~text.str.lower().isin(_MISSING).to_numpy()
        values = np.full(len(text), np.nan)
        values[given] = to_numbers(self._path, text[given], self._separator)
        return values[codes].reshape(cells.shape)


def is_corner(cell: str) -> bool:
    """Whether a cell is empty, or the kind of word that heads a column of names."""
    return bool(_CORNER.fullmatch(plain_word(cell)))


def _plain_chunk(lines: Sequence[str], separator: str, is_name: np.ndarray) -> Chunk | None:
    """Parse lines that have nothing odd in them with Arrow, or else return None.

    Arrow's CSV reader and `np.loadtxt` take five times as long on a table of 15,000 columns.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    filled = [line.rstrip("\n") for line in lines if line.lstrip(separator + "\n")]
    rows = pc.split_pattern(filled or [""], separator)
    if (pc.list_value_length(rows).to_numpy() != len(is_name)).any():
        return None
    cells, named = rows.flatten(), np.tile(is_name, len(rows))
    names = pc.replace_substring_regex(cells.filter(named), '^"([^"]*)"$', r"\1").to_pylist()
    names, numbers = list(map(unquoted, names)), cells.filter(~named)
    if any('"' in name or name.startswith("#") for name in names):
        return None
    with suppress(pa.ArrowInvalid):
        numbers = pc.if_else(pc.is_in(numbers, pa.array(["", "NA", "null"])), "nan", numbers)
        if not np.isinf(values := numbers.cast("float64").to_numpy()).any():
            return np.array(names, object).reshape(len(rows), -1), values.reshape(len(rows), -1)
    return None


def _all_missing(cells: list[str]) -> bool:
    return _MISSING.issuperset(map(str.lower, cells))


def _count_numbers(rows: list[Row]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for _, cells in rows for cell in cells[1:200])


def _fit(way: Reading) -> tuple[bool, int]:
    """Numbers alone would mislead where cells hold lists of them, as featureCounts' exons do."""
    header, rows = _split_header(way.top, way.separator)
    filled = sum(len(cells) == len(header) for _, cells in rows)
    return 2 * filled > len(rows), _count_numbers(way.top)


def _is_nameless(cells: list[str], above: list[str]) -> bool:
    """Whether a row without a name is data, as cBioPortal's first genes are, and no header."""
    fuller = sum(map(bool, above)) > sum(map(bool, cells))
    return not cells[0] and bool(above[0]) and is_corner(above[0]) and fuller


def _split_header(top: list[Row], separator: str) -> tuple[list[str], list[Row]]:
    """The header, which is the row above the first that has a name and numbers, and the rest."""
    top = [row for row in top if any(row[1][1:]) or not row[1][0].startswith("#")]
    # A row with a name and only missing values is never the header.
    filled = [at for at, (_, row) in enumerate(top) if len(row) < 2 or not _all_missing(row[1:])]
    for above, at in pairwise(filled):
        header, cells = top[above][1], top[at][1]
        if not _count_numbers([top[at]]) or (
            is_corner(cells[0]) and not _is_nameless(cells, header)
        ):
            continue
        # Rows may end in a separator that the header lacks. Elsewhere it could be an empty cell.
        padded = header[-1] and not any(row[-1] for _, row in top[at:])
        width = len(cells) - bool(padded and (separator == " " or is_corner(header[0])))
        if len(header) == width - 1:
            return ["", *header], top[above + 1 :]  # R gives row names no header
        if any(header[1:]) and len(header) >= width:
            # Numbers make it a row of data, unless its first cell cannot be a row's name.
            above_spots = _SPOT.fullmatch(cells[0]) and not _SPOT.fullmatch(header[0])
            if _count_numbers([top[above]]) and not (is_corner(header[0]) or above_spots):
                break
            return header, top[above + 1 :]
    return [], top
