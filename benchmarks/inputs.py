"""The files that `speed.py` works on, at the usual size or some times that."""

import json
import shutil

import anndata
import numpy as np
import pandas as pd
import shapely
from common import DATA, TASKS
from made_up.slides import write_huge_slide
from slides import HUGE
from subtype import made_up_slide, write_cohort, write_slide

import pathlens

BREAST, SMALL = TASKS[1], DATA / "sections" / "her2st_B1"
TCGA = DATA / "pdac" / "tcga_paad_bulk"


def write_inputs(folder, times):
    section = side_by_side(pathlens.read_section(BREAST.folder), times)
    section.write_h5ad(folder / "section.h5ad")
    pathlens.find_domains(section, 20, save_model=folder / "domain_model")
    labels = BREAST.labels.reindex(section.obs_names.str.split("_").str[0])
    marks = labels.set_axis(section.obs_names).dropna().groupby(labels.dropna().to_numpy())
    pathlens.label_spots(
        section, marks.sample(10 * times, random_state=0).reindex(section.obs_names)
    )
    pathlens.write_result(section, folder / "result.h5ad")
    write_regions(folder / "regions.geojson", section, 30 * times)
    write_bulk(folder / "bulk.tsv", times)

    side = round(224 * np.sqrt(200 * times))
    write_huge_slide(folder / "slide.tif", HUGE, (30_000, 30_000 + side) * 2)
    (folder / "patients").mkdir()
    cohort, module = write_cohort(folder / "patients", 30 * times, 500, 1024)
    pathlens.train_subtype(cohort, module).save(folder / "subtype_model")
    write_slide(folder / "features.h5", made_up_slide(10_000, 10_000 * times, 1024)[0])
    for number in range(2 * times):
        shutil.copytree(SMALL, folder / "samples" / str(number), copy_function=shutil.copyfile)


def side_by_side(adata, times):
    """Copies of a section, and of its image."""
    if times == 1:
        return adata
    (library,) = adata.uns["spatial"].values()
    image, scale = library["images"]["hires"], library["scalefactors"]["tissue_hires_scalef"]
    large = anndata.concat([adata] * times, index_unique="_", merge="first")
    # With a suffix for each copy, they would be read as so many samples.
    large.obs_names = [f"{name}_{row}" for row, name in enumerate([*adata.obs_names] * times)]
    place = np.repeat(np.arange(times), adata.n_obs)
    large.obsm["spatial"] += np.column_stack([place * image.shape[1] / scale, 0 * place])
    large.obs = large.obs[[]]
    large.uns = adata.uns
    library["images"] = {"hires": np.tile(image, (1, times, 1))}
    return large


def write_regions(path, adata, count):
    xy, turn = adata.obsm["spatial"], np.linspace(0, 2 * np.pi, 120, endpoint=False)
    blob = np.column_stack([np.cos(turn), np.sin(turn)]) * (1 + 0.3 * np.sin(5 * turn))[:, None]
    features = [
        {
            "type": "Feature",
            "geometry": shapely.Polygon(800 * blob + xy[spot]).__geo_interface__,
            "properties": {"classification": f"Class {spot % 5}"},
        }
        for spot in np.random.default_rng(0).choice(len(xy), count)
    ]
    path.write_text(json.dumps(features))


def write_bulk(path, times):
    """TCGA's 3,018 genes, and noisy copies of them."""
    table = pd.read_table(TCGA / "expression_rsem_3018genes.tsv.gz", index_col=0)
    noise = np.random.default_rng(0).lognormal(0, 0.5, (times - 1, *table.shape))
    copies = [(table * part).add_suffix(f"_copy{at}", axis=0) for at, part in enumerate(noise)]
    pd.concat([table, *copies]).round(3).to_csv(path, sep="\t")
