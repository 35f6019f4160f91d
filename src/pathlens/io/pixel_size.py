"""The pixel size that a slide's file states. It is never guessed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pathlens.section.images import is_tiff, main_series, open_undecoded
from pathlens.section.scanner import scanner_file
from pathlens.utils.errors import PixelSizeNeeded
from pathlens.utils.files import open_binary, translate_read_errors

FINEST, COARSEST = 0.05, 50.0
"""The microns per pixel that a picture of tissue can have."""
# Any program writes a resolution tag, for print: 1,200 dots an inch would pass as 21 µm.
_COARSEST_TAG = 20.0
_INCH = 25_400.0
_TIFF_UNITS = {2: _INCH, 3: 1e4, 4: 1e3, 5: 1.0}
_UNITS = {"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6} | dict.fromkeys(
    ("um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "\\u00b5m", "micron", "microns"), 1.0
)
_REMEDY = "Give the microns per pixel (--mpp), which the scanner's software shows."

Stated = tuple[float, float, float]
"""A pixel's width and height in microns, and the largest that is believed from that source."""


def check_given(size: float) -> float:
    """Refuse a pixel size that no slide has."""
    if not FINEST <= size <= COARSEST:
        raise PixelSizeNeeded(
            f"{size:g} µm is not a plausible pixel size. Give the microns per pixel as a number "
            f"from {FINEST:g} to {COARSEST:g}."
        )
    return float(size)


def stated_pixel_size(path: Path) -> float:
    """The microns per level-0 pixel, or `PixelSizeNeeded`."""
    with translate_read_errors(path, "an image"):
        stated = _stated(path)
    if stated is None:
        raise PixelSizeNeeded(f"{path.name} does not state its pixel size. {_REMEDY}")
    across, down, coarsest = stated
    if not FINEST <= across <= coarsest:
        raise PixelSizeNeeded(
            f"{path.name} states a pixel size of {across:.4g} µm, which is not a microscope's. "
            + _REMEDY
        )
    if not abs(down / across - 1) < 0.03:
        raise PixelSizeNeeded(
            f"{path.name} states pixels that are not square ({across:.3g} by {down:.3g} µm). "
            + _REMEDY
        )
    return (across + down) / 2


def _stated(path: Path) -> Stated | None:
    if slide := scanner_file(path):
        with slide:
            across, down = (slide.properties.get(f"openslide.mpp-{axis}") for axis in "xy")
        return (float(across), float(down or across), COARSEST) if across else None
    if is_tiff(path):
        return _of_tiff(path)
    with open_binary(path) as file:
        return _of_tag(open_undecoded(file).info.get("dpi", (0, 0)), _INCH)


def _of_tiff(path: Path) -> Stated | None:
    from defusedxml.ElementTree import fromstring
    from tifffile import TiffFile

    with TiffFile(path) as tiff:
        page = main_series(tiff).keyframe
        if tiff.ome_metadata:
            for pixels in fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels"):
                if int(pixels.get("SizeX")) == page.imagewidth and pixels.get("PhysicalSizeX"):
                    return _of_ome(pixels.attrib, "X"), _of_ome(pixels.attrib, "Y"), COARSEST
        named = str((tiff.imagej_metadata or {}).get("unit")).lower()
        return _of_tag(page.resolution, _UNITS.get(named) or _TIFF_UNITS.get(page.resolutionunit))


def _of_ome(pixels: Mapping[str, str], axis: str) -> float:
    key = f"PhysicalSize{axis}" if f"PhysicalSize{axis}" in pixels else "PhysicalSizeX"
    return float(pixels[key]) * _UNITS.get(pixels.get(f"{key}Unit", "um"), 0.0)


def _of_tag(dots: Any, microns: float | None) -> Stated | None:
    across, down = map(float, dots)
    if not microns or not across > 0 or not down > 0 or across == 1 != microns:
        return None  # one dot for each inch or centimetre is how TIFF writers say "unknown"
    return microns / across, microns / down, _COARSEST_TAG
