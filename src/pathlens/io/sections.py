"""Read a section from wherever people have it."""

import math
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from anndata import AnnData

from pathlens.io.anndata_sections import read_anndata
from pathlens.io.completion import STAGE
from pathlens.io.folders import read_folder
from pathlens.io.pixel_size import stated_pixel_size
from pathlens.io.slides import relink_slide
from pathlens.io.unpacking import open_sample
from pathlens.section.geometry import UNCERTAIN_SIZE_NOTES
from pathlens.section.info import attach_image, open_image, set_pixel_size
from pathlens.section.info import section_info as section_info  # `pathlens.io` offers it too
from pathlens.section.stored import is_result, is_slide
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import (
    StrPath,
    absolute,
)
from pathlens.utils.progress import Progress

_SHARED_NAMES = "Names of domains were taken from the sections that were fitted with this one."


def read_section(
    path: StrPath,
    *,
    image: StrPath | None = None,
    microns_per_pixel: float | None = None,
    sample: str | None = None,
    swap_axes: bool | None = None,
    progress: Progress | None = None,
) -> AnnData:
    """Read a Space Ranger or GEO folder, a legacy ST table, an .h5ad file or a Zarr store.

    Parameters
    ----------
    path
        The folder, an archive of it (.zip, .tar or .tar.gz), or any file of the section but an
        image.
    image
        The full-resolution H&E, or the new place of a saved result's slide.
    microns_per_pixel
        Replaces the measured size of a full-resolution pixel.
    sample
        One of several samples, a Visium HD bin size such as "16", or "cells" for segmented cells.
        The default bins are 8 µm, or the next larger.
    swap_axes
        Whether to exchange the source's x and y. By default, those of an .h5ad file or a store are
        exchanged if its image shows that they must be, and a note says so.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        The spots on the tissue, by genes. A saved result comes back whole. `section_info` gives the
        scale, and notes on what was left out. One of a joint fit also gets the names and colours
        that its domains have in the fit's other results in the same folder.

    Raises
    ------
    SeveralSamples
        If there are several samples, and `sample` is not given.
    PathlensError
        If a file is missing, damaged or past a limit, or holds no counts.

    Notes
    -----
    The result has:

    - `X`: the counts, as CSR float32.
    - `obsm["spatial"]`: the spots' (x, y) in full-resolution pixels.
    - `obs["array_row"]`, `obs["array_col"]`: their places on the grid, if there is one.
    - `uns["spatial"]`: any reduced images and scale factors, as scanpy lays them out.
    - `uns["pathlens"]["section"]`, `uns["pathlens"]["input_checksums"]`: the scale, the image and
      the inputs' checksums.
    - `layers["original"]`: an .h5ad file's own `X`, if the counts came from elsewhere.
    """
    progress = progress or Progress()
    if microns_per_pixel is not None and not 0 < microns_per_pixel < math.inf:
        raise PathlensError("The microns per pixel must be a number above zero, such as 0.5.")
    progress.report(STAGE)
    path = absolute(path)
    with open_sample(path, sample, progress) as found:
        if found.kind == "h5ad":
            picture = found.image if image is None else absolute(image)
            adata = read_anndata(found, picture, microns_per_pixel, swap_axes, progress)
        else:
            adata = read_folder(found, microns_per_pixel, bool(swap_axes), progress)
    record = keys.section_record(adata)
    if is_slide(adata):
        if image is not None:
            relink_slide(adata, absolute(image), progress)
        elif beside := _moved_image(record, found.counts.parent):
            with suppress(PathlensError):
                relink_slide(adata, beside, progress)
    elif image is not None:
        attach_image(adata, record, absolute(image), progress)
    elif beside := found.image or _moved_image(record, found.counts.parent):
        try:
            attach_image(adata, record, beside, progress)
        except PathlensError as error:
            record["image_notes"] = [str(error), *record["image_notes"]]
    if record["image_path"] and not is_slide(adata) and (pyramid := open_image(adata)):
        pyramid.prepare(progress)
        if not is_result(adata):
            _take_stated_size(adata)
    if keys.REVIEW in keys.root(adata) or keys.ANNOTATION in adata.obs:
        from pathlens.annotations.edit_history import remember_opened

        remember_opened(adata)
    if "joint_fit" in keys.root(adata).get(keys.HIERARCHY, {}):
        from pathlens.io.joint_names import take_saved_names

        if take_saved_names(adata, found.counts):
            progress.report(STAGE, note=_SHARED_NAMES)
    for note in section_info(adata).notes:
        progress.report(STAGE, note=note)
    return adata


def _moved_image(record: keys.SectionRecord, folder: Path) -> Path | None:
    """The image of a result, where the two were moved together."""
    if not record["image_path"] or Path(record["image_path"]).is_file():
        return None
    beside = folder / PureWindowsPath(record["image_path"]).name  # either kind of slash
    return beside if beside.is_file() else None


def _take_stated_size(adata: AnnData) -> None:
    """Where the spots do not tell the pixel size, their image may state it."""
    record = keys.section_record(adata)
    if record["image_path"] and any(note in UNCERTAIN_SIZE_NOTES for note in record["notes"]):
        with suppress(PathlensError):
            size = stated_pixel_size(Path(record["image_path"])) * record["image_scale"]
            set_pixel_size(adata, size)
            record["notes"].append(f"The pixel size, {size:.3g} µm, is what the image states.")
