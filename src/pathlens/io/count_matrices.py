"""Read count matrices: Space Ranger's HDF5 and Matrix Market files, and legacy ST tables."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy.sparse import csr_matrix, vstack

from pathlens.io.feature_kinds import GENOME, TYPE, genomes_of, keep_genes
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import (
    LEGACY_SPOT,
    open_binary,
    plain_name,
    read_text,
    translate_read_errors,
)
from pathlens.utils.limits import check_matrix_size
from pathlens.utils.tables import MatrixTable, split_rows

Names = Sequence[str] | np.ndarray


class _Counts(NamedTuple):
    matrix: csr_matrix
    barcodes: Names
    genes: Names
    ids: Names | None = None
    types: Names | None = None
    genomes: Names | None = None


def read_matrix(
    path: Path,
    lists: Mapping[str, Path] | None = None,
    genome: str | None = None,
    notes: list[str] | None = None,
) -> AnnData:
    """Read spots x genes as CSR float32, with unique gene names and no other kinds of feature.

    An .mtx needs the `lists` "barcodes" and "features". Of several genomes, `genome` is kept if it
    is one of them. `notes` gets what was left out.
    """
    with translate_read_errors(path, "a count matrix"):
        read, features = _read(path, lists or {}, values=True)
        notes = [] if notes is None else notes
        matrix, var = keep_genes(path, read.matrix, features, genome, notes)
        return assemble(path, matrix, read.barcodes, var)


def read_names(path: Path, lists: Mapping[str, Path]) -> tuple[pd.Index, set[str]]:
    """The barcodes and the genomes of Space Ranger's matrix, without its counts."""
    with translate_read_errors(path, "a count matrix"):
        read, features = _read(path, lists, values=False)
        return pd.Index(read.barcodes), set(genomes_of(features).dropna())


def _read(path: Path, lists: Mapping[str, Path], values: bool) -> tuple[_Counts, pd.DataFrame]:
    suffix = Path(plain_name(path)).suffix
    if suffix == ".mtx":
        read = _read_mtx(path, lists, values)
    else:
        read = _read_h5(path, values) if suffix == ".h5" else _read_legacy(path)
    columns = {keys.GENE_IDS: read.ids, TYPE: read.types, GENOME: read.genomes}
    given = {key: column for key, column in columns.items() if column is not None}
    return read, pd.DataFrame(given, index=pd.Index(read.genes))


def _read_h5(path: Path, values: bool) -> _Counts:
    source: Path | io.BytesIO = path
    if path.suffix.lower() == ".gz":
        with open_binary(path) as packed:
            source = io.BytesIO(packed.read())
    with h5py.File(source, "r") as file:
        # The old layout has one group for each genome, in place of "matrix".
        groups = [file["matrix"]] if "matrix" in file else list(file.values())
        if len(groups) != 1 or not isinstance(groups[0], h5py.Group) or "indptr" not in groups[0]:
            raise PathlensError(
                f"{path.name} is not a count matrix of one genome. "
                "Open Space Ranger's filtered_feature_bc_matrix.h5."
            )
        group = groups[0]
        n_genes, n_spots = map(int, group["shape"][:])
        check_matrix_size(path.name, n_spots, n_genes)
        matrix = csr_matrix((n_spots, n_genes))
        if values:
            data = group["data"].astype(np.float32)[:]
            indices = group["indices"].astype(np.int32)[:]
            matrix = csr_matrix((data, indices, group["indptr"][:]), shape=matrix.shape)
            matrix.check_format()

        def text(*places: str) -> np.ndarray | None:
            found = [place for place in places if place in group]
            return group[found[0]].asstr("utf-8")[:] if found else None

        return _Counts(
            matrix,
            group["barcodes"].asstr("utf-8")[:],
            group["features/name" if "features" in group else "gene_names"].asstr("utf-8")[:],
            text("features/id", "genes"),
            text("features/feature_type"),
            text("features/genome"),
        )


def _read_mtx(path: Path, lists: Mapping[str, Path], values: bool) -> _Counts:
    from scipy.io import mmread

    def listing(kind: str) -> list[list[str]]:
        if kind not in lists:
            raise PathlensError(
                f"{path.name} needs {kind}.tsv beside it, with the same sample in its name. Add "
                "that file."
            )
        return [cells for _, cells in split_rows(read_text(lists[kind]).splitlines(), "\t")]

    barcodes = [cells[0] for cells in listing("barcodes")]
    features = list(zip(*listing("features"), strict=False))
    shape = len(features[0]) if features else 0, len(barcodes)
    check_matrix_size(path.name, *shape[::-1])
    with open_binary(path) as file:
        matrix = mmread(io.BytesIO(file.read())) if values else csr_matrix(shape)
    if matrix.shape != (len(features[0]), len(barcodes)):
        raise PathlensError(
            f"{path.name} has {matrix.shape[0]:,} genes and {matrix.shape[1]:,} spots, but its "
            f"lists name {len(features[0]):,} and {len(barcodes):,}. Copy all three files again."
        )
    ids, names, types = [*features, None, None][:3]
    matrix = csr_matrix(matrix.T, dtype=np.float32)
    return _Counts(matrix, barcodes, names or features[0], ids if names else None, types)


def _read_legacy(path: Path) -> _Counts:
    """A table with spots as rows, or as columns, whose header may lack its corner cell."""
    table = MatrixTable(path, "\t,;| ")
    unnamed = PathlensError(
        f"The header of {path.name} does not name each of its columns of counts once. Export the "
        "table again."
    )
    if not table.header:
        raise unnamed
    width = max(at for at, name in enumerate(table.header) if name)  # rows may end in separators
    rows, parts = [], []
    for names, values in table.chunks([0], "a gene or spot"):
        if not np.isnan(values[:, width:]).all():
            raise unnamed
        if (gaps := ~(abs(values[:, :width]) < np.finfo(np.float32).max).all(axis=1)).any():
            raise PathlensError(
                f"The row {names[gaps.argmax(), 0][:40]} of {path.name} has a cell that is missing "
                "or is not a number. Keep only counts in the table, or copy the file again if it "
                "was cut short."
            )
        rows += names[:, 0].tolist()
        parts.append(csr_matrix(values[:, :width], dtype=np.float32))
    check_matrix_size(path.name, *sorted((len(rows), width)))
    matrix, columns = vstack(parts), table.header[1 : width + 1]
    if re.fullmatch(LEGACY_SPOT, rows[0]):
        return _Counts(matrix, rows, columns)
    return _Counts(matrix.T.tocsr(), columns, rows)


def assemble(
    path: Path, matrix: csr_matrix, barcodes: Names, genes: Names | pd.DataFrame
) -> AnnData:
    """Put names to a matrix."""
    spots = pd.Index(barcodes)
    if spots.has_duplicates:
        raise PathlensError(
            f"{path.name} lists the spot {spots[spots.duplicated()][0]} more than once. "
            "Export one section at a time, with each spot once."
        )
    var = genes if isinstance(genes, pd.DataFrame) else pd.DataFrame(index=pd.Index(genes))
    var.index = make_index_unique(var.index)
    matrix.sum_duplicates()
    return AnnData(matrix, obs=pd.DataFrame(index=spots), var=var)
