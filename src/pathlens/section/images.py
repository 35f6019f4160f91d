"""Open image files as pyramids: slides through OpenSlide, TIFF through tifffile, else Pillow."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile

from pathlens.section.pyramid import Plane, Pyramid, to_rgb
from pathlens.section.scanner import RegionReader, scanner_file
from pathlens.utils import limits
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import file_version, open_binary, translate_read_errors
from pathlens.utils.slide_formats import dicom_files, is_dicom

_SEGMENT_CACHE_BYTES = 128 * 2**20
_UNLIMITED_FORMATS = (JpegImageFile, PngImageFile, TiffImageFile, BmpImageFile, Jpeg2KImageFile)
_LIMIT_LIFTED = Lock()
_PHOTOGRAPHS = ("label", "macro", "overview", "thumbnail")


def open_pyramid(path: Path) -> Pyramid:
    """Open an image file. The last two are kept open, so that asking again costs nothing."""
    with translate_read_errors(path, "an image"):
        return _open(path, *image_version(path))


def close_images() -> None:
    """Let go of the files that are kept open, so that deleting one frees its space."""
    _open.cache_clear()


def image_version(path: Path) -> list[tuple[int, int, int]]:
    """Changes when an image does. MIRAX and DICOM slides keep their pixels in other files."""
    files = [path]
    if path.suffix.lower() == ".mrxs":
        files += sorted(path.with_suffix("").glob("*"))
    elif is_dicom(path):
        files += dicom_files(path.parent)
    return [file_version(file) for file in files]


def is_tiff(path: Path) -> bool:
    """Whatever the file's suffix."""
    with path.open("rb") as file:
        return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def main_series(tiff: Any) -> Any:
    """A TIFF's largest image. That of a small scan may be smaller than the slide's photograph."""
    return max(tiff.series, key=lambda s: (s.name.lower() not in _PHOTOGRAPHS, s.size))


def read_pixels(path: Path) -> np.ndarray:
    """Read a small image whole, as RGB uint8."""
    with translate_read_errors(path, "an image"):
        return np.array(to_rgb(np.asarray(_decode(path))))


@lru_cache(maxsize=2)
def _open(path: Path, *_version: object) -> Pyramid:
    planes = _slide_planes(path)
    if planes is None and is_tiff(path):
        planes = _tiff_planes(path)
    if planes is None:
        image = _decode(path)
        planes = [Plane(image.height, image.width, partial(_crop, image))]
    if max(planes[0].height, planes[0].width) > limits.MAX_IMAGE_SIDE:
        raise PathlensError(
            f"{path.name} is over {limits.MAX_IMAGE_SIDE:,} pixels across, which is the limit. "
            "Export the capture area alone."
        )
    return Pyramid(planes)


def _check_decodable(path: Path, pixels: int) -> None:
    if pixels > limits.MAX_DECODED_PIXELS:
        raise PathlensError(
            f"{path.name} has {pixels:,} pixels in one piece, and the limit is "
            f"{limits.MAX_DECODED_PIXELS:,}. Save it as a tiled TIFF."
        )


def open_undecoded(file: IO[bytes]) -> Image.Image:
    """As `Image.open`, without its limit on pixels, which is below an ordinary section scan.

    That limit belongs to the whole process, so it is lifted only while a header is read.
    """
    with _LIMIT_LIFTED:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            for kind in _UNLIMITED_FORMATS:
                with suppress(SyntaxError):  # Pillow's word for a file of another format
                    file.seek(0)
                    return kind(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    return Image.open(file)


def _decode(path: Path) -> Image.Image:
    with open_binary(path) as file:
        try:
            image = open_undecoded(file)
        except Image.DecompressionBombError as error:
            raise PathlensError(f"{path.name} is too large. Save it as a tiled TIFF.") from error
        _check_decodable(path, image.width * image.height)
        if isinstance(image, TiffImageFile):
            # Pillow applies its limit again if it has to allocate a TIFF's pixels itself.
            stored = image.tag_v2[IMAGEWIDTH], image.tag_v2[IMAGELENGTH]
            image.im = Image.new(image.mode, stored, None).im
        image.load()
    return image if image.mode in ("RGB", "RGBA", "L", "I;16") else image.convert("RGBA")


def _crop(image: Image.Image, top: int, bottom: int, left: int, right: int) -> np.ndarray:
    return to_rgb(np.asarray(image.crop((left, top, right, bottom))))


def _slide_planes(path: Path) -> list[Plane] | None:
    if (slide := scanner_file(path)) is None:
        return None
    reader = RegionReader(path, slide)
    planes = [
        Plane(height, width, partial(reader.fetch, level), reader.steps[level])
        for level, (width, height) in enumerate(slide.level_dimensions)
    ]
    if slide.properties["openslide.vendor"] == "aperio":
        from tifffile import COMPRESSION, TiffFile

        # Its finest level is a plain TIFF page, which we read three times as fast as OpenSlide.
        with TiffFile(path) as tiff:
            if (page := tiff.pages.first).compression == COMPRESSION.JPEG:
                direct = partial(_fetch_pages, path, [_TiffPage(path, page)], 0)
                planes[0] = replace(planes[0], fetch=direct)
    return planes


def _tiff_planes(path: Path) -> list[Plane] | None:
    from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

    with TiffFile(path) as tiff:
        series = main_series(tiff)
        first = series.keyframe
        if first.photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK) and (
            first.photometric != PHOTOMETRIC.YCBCR or first.compression != COMPRESSION.JPEG
        ):
            return None  # palettes and other colour spaces are left to Pillow
        # Red, green and blue may be three pages; of any other stack, the first page is shown.
        n_pages = 3 if first.samplesperpixel == 1 and len(series.pages) == 3 else 1
        levels = _levels(tiff, series)
        planes, spare = [], _spare_bits(_TiffPage(path, levels[-1].pages[0]))
        for level in levels:
            pages = [_TiffPage(path, page) for page in list(level.pages)[:n_pages]]
            height, width = level.keyframe.imagelength, level.keyframe.imagewidth
            step = first.imagewidth / width
            if abs(first.imagewidth / round(step) - width) < 1:
                step = round(step)
            planes.append(Plane(height, width, partial(_fetch_pages, path, pages, spare), step))
    return planes


