"""From marked units to every unit's class: a Gaussian process, and a mixture that teaches itself.

The numbers here were fitted on public sections, as docs/teach.md describes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

if TYPE_CHECKING:
    from pathlens.progress import Progress
    from pathlens.review.extend_tissue import Tissue

STAGE = "Extending the annotations"
_ROUNDS = 8
_ANCHORS, _ANCHORS_EACH = 300, 30
_AMPLE = 10  # marks of one class


class Weights(NamedTuple):
    """How much each kind of evidence counts."""

    by_patterns: float
    by_place: float
    by_stain: float
    by_embedding: float
    """With the three above, the kernels' shares, in proportion."""
    noise: float
    process: float
    feedback: float
    """Pulls the classes back to the marks, where the other terms contradict those."""
    size: float
    """People mark classes about equally often, but a spot is likelier to be of a large one."""
    crowding: float
    """Many marks on a small class suggest that little of it is left to find."""
    neighbours: float
    near: float
    far: float
    """With `near`, the weights of the two mixtures."""
    ridge: float
    tail: float
    """The gap in log-likelihood past which a mixture's say grows only slowly."""
    least: float
    """Added to each class's size, as a share of the mean, so that a small one is not swallowed."""


# In the order of `Weights`.
_LAYERS = (0.56, 0.00074, 0.22, 0.074, 0.038, 13, 11, 9.1, 89, 4, 0.43, 1.5, 0.00048, 340, 0.045)
_PATCHES = (0.33, 0.14, 0.84, 0.012, 0.059, 15, 3.3, 4.5, 3.7, 6.9, 1.2, 0.53, 0.27, 1.9, 0.22)
_SMALL = (4.1e-05, 0.16, 0.31, 0.87, 0.26, 46, 0.14, 7.2, 0.21, 3.4, 0.082, 0.022, 0.017, 7.5, 0.12)
# Factors for marks that lie side by side, which say less than their number suggests.
_IF_DRAWN = (0.035, 0.0073, 1.7, 36, 6.5, 0.74, 0.85, 0.36, 0.14, 0.048, 18, 1.9, 9.3, 2.3, 0.85)
_KERNELS = ((0.72, "near", 0.0089), (0.26, "place", 9), (0.002, "stain", 0.044), (0, "own", 0.25))
"""Each adds the squared distances in `Tissue.far` and in one other view, with these weights."""


