"""What is known of a section: its platform, its scale and its image."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from pathlens.section.geometry import (
    UNCERTAIN_SIZE_NOTES,
    array_coordinates,
    coordinates,
    measure,
    positive,
)
from pathlens.section.image_alignment import matching_scale, outside, stored_image, why_misaligned
from pathlens.section.images import open_pyramid
from pathlens.section.libraries import libraries, sample_of_spots
from pathlens.section.pyramid import Pyramid
from pathlens.section.scanner import scanned_origin
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import sampled_checksum
from pathlens.utils.progress import Progress
from pathlens.utils.text import format_names

HIRES_SIDE = 2000
PREVIEWS = ("hires", "lowres")
REDUCED = "reduced"
"""The key of our own copy of an image, where "hires" would be taken for Space Ranger's."""
_SPACE_RANGER_SIDES = {"hires": (2000, 4000, 6000), "lowres": (600,)}
_UNPLACED = "The slide"


@dataclass(frozen=True)
class SectionInfo:
    """The platform and scale of a section or slide.

    Attributes
    ----------
    name
        The sample's name.
    platform
        "visium", "visium_hd", "legacy_st", "slide" or "other".
    microns_per_pixel
        For full-resolution pixels, the unit of `obsm["spatial"]`.
    pitch_um
        From the centre of a spot to that of its neighbour.
    spot_um
        A spot's diameter, or the side of a bin or tile.
    notes
        What the user should know, such as why there is no image.
    offset
        The (x, y) of the scanned area in full-resolution pixels, from which QuPath measures.
    missing_image
        Where the full image was, if it is gone or has changed; give its new place to `read_section`
        as `image`. A feature file does not say where, and gives "The slide".
    axes_swapped
        Whether the source's x and y were exchanged, by `swap_axes` or to fit the image.
    """

    name: str
    platform: str
    microns_per_pixel: float
    pitch_um: float
    spot_um: float
    notes: tuple[str, ...] = ()
    offset: tuple[float, float] = (0.0, 0.0)
    missing_image: str = ""
    axes_swapped: bool = False

    @property
    def is_slide(self) -> bool:
        """Whether the rows are a slide's tiles and the columns their image features."""
        return self.platform == "slide"

    @property
    def squares(self) -> bool:
        """Whether the rows are squares that tile a grid, as bins and tiles are."""
        return self.platform in ("visium_hd", "slide")


def section_info(adata: AnnData) -> SectionInfo:
    """Give the platform, scale and notes of a section or slide.

    Parameters
    ----------
    adata
        From `read_section` or `read_slide`. One from scanpy or squidpy is measured, and not
        changed.

    Returns
    -------
    SectionInfo
        What is known of it.

    Raises
    ------
    PathlensError
        If `adata` holds several sections, or no positions.
    """
    record = _record(adata)
    notes = [*record["notes"], *record["image_notes"]]
    place, missing = str(record["image_path"]), ""
    if (place or "image_checksum" in record) and _full_image(record) is None:
        missing = place or _UNPLACED
        fate = f"at {place} is gone or has changed" if place else "was not found"
        notes.append(
            f"The full-resolution image {fate}, so a reduced one is used. Open the result again "
            "and give the image's new place."
        )
    return SectionInfo(
        str(record["name"]),
        str(record["platform"]),
        float(record["microns_per_pixel"]),
        float(record["pitch_um"]),
        float(record["spot_um"]),
        tuple(map(str, notes)),
        (float(record.get("offset_x", 0)), float(record.get("offset_y", 0))),
        missing,
        bool(record.get("axes_swapped")),
    )


def open_image(adata: AnnData) -> Pyramid | None:
    """The section's best usable H&E, or None. `section_info(adata).notes` says why not."""
    record = _record(adata)
    return _full_image(record) or _preview(adata, record["name"], record["preview"])


def open_preview(adata: AnnData) -> Pyramid | None:
    """The reduced H&E that a result carries. Opens no file."""
    record = _record(adata)
    return _preview(adata, record["name"], record["preview"])


def describe(
    adata: AnnData,
    name: str = "section",
    microns_per_pixel: float | None = None,
    notes: list[str] | None = None,
) -> keys.SectionRecord:
    """Measure a section and choose among the images stored in it, without changing it."""
    names = only_section(adata)
    name = names[0] if len(names) == 1 else name
    notes = list(notes or ())
    entry = libraries(adata).get(name, {})
    grid, size = measure(adata, entry.get("scalefactors", {}), microns_per_pixel, notes)
    preview, image_notes = _choose_preview(adata, name)
    return {
        "name": name,
        "platform": grid.platform,
        "microns_per_pixel": size,
        "pitch_um": grid.pitch,
        "spot_um": grid.spot,
        "notes": notes,
        "preview": preview,
        "image_notes": image_notes,
        "image_path": "",
    }


def set_pixel_size(adata: AnnData, microns_per_pixel: float) -> None:
    """Measure a section that has been described again, with a pixel size that is known."""
    record = keys.section_record(adata)
    factors = libraries(adata).get(record["name"], {}).get("scalefactors", {})
    grid, record["microns_per_pixel"] = measure(adata, factors, microns_per_pixel, [])
    record.update({"platform": grid.platform, "pitch_um": grid.pitch, "spot_um": grid.spot})
    record["notes"] = [note for note in record["notes"] if note not in UNCERTAIN_SIZE_NOTES]


