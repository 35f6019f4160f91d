"""Load an AnnData from an .h5ad file or a Zarr store, and keep within the limits."""

from pathlib import Path
from typing import Any

import h5py
import pandas as pd
from anndata import AnnData, read_h5ad
from anndata.io import read_elem
from scipy.sparse import issparse

from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors
from pathlens.utils.limits import check_matrix_size, check_tiles


def load_h5ad(path: Path) -> AnnData:
    """Read the file whole, after a look at its format version and its size."""
    with translate_read_errors(path, "an .h5ad file"), h5py.File(path, "r") as file:
        _check(file, path)
        current = file.attrs.get("encoding-type") == "anndata"
        return _sound(_read_parts(file) if current else read_h5ad(path))


def load_store(path: Path) -> AnnData:
    """As `load_h5ad`, for an AnnData's Zarr store or a SpatialData store's table."""
    with translate_read_errors(path, "a Zarr store"):
        if "obs" not in (store := open_store(path)):
            raise PathlensError(
                f"{path.name} is a Zarr store, but not of AnnData or SpatialData. Open a section's "
                "store, or convert an image to OME-TIFF."
            )
        _check(store, path)
        return _sound(_read_parts(store))


def open_store(path: Path) -> Any:
    """A Zarr group as its files are now. Its summary of itself may be older."""
    import zarr

    return zarr.open_group(path, mode="r", use_consolidated=False)


def _check(store: Any, path: Path) -> None:
    check_version(store.get(f"uns/{keys.ROOT}/{keys.VERSION}"), path)
    platform = store.get(f"uns/{keys.ROOT}/{keys.SECTION}/platform")
    tiled = platform is not None and platform[()] in (b"slide", "slide")
    check_size = check_tiles if tiled else check_matrix_size  # a slide may have no tiles
    check_size(path.name, _length(store["obs"]), _n_genes(store))


def _n_genes(store: Any) -> int:
    if "var" in store:
        return _length(store["var"])
    return int((store["X"].attrs.get("shape") or store["X"].shape)[1])


def _sound(adata: AnnData) -> AnnData:
    for matrix in (adata.X, getattr(adata.raw, "X", None), *adata.layers.values()):
        if matrix is not None and issparse(matrix):
            matrix.check_format()  # scipy would follow a damaged index out of its memory
    return adata


def _read_parts(store: Any) -> AnnData:
    """As `read_h5ad`, which warns of repeated names. Those are dealt with later.

    Its warning could only be filtered for all threads at once.
    """
    parts = {key: read_elem(store[key]) for key in store if key != "raw"}
    if hasattr(raw := store.get("raw"), "keys"):  # read whole, it would warn too
        parts["raw"] = {key: read_elem(raw[key]) for key in raw}
    parts.setdefault("var", pd.DataFrame(index=pd.RangeIndex(_n_genes(store)).astype(str)))
    named = {key: parts.pop(key) for key in ("obs", "var", "obsm", "varm") if key in parts}
    shape = len(named["obs"]), len(named["var"])
    adata = AnnData(**parts, shape=shape if parts.get("X") is None else None)
    for key, value in named.items():
        setattr(adata, key, value)
    return adata


def check_version(version: h5py.Dataset | None, path: Path) -> None:
    """Refuse a file of a later format."""
    if version is not None and version[()] > keys.FORMAT_VERSION:
        raise PathlensError(
            f"{path.name} was saved by a newer napari-pathlens (format {version[()]}; this "
            f"one reads up to {keys.FORMAT_VERSION}). Update napari-pathlens to open it."
        )


def _length(table: Any) -> int:
    if hasattr(table, "keys"):
        table = table[table.attrs["_index"]]
    if hasattr(table, "keys"):
        table = table["values" if "values" in table else "codes"]
    return int(table.shape[0])
