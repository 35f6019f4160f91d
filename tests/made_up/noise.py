"""Results whose counts have no pattern beyond depth, while their maps are smooth."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist

from made_up import sections
from made_up.results import set_pathways, set_result
from pathlens.io.completion import complete_section

KINDS = ["shuffled", "poisson", "depth step", "shuffled, with a depth gradient", "bins, depth step"]
IDS = [f"P{number}" for number in range(100)]
_SIZE = 6  # genes in a pathway


def noise(kind, seed=0, fold=None):
    """The domains are cut from the smoothed maps. `fold` plants spots x the first pathways."""
    genes, rng = _SIZE * len(IDS), np.random.default_rng(seed)
    if pooled := "bins" in kind:
        adata = sections.visium_hd(39, 48, genes, bin_um=32, image=False)
    else:
        adata = sections.visium(21, 24, genes, image=False)
    xy = adata.obsm["spatial"]
    across = (xy[:, 0] - xy[:, 0].min()) / np.ptp(xy[:, 0])
    rates = np.outer(rng.lognormal(0, 0.3, len(xy)), rng.lognormal(-1, 1.8, adata.n_vars))
    if kind.startswith("shuffled"):  # two kinds of cell, and bursts
        rates *= np.exp(np.outer(rng.random(len(xy)) < 0.3, rng.normal(0, 0.7, adata.n_vars)))
        rates *= rng.gamma(2, 0.5, rates.shape)
    if "depth" in kind:
        rates *= (0.15 + 0.85 * (across > 0.5 if "step" in kind else across))[:, None]
    if fold is not None:
        rates[:, : _SIZE * fold.shape[1]] *= np.repeat(fold, _SIZE, axis=1)
    counts = rng.poisson(rates / 9 if pooled else rates)
    adata.X = csr_matrix(counts, dtype=np.float32)
    complete_section(adata, "made_up", None, [], {})

    logs = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True).clip(1))
    blur = np.exp(-cdist(xy, xy, "sqeuclidean") / (2 * 100**2))
    smooth = blur / blur.sum(axis=1, keepdims=True) @ logs.reshape(len(xy), -1, _SIZE).mean(axis=2)
    axes = np.linalg.svd(smooth - smooth.mean(axis=0), full_matrices=False)[0][:, :4]
    codes = pd.qcut(axes[:, 0], 3).codes
    set_result(adata, codes, axes, 0.9, notes=[], pooled_bins=3 if pooled else 1)
    set_pathways(adata, IDS, smooth, smooth, _SIZE)
    return adata
