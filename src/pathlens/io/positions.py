"""Read spot positions, and join them to the spots of a count matrix."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.io.cell_outlines import read_centres
from pathlens.section.barcodes import bare_barcodes
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import open_binary, plain_name, read_text, translate_read_errors
from pathlens.utils.progress import Progress
from pathlens.utils.tables import plain_word, read_table, ways_to_read

MISFIT_SHARE = 0.1  # of a filtered matrix's spots; with more, the positions are not its own

_X, _Y = "pxl_col_in_fullres", "pxl_row_in_fullres"
_COLUMNS = {
    "barcode": (
        "barcodes",
        "spot",
        "spot_id",
        "spot_barcode",
        "cell",
        "cell_id",
        "id",
        "index",
        "",
    ),
    keys.IN_TISSUE: ("tissue",),
    keys.ARRAY_ROW: ("row",),
    keys.ARRAY_COL: ("col", "column", "array_column"),
    _Y: ("imagerow", "pxl_row", "pixel_row"),
    _X: ("imagecol", "pxl_col", "pixel_col"),
}
_GRID = (keys.IN_TISSUE, keys.ARRAY_ROW, keys.ARRAY_COL)
# Tools differ on whether x is the column, so these names are taken only in Space Ranger's order.
_AXES = {
    _Y: ("pixel_y", "y_pixel", "pxl_y", "image_y"),
    _X: ("pixel_x", "x_pixel", "pxl_x", "image_x"),
}
_SELECTION = ("x", "y", "new_x", "new_y", "pixel_x", "pixel_y", "selected")


def read_positions(path: Path) -> pd.DataFrame:
    """Read Space Ranger's positions, from text with or without a header, or from Parquet."""
    if plain_name(path).endswith(".parquet"):
        with translate_read_errors(path, "spot positions"), open_binary(path) as file:
            table = pd.read_parquet(io.BytesIO(file.read()))
            return (table if "barcode" in table else table.reset_index())[list(_COLUMNS)]
    table = _by_name(path)
    if table is None:
        table = read_table(path, _COLUMNS, numeric=list(_COLUMNS)[1:], headerless=True)
    if len(unnamed := table.index[table["barcode"] == ""]):
        raise PathlensError(f"Line {unnamed[0]} of {path.name} has no barcode. Correct that line.")
    return table


def _by_name(path: Path) -> pd.DataFrame | None:
    """The table, if its header has names that its columns' order must not overrule."""
    places = {
        plain_word(word): at
        for at, (name, others) in enumerate(_COLUMNS.items())
        for word in (name, *others, *_AXES.get(name, ()))
        if at
    }
    with translate_read_errors(path, "a table"):
        headers = [[*map(plain_word, row)] for way in ways_to_read(path) for _, row in way.top]
    reordered = any(
        header[4:6] == ["x", "y"]
        or any(places.get(word, at) != at for at, word in enumerate(header))
        for header in headers
        if sum(word in places for word in header) > 1
    )
    return (
        read_table(path, _COLUMNS, optional=_GRID, numeric=list(_COLUMNS)[1:])
        if reordered
        else None
    )


def read_cell_positions(path: Path, progress: Progress) -> pd.DataFrame:
    """The centres of Space Ranger's segmented cells, under their barcodes."""
    ids, centres = read_centres(path, progress)
    barcodes = [name if isinstance(name, str) else f"cellid_{name:09d}-1" for name in ids]
    return pd.DataFrame({"barcode": barcodes, _X: centres[:, 0], _Y: centres[:, 1]})


def read_selection(path: Path) -> pd.DataFrame:
    """Read a legacy ST spot selection into the columns of Space Ranger's positions."""
    table = read_table(
        path, dict.fromkeys(_SELECTION, ()), optional=_SELECTION[2:], numeric=_SELECTION
    )
    kind = next(kind for kind in ("pixel_", "new_", "") if {f"{kind}x", f"{kind}y"} & set(table))
    if not {f"{kind}x", f"{kind}y"} <= set(table):
        raise PathlensError(f"{path.name} has only one of {kind}x and {kind}y. Add the other.")
    column, row = table["x"].round().astype(int), table["y"].round().astype(int)
    values = (
        column.astype(str) + "x" + row.astype(str),
        table.get("selected", 1),
        row,
        column,
        table[f"{kind}y"],
        table[f"{kind}x"],
    )
    return pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))


def read_scale_factors(path: Path) -> dict[str, Any]:
    """Read scalefactors_json.json."""
    with translate_read_errors(path, "scale factors"):
        factors = json.loads(read_text(path))
        return {key: value for key, value in factors.items() if value is not None}


def place_spots(
    adata: AnnData, positions: pd.DataFrame, path: Path, *, filtered: bool, notes: list[str]
) -> AnnData:
    """Give each spot its position from the file `path`, and keep those on the tissue."""
    rows = _rows_of(adata.obs_names, positions, path)
    keep = rows >= 0
    if keys.IN_TISSUE in positions:
        keep &= positions[keys.IN_TISSUE].to_numpy()[rows] > 0
    lost = int((~keep).sum())
    if not keep.any() or (filtered and lost > MISFIT_SHARE * len(keep)):
        raise PathlensError(
            f"{path.name} does not go with these counts: {lost:,} of their {len(keep):,} spots "
            "are missing from it or marked as off the tissue. Use the whole positions file of "
            "the same sample."
        )
    if lost:
        where = " as on the tissue" if keys.IN_TISSUE in positions else ""
        notes.append(
            f"{lost:,} of {len(keep):,} spots were left out, because {path.name} does not list "
            f"them{where}."
        )
        adata = adata[keep].copy()
    placed = positions.iloc[rows[keep]]
    for key in filter(placed.__contains__, _GRID):
        adata.obs[key] = placed[key].to_numpy(np.int64)
    adata.obsm[keys.SPATIAL] = placed[[_X, _Y]].to_numpy(np.float64)
    return adata


def _rows_of(spots: pd.Index, positions: pd.DataFrame, path: Path) -> np.ndarray:
    """For each spot, its row in `positions`, or -1."""
    listed = pd.Index(positions["barcode"])
    rows = np.arange(len(listed))
    if listed.has_duplicates:
        rows = rows[~positions.duplicated().to_numpy()]
        listed = listed[rows]
    if listed.has_duplicates:
        raise PathlensError(
            f"{path.name} gives the spot {listed[listed.duplicated()][0]} two different "
            "positions. Use the positions file of one sample."
        )
    found = listed.get_indexer(spots)
    if (found < 0).any():
        bare_listed, bare_spots = bare_barcodes(listed), bare_barcodes(spots)
        if bare_listed.has_duplicates or bare_spots.has_duplicates:
            raise PathlensError(
                f"The counts or {path.name} hold several sections with the same barcodes. "
                "Open each section's own Space Ranger folder."
            )
        found = bare_listed.get_indexer(bare_spots)
    return np.where(found < 0, -1, rows[found])
