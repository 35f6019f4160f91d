"""Save a section, with whatever analyses have added to it, as an .h5ad file."""

import os
from os import PathLike
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
from anndata.experimental import write_dispatched
from scipy.sparse import issparse

from pathlens import keys
from pathlens.atomic import check_free, replacing
from pathlens.errors import PathlensError


def check_output(path: str | PathLike[str], overwrite: bool = False) -> None:
    """Make the refusals of `write_result` before any work is done."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".h5ad" or path.is_dir():
        raise PathlensError(f"A result is saved as a file ending in .h5ad, which {path} is not.")
    check_free(path, overwrite)


def fingerprint(path: Path) -> str:
    """Enough to know a file again, without recording the user's folders."""
    return f"{path.name}, {path.stat().st_size} bytes"


def write_result(
    adata: anndata.AnnData, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write an .h5ad file that anndata and scanpy open. A failure leaves an earlier file whole."""
    path = Path(path).expanduser()
    check_output(path, overwrite)
    stored = adata.uns.setdefault(keys.ROOT, {})
    if path.exists() and stored.get(keys.SECTION, {}).get("part_of") == fingerprint(path):
        raise PathlensError(
            f"This section is only a part of {path.name}, whose other spots would be lost. "
            "Choose another name."
        )
    stored[keys.VERSION] = keys.FORMAT_VERSION
    adata.strings_to_categoricals()  # as `write_h5ad` does; text with gaps has no other encoding
    try:
        with (
            replacing(path) as scratch,
            anndata.settings.override(allow_write_nullable_strings=True),
        ):
            with h5py.File(scratch, "w") as file:
                write_dispatched(file, "/", adata, _write_element)
            check_output(path, overwrite)  # another program may have taken the name meanwhile
    except (OSError, RuntimeError) as error:
        code = getattr(error, "errno", None)
        raise PathlensError(
            f"{path} could not be saved ({os.strerror(code) if code else 'the write failed'}). "
            "Free some space, or choose another folder."
        ) from error


def _write_element(write: Any, store: Any, key: str, element: Any, **_: Any) -> None:
    """Compress the arrays alone. Shuffling halves their size, and `write_h5ad` cannot do it."""
    if element is None and key.strip("/") == "raw":
        return  # as `write_h5ad` does; older anndata cannot read an empty entry
    is_array = issparse(element) or (isinstance(element, np.ndarray) and element.size > 1000)
    options = {"compression": "lzf", "shuffle": True} if is_array else {}
    write(store, key, element, dataset_kwargs=options)
