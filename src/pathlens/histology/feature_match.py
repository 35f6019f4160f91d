"""Whether another tool's tiles belong to a slide. Their files hold no checksum of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from pathlens.section import stain
from pathlens.section.geometry import positive
from pathlens.section.info import open_preview
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError

_REMEDY = "Choose the slide that the features were made from"


def check_same_size(slide: AnnData, path: Path, stated: Mapping[str, Any]) -> None:
    """Refuse features whose file states another size of slide, as TRIDENT's do."""
    record = keys.section_record(slide)
    own = record.get("image_width"), record.get("image_height")
    theirs = positive(stated, "level0_width"), positive(stated, "level0_height")
    if all(own) and all(theirs) and own != theirs:
        sizes = [" x ".join(f"{side:,.0f}" for side in size) for size in (theirs, own)]
        raise PathlensError(
            f"{path.name} is of another slide, of {sizes[0]} pixels: {record['name']} has "
            f"{sizes[1]}. {_REMEDY}."
        )


def check_on_slide(slide: AnnData, path: Path, corners: np.ndarray, side: float) -> None:
    """Refuse tiles that lie beside the slide. Tools pad those that only cross its edge."""
    record = keys.section_record(slide)
    if "image_width" in record:
        extent = record["image_width"], record["image_height"]
        if (corners >= extent).any() or (corners <= -side).any():
            raise PathlensError(
                f"Some tiles of {path.name} lie outside {record['name']}. {_REMEDY}, and check its "
                "pixel size."
            )


def glass_notes(slide: AnnData, xy: np.ndarray, side: float) -> list[str]:
    """A note if most tiles show no stain. Some tools tile glass too, so this is no refusal."""
    from scipy.ndimage import maximum_filter

    if keys.section_record(slide).get("rough_preview") or not (image := open_preview(slide)):
        return []
    pixels, scale = image.overview(1000)
    tissue = stain.stained(stain.density(pixels, stain.glass_colour(pixels)), any_colour=True)
    near = maximum_filter(tissue, int(np.clip(side * scale, 1, max(tissue.shape))))
    columns, rows = (xy * scale).clip(0, np.subtract(near.shape[::-1], 1)).astype(int).T
    if (bare := int((~near[rows, columns]).sum())) <= len(xy) / 2:
        return []
    return [
        f"{bare:,} of the {len(xy):,} imported tiles lie on bare glass. Check that the features "
        "were made from this slide."
    ]
