"""Read a cohort's table of bulk expression, whichever way round it is."""

import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from pathlens.io.expression_columns import fact_columns, id_columns, one_measure
from pathlens.io.expression_folder import sample_files, sample_name
from pathlens.io.geo_series import probe_genes, series_samples
from pathlens.pathways.genes import canonical_names, from_ensembl, gene_index
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, translate_read_errors
from pathlens.utils.progress import Progress
from pathlens.utils.tables import MatrixTable, is_corner, is_total

MAX_VALUES = 200_000_000
STAGE = "Reading the expression table"

_GEO_CORNER = "ID_REF"
_OF_GENES = 0.2  # a likeness that numbers cannot reach by being Entrez ids by chance
_NO_NAME = ("", "NA", "N/A", "#N/A", "nan", "NaN", "-", "--", "---", ".", "?")
_UNASSIGNED = re.compile(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)")  # HTSeq, STAR

Expression: TypeAlias = pd.DataFrame | StrPath


def read_expression(source: Expression, *, progress: Progress | None = None) -> pd.DataFrame:
    """Read a cohort's bulk expression as samples x genes.

    The values keep their units. Of a gene that is listed twice, the row with the higher mean is
    kept. Totals, columns that describe the genes, and samples or genes without any value, are left
    out. Of several measures of one sample, TPM is read, or else FPKM, or else counts.

    Parameters
    ----------
    source
        A CSV, TSV or Excel file, or a data frame, with genes as its rows or its columns. They may
        be human or mouse symbols, Ensembl ids or human Entrez ids. Files of cBioPortal, the GDC
        and GEO are read as they come, and so is a folder with a file for each sample. A GEO series
        matrix of probes needs its platform's table (GPL...) beside it.
    progress
        Receives updates and a note of the measure that was read, and can cancel the run.

    Returns
    -------
    pandas.DataFrame
        Floats, with NaN for a missing value. The genes that are recognised have today's human
        symbols.

    Raises
    ------
    PathlensError
        If it is no such table, a cell is not a number, or two samples have one name.
    """
    progress = progress or Progress()
    progress.report(STAGE)
    if isinstance(source, pd.DataFrame):
        name, table = "The table", source.select_dtypes("number").astype(float)
        table = table.where(np.isfinite(table)).rename(index=str, columns=str)
    elif (path := Path(source).expanduser()).is_dir():
        name, table = path.name, _read_folder(path, progress)
    else:
        name, (table, note) = path.name, _read(path, sample_name(path), progress)
        progress.report(STAGE, note=note or None)
    progress.report("Matching gene names")
    if _gene_likeness(table.index) >= _gene_likeness(table.columns):
        table = table.T
    known = table.notna().to_numpy()
    sums = [np.array(list(map(_is_tally, axis)), bool) for axis in table.axes]
    table = table.loc[
        known.any(axis=1) & ~sums[0], known.any(axis=0) & ~sums[1] & (table.columns != "")
    ]
    if table.empty:
        raise PathlensError(f"{name} holds no numbers. Choose a table of genes and samples.")
    if not table.index.is_unique or "" in table.index:
        twice = table.index[table.index.duplicated() | (table.index == "")][0]
        problem = f"two samples called {twice}" if twice else "a sample without a name"
        raise PathlensError(f"{name} has {problem}. Give each sample a name of its own.")
    genes = table.columns.map(_gene_name)
    if not genes.is_unique:
        highest = np.argsort(-table.mean().to_numpy(), kind="stable")
        kept = np.sort(highest[~genes[highest].duplicated()])
        table, genes = table.iloc[:, kept], genes[kept]
    genes = pd.Index(canonical_names(pd.DataFrame(index=genes)), name="gene")
    return pd.DataFrame(table.to_numpy(), table.index.rename("sample"), genes)


def _read_folder(folder: Path, progress: Progress) -> pd.DataFrame:
    """Genes x samples."""
    with translate_read_errors(folder, "a folder of tables"):
        files = sample_files(folder)
    columns, notes = [], dict[str, Path]()
    for done, (path, sample) in enumerate(files.items()):
        progress.report(STAGE, done, len(files))
        table, note = _read(path, sample, Progress(lambda _: progress.check()))
        if table.shape[1] != 1:
            raise PathlensError(
                f"{path.name} is not one sample's table of genes. Choose that file itself, or a "
                "folder with only a file for each sample."
            )
        notes.setdefault(note, path)
        if len(notes) > 1:
            raise PathlensError(
                f"{' and '.join(file.name for file in notes.values())} hold different measures. "
                "Keep one kind of file in the folder."
            )
        columns.append(table.iloc[:, 0].rename(sample).groupby(level=0, sort=False).max())
        _check_size(folder, len(files) * len(columns[-1]))
    progress.report(STAGE, note=next(iter(notes)) or None)
    return pd.concat(columns, axis=1)


