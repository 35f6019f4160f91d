"""From a file to rows of cells, and from cells to numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import open_binary, plain_name, read_text
from pathlens.utils.tables.writing import unquoted

SEPARATORS = "\t,;| "
HEADER_ROWS = 50  # how far down a header is looked for

# GEO's lines about a table, and the fence around one that was copied from Markdown.
_REMARK = re.compile(r'(?i)```|"?[!^](series|sample|platform|dataset|database|subset|annotation)')
_TOTAL = re.compile(
    r"(?i)((grand|sub|row|col|column)[ ._-]?)?(totals?|sums?|mean|average|median|gesamt|summe)"
    r"[\W_]*(n\W*\d+|counts?|reads|samples|cases|patients|slides)?\W*"
)

Row = tuple[int, list[str]]  # line number and cells


class Reading(NamedTuple):
    """One way to take a file: split at one separator, or one sheet of a workbook."""

    separator: str
    top: list[Row]
    rest: Iterator[Row]
    lines: Sequence[str] = ()
    """The whole text, unsplit. A workbook has none."""


def ways_to_read(path: Path, separators: str = SEPARATORS) -> Iterator[Reading]:
    """Each way to take the file, with its top rows read and the rest unread."""
    if plain_name(path).endswith((".xls", ".ods", ".numbers")):
        raise PathlensError(
            f"{path.name} is in a format that is not read. Save it as .xlsx or CSV."
        )
    if plain_name(path).endswith((".xlsx", ".xlsm")):
        yield from (Reading("", list(islice(rows, HEADER_ROWS)), rows) for rows in _sheets(path))
        return
    lines = io.StringIO(read_text(path), newline=None).readlines()
    lines = ["\n" if _REMARK.match(line) else line for line in lines]
    for separator in separators:
        rows = split_rows(lines, separator)
        with suppress(csv.Error):  # under the wrong separator, a wide row is too long a cell
            yield Reading(separator, list(islice(rows, HEADER_ROWS)), rows, lines)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Split lines into stripped cells, and skip the empty ones."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        # Unquoting every cell of a large table would take longer than all the rest.
        cells = list(map(unquoted if "'" in "".join(cells) else str.strip, cells))
        if any(cells):
            yield reader.line_num, cells


def _sheets(path: Path) -> Iterator[Iterator[Row]]:
    with open_binary(path) as file:
        sheets = pd.read_excel(
            file, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    for sheet in sheets.values():
        rows = (list(map(unquoted, cells)) for cells in sheet.to_numpy())
        yield (
            (line, cells)
            for line, cells in enumerate(rows, 1)
            if any(cells) and not _REMARK.match(cells[0])
        )


def plain_word(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_total(name: str) -> bool:
    """Whether this is what a spreadsheet calls a row or column that sums up the others."""
    return bool(_TOTAL.fullmatch(name))


def to_numbers(path: Path, text: pd.Series, separator: str) -> pd.Series:
    """Floats from text that is indexed by line, with decimal points or commas."""
    commas = text[text.str.contains(",", regex=False)]
    # 1,234 can be read in two ways, and so can 1.234 where semicolons point to decimal commas.
    marked = text[text.str.contains("[.,]")] if len(commas) or separator == ";" else commas
    unclear = marked[marked.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")]
    if len(unclear) and (len(unclear) == len(marked) or 0 < len(commas) < len(marked)):
        raise PathlensError(
            f"Line {unclear.index[0]} of {path.name} has {unclear.iloc[0]} under {text.name}, "
            "which could be a decimal or a number of thousands. Save the table with commas "
            "between columns, decimal points and no thousands separators."
        )
    values = pd.to_numeric(text.str.replace(",", ".") if len(commas) else text, errors="coerce")
    bad = text[~np.isfinite(values.to_numpy(float))]
    if len(bad):
        raise PathlensError(
            f"Line {bad.index[0]} of {path.name} has {bad.iloc[0][:40] or 'nothing'} under "
            f"{text.name}, where a number belongs. Correct that line, or copy the file again "
            "if it was cut short."
        )
    return values.astype(float)
