"""Keep the genes of one genome among a count matrix's features, and say what was left out."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.text import format_count, format_names

GENOME = "genome"
TYPE = "feature_types"
GENES = "Gene Expression"


def keep_genes(
    path: Path, matrix: csr_matrix, features: pd.DataFrame, genome: str | None, notes: list[str]
) -> tuple[csr_matrix, pd.DataFrame]:
    """The genes' counts and their table. It names their genome only if there was a choice."""
    columns, var = choose_genes(path, matrix, features, genome, notes)
    return matrix if len(columns) == len(features) else matrix[:, columns], var


def choose_genes(
    path: Path, matrix: csr_matrix, features: pd.DataFrame, genome: str | None, notes: list[str]
) -> tuple[np.ndarray, pd.DataFrame]:
    """As `keep_genes`, with the genes' columns in place of their counts."""
    columns = np.arange(len(features))
    if TYPE in features and not (is_gene := (features[TYPE] == GENES).to_numpy()).all():
        others = features[TYPE][~is_gene].value_counts()
        if not is_gene.any():
            raise PathlensError(
                f"{path.name} holds only {others.index[0]} features. Open the gene expression "
                "matrix."
            )
        listed = format_names([f"{count:,} {kind}" for kind, count in others.items()])
        notes.append(f"Only genes are used. These features were left out: {listed}.")
        columns, features = columns[is_gene], features[is_gene]
    genomes, var = genomes_of(features), features.filter([keys.GENE_IDS])
    if genomes.nunique() < 2:
        return columns, var
    counts = pd.Series(np.ravel(matrix.sum(axis=0))[columns], genomes.index).groupby(genomes).sum()
    chosen = genome if genome in counts.index else counts.idxmax()
    for name, total in counts.drop(chosen).items():
        notes.append(
            f"Left out: {format_count(int((genomes == name).sum()), 'gene')} of the genome {name}, "
            f"with {total / max(counts.sum(), 1):.0%} of the counts. Those of {chosen} are used; "
            f"for the others, give {name} as the sample."
        )
    keep = ((genomes == chosen) | genomes.isna()).to_numpy()
    var = var[keep].assign(**{GENOME: chosen})
    # A reference of several genomes puts the genome before each name: GRCh38_TP53, mm10___Trp53.
    prefix = rf"^{re.escape(str(chosen))}_+"
    var.index = var.index.str.replace(prefix, "", regex=True)
    if keys.GENE_IDS in var:
        var[keys.GENE_IDS] = var[keys.GENE_IDS].str.replace(prefix, "", regex=True)
    return columns[keep], var


def genomes_of(features: pd.DataFrame) -> pd.Series:
    """Each gene's genome, if it has one. Beside an .mtx, only the ids tell."""
    features = features.reset_index(drop=True)
    if GENOME in features:
        return features[GENOME].mask(features[GENOME] == "")
    if keys.GENE_IDS in features:
        return features[keys.GENE_IDS].str.extract(r"^(.+?)_+ENS[A-Z]*G\d", expand=False)
    return pd.Series(np.nan, features.index)
