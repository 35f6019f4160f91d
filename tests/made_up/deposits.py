"""Sections as they are deposited and downloaded: aggregated, segmented, renamed and packed."""

import io
import json
import tarfile
import zipfile

import anndata
import numpy as np
from PIL import Image

from made_up import sections


def small(size):
    """A section that its pixel size tells from the others. They all have the same barcodes."""
    section = sections.visium(3, 4, 5, microns_per_pixel=size, seed=size)
    section.obs_names = sections.visium(3, 4, 5, image=False).obs_names
    return section


def assert_is(found, source):
    assert list(found.var_names) == list(source.var_names)
    np.testing.assert_array_equal(found.X.toarray(), source.X.toarray())
    np.testing.assert_allclose(found.obsm["spatial"], source.obsm["spatial"])
    (library,), (own,) = found.uns["spatial"].values(), source.uns["spatial"].values()
    assert library["scalefactors"].items() >= own["scalefactors"].items()
    np.testing.assert_array_equal(library["images"]["hires"], own["images"]["hires"])


def contents(folder):
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write_tree(folder, files):
    """Write files by their paths. Whatever in a path is named as an archive becomes one."""
    for name, data in _packed(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def _packed(files):
    flat, archives = {}, {}
    for name, data in files.items():
        parts = name.split("/")
        ends = [at for at, part in enumerate(parts[:-1], 1) if ".tar" in part or ".zip" in part]
        if ends:
            archives.setdefault("/".join(parts[: ends[0]]), {})["/".join(parts[ends[0] :])] = data
        else:
            flat[name] = data
    return flat | {name: _archive(name, _packed(inner)) for name, inner in archives.items()}


def _archive(name, files):
    whole = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(whole, "w", zipfile.ZIP_DEFLATED) as archive:
            for inner, data in files.items():
                archive.writestr(inner, data)
    else:
        with tarfile.open(fileobj=whole, mode="w:gz" if name.endswith("gz") else "w") as archive:
            for inner, data in files.items():
                (info := tarfile.TarInfo(inner)).size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return whole.getvalue()


def write_aggr(sources, folder, *, gem_ids=False):
    """As `spaceranger aggr` writes the sections `sources`, by their library ids."""
    parts = []
    for number, (name, source) in enumerate(sources.items(), 1):
        parts.append(part := source.copy())
        part.obs_names = [f"{barcode[:16]}-{number}" for barcode in source.obs_names]
        (library,) = source.uns["spatial"].values()
        (own := folder / "spatial" / name).mkdir(parents=True)
        factors = library["scalefactors"] | ({"gem_id": number} if gem_ids else {})
        (own / "scalefactors_json.json").write_text(json.dumps(factors))
        Image.fromarray(library["images"]["hires"]).save(own / "tissue_hires_image.png")
    whole = anndata.concat(parts)
    sections.write_h5(whole, folder / "filtered_feature_bc_matrix.h5")
    sections.positions(whole).to_csv(folder / "aggr_tissue_positions.csv", index=False)
    rows = "".join(f"{name},{name}.h5\n" for name in sources)
    (folder / "aggregation.csv").write_text(f"library_id,molecule_h5\n{rows}")
    return folder


def write_outlines(path, shapes):
    """Write shapely's geometries, by their cells' ids."""
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {"cell_id": cell}}
        for cell, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
