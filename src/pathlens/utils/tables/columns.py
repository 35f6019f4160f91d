"""Read the named columns of a table."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, translate_read_errors
from pathlens.utils.tables.rows import Row, is_total, plain_word, to_numbers, ways_to_read

_UNSPLIT = re.compile(r"[\t,;|]")  # in a header, the sign of a wrong separator
_TALLY = re.compile(r"(?i)(n\s*=\s*)?[-+]?\d[\d.,e+%-]*( .*)?|=.*|#.*[!?]|-|")


def read_table(
    path: StrPath,
    columns: Mapping[str, Sequence[str]],
    *,
    optional: Collection[str] = (),
    numeric: Collection[str] = (),
    headerless: bool = False,
    others: bool = False,
    totals: bool = False,
) -> pd.DataFrame:
    """Read some columns of a table, indexed by line number so that messages can point at a row.

    `columns` maps each wanted column to the header names that it accepts besides its own; letter
    case, spaces and punctuation do not count. Those in `optional` are left out when absent. Those
    in `numeric` become floats. The rest stay text, stripped, with "" for an empty cell, so that a
    gene called NA keeps its name. With `headerless`, a table without a header is taken to hold the
    columns in the order given. With `others`, the remaining named columns follow, as text. A row
    of totals is left out, unless `totals`. NA is text, unless R wrote it for a missing value.
    """
    path = Path(path)
    required = [name for name in columns if name not in optional]
    with translate_read_errors(path, "a table"):
        readings = list(ways_to_read(path))
        for separator, top, rest, lines in readings:
            for at, (line, header) in enumerate(top):
                if all(cells[0].startswith("#") for _, cells in top[at : at + 2]):
                    continue  # as cBioPortal describes its columns, above their names
                places = _find_columns(path, header, columns, required)
                if places and others and sum(map(bool, header[1:])) == 0:
                    continue  # a title, or the wrong separator
                if places and separator == " " and _wider_than_rest(header, top[at + 1 :]):
                    continue  # a title with a column's name among its words
                if places:
                    if others:
                        places |= _other_columns(path, header, places)
                    rows = [row for row in (*top[at + 1 :], *rest) if row[1] != header]
                    rows = rows if totals else [row for row in rows if not _sums_up(row[1])]
                    table = _frame(path, rows, places, len(header), numeric, separator)
                    return table.replace("NA", "") if _by_r(lines, line) else table
        for separator, top, rest, _ in readings if headerless else ():
            for at, (_, cells) in enumerate(top):
                places = dict(zip(columns, range(len(cells)), strict=False))
                numbers = sum(
                    bool(re.fullmatch(r"[-+]?\d[\d.,eE+-]*", cells[place]))
                    for name, place in places.items()
                    if name in numeric
                )
                # A row of mostly numbers is data, even if one of them is damaged.
                if all(name in places for name in required) and 2 * numbers >= len(numeric):
                    return _frame(path, [*top[at:], *rest], places, len(cells), numeric, separator)
    seen = max((way.top[0][1] for way in readings if way.top), key=len, default=None)
    if seen is None:
        raise PathlensError(f"{path.name} is empty. Choose another file.")
    wanted = "; ".join(
        " or ".join(dict.fromkeys(filter(None, [name, *columns[name]]))) for name in required
    )
    raise PathlensError(
        f"{path.name} needs a header row that names these columns: {wanted}. "
        f"It starts with: {' '.join(seen)[:80]}"
    )


def _sums_up(cells: list[str]) -> bool:
    first = next(filter(None, cells))
    return is_total(first) and all(map(_TALLY.fullmatch, cells[cells.index(first) + 1 :]))


def _by_r(lines: Sequence[str], header: int) -> bool:
    """R puts quotes around all text, the header's too, and none around a missing value."""
    quoted = bool(lines) and lines[header - 1].startswith('"')
    return quoted and not any('"NA"' in line for line in lines)


def _wider_than_rest(header: list[str], rest: list[Row]) -> bool:
    return bool(rest) and all(len(cells) < len(header) for _, cells in rest)


def _find_columns(
    path: Path, header: list[str], columns: Mapping[str, Sequence[str]], required: list[str]
) -> dict[str, int]:
    """Where each wanted column is, or nothing if this row is not the header."""
    folded = [cell if _UNSPLIT.search(cell) else plain_word(cell) for cell in header]
    places: dict[str, int] = {}
    for name, accepted in columns.items():
        for key in map(plain_word, (name, *accepted)):
            if key in folded and folded.index(key) not in places.values():
                places[name] = folded.index(key)
                break
    if any(name not in places for name in required):
        return {}
    for place in places.values():
        if folded[place] and folded.count(folded[place]) > 1:
            raise PathlensError(f"{path.name} has two columns called {header[place]}. Rename one.")
    return places


def _other_columns(path: Path, header: list[str], places: dict[str, int]) -> dict[str, int]:
    found: dict[str, int] = {}
    for place, name in enumerate(header):
        if name and place not in places.values():
            if name in found or name in places:
                raise PathlensError(f"{path.name} has two columns called {name}. Rename one.")
            found[name] = place
    return found


def _frame(
    path: Path,
    rows: list[Row],
    places: dict[str, int],
    width: int,
    numeric: Collection[str],
    separator: str,
) -> pd.DataFrame:
    rows = [row for row in rows if not row[1][0].startswith("# ")]
    if not rows:
        raise PathlensError(f"{path.name} has a header but no rows. Choose another file.")
    for line, cells in rows:
        if any(cells[width:]):
            raise PathlensError(
                f"Line {line} of {path.name} has more cells than the table has columns. Remove "
                "the extra cells, or put quotes around values that contain the separator."
            )
    table = pd.DataFrame(
        {
            name: [cells[place] if place < len(cells) else "" for _, cells in rows]
            for name, place in places.items()
        },
        index=pd.Index([line for line, _ in rows], name="line"),
    )
    for name in places:
        if name in numeric:
            table[name] = to_numbers(path, table[name], separator)
        else:  # fixed-width exports pad with NULs, which HDF5 cannot store
            table[name] = table[name].str.rstrip("\0 ")
    return table
