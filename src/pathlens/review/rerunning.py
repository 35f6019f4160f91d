"""Saves a new run in place of an earlier result, without erasing the edits made to that."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pathlens import keys
from pathlens.io.results import is_saved_result, write_result

if TYPE_CHECKING:
    from anndata import AnnData


def write_run(adata: AnnData, path: Path, *, overwrite: bool = False) -> None:
    """As `write_result`. A run with no edits takes those in `path`, if that has the same data."""
    path = path.expanduser()
    unedited = keys.REVIEW not in adata.uns.get(keys.ROOT, {})
    if overwrite and unedited and is_saved_result(path, holding=keys.REVIEW):
        _take_edits(adata, path)
    write_result(adata, path, overwrite=overwrite)


def _take_edits(adata: AnnData, path: Path) -> None:
    from pathlens.io.h5ad import load_h5ad
    from pathlens.review.annotations import adopt_labels
    from pathlens.review.edits import carry_edits
    from pathlens.review.snapshots import identity

    if identity(earlier := load_h5ad(path)) == identity(adata):
        adopt_labels(earlier)
        carry_edits(earlier, adata)
