"""How sure an extension is, and where one more mark would help it most."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

if TYPE_CHECKING:
    from pathlens.review.extend_model import Spread

_SAMPLE, _CANDIDATES = 1500, 400


def confidence(spread: Spread) -> np.ndarray:
    """The chance that each unit's class is right.

    It rises with the class's lead over the next, and with the number of scattered marks. The lead
    is taken against the usual one, as the scores have no scale of their own.
    """
    second, first = np.sort(spread.scores, axis=1)[:, -2:].T
    lead = np.log1p((first - second) / (np.median(first - second) + 1e-6))
    each = len(spread.anchors) / spread.scores.shape[1]
    return expit(3.7 * lead + 0.35 * np.log(each) - 1.2 * spread.drawn - 1.15)


def most_useful(spread: Spread, count: int) -> list[int]:
    """Unmarked units that speak for much doubtful tissue, and not all for the same."""
    free, doubt = np.flatnonzero(spread.marks < 0), 1 - confidence(spread)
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
