"""Made-up results to review."""

import json
from io import BytesIO

import numpy as np
import pandas as pd
import shapely
from anndata import AnnData
from PIL import Image

from made_up import sections
from made_up.results import set_result
from pathlens.annotations import kept
from pathlens.annotations.domain_edits import edit_domain, reassign_spots
from pathlens.annotations.labellings import labelling, labellings
from pathlens.annotations.marks import annotate
from pathlens.annotations.regions import notes, regions
from pathlens.io.completion import complete_section

ODD_NAMES = ["<b>x</b>", "=1+1", "Tumör 腫瘍", "a/b", "$a$"]


def result(adata=None):
    """Three domains in bands. The embedding also tells the left of a band from its right."""
    adata = sections.visium(12, 16) if adata is None else adata
    complete_section(adata, "made_up", None, [], {"counts.h5": "0" * 64})
    band, x = adata.obs["band"].to_numpy(), adata.obsm["spatial"][:, 0]
    set_result(adata, band, np.column_stack([band * 5, x > np.quantile(x, 0.7)]), 0.9)
    return adata


def nearly_full_size():
    """As with CytAssist, whose hires image is two thirds of the full one."""
    adata = sections.visium(12, 16, image=False)
    entry = adata.uns["spatial"]["made_up"]
    entry["scalefactors"]["tissue_hires_scalef"] = 2 / 3
    entry["images"]["hires"] = sections.picture(adata, scale=2 / 3)
    return result(adata)


def write_regions(path, geometry, scale=1, beside=()):
    """One region of the class Drawn, on an image of that scale, after the features `beside`."""
    outline = shapely.transform(geometry, lambda xy: xy * scale).__geo_interface__
    path.write_text(json.dumps([*beside, {"geometry": outline, "properties": {"label": "Drawn"}}]))
    return path


def tiles(side, columns, rows, offset=(0, 0)):
    """A slide of one micron to the pixel, cut into tiles; with no rows, not cut yet."""
    row, column = np.mgrid[:rows, :columns].reshape(2, -1)
    adata = AnnData(
        obs=pd.DataFrame(
            {"array_row": row, "array_col": column}, [f"t{n}" for n in range(len(row))]
        ),
        obsm={"spatial": (np.column_stack([column, row]) + 0.5) * side},
    )
    sizes = {"microns_per_pixel": 1.0, "pitch_um": side, "spot_um": side}
    images = {"notes": [], "image_notes": [], "image_path": "", "preview": ""}
    place = {"offset_x": offset[0], "offset_y": offset[1]}
    adata.uns["pathlens"] = {
        "section": {"name": "slide", "platform": "slide", **sizes, **images, **place}
    }
    return adata


def around(adata, *spots, margin=10):
    xy = adata.obsm["spatial"][list(spots)]
    return shapely.box(*xy.min(axis=0) - margin, *xy.max(axis=0) + margin)


def marked(adata, name):
    return np.flatnonzero(adata.obs.get("annotation") == name).tolist()


def domains(adata):
    return np.asarray(labelling(adata, "domain").values, object)


def reviewed():
    """With every kind of mark, edit and note. tests/saved holds this in format 2."""
    adata = result(sections.visium(6, 8, image=False))
    annotate(adata, adata.obs["band"] == 2, "Picked", source="domain 3")
    for spot, name in enumerate(ODD_NAMES):
        annotate(adata, around(adata, spot), name, note=f"{name}\nsecond line")
    edit_domain(adata, "1", rename="Tumör 腫瘍", colour="#123456", note="<b>solid</b>")
    reassign_spots(adata, around(adata, 20), "3")
    return adata


def keep_a_comparison(adata, title="<b>A</b> against B"):
    Image.new("RGB", (60, 30), "teal").save(figure := BytesIO(), "png")
    table = pd.DataFrame({"a/b": ["<i>KRT17</i>", None], "Fold": [12.345, 0.5], "Spots": [1200, 3]})
    return kept.keep_comparison(adata, title, "KRT17 is higher in A.", table, figure.getvalue())


def for_the_report(adata):
    items = [
        (item.id, item.kind, item.caption, item.details, [*map(bytes, item.pictures)])
        for item in kept.kept_items(adata)
    ]
    return kept.summary(adata), kept.rulers(adata).tolist(), items


def same_review(first, second):
    return all(read(first) == read(second) for read in (labellings, regions, notes, for_the_report))
