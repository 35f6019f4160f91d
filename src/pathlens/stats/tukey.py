"""The studentized range for many values at once. scipy integrates each in some 10 ms."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import log_ndtr, logsumexp

_WIDEST = 60.0  # the chance of a wider range is below the smallest float


def studentized_range_sf(q: np.ndarray, groups: int, freedom: int) -> np.ndarray:
    """The chance that the studentized range of `groups` means exceeds each `q`."""
    # The range of normal values, given the largest of them, which lies near half the range.
    width = _WIDEST * np.linspace(0, 1, 400)[:, None] ** 2
    top = width / 2 + np.linspace(-9, 9, 181)
    below = np.exp(log_ndtr(top - width) - log_ndtr(top)).clip(1e-300, 1 - 1e-16)
    density = (groups - 1) * log_ndtr(top) - top**2 / 2
    tail = logsumexp(density + np.log(-np.expm1((groups - 1) * np.log1p(-below))), axis=1)
    of_range = CubicSpline(width.ravel(), tail - tail[0])

    # Averaged over the logarithm of the estimated spread, about the value that matters most.
    grid = np.linspace(0, np.log1p(1e4), 600)
    ratio = np.expm1(grid)[:, None]
    reach = 9 / np.sqrt(2 * freedom)
    offsets = np.linspace(-reach - 20 / freedom, reach, 400)
    spread = offsets - 0.5 * np.log1p(ratio**2 / (2 * freedom))
    chances = of_range(np.minimum(ratio * np.exp(spread), _WIDEST))
    tail = logsumexp(freedom * (spread - np.exp(2 * spread) / 2) + chances, axis=1)
    logs = CubicSpline(grid, tail - tail[0])(np.minimum(np.log1p(q), grid[-1]))
    return np.exp(np.minimum(logs, 0))
