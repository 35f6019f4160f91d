"""Tell glass, H&E and ink apart by colour, and focus by fine detail.

Colours are compared as optical densities against the glass, in which stains add up and the lamp's
tint drops out. Eosin absorbs green; haematoxylin absorbs green and red about equally.
"""

import numpy as np
from PIL import Image

_WHITE = np.full(3, 245, np.float32)
_THUMBNAIL_SIDE = 700
_LOG = np.log(np.arange(256, dtype=np.float32) + 4)  # the 4 keeps noise in black from being colour
_FAINTEST = 0.04  # the least density of tissue
_LEAST_COLOUR = 0.02
_GAP_UM = 14.0  # wider than a nucleus


def glass_colour(overview: np.ndarray) -> np.ndarray:
    """The colour of empty glass: pale and featureless. A field full of tissue gets a white."""
    pixels = _thumbnail(overview)
    low, high = _blocks(pixels, 4, np.minimum), _blocks(pixels, 4, np.maximum)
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


def stained(densities: np.ndarray, any_colour: bool = False) -> np.ndarray:
    """Where something coloured lies on the glass. Shadows and dust are grey, and fainter."""
    if any_colour:
        return densities.max(axis=0) > 2 * _FAINTEST
    red, green, blue = densities
    return (green > _FAINTEST) & (green - np.minimum(red, blue) > _LEAST_COLOUR + 0.08 * green)


def inked(densities: np.ndarray, darkest: float | np.ndarray) -> np.ndarray:
    """Where H&E cannot mix the colour, or where it takes more red than `darkest` without purple."""
    red, green, blue = densities
    blue_or_green = red > 1.3 * green + 0.1
    lime = (blue > green + 0.08) & (red > green)
    dark = (red > darkest) & (red > 0.65 * green)
    scarlet = (green > 0.7) & (blue > 0.72 * green) & (red < 0.5 * green)
    return blue_or_green | lime | dark | scarlet


def pen_share(tile: np.ndarray, glass: np.ndarray, microns_per_pixel: float) -> float:
    """The share of a tile under ink.

    Blue ink over eosin is as purple as a nucleus. But tissue lets light through between its nuclei
    and ink does not, so it is the lightest colour of each small square that is judged.
    """
    side = min(max(4, round(_GAP_UM / microns_per_pixel)), len(tile))
    _, green, blue = lightest = density(_blocks(tile, side, np.maximum), glass)
    darkest = 0.55 + 0.1 * min(microns_per_pixel, 8)  # coarse pixels fill the gaps in
    # Sheets of nuclei have no gaps either, so their own hue may be darker. No tissue is grey, but
    # a dim lamp is, so faint grey counts only where the glass was seen.
    nuclei = _nuclear(lightest)
    grey = (blue > 0.72 * green) & (glass != _WHITE).any()
    return float(inked(lightest, darkest * np.where(nuclei, 2, np.where(grey, 0.55, 1))).mean())


def why_not_h_and_e(overview: np.ndarray) -> str:
    """Why an image is not brightfield H&E, as the end of a sentence; empty if it is."""
    pixels = _thumbnail(overview)
    lit = pixels.max(axis=2) > 20  # some scans are black around the tissue
    if lit.mean() < 0.01 or (_dark(pixels[lit]) and not _densely_stained(pixels)):
        return "it is dark, as a fluorescence image is"
    red, green, blue = densities = density(pixels, glass_colour(pixels))
    coloured = lit & (np.ptp(densities, axis=0) > 0.06) & (densities.max(axis=0) > 0.1)
    if coloured.mean() < 1e-4:
        return "it is grey or blank"
    rest = coloured & ~inked(densities, np.where(_nuclear(densities), 2.6, 1.3))
    # Pink to violet. Beside DAB's brown, with no eosin, haematoxylin is sky blue.
    eosin = rest & (green > 0.95 * red) & (blue < 0.8 * green)
    scattered = (eosin[1:] & eosin[:-1]).sum() < 0.5 * eosin.sum()
    # A small biopsy may lie in a ring of ink that is many times its size.
    if scattered or eosin.sum() < max(0.35 * rest.sum(), 0.02 * coloured.sum()):
        return "its colours are not the pink and purple of that stain"
    return ""


def _nuclear(densities: np.ndarray) -> np.ndarray:
    """Where the hue is that of haematoxylin."""
    red, green, blue = densities
    return (blue > 0.42 * red) & (blue < 0.6 * green) & (red < 1.2 * green)


def _dark(colours: np.ndarray) -> bool:
    dimmest = colours.min(axis=1)
    return bool((dimmest > 40).mean() < 0.5 and (dimmest > 160).mean() < 0.05)


def _densely_stained(pixels: np.ndarray) -> bool:
    """Whether a dark image shows a lamp through dense tissue, and not dyes that glow.

    A stain absorbs some of every colour, so red, green and blue rise together, and thin places
    tend to the lamp's white. Fluorescent dyes add to black, each in its own colour and places.
    """
    colours = pixels.reshape(-1, 3).astype(np.float32)
    if (colours.max(axis=1) < 30).mean() > 0.08 or not colours.std(axis=0).all():
        return False
    red_green, red_blue, green_blue = np.asarray(np.corrcoef(colours.T))[np.triu_indices(3, 1)]
    light = colours.sum(axis=1)
    usual, thinnest = colours, colours[light >= np.percentile(light, 98)]
    paleness = [np.median(c.min(axis=1) / (c.max(axis=1) + 1)) for c in (usual, thinnest)]
    together = red_green > 0.5 and red_blue > 0.65 and green_blue > 0.88
    return bool(together and paleness[1] > paleness[0] + 0.1)


def detail(tile: np.ndarray) -> tuple[float, float]:
    """A tile's contrast over two pixels and over six. Blur takes the first away sooner."""
    green = _LOG[tile[..., 1]]
    return _curvature(green, 2), _curvature(green, 6)


def _curvature(values: np.ndarray, reach: int) -> float:
    near, far = slice(reach, -reach), 2 * reach
    around = values[:-far, near] + values[far:, near] + values[near, :-far] + values[near, far:]
    return float(np.abs(around - 4 * values[near, near]).mean())


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).reduce(-(-max(pixels.shape) // _THUMBNAIL_SIDE)))


def _blocks(pixels: np.ndarray, side: int, combine: np.ufunc) -> np.ndarray:
    """Combine each square of `side` pixels into one."""
    for axis in (0, 1):
        pixels = combine.reduceat(pixels, np.arange(0, pixels.shape[axis], side), axis)
    return pixels
