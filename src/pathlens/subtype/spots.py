"""Basal-like probability from each spot's own RNA, with no training and no cohort.

A gene's count is Poisson, and its log rate is normal about the level of its gene set. The result
is the posterior probability that the basal-like set's level is the higher one. Deep counts compare
the sets' geometric means; shallow ones say less, and the probability falls back towards a half.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix

from pathlens import keys
from pathlens.errors import PathlensError
from pathlens.io.expression import counts
from pathlens.io.geometry import array_coordinates
from pathlens.io.info import section_info
from pathlens.pathways.genes import canonical_names
from pathlens.progress import Progress
from pathlens.subtype.signatures import MOFFITT, Signature

MIN_COUNTS = 5
MIN_DETECTED = 2
SURE = 0.75
"""A probability from here up, or from one minus this down, is a call."""
_GENE_SPREAD = 2.0  # in natural logarithms: the genes of a set differ about sevenfold
_PRIOR_SPREAD = 2.0  # and so, before any count is seen, may the two sets
_LEVELS = np.arange(-10, 18, 0.125)
_RATES = np.arange(-20, 24, 0.05)
_POOLED_UM = 50
_BLOCK = 4096


def score_spots(
    adata: AnnData, *, signature: Signature = MOFFITT, progress: Progress | None = None
) -> None:
    """Map the probability of the signature's first programme, which is basal-like by default.

    Writes `obs["basal_probability"]`, NaN where the signature's genes are too scarce, and
    `uns["pathlens"]["subtype"]`. Removes what an H&E model left: `obs["tile_typical"]` and
    `obsm["gene_latents"]`.
    """
    progress = progress or Progress()
    progress.report("Finding the subtype genes")
    record = adata.uns.get(keys.ROOT, {})
    if record.get(keys.SECTION, {}).get("platform") == "slide":
        raise PathlensError(
            "A slide has no RNA to score. Load or train an H&E model, and predict with that."
        )
    measured = pd.Index(canonical_names(adata.var))
    first, second = signature.locate(measured)
    matrix, genes = counts(adata), np.r_[first, second]
    pool, square = _pooling(adata)
    seen = (pool @ matrix[:, genes]).toarray()
    depth = pool @ np.asarray(matrix.sum(axis=1, dtype=float)).ravel()

    tumour = seen[:, ~measured[genes].isin(signature.unspecific)]
    enough = tumour.sum(axis=1) >= np.maximum(MIN_COUNTS, signature.min_share * depth)
    called = enough & (np.count_nonzero(tumour, axis=1) >= MIN_DETECTED)
    chance = np.full(len(seen), np.nan)
    chance[called] = probability(*np.split(seen[called], [len(first)], axis=1), progress)
    chance = chance[square]

    entry = _describe(chance, signature, signature.coverage(first, second), len(seen) < adata.n_obs)
    progress.check()
    adata.obs = adata.obs.drop(columns=keys.TYPICAL, errors="ignore").assign(**{keys.BASAL: chance})
    adata.obsm.pop(keys.LATENTS, None)
    adata.uns[keys.ROOT] = {**record, keys.SUBTYPE: {**entry, "genes": list(measured[genes])}}


def probability(
    first: np.ndarray, second: np.ndarray, progress: Progress | None = None
) -> np.ndarray:
    """For each row of two sets' counts, the probability that the first set's level is higher."""
    gap = _LEVELS[:, None] - _LEVELS
    prior = np.exp(-0.5 * (gap / _PRIOR_SPREAD) ** 2)
    above = prior * np.heaviside(gap, 0.5)
    chance = np.empty(len(first))
    for start in range(0, len(first), _BLOCK):
        if progress:
            progress.report("Scoring the spots", start, len(first))
        rows = slice(start, start + _BLOCK)
        one, other = _likelihood(first[rows]), _likelihood(second[rows])
        higher, lower = ((one @ above) * other).sum(axis=1), ((other @ above) * one).sum(axis=1)
        chance[rows] = higher / (higher + lower)
    return chance


def _likelihood(seen: np.ndarray) -> np.ndarray:
    """Rows x `_LEVELS`: how well each level of a set explains its genes' counts."""
    # Counts that differ by under 1% say the same, which keeps the table small at any depth.
    rounded = np.rint(np.expm1(np.round(np.log1p(seen.astype(float)), 2)))
    distinct, codes = np.unique(rounded.ravel(), return_inverse=True)
    poisson = _scaled(distinct[:, None] * _RATES - np.exp(_RATES))
    each = np.log(poisson @ np.exp(-0.5 * ((_RATES[:, None] - _LEVELS) / _GENE_SPREAD) ** 2))
    starts = np.arange(len(seen) + 1) * seen.shape[1]
    tally = csr_matrix((np.ones(seen.size), codes, starts), (len(seen), len(distinct)))
    return _scaled(tally @ each)


def _scaled(logs: np.ndarray) -> np.ndarray:
    """exp, with a peak of 1 in each row. The floor keeps slow subnormal numbers out."""
    return np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))


def _pooling(adata: AnnData) -> tuple[csr_matrix, np.ndarray]:
    """What sums Visium HD bins to squares of a spot's size, and each bin's square."""
    square = spots = np.arange(adata.n_obs)
    if (array := array_coordinates(adata)) is not None and (info := section_info(adata)).squares:
        cells = (array - array.min(axis=0)).astype(np.int64) // max(
            round(_POOLED_UM / info.pitch_um), 1
        )
        square = np.unique(
            cells[:, 0] * (cells[:, 1].max() + 1) + cells[:, 1], return_inverse=True
        )[1]
    return csr_matrix((np.ones(len(spots), np.float32), (square, spots))), square


def _describe(
    chance: np.ndarray, signature: Signature, coverage: str, pooled: bool
) -> dict[str, Any]:
    known = chance[np.isfinite(chance)]
    names, unit = signature.names, "bins" if pooled else "spots"
    sure = [int((known >= SURE).sum()), int((known <= 1 - SURE).sum())]
    leader = int(sure[1] > sure[0])
    # Most of the scored spots have to agree, so that a mixed or shallow section gets no call.
    call = names[leader] if 2 * sure[leader] > len(known) else "indeterminate"
    found = f"None of the {len(chance):,} {unit} has enough RNA of these genes for a call."
    if len(known):
        found = (
            f"{len(known):,} of the {len(chance):,} {unit} have enough RNA of these genes: "
            f"{sure[0] / len(known):.0%} of them are {names[0]}, {sure[1] / len(known):.0%} "
            f"{names[1]} and {1 - sum(sure) / len(known):.0%} indeterminate."
        )
    sentences = [f"From RNA, by {signature.title}: {coverage}", found]
    if pooled:
        sentences.append(f"Bins were pooled in squares of about {_POOLED_UM} µm.")
    if signature == MOFFITT:
        sentences.append(
            "The score is for pancreatic ductal adenocarcinoma, and does not tell it from benign "
            "ducts. It has been checked on bulk tumours, but not against subtypes of single spots."
        )
    else:
        sentences.append("Its accuracy with these gene sets has not been measured.")
    return {
        "source": "rna",
        "call": call,
        "summary": " ".join([*sentences, "For research use only."]),
        "names": list(names),
        "probability": float(known.mean()) if len(known) else np.nan,
        "n_scored": len(known),
    }
