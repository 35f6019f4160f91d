"""How sure an extension is, and where one more mark would help it most."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

if TYPE_CHECKING:
    from pathlens.review.extend_model import Spread

_SAMPLE, _CANDIDATES = 1500, 400


def chances(spread: Spread) -> np.ndarray:
    """Units x classes, with rows that sum to 1."""
    return softmax(spread.scores / 3, axis=1)


def most_useful(spread: Spread, doubt: np.ndarray, count: int) -> list[int]:
    """Unmarked units that speak for much doubtful tissue, and not all for the same."""
    free = np.flatnonzero(spread.marks < 0)
    sample = np.random.default_rng(0).permutation(free)[:_SAMPLE]
    picks = np.argsort(-doubt[sample], kind="stable")[:_CANDIDATES]
    likeness = spread.likeness[sample]
    # What the marks so far leave open: the process's covariance between sample and candidates.
    shared = spread.kernel(sample, sample[picks]) - likeness @ spread.inverse @ likeness[picks].T
    chosen: list[int] = []
    for _ in range(min(count, len(picks))):
        own = shared[picks, np.arange(len(picks))].clip(0) + 0.05
        gain = doubt[sample[picks]] * (doubt[sample] @ shared**2) / own
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        shared -= np.outer(shared[:, best], shared[picks[best]]) / own[best]
    return sample[picks[chosen]].tolist()
