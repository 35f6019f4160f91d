"""What an extension knows of the tissue before any mark: expression, stain and neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import map_coordinates, uniform_filter
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from pathlens import io, keys
from pathlens.domains.pooling import ENOUGH_COUNTS, Units, grid_of, pool_factor
from pathlens.errors import PathlensError
from pathlens.io.geometry import coordinates
from pathlens.io.info import open_preview

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.progress import Progress

FEWEST_SPOTS = 4
_STAGE = "Learning the tissue's patterns"
_RING, _REACH = 1.55, 3.1  # in pitches: the spots that touch, and those that are smoothed over
_NEAREST = 37
_ACROSS, _UNLIKE = 1.5, 0.5  # the cost of a step across a border, and of one to an unlike spot
_DEPTH_WEIGHT = 0.2
_AXES, _COLUMNS, _SAMPLE = 20, 2000, 4000  # where there is no embedding yet
_PIXELS_PER_PITCH, _LARGEST_PICTURE = 8, 2000


@dataclass(frozen=True, eq=False)
class Tissue:
    """By unit: a spot with counts, a tile, or a pooled square. Each view has a spread of 1."""

    units: Units
    smoother: csr_matrix
    """Averages over a unit's surroundings, along borders rather than across them."""
    own: np.ndarray
    """The embedding as it is, with a little of each unit's surroundings."""
    near: np.ndarray
    """Its spatial patterns, smoothed once."""
    far: np.ndarray
    """The same, smoothed four times."""
    stain: np.ndarray
    """The H&E's colour; zero without an image."""
    place: np.ndarray

    @property
    def programmes(self) -> float:
        """The effective number of patterns: few in layered tissue, many where there are clones."""
        scatter = self.far.T @ self.far
        return float(np.trace(scatter) ** 2 / (np.square(scatter).sum() + 1e-9))

    @classmethod
    def of(cls, adata: AnnData, progress: Progress) -> Tissue:
        progress.report(_STAGE)
        units, embedding = _embedded(adata)
        progress.report(_STAGE)
        return cls.from_arrays(units, embedding, _colours(adata, units), progress)

    @classmethod
    def from_arrays(
        cls, units: Units, embedding: np.ndarray, colours: np.ndarray, progress: Progress
    ) -> Tissue:
        around = _Surroundings(units.xy)
        patterns = _spatial_patterns(embedding, around.ring)
        progress.report(_STAGE)
        smoother = around.along_borders(patterns)
        near = smoother @ patterns
        far = smoother @ (smoother @ (smoother @ near))
        lightness = colours.mean(axis=1, keepdims=True)
        colour = smoother @ np.hstack([_unit(lightness), _unit(colours - lightness)])
        stain = np.hstack([colour, smoother @ (smoother @ (smoother @ colour))])
        own = embedding + smoother @ embedding
        return cls(units, smoother, *map(_unit, (own, near, far, stain, units.xy)))


def _unit(values: np.ndarray) -> np.ndarray:
    """Centred rows with a mean squared length of 1, or zeros if they hardly differ."""
    centred = values - values.mean(axis=0, dtype=float)
    spread = np.sqrt(np.square(centred).sum() / len(values))
    return (centred / (spread if spread > 1e-6 else np.inf)).astype(np.float32)


def _embedded(adata: AnnData) -> tuple[Units, np.ndarray]:
    """The model's embedding, or else principal components; and a section's depth."""
    info, grid = io.section_info(adata), grid_of(adata)
    values = adata.X if info.is_slide else io.counts(adata)
    totals = np.full(adata.n_obs, ENOUGH_COUNTS)
    if not info.is_slide:
        totals = values @ np.ones(adata.n_vars, values.dtype)
    stored = np.asarray(adata.obsm[keys.EMBEDDING]) if keys.EMBEDDING in adata.obsm else None
    if stored is None and not adata.n_vars:
        raise PathlensError("This slide's tiles have no features yet. Find its domains first.")
    counted = totals > 0 if stored is None else np.isfinite(stored).all(axis=1)
    if counted.sum() < FEWEST_SPOTS:
        raise PathlensError("There are too few spots to extend over. Open the whole section.")
    factor = int(adata.uns.get(keys.ROOT, {}).get(keys.POOLING, 1))
    if stored is None and info.squares:
        factor = pool_factor(grid, totals, info.pitch_um)
    units = Units(grid, coordinates(adata), counted, factor)
    sizes = units.sum(np.ones(adata.n_obs, np.float32))
    if stored is not None:
        embedding = units.pick(stored)
    elif info.is_slide:
        embedding = _components(units.sum(values) / sizes[:, None])
    else:
        embedding = _components(_variable_genes(units.sum(values), units.sum(totals)))
    depth = np.log1p(units.sum(totals) / sizes)[:, None]
    return units, np.hstack([_unit(embedding), _DEPTH_WEIGHT * _unit(depth)])


def _variable_genes(counts: csr_matrix, totals: np.ndarray) -> np.ndarray:
    """The log expression of the genes that vary most beyond sampling noise, less depth."""
    scale = (np.median(totals) / totals).astype(np.float32)[:, None]
    step = len(totals) // 500 + 1
    sample = counts[::step].toarray() * scale[::step]
    mean = sample.mean(axis=0)
    excess = np.log1p(sample).var(axis=0) - mean / (1 + mean) ** 2
    values = counts[:, np.sort(np.argsort(-excess, kind="stable")[:_COLUMNS])].toarray() * scale
    np.log1p(values, out=values)
    # The logarithm of few counts is biased low, so depth would be the strongest pattern.
    depth = _unit(np.log(totals)[:, None])
    return values - depth * (depth.T @ values / len(values))


