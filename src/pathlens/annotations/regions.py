"""The regions that a person has drawn or imported, and their notes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from anndata import AnnData
from shapely import Geometry

from pathlens.annotations.labellings import DomainEdits
from pathlens.annotations.locator import Locator, repaired
from pathlens.annotations.record import Review, entries
from pathlens.section.info import section_info
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError


@dataclass(frozen=True)
class Region:
    """A drawn or imported region.

    Attributes
    ----------
    geometry
        In full-resolution pixels: an area, or a line or a point that marks the spots under it.
    name
        Its class.
    colour
        The class's colour, as "#rrggbb".
    note
        The note on this region alone.
    marks
        While a file that pathlens exported is imported: digests of the marks that it stands for.
    changed
        False if it comes back from such a file as it went.
    """

    geometry: Geometry
    name: str
    colour: str
    note: str = ""
    marks: tuple[int, ...] = field(default=(), compare=False, repr=False)
    changed: bool = field(default=True, compare=False, repr=False)


def regions(adata: AnnData) -> list[Region]:
    """List the regions that were drawn, or imported from GeoJSON or XML.

    Marks of spots, such as picked domains and imported tables, have no region.

    Parameters
    ----------
    adata
        A section or a slide.

    Returns
    -------
    list[Region]
        From the bottom to the top.
    """
    review = Review.of(adata)
    return [
        Region(mark.shape, mark.name, review.classes[mark.name].colour, mark.note)
        for mark in review.marks
        if mark.drawn
    ]


def notes(adata: AnnData) -> list[tuple[str, str]]:
    """List the notes on classes, regions and domains.

    Parameters
    ----------
    adata
        A section or a slide.

    Returns
    -------
    list[tuple[str, str]]
        What each note is about, such as "Class Tumour" or "Domain 3", and its text.
    """
    review = Review.of(adata)
    found = [(f"Class {name}", entry.note) for name, entry in review.classes.items()]
    numbers = dict.fromkeys(review.classes, 0)
    for mark in review.marks:
        if mark.drawn:
            numbers[mark.name] += 1
            found.append((f"{mark.name}, region {numbers[mark.name]}", mark.note))
        else:
            found.append((mark.name, mark.note))  # its source may be a file with a patient's name
    domains = DomainEdits(adata).entries if keys.DOMAIN in adata.obs else entries(adata, "domains")
    found += [(f"Domain {name}", entry.note) for name, entry in domains.items()]
    return [(what, note) for what, note in found if note]


def nothing_marked(adata: AnnData) -> str:
    """What to tell of a drawing with no spot under it."""
    row = "tile" if section_info(adata).is_slide else "spot"
    return f"That drawing marks no {row}. To mark one, draw over its centre."


def spots_in(adata: AnnData, geometry: Any) -> np.ndarray:
    """A mask of the spots under a shapely geometry in full-resolution pixels. A mask passes."""
    if hasattr(geometry, "geom_type"):
        mask = np.zeros(adata.n_obs, bool)
        mask[Locator(adata).under(repaired(geometry))] = True
        return mask
    mask = np.asarray(geometry)
    if mask.dtype != bool or mask.shape != (adata.n_obs,):
        raise PathlensError("Give a shapely geometry, or True or False for each spot.")
    return mask
