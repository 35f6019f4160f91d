"""What the names of spots and bins say of them."""

import re

import numpy as np
import pandas as pd

from pathlens.utils.files import LEGACY_SPOT

VISIUM_BARCODE = r"[ACGT]{16}"
HD_BIN = r"s_(\d+)um_(\d+)_(\d+)"
_XENIUM_CELL = r"(?<![a-zA-Z])[a-p]{8}(?=-\d)"
# Compiled, or pandas may hand it to Arrow, which cannot look around.
_BARCODE = re.compile(rf"[ACGT]*{VISIUM_BARCODE}|{HD_BIN}|cellid_\d+|{_XENIUM_CELL}|{LEGACY_SPOT}")


def legacy_coordinates(names: pd.Index) -> np.ndarray | None:
    """The array (x, y) in spot names such as 10x13, or None if some name has none."""
    found = names.str.extract(rf"(?:^|[_.-]){LEGACY_SPOT}(?:$|[_-])").to_numpy(float)
    return None if np.isnan(found).any() else found


def bare_barcodes(names: pd.Index) -> pd.Index:
    """Barcodes without the prefixes and suffixes that tools add to them."""
    if (legacy := legacy_coordinates(names)) is not None:
        return pd.Index([f"{x}x{y}" for x, y in legacy.round().astype(int)])
    names = names.str.lower()
    core = names.str.extract(rf"({VISIUM_BARCODE.lower()}|{HD_BIN})")[0]
    return pd.Index(np.where(core.isna(), names.str.replace(r"[-.]\d+$", "", regex=True), core))


def library_tags(barcodes: pd.Index) -> pd.Index:
    """What was added to each barcode to tell its section: the 2 of AAAC-2, the A1 of A1_AAAC."""
    added = barcodes.str.replace(_BARCODE, "|", regex=True)
    # Names of another kind tell their section only by a number after a hyphen, and 10-13 does not.
    added = added.str.replace(r"^[\d-]+$|^[^|]*?(-\d+)?$", r"\1", regex=True)
    codes, kinds = pd.factorize(added)
    tags = [re.sub(r"[_.:-]*\|[_.:-]*", "-", kind).strip("-") for kind in kinds]
    numbers_spots = 2 * len(kinds) > len(barcodes) > 2
    return pd.Index([""] * len(tags) if numbers_spots else tags, dtype=object)[codes]


def is_barcode(name: str) -> bool:
    """Whether a name holds a barcode or a place on an array, so that the rest of it was added."""
    return bool(re.search(_BARCODE, name))
