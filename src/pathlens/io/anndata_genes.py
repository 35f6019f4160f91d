"""Take all the genes of someone's AnnData, with their counts and their symbols."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.io.completion import put_counts
from pathlens.io.feature_kinds import GENES, GENOME, TYPE, choose_genes
from pathlens.section.stored import free_key
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.tables import plain_word
from pathlens.utils.text import format_names

_SYMBOL_COLUMNS = (
    *("featurename", "genesymbol", "genesymbols", "symbol", "symbols", "genename", "genenames"),
    *("hgncsymbol", "mgisymbol", "externalgenename", "geneshortname"),
    *("gene", "genes", "features", "name"),
)
_ENSEMBL = r"ENS[A-Z]*G\d+(?:\.\d+)?"
_CONTROLS = (  # of Xenium, MERSCOPE and CosMx
    r"(NegControl(Probe|Codeword)|(Unassigned|Deprecated)Codeword|Intergenic_Region|antisense)_"
    r"|blank[_-]|(NegPrb|Negative|SystemControl|FalseCode)\d"
)
_GENOME_PREFIX = r"^(?:GRC[hm]\d+|hg\d+|mm\d+)_+"
_RESERVED = "_index"  # SeuratDisk leaves the names in a column called so, which cannot be saved


def take_genes(adata: AnnData, path: Path, genome: str | None, notes: list[str]) -> AnnData:
    """The section with counts in X, for the genes of one genome. It may be `adata`, changed."""
    for table in (adata.obs, adata.var, *([] if adata.raw is None else [adata.raw.var])):
        if _RESERVED in table:
            names = table.pop(_RESERVED).astype(str).to_numpy()
            table.index = pd.Index(names) if _numbered(table.index) else table.index
    known = _known_symbols(adata.var)
    adata = _with_all_genes(adata, notes)
    features = adata.var.filter([keys.GENE_IDS, TYPE, GENOME]).astype(object)
    if GENES not in set(features.get(TYPE, ())):  # the column is not Space Ranger's
        features = features.drop(columns=TYPE, errors="ignore")
    if (controls := features.index.astype(str).str.match(f"(?:{_CONTROLS})", case=False)).any():
        features[TYPE] = np.where(controls, "control probes", features.get(TYPE, GENES))
    if keys.GENE_IDS in features:
        features[keys.GENE_IDS] = features[keys.GENE_IDS].fillna("").astype(str)
    columns, genes = choose_genes(path, adata.X, features, genome, notes)
    if len(columns) < adata.n_vars:
        adata.var_names_make_unique()  # or the copy would warn of them
        adata = adata[:, columns].copy()
        adata.var = adata.var.assign(**{key: genes[key].to_numpy() for key in genes})
        adata.var_names = genes.index
    if adata.var_names.astype(str).str.match(_GENOME_PREFIX).all():
        adata.var_names = adata.var_names.str.replace(_GENOME_PREFIX, "", regex=True)
    _name_by_symbol(adata, known, notes)
    return adata


def _with_all_genes(adata: AnnData, notes: list[str]) -> AnnData:
    """scanpy's and Seurat's usual steps leave the variable genes in X, and all of them in .raw."""
    if adata.raw is None or (more := adata.raw.n_vars - adata.n_vars) <= 0:
        put_counts(adata, notes)
        return adata
    if _numbered(adata.raw.var_names) and not (
        _numbered(adata.var_names) or _known_symbols(adata.raw.var)
    ):
        put_counts(adata, notes)
        notes.append(f"{more:,} further genes in .raw were left out: they have no names.")
        return adata
    wide = AnnData(adata.raw.X, uns=adata.uns)
    wide.obs, wide.var = adata.obs, adata.raw.var
    wide.obsm, wide.obsp = dict(adata.obsm), dict(adata.obsp)
    try:
        put_counts(wide, recovered := list[str]())
    except PathlensError:
        put_counts(adata, notes)
        notes.append(f"{more:,} further genes in .raw were left out: their values are not counts.")
        return adata
    parts = format_names(["X", *filter(None, adata.layers), "var", *adata.varm, *adata.varp])
    how = "recovered from its normalised values" if recovered else "taken from it"
    notes.append(
        f"All {wide.n_vars:,} genes of .raw are used, with the counts {how}. Left out is what the "
        f"file has for only {adata.n_vars:,} genes: {parts}."
    )
    return wide


def _known_symbols(var: pd.DataFrame) -> dict[str, str]:
    """By id, where the genes are named by the one and a column has the other."""
    names = var.index.astype(str)
    if not (_numbered(names) or _mostly(names, _ENSEMBL)):
        return dict(zip(var.get(keys.GENE_IDS, ()), names, strict=False))
    columns = {plain_word(str(key)): key for key in var}
    for key in (columns[name] for name in _SYMBOL_COLUMNS if name in columns):
        symbols = pd.Index(var[key].astype(object).fillna("").astype(str).str.strip())
        if not _mostly(symbols, rf"{_ENSEMBL}|\d*"):
            # CELLxGENE tells repeated symbols apart by their ids.
            return dict(
                zip(names, symbols.str.replace(rf"_{_ENSEMBL}$", "", regex=True), strict=True)
            )
    return {}


def _name_by_symbol(adata: AnnData, known: dict[str, str], notes: list[str]) -> None:
    """Where the genes are named by their ids. `known` is from the table that `.raw` replaced."""
    ids = adata.var_names.astype(str)
    numbered = _numbered(ids)
    if not (numbered or _mostly(ids, _ENSEMBL)):
        return
    # Row numbers mean other genes in another table.
    symbols = ({} if numbered else known) | _known_symbols(adata.var)
    names = pd.Index([symbols.get(name) or name for name in ids])
    if found := int((names != ids).sum()):
        if not numbered:
            adata.var[free_key(adata.var, keys.GENE_IDS)] = ids
        adata.var_names = names
        some = f", which it has for {found:,} of {len(ids):,}" * (found < len(ids))
        notes.append(f"The genes are named by the file's symbols{some}.")
    elif ids.equals(pd.RangeIndex(len(ids)).astype(str)):
        notes.append("The file does not name its genes, so no pathway or marker can be scored.")


def _numbered(names: pd.Index) -> bool:
    return bool(names.astype(str).str.fullmatch(r"\d+").all())


def _mostly(names: pd.Index, pattern: str) -> bool:
    return bool(names.str.fullmatch(f"(?:{pattern})").sum() > len(names) / 2)
