"""Open a whole slide. A slide is an AnnData of tiles x features, which starts with no tiles."""

from contextlib import nullcontext, suppress
from copy import deepcopy
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.io.pixel_size import check_given, stated_pixel_size
from pathlens.io.stain_check import note_stain, overrule_stain_check
from pathlens.section.images import open_pyramid
from pathlens.section.info import HIRES_SIDE, image_record
from pathlens.section.pyramid import Pyramid
from pathlens.section.scanner import scanner_file
from pathlens.section.stain import why_not_h_and_e
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, absolute, sampled_checksum, translate_read_errors
from pathlens.utils.progress import Progress
from pathlens.utils.slide_formats import dicom_files, dicom_folder

TILE_UM = 112.0
STAGE = "Opening the slide"
_LEAST_LIKENESS = 0.98  # between the thumbnails of two copies of one scan


def read_slide(
    path: StrPath,
    *,
    microns_per_pixel: float | None = None,
    stain_check: bool = True,
    progress: Progress | None = None,
) -> AnnData:
    """Open a whole slide, without cutting it into tiles yet.

    Parameters
    ----------
    path
        A file that OpenSlide reads, a folder of DICOM files, or a TIFF, JPEG or PNG image.
    microns_per_pixel
        Replaces the pixel size that the file states.
    stain_check
        With False, it is taken for H&E whatever its colours, as by `overrule_stain_check`.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        A slide with no rows, for `tile_slide` or `embed_slide`.

    Raises
    ------
    PixelSizeNeeded
        If neither the file nor `microns_per_pixel` gives a plausible pixel size.
    PathlensError
        If the file is damaged, or in a format that has to be converted first, such as Olympus VSI.

    Notes
    -----
    The result has `uns["pathlens"]["section"]`, `uns["pathlens"]["input_checksums"]`, and a
    thumbnail in `uns["spatial"]`.
    """
    progress = progress or Progress()
    progress.report(STAGE)
    place = absolute(path)
    file = slide_file(place)
    image = open_pyramid(file)
    size = stated_pixel_size(file) if microns_per_pixel is None else check_given(microns_per_pixel)
    slide = bare_slide(slide_name(place), size)
    record = keys.section_record(slide)
    record.update(image_record(file, 1.0))
    record["image_height"], record["image_width"] = image.shape
    slide.uns[keys.ROOT][keys.CHECKSUMS] = {file.name: f"sampled:{record['image_checksum']}"}
    take_thumbnail(slide, image, progress, rough=image.slow)
    if not stain_check:
        overrule_stain_check(slide)
    return slide


def slide_name(path: Path) -> str:
    """What a slide is called on the screen."""
    if folder := dicom_folder(path):
        return folder.name
    return path.name if path.suffix[1:].isdigit() else path.stem.removesuffix(".ome")


def bare_slide(name: str, microns_per_pixel: float) -> AnnData:
    """A slide with no image and no tiles."""
    record: keys.SectionRecord = {
        "name": name,
        "platform": "slide",
        "microns_per_pixel": microns_per_pixel,
        "pitch_um": TILE_UM,
        "spot_um": TILE_UM,
        "notes": [],
        "preview": "",
        "image_notes": [],
        "image_path": "",
        "not_h_and_e": "",
    }
    return _tiles(np.empty((0, 2)), np.empty((0, 2), int), {keys.ROOT: {keys.SECTION: record}})


def take_thumbnail(slide: AnnData, image: Pyramid, progress: Progress, rough: bool = False) -> None:
    """Keep a reduced copy, on which a result opens without the file, and judge the stain by it."""
    record = keys.section_record(slide)
    if rough:
        image = image.sketch()
    else:
        image.prepare(progress)
    pixels, factor = image.overview(HIRES_SIDE)
    factors = {
        "tissue_hires_scalef": factor,
        "spot_diameter_fullres": record["spot_um"] / record["microns_per_pixel"],
    }
    slide.uns[keys.IMAGES] = {
        record["name"]: {"images": {"hires": pixels}, "scalefactors": factors}
    }
    # A sketch can miss a small biopsy, so the stain is judged when it is tiled.
    reason = "" if rough else why_not_h_and_e(pixels)
    record.update({"preview": "hires", "rough_preview": rough, "not_h_and_e": reason})
    note_stain(slide)


def with_tiles(slide: AnnData, xy: np.ndarray, cells: np.ndarray, side_um: float) -> AnnData:
    """The same slide with other tiles: their centres in pixels, and their (column, row)."""
    tiles = _tiles(xy, cells, description(slide))
    record = keys.section_record(tiles)
    record["pitch_um"] = record["spot_um"] = float(side_um)
    record.pop("in_regions", None)
    for entry in tiles.uns.get(keys.IMAGES, {}).values():
        entry["scalefactors"]["spot_diameter_fullres"] = side_um / record["microns_per_pixel"]
    return _reviewed_as(slide, tiles)