class Spread:
    """`marks` has each unit's class, or -1. Every class from 0 up has a mark."""

    def __init__(self, tissue: Tissue, marks: np.ndarray, progress: Progress) -> None:
        self.tissue, self.marks = tissue, marks
        self._known = (marks[:, None] == np.arange(marks.max() + 1)).astype(np.float32)
        self.anchors = _anchors(tissue.place, marks)
        self.drawn = self._side_by_side()
        """From 0 for scattered marks to 1 for drawn regions."""
        self.weights = self._choose_weights()
        progress.report(STAGE)
        self.likeness = self.kernel(slice(None), self.anchors)
        # Each class has the same say, however often it was marked.
        fellows = np.bincount(marks[self.anchors])[marks[self.anchors]]
        noise = np.diag(self.weights.noise * fellows / fellows.mean())
        self.inverse = np.linalg.inv(self.likeness[self.anchors] + noise)
        self.scores = self._settle(progress)
        """Units x classes; the highest wins."""

    @property
    def shares(self) -> np.ndarray:
        """The scores as rows that sum to 1, in which a marked unit has its mark."""
        return np.where((self.marks >= 0)[:, None], self._known, _shares(self.scores))

    def kernel(self, rows: np.ndarray | slice, columns: np.ndarray) -> np.ndarray:
        """How alike some units are to some others, from 0 to 1."""
        tissue, shares = self.tissue, self.weights[: len(_KERNELS)]
        far = _gaps(tissue.far[rows], tissue.far[columns])
        total = np.zeros_like(far)
        for share, (of_far, name, of_view) in zip(shares, _KERNELS, strict=True):
            view = getattr(tissue, name)
            gap = np.sqrt(of_far * far + of_view * _gaps(view[rows], view[columns]))
            total += share / sum(shares) * np.exp(-gap.clip(max=30))
        return total

    def _side_by_side(self) -> float:
        smoother, marked = self.tissue.smoother, self.marks >= 0
        own = smoother.diagonal()[marked]
        around = ((smoother @ self._known) * self._known).sum(axis=1)[marked]
        return float(np.clip((np.mean((around - own) / (1 - own + 1e-6)) - 0.25) / 0.3, 0, 1))

    def _choose_weights(self) -> Weights:
        """Blend the sets of weights by what the tissue and the marks are like."""
        small = np.clip(np.log(2000 / len(self.marks)) / np.log(2.5), 0, 1)
        patchy = expit(16 * np.log(self.tissue.programmes / 6.8 + 1e-9))
        powers = ((1 - small) * (1 - patchy), (1 - small) * patchy, small, self.drawn)
        sets = np.log([_LAYERS, _PATCHES, _SMALL, _IF_DRAWN])
        blend = Weights(*np.exp(np.dot(powers, sets)).tolist())
        # Few marks say little of the classes' sizes.
        ample = float(self._known.sum(axis=0).clip(max=_AMPLE).mean()) / _AMPLE
        return blend._replace(size=blend.size * ample**0.85, crowding=blend.crowding * ample**1.7)

    def _from_marks(self, at_anchors: np.ndarray) -> np.ndarray:
        return self.likeness @ (self.inverse @ at_anchors).astype(np.float32)

    def _settle(self, progress: Progress) -> np.ndarray:
        tissue, weights, marked = self.tissue, self.weights, self.marks >= 0
        wanted = self._known[self.anchors]
        crowd = weights.crowding * wanted.sum(axis=0).clip(max=_AMPLE)
        process = weights.process * self._from_marks(wanted - 1 / wanted.shape[1])
        members = _shares(process)
        for done in range(_ROUNDS):
            progress.report(STAGE, done, _ROUNDS)
            members[marked] = self._known[marked]
            sizes = members.sum(axis=0) + weights.least * len(members) / wanted.shape[1]
            scores = weights.neighbours * (tissue.smoother @ members)
            scores += weights.size * np.log(sizes) - crowd / sizes
            scores += weights.near * _mixture(tissue.near, members, weights)
            scores += weights.far * _mixture(tissue.far, members, weights)
            missed = wanted - _shares(scores[self.anchors])
            scores += process + weights.feedback * self._from_marks(missed)
            members = 0.3 * members + 0.7 * _shares(scores)
        return scores


def _shares(scores: np.ndarray) -> np.ndarray:
    """The floor keeps denormal numbers out, which would slow every product down."""
    return softmax((scores - scores.max(axis=1, keepdims=True)).clip(-30), axis=1)


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared distances. In single precision, the kernels would not stay positive definite."""
    return cdist(first, second, "sqeuclidean").astype(np.float32)


def _mixture(view: np.ndarray, members: np.ndarray, weights: Weights) -> np.ndarray:
    """Log-likelihoods under Gaussians with one shared covariance, with the best class at 0."""
    sizes = members.sum(axis=0, dtype=float)[:, None]
    precise = view.astype(float)
    means = members.T @ precise / sizes
    within = (precise.T @ precise - means.T @ (means * sizes)) / len(view)
    within += (weights.ridge * np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    slopes = np.linalg.solve(within, means.T)
    fit = precise @ slopes - (means * slopes.T).sum(axis=1) / 2
    return -weights.tail * np.log1p((fit.max(axis=1, keepdims=True) - fit) / weights.tail)


def _anchors(place: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """A few marks of each class, far apart, so that one click counts beside a large drawing."""
    most = int(np.clip(_ANCHORS // (marks.max() + 1), 2, _ANCHORS_EACH))
    chosen = []
    for code in range(marks.max() + 1):
        own = np.flatnonzero(marks == code)
        gap = np.full(len(own), np.inf)
        for _ in range(min(most, len(own))):
            chosen.append(own[at := gap.argmax()])
            gap = np.minimum(gap, np.square(place[own] - place[own[at]]).sum(axis=1))
            gap[at] = -1
    return np.array(chosen)
