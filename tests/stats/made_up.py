"""A result that no model was fitted for: three bands, each with its own raised pathway."""

import numpy as np
import pandas as pd
import synthetic
from scipy.sparse import csr_matrix
from stats.fields import smooth

NAMES = ["<b>x</b>", "$a_{b$ & {co}", "=1+1", "Tumör 腫瘍", "a/b", "Sixth", "Seventh", "Flat"]
IDS = [f"P{number}" for number in range(len(NAMES))]
EMPTY_SPOT = 3


def analysed(adata=None, pooled=1):
    """Pathway i is raised in domain i + 1. The last is constant, and one spot has no counts."""
    adata = synthetic.visium(16, 24, 32) if adata is None else adata
    rng, band = np.random.default_rng(0), pd.factorize(adata.obs["band"], sort=True)[0]
    grid = adata.obs[["array_col", "array_row"]].to_numpy() // pooled
    xy = grid * (0.5, 0.87) if pooled == 1 else grid
    scores = smooth(xy, 1.5, len(IDS), rng)
    scores[:, :3] += 4 * (band[:, None] == np.arange(3))
    scores[:, -1] = 0
    embedding = np.eye(3, 5)[band] * 8 + rng.standard_normal((adata.n_obs, 5))
    if pooled == 1:
        adata.X = csr_matrix(adata.X.multiply(np.arange(adata.n_obs)[:, None] != EMPTY_SPOT))
        scores[EMPTY_SPOT] = embedding[EMPTY_SPOT] = np.nan
        band[EMPTY_SPOT] = -1
    adata.obs["domain"] = pd.Categorical.from_codes(band, pd.Index(["1", "2", "3"], dtype=object))
    adata.obs["domain_confidence"] = 1.0
    adata.obsm["X_pathlens"] = embedding.astype(np.float32)
    adata.obsm["pathway_activity"] = pd.DataFrame(scores, adata.obs_names, IDS)
    adata.obsm["pathway_attention"] = pd.DataFrame(0.125 + 0.01 * scores, adata.obs_names, IDS)
    members = pd.DataFrame({"pathway": np.repeat(IDS, 3), "gene": adata.var_names[: 3 * len(IDS)]})
    table = {"name": NAMES, "category": ["Metabolism", "Disease"] * 4, "n_genes": 3, "n_matched": 3}
    adata.uns["pathlens"] = adata.uns.get("pathlens", {}) | {
        "pathways": pd.DataFrame(table, IDS),
        "pathway_genes": members,
        "pathway_edges": members.rename(columns={"gene": "source"}).assign(target=members["gene"]),
        "notes": ["Made up."],
        "suggested_domains": 3,
        "pooled_bins": pooled,
    }
    return adata


def labels_file(adata, path):
    """Two columns: the domains under awkward names, and the upper and lower halves."""
    names = dict(zip("123", ["<i>Tumör</i>", "=2+2", "$x_{$"], strict=True))
    half = np.where(adata.obs["array_row"] < 8, "upper", "lower")
    table = pd.DataFrame({"region": adata.obs["domain"].map(names), "half": half})
    table.to_csv(path, index_label="barcode")
    return path