def _levels(tiff: Any, series: Any) -> list[Any]:
    """tifffile joins levels that are 2 to 4 times apart. OpenSlide takes any tiled, reduced one."""
    first = series.keyframe
    levels = {level.keyframe.imagewidth: level for level in series.levels}
    for level in (level for other in tiff.series for level in other.levels):
        page = level.keyframe
        expected = first.imagelength * page.imagewidth / first.imagewidth
        alike = page.samplesperpixel == first.samplesperpixel and page.dtype == first.dtype
        if page.is_reduced and page.is_tiled and alike and abs(page.imagelength - expected) < 2:
            levels.setdefault(page.imagewidth, level)
    return [levels[width] for width in sorted(levels, reverse=True)]


def _spare_bits(page: "_TiffPage") -> int:
    """How many of 16 bits are unused. A 12-bit camera's image would otherwise show as black."""
    if page.dtype.newbyteorder("=") != np.uint16:
        return 0
    _, _, height, width, _ = page.shape
    rows, columns = (np.linspace(0, max(size - 256, 0), 4, dtype=int) for size in (height, width))
    brightest = max(
        int(page.read(y, min(y + 256, height), x, min(x + 256, width)).max())
        for y, x in product(rows, columns)
    )
    return min(16 - brightest.bit_length(), 8)


class _TiffPage:
    """Reads boxes of one TIFF page. Decoded tiles or strips are cached, as patches share them."""

    def __init__(self, path: Path, page: Any) -> None:
        self._path = path
        self._offsets, self._sizes = page.dataoffsets, page.databytecounts
        if np.add(self._offsets, self._sizes).max() > path.stat().st_size:
            raise EOFError("it ends before its pixels do")
        key = page.keyframe
        self.shape = n_planes, _, height, width, n_samples = key.shaped
        self.dtype = key.dtype.newbyteorder(key.parent.byteorder)
        self._raw = key.is_contiguous and key.predictor == 1 and key.fillorder == 1
        self._rows, self._columns = (
            (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
        )
        self._grid = (n_planes, -(-height // self._rows), -(-width // self._columns))
        if not self._raw:
            _check_decodable(path, self._rows * self._columns)
        self._decode = partial(key.decode, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
        size = self._rows * self._columns * n_samples * self.dtype.itemsize
        self._segment = lru_cache(max(n_planes, _SEGMENT_CACHE_BYTES // size))(self._read_segment)

    def _read_segment(self, index: int) -> np.ndarray | None:
        if not self._sizes[index]:
            return None
        with self._path.open("rb") as file:
            file.seek(self._offsets[index])
            return self._decode(file.read(self._sizes[index]), index)[0][0]

    def read(self, top: int, bottom: int, left: int, right: int) -> np.ndarray:
        """The box as (rows, columns, samples)."""
        n_planes, *_, n_samples = self.shape
        if self._raw:
            stored = np.memmap(self._path, self.dtype, "r", self._offsets[0], self.shape)
            return np.concatenate(list(stored[:, 0, top:bottom, left:right]), axis=2)
        white = np.iinfo(self.dtype).max if self.dtype.kind in "ui" else 1
        out = np.full((bottom - top, right - left, n_planes, n_samples), white, self.dtype)
        for plane, y, x in product(
            range(n_planes),
            range(top - top % self._rows, bottom, self._rows),
            range(left - left % self._columns, right, self._columns),
        ):
            index = np.ravel_multi_index((plane, y // self._rows, x // self._columns), self._grid)
            if (segment := self._segment(int(index))) is not None:
                part = segment[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
                row, column = max(y - top, 0), max(x - left, 0)
                out[row : row + part.shape[0], column : column + part.shape[1], plane] = part
        return out.reshape(*out.shape[:2], -1)


def _fetch_pages(path: Path, pages: list[_TiffPage], spare: int, *box: int) -> np.ndarray:
    with translate_read_errors(path, "an image"):
        parts = [page.read(*box) for page in pages]
    pixels = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
    return to_rgb(np.minimum(pixels, 0xFFFF >> spare) << spare if spare else pixels)
