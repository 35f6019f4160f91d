"""The images of a section that another program may have open, each with pixels of its own."""

from dataclasses import dataclass, replace
from math import isclose
from typing import Any

import numpy as np
import shapely
from anndata import AnnData

from pathlens.section.geometry import positive
from pathlens.section.info import PREVIEWS, open_image, section_info
from pathlens.section.libraries import libraries
from pathlens.utils import keys
from pathlens.utils.errors import not_among

FULL, ATTACHED = "full", "attached"
_TITLES = {FULL: "full-resolution image"}
_ROUNDED = 0.004  # a scale that is measured against a lowres image is off by a pixel in 600


@dataclass(frozen=True)
class ImageFrame:
    """Converts between one image's pixels and the full-resolution pixels that are stored."""

    name: str
    scale: float = 1.0
    """Its pixels for each full-resolution pixel."""
    offset: tuple[float, float] = (0.0, 0.0)
    """The corner from which QuPath measures in it, in full-resolution pixels."""
    size: tuple[int, int] | None = None
    """Its width and height, where they are known."""

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, f"{self.name} image")

    @property
    def description(self) -> str:
        """With its size, by which a person can tell it from the others."""
        if self.size is None or self.name == FULL:
            return self.title
        return f"{self.title} ({self.size[0]:,} \N{MULTIPLICATION SIGN} {self.size[1]:,} pixels)"

    def has_scale(self, scale: float) -> bool:
        return isclose(self.scale, scale, rel_tol=_ROUNDED)

    def from_full(self, geometry: Any) -> Any:
        return shapely.transform(geometry, lambda xy: (xy - self.offset) * self.scale)

    def to_full(self, geometry: Any) -> Any:
        return shapely.transform(geometry, lambda xy: xy / self.scale + self.offset)


def image_frames(adata: AnnData) -> dict[str, ImageFrame]:
    """By name, first the image that the person has: the attached one, or else the best stored.

    Space Ranger's reduced images count even if they are not here, as a colleague may have them.
    """
    info, record, image = section_info(adata), keys.section_record(adata), open_image(adata)
    frames = {FULL: ImageFrame(FULL)}
    if info.is_slide:
        return {FULL: replace(frames[FULL], offset=info.offset)}
    entry = libraries(adata).get(info.name, {})
    stored = entry.get("images", {})
    for name in PREVIEWS:
        if scale := positive(entry.get("scalefactors", {}), f"tissue_{name}_scalef"):
            frames[name] = ImageFrame(name, scale)
    own = FULL
    if record.get("image_path"):
        if "lowres" not in frames and not info.platform.startswith("visium"):
            frames.pop("hires", None)  # our own reduced copy, which no other program opens
        scale = float(record["image_scale"])
        own = next((name for name, frame in frames.items() if frame.has_scale(scale)), ATTACHED)
        frames[own] = replace(frames.get(own, ImageFrame(own, scale)), offset=info.offset)
    elif image is not None:
        own = next((n for n in frames if n in stored and frames[n].has_scale(image.scale)), FULL)
    if image is not None:
        for name, frame in frames.items():
            scaled = np.rint(np.multiply(image.shape, frame.scale / image.scale))
            height, width = getattr(stored.get(name), "shape", scaled)[:2]
            frames[name] = replace(frame, size=(int(width), int(height)))
    return {own: frames[own]} | frames


def image_frame(adata: AnnData, name: str | None = None) -> ImageFrame:
    """That of the named image, or of the one that the person has."""
    frames = image_frames(adata)
    if name is None:
        return next(iter(frames.values()))
    word = str(name).strip().casefold()
    if (word := FULL if word == "fullres" else word) not in frames:
        what = "slide" if section_info(adata).is_slide else "section"
        raise not_among(f"This {what} has no image called {name}", frames)
    return frames[word]
