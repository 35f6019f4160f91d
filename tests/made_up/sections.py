"""Small made-up sections, in memory and as the files that people have."""

import gzip
import json

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from PIL import Image, ImageDraw
from scipy.io import mmwrite
from scipy.sparse import csr_matrix

GLASS = (235, 235, 235)
STAINS = [(190, 90, 170), (110, 60, 160), (230, 140, 170)]
MARGIN_UM = 600


def visium(rows=8, columns=10, genes=30, *, microns_per_pixel=2.0, image=True, seed=0):
    """A section as scanpy would read it, with three bands that `obs["band"]` names.

    `genes` is a number or a list of names. Each band has its own third of the genes raised, and
    its own colour in the image.
    """
    row, column = np.divmod(np.arange(rows * columns), columns)
    column = 2 * column + row % 2
    rng = np.random.default_rng(seed)
    barcodes = ["".join(rng.choice(list("ACGT"), 16)) + "-1" for _ in row]
    microns = np.column_stack([column * 50.0, row * 87.0])
    adata = _section(barcodes, row, column, microns, genes, microns_per_pixel, rng)
    _add_library(adata, 65 / microns_per_pixel, microns_per_pixel, image)
    return adata


def visium_hd(rows=12, columns=15, genes=30, *, bin_um=8, microns_per_pixel=2.0, image=True):
    row, column = np.divmod(np.arange(rows * columns), columns)
    names = [f"s_{bin_um:03}um_{r:05}_{c:05}-1" for r, c in zip(row, column, strict=True)]
    microns = np.column_stack([column, row]) * float(bin_um)
    adata = _section(
        names, row, column, microns, genes, microns_per_pixel, np.random.default_rng(0)
    )
    factors = _add_library(adata, bin_um / microns_per_pixel, microns_per_pixel, image)
    factors.update(bin_size_um=float(bin_um), microns_per_pixel=microns_per_pixel)
    return adata


def legacy_st(rows=5, columns=6, genes=30, *, microns_per_pixel=2.0):
    row, column = np.divmod(np.arange(rows * columns), columns)
    row, column = row + 2, column + 2
    names = [f"{c}x{r}" for r, c in zip(row, column, strict=True)]
    microns = np.column_stack([column, row]) * 200.0
    return _section(names, row, column, microns, genes, microns_per_pixel, np.random.default_rng(0))


def chains(names, genes, length):
    """An edge table in which pathway i is a chain of `length` genes, from gene 10 i on."""
    rows = [
        (name, genes[10 * number + link], genes[10 * number + link + 1])
        for number, name in enumerate(names)
        for link in range(length - 1)
    ]
    return pd.DataFrame(rows, columns=["pathway", "source", "target"])


def picture(adata, microns_per_pixel=2.0, scale=1.0):
    """The section's made-up H&E, with `scale` pixels for each full-resolution pixel."""
    xy = adata.obsm["spatial"]
    size = np.rint((xy.max(axis=0) + MARGIN_UM / microns_per_pixel) * scale).astype(int)
    image = Image.new("RGB", tuple(size), GLASS)
    draw, reach = ImageDraw.Draw(image), 110 / microns_per_pixel * scale
    for band, colour in enumerate(STAINS):
        own = xy[adata.obs["band"].to_numpy() == band] * scale
        if len(own):
            draw.rectangle((*own.min(axis=0) - reach, *own.max(axis=0) + reach), fill=colour)
    return np.asarray(image)


def positions(adata):
    """The table that Space Ranger writes."""
    table = adata.obs[["in_tissue", "array_row", "array_col"]].copy()
    table["pxl_row_in_fullres"], table["pxl_col_in_fullres"] = adata.obsm["spatial"].T[::-1]
    return table.rename_axis("barcode").reset_index()


