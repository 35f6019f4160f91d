"""What every reader of drawn regions gives, and the order in which its regions are laid down."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from pathlens.annotations.locator import repaired
from pathlens.annotations.regions import Region
from pathlens.section.image_frames import ImageFrame
from pathlens.utils.errors import PathlensError

UNCLASSIFIED = "Unclassified"
UNRECORDED = ImageFrame("")
"""That of our exports from before they named their image."""
_FARTHEST = 1e9  # pixels; past any slide, and far from where geometry overflows
_ELLIPSE_CORNERS = 128


class Drawn(NamedTuple):
    """A region without a colour has an empty one."""

    region: Region
    frame: ImageFrame | None = None
    """The image that we exported it for."""
    order: int | None = None
    """Its place in our export, if it still has its outline."""
    reclassified: bool = False


class RegionFile(NamedTuple):
    """A file's regions, in the pixels of whichever image they were drawn on."""

    objects: list[Drawn]
    from_bounds: bool = True
    """Whether its program measures from the corner of the scanned area, as QuPath does."""
    microns_per_pixel: float | None = None
    """Of that image, if the file says."""
    notes: tuple[str, ...] = ()
    """What was left out."""


def check_points(path: Path, xy: np.ndarray) -> None:
    if not (abs(xy) < _FARTHEST).all():
        raise PathlensError(f"{path.name} has a point that is in no image. Export it again.")


def ellipse_in(corners: np.ndarray) -> Any:
    """The ellipse that fills a box, which may be turned. The corners go around the box."""
    angle = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    sides = corners[[1, 3]] - corners[0]
    return repaired(shapely.Polygon(corners[0] + (circle + 1) / 2 @ sides))


def stacked(objects: list[Drawn]) -> list[Region]:
    """From the bottom to the top, as programs list objects in no fixed order. None may be hidden
    by one that it lies in, and no class by an object that has none, such as a detected cell.

    Ours keep the order in which they were exported, under those that were drawn in QuPath.
    """
    shapes = np.array([one.region.geometry for one in objects], object)
    area = shapely.area(shapes)
    ours = np.array([one.order is not None for one in objects])
    settled = ours & [not one.reclassified for one in objects]
    outer = inner = np.array([], int)
    if not settled.all():
        outer, inner = shapely.STRtree(shapes).query(shapes, "covers")
    nested = (area[inner] < area[outer]) & ~(settled[inner] & ours[outer])
    outer, inner = outer[nested], inner[nested]
    depth = np.bincount(inner, minlength=len(shapes))
    place = [
        (int(depth[at]), at) if one.order is None else (-1, one.order)
        for at, one in enumerate(objects)
    ]
    level = [[own] for own in place]
    pairs = zip(outer[ours[inner]], inner[ours[inner]], strict=True)
    for around, within in sorted(pairs, key=lambda pair: -area[pair[1]]):
        level[within] = max(level[within], [*level[around], place[within]])
    classified = settled | [one.region.name != UNCLASSIFIED for one in objects]
    order = sorted(range(len(objects)), key=lambda at: (classified[at], level[at]))
    return [objects[at].region for at in order]
