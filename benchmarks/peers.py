"""The two baselines, each as a program: peers.py METHOD COUNTS.h5ad OUT.csv SEED K [K ...]

GraphST runs in an environment of its own, so this file does not import pathlens.
"""

import sys

import numpy as np
import pandas as pd
import scanpy as sc
from scipy.spatial import KDTree
from sklearn.mixture import GaussianMixture


def vote(labels, xy):
    nearest = KDTree(xy).query(xy, 25 if len(xy) >= 1000 else 5)[1][:, 1:]
    return np.eye(labels.max() + 1)[labels][nearest].sum(axis=1).argmax(axis=1)


def pca(adata, seed, counts):
    """3,000 variable genes, 20 components, a shared-covariance mixture and a neighbour vote."""
    sc.pp.highly_variable_genes(adata, flavor="seurat_v3", n_top_genes=3000)
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    adata = adata[:, adata.var["highly_variable"]].copy()
    sc.pp.scale(adata, max_value=10)
    components = sc.pp.pca(adata.X, 20, random_state=seed).astype(float)
    for k in counts:
        mixture = GaussianMixture(k, covariance_type="tied", n_init=5, random_state=seed)
        yield mixture.fit_predict(components)


def graphst(adata, seed, counts):
    """GraphST's defaults, with mclust as in its tutorial."""
    from GraphST import GraphST
    from GraphST.utils import clustering

    trained = GraphST.GraphST(adata, random_seed=seed).train()
    for k in counts:
        clustering(trained, k)
        yield trained.obs["domain"].astype(int).to_numpy()


if __name__ == "__main__":
    method, source, output, seed, *counts = sys.argv[1:]
    section = sc.read_h5ad(source)
    sc.pp.filter_genes(section, min_cells=3)
    found = {"PCA": pca, "GraphST": graphst}[method](section, int(seed), map(int, counts))
    domains = [vote(labels, section.obsm["spatial"]) for labels in found]
    pd.DataFrame(dict(zip(counts, domains, strict=True)), section.obs_names).to_csv(output)