def write_space_ranger(adata, folder, *, matrix="h5", kind="filtered", prefix=None):
    """Write Space Ranger's outputs, or with `prefix` the flat gzipped files of a GEO deposit."""
    flat = prefix is not None
    spatial = folder if flat else folder / "spatial"
    spatial.mkdir(parents=True, exist_ok=True)
    prefix = prefix or ""
    if matrix == "h5":
        write_h5(adata, folder / f"{prefix}{kind}_feature_bc_matrix.h5")
    else:
        write_mtx(adata, folder if flat else folder / f"{kind}_feature_bc_matrix", prefix)
    (library,) = adata.uns["spatial"].values()
    files = [spatial / f"{prefix}scalefactors_json.json"]
    files[0].write_text(json.dumps(library["scalefactors"]))
    if "bin_size_um" in library["scalefactors"]:
        files.append(spatial / f"{prefix}tissue_positions.parquet")
        positions(adata).to_parquet(files[-1])
    else:
        files.append(spatial / f"{prefix}tissue_positions.csv")
        positions(adata).to_csv(files[-1], index=False)
    for key, pixels in library["images"].items():
        files.append(spatial / f"{prefix}tissue_{key}_image.png")
        Image.fromarray(pixels).save(files[-1])
    for file in files if flat else ():
        _gzip(file)
    return folder


def write_h5(adata, path):
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix")
        group["data"] = adata.X.data.astype(np.int32)
        group["indices"], group["indptr"] = adata.X.indices, adata.X.indptr
        group["shape"] = adata.shape[::-1]
        group["barcodes"] = np.array(adata.obs_names, "S")
        for name, values in _features(adata).items():
            group[f"features/{name}"] = np.array(values, "S")


def write_mtx(adata, folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as file:
        mmwrite(file, adata.X.T.astype(int))
    options = {"sep": "\t", "header": False, "index": False}
    _features(adata).to_csv(folder / f"{prefix}features.tsv.gz", **options)
    adata.obs_names.to_frame().to_csv(folder / f"{prefix}barcodes.tsv.gz", **options)


def write_legacy(adata, folder, name="A1", *, selection=True, image=False):
    folder.mkdir(parents=True, exist_ok=True)
    adata.to_df().astype(int).to_csv(folder / f"{name}.tsv", sep="\t")
    if selection:
        table = pd.DataFrame({"x": adata.obs["array_col"], "y": adata.obs["array_row"]})
        table["pixel_x"], table["pixel_y"] = adata.obsm["spatial"].T
        table.to_csv(folder / f"{name}_selection.tsv", sep="\t", index=False)
    if image:
        Image.fromarray(picture(adata)).save(folder / f"{name}_HE.jpg", quality=95)
    return folder


def _section(names, row, column, microns, genes, microns_per_pixel, rng):
    genes = [f"GENE{i}" for i in range(genes)] if isinstance(genes, int) else list(genes)
    band = 3 * (row - row.min()) // (np.ptp(row) + 1)
    raised = band[:, None] == 3 * np.arange(len(genes)) // len(genes)
    obs = {"in_tissue": 1, "array_row": row, "array_col": column, "band": band}
    return AnnData(
        csr_matrix(rng.poisson(np.where(raised, 8, 1)), dtype=np.float32),
        obs=pd.DataFrame(obs, index=names),
        var=pd.DataFrame(index=genes),
        obsm={"spatial": (microns + MARGIN_UM) / microns_per_pixel},
    )


def _add_library(adata, diameter, microns_per_pixel, image):
    scales = {"hires": microns_per_pixel / 8, "lowres": microns_per_pixel / 20}
    factors = {f"tissue_{key}_scalef": scale for key, scale in scales.items()}
    factors["spot_diameter_fullres"] = diameter
    images = {
        key: picture(adata, microns_per_pixel, scale) for key, scale in scales.items() if image
    }
    adata.uns["spatial"] = {"made_up": {"images": images, "scalefactors": factors}}
    return factors


def _features(adata):
    return pd.DataFrame(
        {
            "id": list(adata.var.get("gene_ids", [f"ID{i}" for i in range(adata.n_vars)])),
            "name": adata.var_names,
            "feature_type": list(
                adata.var.get("feature_types", ["Gene Expression"] * adata.n_vars)
            ),
        }
    )


def _gzip(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
