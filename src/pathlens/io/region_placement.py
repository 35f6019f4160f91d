"""Work out which image a file's regions were drawn on, and put them on the tissue."""

from collections.abc import Mapping
from dataclasses import replace
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from anndata import AnnData

from pathlens.annotations.locator import Locator, repaired
from pathlens.annotations.regions import Region
from pathlens.io.region_file import UNRECORDED, RegionFile, stacked
from pathlens.section.frame import pitch_in_pixels
from pathlens.section.geometry import coordinates
from pathlens.section.image_frames import FULL, ImageFrame, image_frame, image_frames
from pathlens.section.info import open_image, section_info
from pathlens.section.scanner import scanner_file
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.text import format_count

_OVERSHOOT = 0.1  # how far past an image's edge a hand may draw, as a share of its side
_SAME_PIXEL = 0.1  # between a scanner's pixel size and the one that the spots give
_LONGEST_SIDES = {"hires": 6000, "lowres": 600}  # that Space Ranger writes


class ImageChoiceNeeded(PathlensError):
    """Regions fit several of a section's images. Pass one of `choices` as `drawn_on`.

    Parameters
    ----------
    file
        The name of the file of regions.
    choices
        For each image's name, a description with the number of spots that would be marked. Kept
        as a dictionary, in the attribute of that name.
    """

    def __init__(self, file: str, choices: Mapping[str, str]) -> None:
        self.file, self.choices = file, dict(choices)
        super().__init__(file, self.choices)

    def __str__(self) -> str:
        listed = "; ".join(f"{name} for the {text}" for name, text in self.choices.items())
        return (
            f"{self.file} does not say which image its regions were drawn on. Give it as "
            f"--drawn-on, or as drawn_on in Python or a cohort table: {listed}."
        )


def place(
    found: RegionFile, adata: AnnData, path: Path, drawn_on: str | None
) -> tuple[list[Region], list[str]]:
    """The regions in full-resolution pixels from the bottom up, and sentences on their image.

    Those that we exported name their own image, whatever `drawn_on` says of the others.
    """
    info, frames = section_info(adata), image_frames(adata)
    given = None if drawn_on is None else image_frame(adata, drawn_on).name
    if not found.from_bounds:
        frames = {name: replace(frame, offset=(0, 0)) for name, frame in frames.items()}
    recorded = {
        frame: _recorded(adata, frames, frame)
        for frame in dict.fromkeys(one.frame for one in found.objects)
        if frame is not None
    }
    said = [
        f"The file was exported for the {frame.description}."
        for frame in recorded.values()
        if len(frames) > 1 or frame.name != FULL
    ]
    chosen = frames[given or FULL]
    if others := [one.region.geometry for one in found.objects if one.frame is None]:
        why = ""
        if given is None:
            hints = [frame.scale for frame in recorded if frame != UNRECORDED]
            if found.microns_per_pixel:
                hints.append(info.microns_per_pixel / found.microns_per_pixel)
            chosen, why = _work_out(
                adata, path, np.array(others), frames, hints, [*recorded.values()]
            )
        if len(frames) > 1 and chosen not in recorded.values():
            which = "The other regions" if recorded else "The regions"
            said.append(f"{which} were taken as drawn on the {chosen.description}{why}.")
        stated, own = found.microns_per_pixel, info.microns_per_pixel / chosen.scale
        if stated and not isclose(stated, own, rel_tol=_SAME_PIXEL):
            said.append(
                f"The file gives pixels of {stated:.3g} µm, and this image has {own:.3g} µm: "
                "check that the regions lie where they were drawn."
            )
    placed = []
    for one in found.objects:
        frame = chosen if one.frame is None else recorded[one.frame]
        geometry = repaired(frame.to_full(one.region.geometry))
        placed.append(one._replace(region=replace(one.region, geometry=geometry)))
    return stacked(placed), said


def check_overlap(adata: AnnData, drawn: list[Region], path: Path) -> None:
    field = _tissue_field(adata)
    if field is not None and not shapely.intersects(field, [r.geometry for r in drawn]).any():
        raise PathlensError(
            f"Every region in {path.name} lies outside this tissue. Check that they were drawn on "
            "this sample, and on which of its images."
        )


def _recorded(adata: AnnData, frames: dict[str, ImageFrame], frame: ImageFrame) -> ImageFrame:
    """The record holds even where its image is unknown here."""
    if frame != UNRECORDED:
        known = frames.get(frame.name)
        return replace(frame, size=known.size) if known and known.has_scale(frame.scale) else frame
    # Those exports were at full resolution, less the bounds of a scanner's slide and of no other.
    info, image = section_info(adata), keys.section_record(adata).get("image_path")
    if info.is_slide and (not image or info.missing_image or scanner_file(Path(image))):
        return frames[FULL]
    return replace(frames[FULL], offset=(0, 0))


def _work_out(
    adata: AnnData,
    path: Path,
    shapes: np.ndarray,
    frames: dict[str, ImageFrame],
    hints: list[float],
    beside: list[ImageFrame],
) -> tuple[ImageFrame, str]:
    """The image, and the reason.

    `hints` are the scales that the file states. `beside` are the images of our own objects in it,
    which stay a choice even if these regions miss the tissue there.
    """
    distinct: list[ImageFrame] = []
    for frame in frames.values():
        if not any(frame.has_scale(other.scale) for other in distinct):
            distinct.append(frame)
    if len(distinct) == 1 or (field := _tissue_field(adata)) is None:
        return distinct[0], ""
    largest = max(frame.scale for frame in distinct)

    def hinted(frame: ImageFrame) -> bool:
        return any(isclose(frame.scale, scale, rel_tol=_SAME_PIXEL) for scale in hints)

    def fits(frame: ImageFrame) -> bool:
        # In the image that the file states, a region need only start within the edges.
        corners = shapely.bounds(shapes)[:, :2] if hinted(frame) else shapely.bounds(shapes)[:, 2:]
        side = _LONGEST_SIDES.get(frame.name, np.inf)
        size = np.array(frame.size or (side, side))
        within = frame.scale == largest or (corners <= size * (1 + _OVERSHOOT)).all()
        return bool(within and shapely.intersects(frame.from_full(field), shapes).any())

    if not (possible := list(filter(fits, distinct))):
        return next(iter(beside), frames[FULL]), ""  # they lie on the glass, or are refused
    if len(agreeing := list(filter(hinted, possible))) == 1:
        return agreeing[0], ", as the file indicates"
    choices = [
        frame
        for frame in distinct
        if frame in possible or hinted(frame) or any(frame.has_scale(o.scale) for o in beside)
    ]
    if len(choices) == 1:
        return choices[0], ", the only one that they fit"
    locator = Locator(adata)

    def described(frame: ImageFrame) -> str:
        spots = np.unique(np.concatenate([*map(locator.under, frame.to_full(shapes))]))
        return f"{frame.description}, marking {format_count(len(spots), 'spot')}"

    raise ImageChoiceNeeded(path.name, {frame.name: described(frame) for frame in choices})


def _tissue_field(adata: AnnData) -> Any:
    """A slide's tiles may cover only some of its tissue, so there the image counts."""
    if section_info(adata).is_slide and (image := open_image(adata)) is not None:
        height, width = image.shape[:2]
        return shapely.box(0, 0, width / image.scale, height / image.scale)
    if not adata.n_obs:
        return None
    xy, margin = coordinates(adata), pitch_in_pixels(adata)
    return shapely.box(*xy.min(axis=0) - margin, *xy.max(axis=0) + margin)
