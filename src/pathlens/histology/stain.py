"""Tell glass, H&E and ink apart by colour, and focus by fine detail.

Colours are compared as optical densities against the glass, in which stains add up and the lamp's
tint drops out. Eosin absorbs green; haematoxylin absorbs green and red about equally.
"""

import numpy as np
from PIL import Image

_WHITE = np.full(3, 245, np.float32)
_GLANCE_SIDE = 700
_LOG = np.log(np.arange(256, dtype=np.float32) + 4)  # the 4 keeps noise in black from being colour
_FAINTEST = 0.04  # the least density of tissue, and the least by which green leads another channel
_LEAST_COLOUR = 0.02


def glass_colour(overview: np.ndarray) -> np.ndarray:
    """The colour of empty glass: pale and featureless. A field full of tissue gets a white."""
    blocks = _blocks(_glance(overview), 4)
    low, high = blocks.min(axis=2), blocks.max(axis=2)
    flat = (high - low).max(axis=2) <= 5
    empty = flat & (low.min(axis=2) > 160) & (np.ptp(high, axis=2) < 36)
    scanned = empty & (low.min(axis=2) < 254)  # pure white is where nothing was scanned
    if scanned.sum() <= 0.04 * scanned.size:
        return _WHITE
    return np.median(high[scanned], axis=0).astype(np.float32)


def density(pixels: np.ndarray, glass: np.ndarray) -> np.ndarray:
    """The optical densities of RGB uint8 pixels, with red, green and blue on the first axis."""
    lamp = np.log(glass + 4).reshape(3, *[1] * (pixels.ndim - 1))
    return lamp - _LOG[np.moveaxis(pixels, -1, 0)]


def stained(densities: np.ndarray) -> np.ndarray:
    """Where something coloured lies on the glass. Shadows and dust are grey."""
    red, green, blue = densities
    return (green > _FAINTEST) & (green - np.minimum(red, blue) > _LEAST_COLOUR + 0.08 * green)


def inked(densities: np.ndarray) -> np.ndarray:
    """Where the colour is one that haematoxylin and eosin cannot mix."""
    red, green, blue = densities
    blue_or_green = red > 1.25 * green + 0.08
    lime = (blue > green + 0.08) & (red > green)
    black = (green > 0.7) & (np.minimum(red, blue) > 0.72 * green)
    scarlet = (green > 0.55) & (blue > 0.78 * green)
    return blue_or_green | lime | black | scarlet


def objection(overview: np.ndarray) -> str:
    """Why an image is not brightfield H&E, as the end of a sentence; empty if it is."""
    pixels = _glance(overview)
    lit = pixels.max(axis=2) > 20  # some scans are black around the tissue
    if lit.mean() < 0.01 or (pixels[lit].min(axis=1) > 40).mean() < 0.5:
        return "it is dark, as a fluorescence image is"
    densities = density(pixels, glass_colour(pixels))[:, lit]
    coloured = (np.ptp(densities, axis=0) > 0.06) & (densities.max(axis=0) > 0.1)
    if coloured.mean() < 1e-4:
        return "it is grey or blank"
    red, green, blue = rest = densities[:, coloured & ~inked(densities)]
    eosin = (green > 1.1 * red) & (blue < 0.8 * green)
    # A small biopsy may lie in a ring of ink that is many times its size.
    if eosin.sum() < max(0.4 * rest.shape[1], 0.02 * coloured.sum()):
        return "its colours are not the pink and purple of that stain"
    return ""


def focus(tile: np.ndarray) -> float:
    """How much of a tile's contrast lies in its finest detail. Blur takes that away first."""
    green = _LOG[tile[..., 1]]
    fine = _curvature(green, 1)
    return float(fine / (_curvature(green, 3) + 0.03))


def _curvature(values: np.ndarray, reach: int) -> float:
    near, far = slice(reach, -reach), 2 * reach
    around = values[:-far, near] + values[far:, near] + values[near, :-far] + values[near, far:]
    return float(np.abs(around - 4 * values[near, near]).mean())


def _glance(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).reduce(-(-max(pixels.shape) // _GLANCE_SIDE)))


def _blocks(pixels: np.ndarray, side: int) -> np.ndarray:
    """As (rows, columns, the pixels of a block, 3)."""
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    whole = pixels[: rows * side, : columns * side].reshape(rows, side, columns, side, 3)
    return whole.swapaxes(1, 2).reshape(rows, columns, side * side, 3)