def only_section(adata: AnnData) -> list[str]:
    """Refuse spots of several sections; return the names that the data give their section."""
    samples = sample_of_spots(adata)
    names = list(libraries(adata) if samples is None else samples.unique())
    if samples is not None and len(names) > 1:
        raise PathlensError(
            f"These data hold {len(names)} sections ({format_names(names)}). Keep the spots of one."
        )
    return names


def attach_image(
    adata: AnnData, record: keys.SectionRecord, path: Path, progress: Progress
) -> None:
    """Use a full-resolution image if it belongs to the spots; otherwise note why it does not."""
    progress.report("Opening the image")
    image = open_pyramid(path)
    image.prepare(progress)
    xy, array = coordinates(adata), array_coordinates(adata)
    preview = _preview(adata, record["name"], record["preview"])
    if preview:
        scale = matching_scale(image, preview)
        reason = None if scale else "it does not show the same field as the section's own image"
    elif array is not None and abs(xy - array)[:, 0].max() < 1:
        scale, reason = None, "the spots have array coordinates, and no positions in pixels"
    else:
        scale = likely_scale(image, libraries(adata).get(record["name"], {}))
        reason = why_misaligned(image.rescaled(scale), xy)
    if reason or not scale:
        record["image_notes"] = [f"{path.name} is not used: {reason}.", *record["image_notes"]]
        return
    image = image.rescaled(scale)
    record.update(image_record(path, scale))
    record["image_notes"] = _note_outside(image, adata)
    # A reduced copy travels with the result, so that it can be viewed without the file.
    entry = adata.uns.setdefault(keys.IMAGES, {}).setdefault(record["name"], {})
    images, factors = entry.setdefault("images", {}), entry.setdefault("scalefactors", {})
    if "hires" not in images and not (preview and max(preview.shape) >= HIRES_SIDE):
        key = REDUCED if "tissue_hires_scalef" in factors else "hires"
        images[key], factors[f"tissue_{key}_scalef"] = image.overview(HIRES_SIDE)
        factors.setdefault("spot_diameter_fullres", record["spot_um"] / record["microns_per_pixel"])
        record["preview"] = key


def likely_scale(image: Pyramid, entry: dict[str, Any]) -> float:
    """That of a library's hires or lowres image, if `image` has its size; otherwise 1."""
    for key, sides in _SPACE_RANGER_SIDES.items():
        scale = positive(entry.get("scalefactors", {}), f"tissue_{key}_scalef")
        if scale and any(abs(max(image.shape) - side) < 2 for side in sides):
            return scale
    return 1.0


def image_record(path: Path, scale: float) -> keys.SectionRecord:
    """What is stored to find an image, and to know it again."""
    x, y = scanned_origin(path)
    return {
        "offset_x": x / scale,
        "offset_y": y / scale,
        "image_path": str(path),
        "image_bytes": path.stat().st_size,
        "image_checksum": sampled_checksum(path),
        "image_scale": scale,
    }


def _record(adata: AnnData) -> keys.SectionRecord:
    record = keys.section_record(adata)
    return record if "name" in record else describe(adata)  # `concat` can keep part of one


def _full_image(record: keys.SectionRecord) -> Pyramid | None:
    path = Path(record["image_path"])
    with suppress(OSError, PathlensError):
        if record["image_path"] and path.stat().st_size == record["image_bytes"]:
            checksum = sampled_checksum(path)
            if record.get("image_checksum", checksum) == checksum:  # format 1 has none
                return open_pyramid(path).rescaled(float(record["image_scale"]))
    return None


def stored_images(entry: dict[str, Any]) -> dict[str, Pyramid | None]:
    """A library's pictures of the tissue, the largest first. None where it has no scale."""
    images, factors = entry.get("images", {}), entry.get("scalefactors", {})
    found = {}
    for key in sorted(images, key=lambda key: -max(np.shape(images[key]), default=0)):
        if not re.search("mask|segment|label", key, re.IGNORECASE):
            whole = 1.0 if re.fullmatch("full?res", key) else None
            found[key] = stored_image(
                images[key], positive(factors, f"tissue_{key}_scalef") or whole
            )
    return found


def _preview(adata: AnnData, name: str, key: str) -> Pyramid | None:
    return stored_images(libraries(adata).get(name, {})).get(key)


def _choose_preview(adata: AnnData, name: str) -> tuple[str, list[str]]:
    notes: list[str] = []
    for key, image in stored_images(libraries(adata).get(name, {})).items():
        reason = why_misaligned(image, coordinates(adata)) if image else "it has no scale factor"
        if image and not reason:
            return key, notes + _note_outside(image, adata)
        notes.append(f"The {key} image is not used: {reason}.")
    return "", [*notes, "This section has no usable H&E image, so only its spots are shown."]


def _note_outside(image: Pyramid, adata: AnnData) -> list[str]:
    count = int(outside(image, coordinates(adata)).sum())
    return [f"{count:,} of the {adata.n_obs:,} spots lie outside the image."] if count else []
