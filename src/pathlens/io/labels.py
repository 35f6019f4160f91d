"""Read a table that gives spots a label, as Loupe or a spreadsheet saves it."""

import re
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from pathlens.section.barcodes import bare_barcodes
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import StrPath
from pathlens.utils.tables import read_table

NO_LABEL = ("", "n/a", "#n/a", "nan", "unlabelled", "unlabeled")
NO_VALUE = (*NO_LABEL, "na")
"""NA may be a class, such as normal adjacent tissue, but is no patient, number or file."""
_BARCODE = {"barcode": ("barcodes", "spot", "spot_id", "tile", "id", "")}
_POSITION = re.compile(r"(?i)[xy](_(um|px))?|pixel_[xy]|pxl_.*|array_(row|col)|in_tissue")
_SECTION = re.compile(r"(?i)(sample|library|section|slide)(.?(id|name))?|orig.ident")


def read_label_table(path: Path) -> tuple[pd.Series, pd.DataFrame]:
    """The barcodes, and the columns that may be labels: not positions, and samples' ids last."""
    table = read_table(path, _BARCODE, others=True)
    table = table[table["barcode"] != ""].copy()
    if table.empty:
        raise PathlensError(f"The barcode column of {path.name} is empty. Export the labels again.")
    barcodes = table.pop("barcode")
    wanted = [name for name in table if not _POSITION.fullmatch(name) and table[name].any()]
    if not wanted:
        raise PathlensError(f"{path.name} has no labels. Put them in a column beside the barcodes.")
    return barcodes, table[sorted(wanted, key=lambda name: bool(_SECTION.fullmatch(name)))]


def check_label_column(column: str | None, labels: object) -> None:
    if column is not None and labels is None:
        raise PathlensError("A label column is a column of a file of labels. Give that file too.")


def read_labels(path: StrPath, spots: pd.Index, column: str | None = None) -> pd.Series:
    """Read a label for each spot from a table of barcodes, such as Loupe saves.

    Labels that differ only in letter case or spaces count as one. The barcodes may have another
    suffix than the spots'. NA is a label, unless R's `write.csv` wrote it for a missing one.

    Parameters
    ----------
    path
        A CSV, TSV or Excel file.
    spots
        The section's `obs_names`.
    column
        The column of labels. By default, the first that holds no barcodes, positions or sample ids.

    Returns
    -------
    pandas.Series
        A categorical over `spots`, named after its column, with NaN where there is no label.

    Raises
    ------
    PathlensError
        If the table labels none of the spots, or gives one of them two labels.
    """
    path = Path(path).expanduser()
    barcodes, table = read_label_table(path)
    names = {name.casefold(): name for name in table}
    if column is not None and column.casefold() not in names:
        raise not_among(f"{path.name} has no column {column}", table)
    labels = table[table.columns[0] if column is None else names[column.casefold()]]
    labels = _spelled_alike(labels.str.replace("\N{NO-BREAK SPACE}", " "))
    listed, own = pd.Index(barcodes), spots
    if not listed[labels.notna()].isin(own).all():
        listed, own = bare_barcodes(listed), bare_barcodes(own)
    # A spot's empty row under another suffix is another sample's, and so also counts as a label.
    rows = {"spot": listed, "barcode": barcodes.to_numpy(), "label": labels.to_numpy()}
    pairs = pd.DataFrame(rows).sort_values("label", kind="stable")
    pairs = pairs[pairs["label"].notna() | ~pairs["barcode"].duplicated()]
    pairs = pairs.drop_duplicates(["spot", "label"])
    if len(twice := pairs["spot"][pairs["spot"].duplicated()]):
        raise PathlensError(
            f"{path.name} gives the spot {twice.iloc[0]} two labels. Keep one sample's rows."
        )
    values = pairs.set_index("spot")["label"].reindex(own).to_numpy(object)
    if pd.isna(values).all():
        raise PathlensError(
            f"{path.name} labels none of this section's spots, such as {spots[0]}. "
            "Use the labels of the same sample."
        )
    order = sorted(pd.unique(values[pd.notna(values)]), key=_sort_key)
    return pd.Series(pd.Categorical(values, order), spots, name=labels.name)


def _sort_key(label: str) -> tuple[int, str]:
    """Sorts numbered clusters as 1, 2, 10."""
    return len(label) if label.isdigit() else 0, label


def _spelled_alike(labels: pd.Series) -> pd.Series:
    """Labels that differ only in case, spaces or Unicode form take the commonest spelling."""
    usual: dict[str, str | None] = dict.fromkeys(NO_LABEL)
    found = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    folded = {text: "".join(normalize("NFKC", text).casefold().split()) for text in found}
    return labels.map({text: usual.setdefault(key, text) for text, key in folded.items()})