def _components(values: np.ndarray) -> np.ndarray:
    sample = values[:: len(values) // _SAMPLE + 1]
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    spread += 0.1 * spread.mean() + 1e-9
    sample = (sample - mean) / spread
    shape = (values.shape[1], min(2 * _AXES, *sample.shape))
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    axes = basis @ np.linalg.svd(sample @ basis, full_matrices=False).Vh[:_AXES].T
    return values @ (axes / spread[:, None])


def _colours(adata: AnnData, units: Units) -> np.ndarray:
    """The mean colour around each unit, from the reduced image that a result carries."""
    if (image := open_preview(adata)) is None:
        return np.zeros((len(units), 3), np.float32)
    info = io.section_info(adata)
    pitch = units.factor * info.pitch_um / info.microns_per_pixel
    corner, size = units.xy.min(axis=0) - pitch, np.ptp(units.xy, axis=0) + 2 * pitch
    scale = min(_PIXELS_PER_PITCH / pitch, _LARGEST_PICTURE / size.max())
    pixels = np.ceil(size * scale).astype(int)
    picture = image.read(*corner, *pixels / scale, *pixels).astype(np.float32)
    picture = uniform_filter(picture, int(0.45 * pitch * scale) * 2 + 1, axes=(0, 1))
    places = ((units.xy - corner) * scale - 0.5).T[::-1]
    return np.column_stack([map_coordinates(picture[..., at], places, order=1) for at in range(3)])


def _spatial_patterns(embedding: np.ndarray, ring: csr_matrix) -> np.ndarray:
    """Turn the embedding so that its axes run from smooth to noisy, and damp the noisy ones."""
    pairs = ring.tocoo()
    every = len(pairs.row) // 50_000 + 1
    steps = (embedding[pairs.row[::every]] - embedding[pairs.col[::every]]).astype(float)
    noise = steps.T @ steps / (2 * len(steps))
    noise += (0.05 * np.trace(noise) / len(noise) + 1e-9) * np.eye(len(noise))
    strength, axes = eigh(embedding.T.astype(float) @ embedding / len(embedding), noise)
    strength = strength.clip(1e-6)
    patterns = embedding @ axes / np.sqrt(strength)
    moran = ((ring @ patterns) * patterns).mean(axis=0).clip(0.02, 1)
    return _unit(patterns * strength**0.3 * moran)


class _Surroundings:
    """Each unit's nearest units, itself among them, in tables of one width."""

    def __init__(self, xy: np.ndarray) -> None:
        distance, self._nearest = KDTree(xy).query(xy, range(1, min(_NEAREST, len(xy)) + 1))
        apart = distance[:, 1:2][distance[:, 1:2] > 0]
        pitch = np.median(apart) if len(apart) else 1.0
        self._distance = (distance / pitch).astype(np.float32)
        self._x, self._y = ((xy[self._nearest] - xy[:, None]) / pitch).astype(np.float32).T.mT
        self._touching = (self._distance > 0) & (self._distance < _RING)
        self._touching[:, 0] = ~self._touching.any(axis=1)  # an island is its own neighbour
        self.ring = self._average(self._touching)

    def along_borders(self, patterns: np.ndarray) -> csr_matrix:
        """Weights that fall with distance, and faster in the direction in which tissue changes."""
        soft = self._blurred(patterns, 2)
        slopes = [self._matrix(step * self._touching) for step in (self._x, self._y)]
        dx, dy = (slope @ soft - soft * (slope @ np.ones((len(soft), 1), "f4")) for slope in slopes)
        tensor = np.column_stack([(a * b).sum(axis=1) for a, b in ((dx, dx), (dx, dy), (dy, dy))])
        tensor = self._blurred(tensor, 10)
        tensor /= tensor[:, :1] + tensor[:, 2:] + 1e-12
        xx, xy, yy = ((tensor[self._nearest] + tensor[:, None]) / 2).T.mT
        across = xx * self._x**2 + 2 * xy * self._x * self._y + yy * self._y**2

        guide, within = self._blurred(patterns, 1), self._distance < _REACH
        gap = np.column_stack([np.square(guide[k] - guide).sum(axis=1) for k in self._nearest.T])
        cost = _ACROSS * across + _UNLIKE * gap / (np.median(gap[within]) + 1e-9)
        return self._average(within * np.exp(-(cost + self._distance**2 / 8).clip(max=30)))

    def _blurred(self, values: np.ndarray, rounds: int) -> np.ndarray:
        for _ in range(rounds):
            values = 0.3 * values + 0.7 * (self.ring @ values)
        return values

    def _average(self, weights: np.ndarray) -> csr_matrix:
        return self._matrix(weights / weights.sum(axis=1, keepdims=True))

    def _matrix(self, weights: np.ndarray) -> csr_matrix:
        row, column = np.nonzero(weights)
        entries = (weights[row, column].astype(np.float32), (row, self._nearest[row, column]))
        return csr_matrix(entries, (len(weights), len(weights)))