def _read(path: Path, alone: str, progress: Progress) -> tuple[pd.DataFrame, str]:
    """The table, and a note if it has several measures. `alone` names a file's only sample."""
    with translate_read_errors(path, "a table"):
        table = MatrixTable(path, "\t,; ")  # a bar is part of gene names
        table.header = table.header or _implied_header(path, table.first_row)
        about, chunks, size = _name_columns(table), [], 0
        for names, values in table.chunks(about, "a sample"):
            progress.report(STAGE)
            chunks.append((names, values))
            _check_size(path, size := size + values.size)
        names, values = map(np.vstack, zip(*chunks, strict=True))
        index = _row_names(names, [table.header[at] for at in about])
        if table.header[0] == _GEO_CORNER:
            index = _series_genes(path, index)
    columns = pd.Index(table.header).delete(about)
    samples, measure = one_measure(list(columns), alone)
    note = ""
    if len(samples) < len(columns):
        values = values[:, list(samples)]
        note = f"The columns hold several measures of each sample, of which {measure} was read."
    return pd.DataFrame(values, index, list(samples.values())), note


def _is_tally(name: str) -> bool:
    return is_total(name) or bool(_UNASSIGNED.fullmatch(name))


def _check_size(path: Path, values: int) -> None:
    if values > MAX_VALUES:
        raise PathlensError(
            f"{path.name} is past the limit of {MAX_VALUES:,} values. "
            "Keep only the samples of this cohort."
        )


def _implied_header(path: Path, first: list[str]) -> list[str]:
    """HTSeq and STAR write none."""
    if len(first) == 2 and first[1][:1].isdigit():
        return ["gene", "count"]
    if len(first) == 4 and first[0] == "N_unmapped":
        return ["gene", "unstranded", "stranded_first", "stranded_second"]
    if first and first[0].startswith(_GEO_CORNER):
        raise PathlensError(
            f"{path.name} names its samples but holds no values, as is usual for sequencing. "
            "Choose the table of counts among the series' supplementary files on GEO."
        )
    raise PathlensError(
        f"{path.name} is not an expression table. It needs gene names down the first column, "
        "sample names along the first row (or the reverse), and numbers between them."
    )


def _name_columns(table: MatrixTable) -> list[int]:
    """The columns that describe the rows instead of measuring them."""
    named = {*id_columns(table.header), *fact_columns(table.header)}
    about = [at for at in range(len(table.header)) if at in named or table.holds_text(at)]
    # Numbers in the first column are ids, unless it is named like a sample and the names follow.
    names_follow = any(map(table.holds_text, about)) and not is_corner(table.header[0])
    return about if names_follow else sorted({0, *about})


def _row_names(columns: np.ndarray, header: list[str]) -> pd.Index:
    """The fittest column. A gene that it leaves without a name goes by its id in another."""
    facts = fact_columns(header)  # a length would pass for an Entrez id
    places = [at for at in range(len(header)) if at not in facts] or facts
    fitness = {at: _fitness(pd.Index(columns[:, at])) for at in places}
    best, *others = sorted(places, key=fitness.__getitem__, reverse=True)
    names = pd.Index(columns[:, best])
    for at in others:
        if fitness[best][1] and (at in id_columns(header) or fitness[at][1] > _OF_GENES):
            names = names.where(~names.isin(_NO_NAME), columns[:, at])
    return names


def _series_genes(path: Path, ids: pd.Index) -> pd.Index:
    """A series matrix names genes, or else probes, whose numbers are no Entrez ids."""
    entrez = np.mean([name in gene_index("human").entrez for name in ids])
    if _gene_likeness(ids) > _OF_GENES or entrez > 0.9 or (samples := series_samples(path)) is None:
        return ids
    return probe_genes(path, samples["platform"].iloc[0] or "GPL", ids)


def _gene_name(written: str) -> str:
    """Undo TCGA's SYMBOL|Entrez and a bare Entrez id."""
    parts, entrez = written.split("|"), gene_index("human").entrez
    if len(parts) == 1:
        return entrez.get(written, written)
    symbols = (part for part in parts if part != "?" and not part.upper().startswith("ENS"))
    return entrez.get(parts[-1]) or from_ensembl(written) or next(symbols, written)


def _gene_likeness(names: pd.Index) -> float:
    """Near 1 for genes. Short names and Entrez ids count less, as samples are called C3 or 12."""
    human, mouse = gene_index("human"), gene_index("mouse")

    def likeness(name: str) -> float:
        symbol = (_gene_name(name) if "|" in name else name).upper()
        known = symbol in human.current or symbol in mouse.current
        if (known and len(symbol) > 2) or from_ensembl(name):
            return 1
        return 0.1 * (name in human.entrez)

    subset = names[:: 1 + len(names) // 500].unique()
    # One sample that happens to be called like a gene must not outweigh a list of them.
    return sum(map(likeness, subset)) / (len(subset) + 3)


def _fitness(ids: pd.Index) -> tuple[bool, float, bool]:
    """How well a column would name the rows: genes are best, and row numbers worst."""
    numbered = any(list(ids) == [str(n + start) for n in range(len(ids))] for start in (0, 1))
    return not numbered, _gene_likeness(ids), ids.is_unique
