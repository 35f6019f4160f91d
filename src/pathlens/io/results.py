"""Save a section, with whatever analyses have added to it, as an .h5ad file."""

from collections.abc import Iterable
from contextlib import suppress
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
from pathlens.io.files import checksum
from pathlens.io.hdf5 import new_hdf5

Inputs = Iterable[str | PathLike[str] | None]


def check_output(path: str | PathLike[str], overwrite: bool = False, inputs: Inputs = ()) -> None:
    """Make the refusals of `write_result` before any work is done.

    Of the `inputs`, only a saved result may be replaced, as the new result holds all that it does.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() != ".h5ad" or path.is_dir():
        raise PathlensError(f"A result is saved as a file ending in .h5ad, which {path} is not.")
    if not is_saved_result(path):
        check_not_input(path, inputs)
    check_free(path, overwrite)


def check_not_input(path: Path, inputs: Inputs = (), adata: anndata.AnnData | None = None) -> None:
    """Refuse to write over one of the `inputs`, or over a file that `adata` was read from."""
    if not path.is_file():
        return
    stored = {} if adata is None else adata.uns.get(keys.ROOT, {})
    inputs = (*inputs, stored.get(keys.SECTION, {}).get("image_path"))
    files = (Path(file).expanduser() for file in inputs if file)
    known = stored.get(keys.CHECKSUMS, {}).values()
    if any(file.exists() and file.samefile(path) for file in files) or (
        known and checksum(path) in known
    ):
        raise PathlensError(f"{path.name} is the section's own data. Choose another name.")


def is_saved_result(path: Path, holding: str = keys.VERSION) -> bool:
    with suppress(OSError), h5py.File(path, "r") as file:
        return f"uns/{keys.ROOT}/{holding}" in file
    return False


def fingerprint(path: Path) -> str:
    """Enough to know a file again, without recording the user's folders."""
    return f"{path.name}, {path.stat().st_size} bytes"


def write_result(
    adata: anndata.AnnData, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write an .h5ad file that anndata and scanpy open. A failure leaves an earlier file whole.

    The data that the section was read from are never replaced. Where a person has edited the
    domains, `obs["domain_reviewed"]` is written too.
    """
    from pathlens.review.labellings import store_reviewed

    path = Path(path).expanduser()
    check_output(path, overwrite)
    stored = adata.uns.setdefault(keys.ROOT, {})
    if path.exists() and stored.get(keys.SECTION, {}).get("part_of") == fingerprint(path):
        raise PathlensError(
            f"This section is only a part of {path.name}, whose other spots would be lost. "
            "Choose another name."
        )
    if not is_saved_result(path):
        check_not_input(path, adata=adata)
    store_reviewed(adata)
    stored[keys.VERSION] = keys.FORMAT_VERSION
    adata.strings_to_categoricals()  # as `write_h5ad` does; text with gaps has no other encoding
    with replacing(path) as scratch:
        write_compressed(scratch, adata)
        check_output(path, overwrite)  # another program may have taken the name meanwhile


def write_compressed(path: Path, content: Any) -> None:
    """Write an AnnData, or a mapping of what one can hold, as HDF5."""
    with anndata.settings.override(allow_write_nullable_strings=True), new_hdf5(path) as file:
        write_dispatched(file, "/", content, _write_element)


def _write_element(write: Any, store: Any, key: str, element: Any, **_: Any) -> None:
    """Compress the arrays alone. Shuffling halves their size, and `write_h5ad` cannot do it."""
    if element is None and key.strip("/") == "raw":
        return  # as `write_h5ad` does; older anndata cannot read an empty entry
    is_array = issparse(element) or (isinstance(element, np.ndarray) and element.size > 1000)
    options = {"compression": "lzf", "shuffle": True} if is_array else {}
    write(store, key, element, dataset_kwargs=options)
