"""Decide from an image whether the spots' x runs across it or down."""

import numpy as np
from anndata import AnnData

from pathlens.section.counts import total_counts
from pathlens.section.geometry import coordinates
from pathlens.section.image_alignment import outside, why_misaligned
from pathlens.section.pyramid import Pyramid
from pathlens.utils import keys

_SAMPLED = 5000  # spots
_FEWEST = 30
_PIXELS_A_PITCH = 6
_LARGEST_SIDE = 1200
_CLEAR = 25.0  # of chi-squared with three degrees of freedom: by chance, twice in 100,000


def exchange_axes(adata: AnnData) -> None:
    """Swap the spots' x and y. A third coordinate stays."""
    positions = np.array(adata.obsm[keys.SPATIAL], np.float64)
    positions[:, :2] = coordinates(adata)[:, ::-1]
    adata.obsm[keys.SPATIAL] = positions


def image_says_swapped(adata: AnnData, image: Pyramid, *, ambiguous: bool) -> bool | None:
    """Whether the spots fit the image only with x and y exchanged. None if it cannot tell.

    Unless the axes are `ambiguous`, to fit within it is not enough: another's image may allow that.
    """
    xy, depth = coordinates(adata), total_counts(adata.X)
    fits = [why_misaligned(image, way) is None for way in (xy, xy[:, ::-1])]
    if not fits[1]:
        return False if fits[0] else None
    if ambiguous and not fits[0]:
        return True
    spots = np.argsort(np.linalg.norm(xy - np.median(xy, axis=0), axis=1))[:_SAMPLED]
    if len(spots) < _FEWEST:
        return None
    kept, swapped = agreement(image, xy[spots], np.log1p(depth[spots]))
    if max(kept, swapped) < _CLEAR + 3 * min(kept, swapped):
        return None
    return swapped > kept


def agreement(image: Pyramid, xy: np.ndarray, depth: np.ndarray) -> list[float]:
    """How well the colour under each spot predicts its depth, as given and swapped.

    Both are taken relative to the neighbours', as any two smooth maps agree by chance. The result
    is then about chi-squared where the image is another's.
    """
    from scipy.ndimage import uniform_filter

    from pathlens.section.neighbours import NeighbourGraph

    graph = NeighbourGraph(xy)
    side = max(image.shape) / image.scale / graph.pitch * _PIXELS_A_PITCH
    pixels, scale = image.overview(int(min(side, _LARGEST_SIDE)) + 1)
    width = max(1, round(0.6 * graph.pitch * scale))
    pixels = uniform_filter(pixels.astype(np.float32), (width, width, 1))
    scores = []
    for way in (xy, xy[:, ::-1]):
        column, row = np.clip(way * scale, 0, np.array(pixels.shape[1::-1]) - 1).astype(int).T
        values = np.column_stack([depth, pixels[row, column]])
        values = (values - graph.averager @ values)[~outside(image, way)]
        if len(values) < _FEWEST:
            scores.append(0.0)
            continue
        # Clipped, or a few spots on folds and tears would decide.
        values = np.clip(values, *np.quantile(values, [0.02, 0.98], axis=0))
        wanted, colours = np.hsplit(values - values.mean(axis=0), [1])
        explained = colours @ np.linalg.lstsq(colours, wanted, rcond=None)[0]
        scores.append(float(len(values) * explained.var() / max(wanted.var(), 1e-12)))
    return scores