def with_features(tiles: AnnData, features: np.ndarray, encoder: keys.EncoderRecord) -> AnnData:
    """The same tiles or spots with features, and without what was found from earlier ones."""
    uns = description(tiles)
    uns.setdefault(keys.ROOT, {})[keys.ENCODER] = encoder
    made = AnnData(
        features,
        obs=tiles.obs.filter([keys.ARRAY_ROW, keys.ARRAY_COL]).copy(),
        var=pd.DataFrame(index=[f"feature_{i}" for i in range(features.shape[1])]),
        obsm={keys.SPATIAL: np.array(tiles.obsm[keys.SPATIAL], np.float64)},
        uns=uns,
    )
    if keys.EXTENSION in keys.root(tiles):
        from pathlens.annotations.extension import carry_applied

        carry_applied(tiles, made)
    return _reviewed_as(tiles, made)


def _reviewed_as(old: AnnData, new: AnnData) -> AnnData:
    """A person's edits outlast other tiles and other features."""
    if keys.REVIEW in keys.root(old):
        from pathlens.annotations.domain_edits import carry_edits

        carry_edits(old, new)
    return new


def description(adata: AnnData) -> dict[str, Any]:
    """A copy of the part of `uns` that tells of the image, and not of any analysis."""
    stored = keys.root(adata)
    uns = {keys.ROOT: {key: stored[key] for key in (keys.SECTION, keys.CHECKSUMS) if key in stored}}
    if keys.IMAGES in adata.uns:
        uns[keys.IMAGES] = adata.uns[keys.IMAGES]
    return deepcopy(uns)


def relink_slide(slide: AnnData, path: Path, progress: Progress) -> None:
    """Point a saved result at its slide's new place. Any other slide is refused."""
    progress.report(STAGE)
    record, file = keys.section_record(slide), slide_file(path)
    if "image_checksum" not in record:
        raise PathlensError(
            f"The features of {record['name']} were imported without their slide. Open the slide, "
            "and import them again."
        )
    if sampled_checksum(file) != record["image_checksum"] and not _same_scan(slide, file, progress):
        name = PureWindowsPath(record["image_path"]).name  # either kind of slash
        which = f"was called {name}" if name else f"has {record['image_bytes']:,} bytes"
        raise PathlensError(
            f"{path.name} is not the slide that these tiles were cut from. Choose the file that "
            f"{which}."
        )
    record.update(image_record(file, 1.0))


def rescale_slide(slide: AnnData, microns_per_pixel: float) -> None:
    """Correct a saved slide's pixel size. Its tiles keep their pixels, so their microns change."""
    record = keys.section_record(slide)
    factor = check_given(microns_per_pixel) / record["microns_per_pixel"]
    if factor == 1:
        return
    record["pitch_um"] *= factor
    record["spot_um"] *= factor
    record.update({"microns_per_pixel": float(microns_per_pixel), "notes": []})
    encoder: keys.EncoderRecord = keys.root(slide).get(keys.ENCODER, {})
    if encoder.get("tile_um"):
        encoder["tile_um"] *= factor
        encoder["seen_mpp"] *= factor
        encoder["tile"] = f"{encoder['tile_um']:.4g} µm"


def slide_file(path: Path) -> Path:
    """The file to open. OpenSlide finds a DICOM slide's other levels from any one of its files."""
    if (folder := dicom_folder(path)) is None:
        return path
    with translate_read_errors(path, "a slide"):
        series: dict[str, Path] = {}
        for file in dicom_files(folder):
            # An export may hold reports and other DICOM too.
            with suppress(PathlensError), scanner_file(file) or nullcontext() as slide:
                if slide:
                    series.setdefault(slide.properties["openslide.quickhash-1"], file)
            if len(series) > 1:
                raise PathlensError(
                    f"{path.name} holds several slides. Open a file of one of them."
                )
    if not series:
        raise PathlensError(f"{path.name} is a folder with no DICOM slide. Open a slide's file.")
    return series.popitem()[1]


def _same_scan(slide: AnnData, file: Path, progress: Progress) -> bool:
    """Whether a file of other bytes, such as a copy without its label, has the same pixels."""
    record, image = keys.section_record(slide), open_pyramid(file)
    if image.shape != (record["image_height"], record["image_width"]):
        return False
    if record["rough_preview"]:
        image = image.sketch()
    image.prepare(progress)
    kept = slide.uns[keys.IMAGES][record["name"]]["images"]["hires"][::2, ::2, 1].ravel()
    seen = image.overview(HIRES_SIDE)[0][::2, ::2, 1].ravel()
    return bool(kept.std() and seen.std() and np.corrcoef(kept, seen)[0, 1] > _LEAST_LIKENESS)


def _tiles(xy: np.ndarray, cells: np.ndarray, uns: dict[str, Any]) -> AnnData:
    names = pd.Index([f"tile_{x:.0f}_{y:.0f}" for x, y in xy.tolist()], dtype=object)
    obs = pd.DataFrame({keys.ARRAY_ROW: cells[:, 1], keys.ARRAY_COL: cells[:, 0]}, names)
    return AnnData(np.empty((len(xy), 0), np.float32), obs, obsm={keys.SPATIAL: xy}, uns=uns)
