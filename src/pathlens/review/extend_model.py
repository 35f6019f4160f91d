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


class Habit(NamedTuple):
    """How much each kind of evidence counts."""

    by_expression: float
    by_place: float
    by_stain: float
    """With the two above, the shares of the three kernels."""
    noise: float
    process: float
    feedback: float
    """Pulls the classes back to the marks, where the other terms contradict those."""
    size: float
    crowding: float
    """Many marks on a small class suggest that little of it is left to find."""
    neighbours: float
    near: float
    far: float
    """With `near`, the weights of the two mixtures."""
    ridge: float
    tail: float
    """The gap in log-likelihood past which a mixture's say grows only slowly."""


_LAYERS = Habit(0.865, 0.002, 0.133, 0.004, 7.0, 7.2, 5.6, 8.2, 3.4, 0.14, 1.06, 0.0003, 180)
_PATCHES = Habit(0.38, 0.207, 0.413, 0.017, 13.6, 2.4, 4.2, 4.7, 5.3, 0.5, 0.69, 0.22, 6)
_DRAWN = Habit(0.98, 0.002, 0.02, 0.69, 1.8, 3.6, 1.35, 0.9, 0.46, 4.3, 2.15, 0.11, 89)


class Spread:
    """`marks` has each unit's class, or -1. Every class from 0 up has a mark."""

    def __init__(self, tissue: Tissue, marks: np.ndarray, progress: Progress) -> None:
        self.tissue, self.marks = tissue, marks
        self._classes = np.eye(marks.max() + 1, dtype=np.float32)
        self.anchors = _anchors(tissue.place, marks)
        self.habit = self._choose_habit()
        progress.report(STAGE)
        self.likeness = self.kernel(slice(None), self.anchors)
        among = self.likeness[self.anchors] + self.habit.noise * np.eye(len(self.anchors))
        self.inverse = np.linalg.inv(among)
        self.scores = self._settle(progress)
        """Units x classes; the highest wins."""

    def kernel(self, rows: np.ndarray | slice, columns: np.ndarray) -> np.ndarray:
        """How alike some units are to some others, from 0 to 1."""
        parts = zip(self.habit, _kernels(self.tissue, rows, columns), strict=False)
        return sum((share * kernel for share, kernel in parts), np.float32(0))

    def _choose_habit(self) -> Habit:
        """Trust place and stain as far as they make the marks more likely than expression alone."""
        wanted = self._classes[self.marks[self.anchors]] - 1 / len(self._classes)

        def evidence(kernel: np.ndarray) -> float:
            among = kernel + 0.05 * np.eye(len(kernel))
            misfit = (np.linalg.solve(among, wanted) * wanted).sum()
            return -(np.log(misfit) + np.linalg.slogdet(among)[1] / len(among)) / 2

        kernels = _kernels(self.tissue, self.anchors, self.anchors)
        patchy = expit(100 * (evidence(np.mean(kernels, axis=0)) - evidence(kernels[0]) + 0.016))
        # Marks that lie side by side always favour place, and say less than their number suggests.
        marked = np.flatnonzero(self.marks >= 0)
        around = self.tissue.smoother @ (self._classes[self.marks] * (self.marks >= 0)[:, None])
        own = self.tissue.smoother.diagonal()[marked]
        together = np.mean((around[marked, self.marks[marked]] - own) / (1 - own + 1e-6))
        drawn = np.clip((together - 0.25) / 0.3, 0, 1)
        shares = ((1 - drawn) * (1 - patchy), (1 - drawn) * patchy, drawn)
        return Habit(*np.dot(shares, (_LAYERS, _PATCHES, _DRAWN)).tolist())

    def _from_marks(self, at_anchors: np.ndarray) -> np.ndarray:
        return self.likeness @ (self.inverse @ at_anchors).astype(np.float32)

    def _settle(self, progress: Progress) -> np.ndarray:
        tissue, habit, marked = self.tissue, self.habit, np.flatnonzero(self.marks >= 0)
        wanted = self._classes[self.marks[self.anchors]]
        crowd = habit.crowding * wanted.sum(axis=0).clip(max=10)
        process = habit.process * self._from_marks(wanted - 1 / len(self._classes))
        members = _shares(process)
        for done in range(_ROUNDS):
            progress.report(STAGE, done, _ROUNDS)
            members[marked] = self._classes[self.marks[marked]]
            sizes = members.sum(axis=0)
            scores = habit.neighbours * (tissue.smoother @ members)
            scores += habit.size * np.log(sizes) - crowd / sizes
            scores += habit.near * _mixture(tissue.near, members, habit)
            scores += habit.far * _mixture(tissue.far, members, habit)
            missed = wanted - _shares(scores[self.anchors])
            scores += process + habit.feedback * self._from_marks(missed)
            members = 0.3 * members + 0.7 * _shares(scores)
        return scores


def _shares(scores: np.ndarray) -> np.ndarray:
    """The floor keeps denormal numbers out, which would slow every product down."""
    return softmax((scores - scores.max(axis=1, keepdims=True)).clip(-30), axis=1)


def _kernels(tissue: Tissue, rows: np.ndarray | slice, columns: np.ndarray) -> list[np.ndarray]:
    """Likeness in expression; in expression and place; and in stain."""
    far = _gaps(tissue.far[rows], tissue.far[columns])
    return [
        np.exp(-np.sqrt(of_far * far + weight * _gaps(view[rows], view[columns])).clip(max=30))
        for of_far, weight, view in (
            (1.09, 0.2, tissue.near),
            (1.38, 15.0, tissue.place),
            (0.05, 0.29, tissue.stain),
        )
    ]


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared distances. In single precision, the kernels would not stay positive definite."""
    return cdist(first, second, "sqeuclidean").astype(np.float32)


def _mixture(view: np.ndarray, members: np.ndarray, habit: Habit) -> np.ndarray:
    """Log-likelihoods under Gaussians with one shared covariance, with the best class at 0."""
    sizes = members.sum(axis=0, dtype=float)[:, None]
    precise = view.astype(float)
    means = members.T @ precise / sizes
    within = (precise.T @ precise - means.T @ (means * sizes)) / len(view)
    within += (habit.ridge * np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    slopes = np.linalg.solve(within, means.T)
    fit = precise @ slopes - (means * slopes.T).sum(axis=1) / 2
    return -habit.tail * np.log1p((fit.max(axis=1, keepdims=True) - fit) / habit.tail)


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
