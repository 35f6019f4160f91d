"""Scanners' formats, through OpenSlide."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import plain_name, translate_read_errors
from pathlens.utils.slide_formats import BY_QUPATH, PICTURE_SUFFIXES, check_format, is_dicom

_GENERIC = "generic-tiff"
_UNKNOWN = "it does not know the file"


def scanner_file(path: Path) -> Any:
    """The file opened by OpenSlide if it is in a scanner's format, or None for any other image.

    A scanner's file that cannot be read is refused, as other readers would find its preview.
    """
    path.stat()  # so that a missing file is not told how to convert itself
    check_format(path)
    if plain_name(path).endswith(PICTURE_SUFFIXES):
        return None
    from openslide import OpenSlide, OpenSlideError

    vendor = OpenSlide.detect_format(path)
    if vendor is None:
        _check_needs_no_openslide(path, _UNKNOWN)
    # OpenSlide would miss the levels that a plain TIFF keeps in sub-directories, as OME-TIFF does.
    if vendor in (None, _GENERIC):
        return None
    try:
        return OpenSlide(path)
    except OpenSlideError as error:
        _check_needs_no_openslide(path, str(error).partition("\n")[0][:120])
        raise


def _check_needs_no_openslide(path: Path, cause: str) -> None:
    """Name the usual reason why OpenSlide fails on a format that nothing else here reads."""
    if path.suffix.lower() == ".mrxs":
        raise PathlensError(
            f"{path.name} is only the preview of a MIRAX slide, whose folder {path.stem} is "
            "missing or incomplete. Copy that folder whole, and put it beside the file."
        )
    if path.suffix.lower() == ".czi":
        raise PathlensError(
            f"{path.name} is a Zeiss CZI file that OpenSlide cannot read ({cause}). It may be "
            f"damaged, or compressed with JPEG XR. {BY_QUPATH}"
        )
    if cause == _UNKNOWN and is_dicom(path):
        raise PathlensError(
            f"{path.name} is damaged, or is DICOM of another kind than a whole slide. Export the "
            "slide again, as whole-slide DICOM or tiled TIFF."
        )


def scanned_origin(path: Path) -> tuple[float, float]:
    """The (x, y) of OpenSlide's bounds in level-0 pixels. Even a plain TIFF can have them."""
    if not plain_name(path).endswith(PICTURE_SUFFIXES):
        from openslide import OpenSlide, OpenSlideError

        with suppress(OpenSlideError), OpenSlide(path) as slide:
            x, y = (float(slide.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
            return x, y
    return 0.0, 0.0


class RegionReader:
    """Reads boxes of a slide from any thread, and outlives a damaged tile.

    After one error, an OpenSlide handle fails every later call, in all threads. So a read that
    fails is tried once more on a handle of its own, which replaces the shared one if it works.
    """

    def __init__(self, path: Path, slide: Any) -> None:
        self._path, self._slide = path, slide
        self.steps: tuple[float, ...] = slide.level_downsamples

    def fetch(self, level: int, top: int, bottom: int, left: int, right: int) -> np.ndarray:
        """A box of a level as RGB, with white where nothing was scanned."""
        from openslide import OpenSlide, OpenSlideError

        step = self.steps[level]
        box = (round(left * step), round(top * step)), level, (right - left, bottom - top)
        with translate_read_errors(self._path, "an image"):
            try:
                region = self._slide.read_region(*box)
            except OpenSlideError:
                fresh = OpenSlide(self._path)
                region = fresh.read_region(*box)
                self._slide = fresh  # the spoiled one closes when no thread holds it any more
        white = Image.new("RGB", region.size, "white")
        white.paste(region, mask=region)
        return np.asarray(white)
