"""Read one section of a SpatialData store: a table, the elements that it describes and an image."""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from pathlens.io.discover import Sample, SeveralSamples, default_bins
from pathlens.io.h5ad import load_store, open_store
from pathlens.section.image_alignment import stored_image, why_misaligned
from pathlens.section.info import PREVIEWS, REDUCED
from pathlens.section.libraries import libraries
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import translate_read_errors
from pathlens.utils.text import format_names

_KIND = "a SpatialData store"
_LARGEST_SIDE = 6000  # pixels, as Visium HD's hires image has
_AXES = ("x", "y")


def is_spatialdata(path: Path) -> bool:
    """Whether a Zarr store holds elements, and is not one AnnData."""
    return any((path / kind).is_dir() for kind in ("tables", "shapes", "images"))


def store_samples(path: Path) -> dict[str, tuple[str, str | None]]:
    """The table and the region of each sample, by name."""
    with translate_read_errors(path, _KIND):
        store = open_store(path)
        if store.attrs.get(keys.ROOT, {}).get("platform") == "slide":
            raise PathlensError(
                f"{path.name} is the export of a slide, which has no genes. Open the slide itself, "
                "or its saved result."
            )
        tables = sorted(store["tables"].groups()) if "tables" in store else []
        pairs = [
            (name, region and str(region))
            for name, table in tables
            for region in np.atleast_1d(table.attrs.get("region"))
        ]
    if not pairs:
        raise PathlensError(f"{path.name} has no table of counts. Open a store that has one.")
    one_each, one_table = len(pairs) == len(tables), len(tables) == 1
    return {
        table if one_each else str(region) if one_table else f"{table}/{region}": (table, region)
        for table, region in pairs
    }


def read_spatialdata(found: Sample, notes: list[str]) -> tuple[AnnData, str | None]:
    """The table that was asked for, and what is left of the sample's name to choose within it."""
    path, samples = found.counts, store_samples(found.counts)
    name, rest = choose_table(found, list(samples))
    table, region = samples[name]
    adata = load_store(path / "tables" / table)
    linked = adata.uns.pop("spatialdata_attrs", {})
    if region and not (own := (adata.obs[linked["region_key"]] == region).to_numpy()).all():
        adata = adata[own].copy()
    if find_spec("spatialdata") is None:
        raise PathlensError(
            f'{path.name} needs spatialdata. Run: pip install "napari-pathlens[spatialdata]"'
        )
    import spatialdata

    with translate_read_errors(path, _KIND), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SpatialData is not stored in the most current format")
        store = spatialdata.read_zarr(path, selection=("images", "shapes", "labels"))
        entry: dict[str, Any] = {"images": {}, "scalefactors": {}}
        used = [region]
        if (spots := store.get(region)) is not None:
            xy = _centres(spots, adata.obs[linked["instance_key"]])
            adata.obsm[keys.SPATIAL], image = _place(xy, spots, store.images, entry, notes)
            used.append(image)
    if ours := store.attrs.get(keys.ROOT):
        if not ours.get("size_uncertain"):
            entry["scalefactors"]["microns_per_pixel"] = ours.get("microns_per_pixel")
        notes.append("This is an export. To go on with its review, open the saved .h5ad result.")
    if entry["images"] or ours or not libraries(adata):
        title = found.name if len(samples) == 1 else f"{found.name} {name}".replace("/", " ")
        adata.uns[keys.IMAGES] = {title: entry}
    if others := [name for _, name, _ in store.gen_spatial_elements() if name not in used]:
        notes.append(f"These elements of the store were left out: {format_names(others)}.")
    return adata, rest


def choose_table(found: Sample, names: list[str]) -> tuple[str, str | None]:
    """One of the store's samples, and what is left of the name that was asked for."""
    asked = found.library
    if asked is None:
        if not (name := default_bins(names)) and len(names) > 1:
            raise SeveralSamples(found.counts.name, [found.chosen_as + name for name in names])
        return name or names[0], None
    for name in names:
        if name == asked or (asked.isdigit() and name == f"square_{int(asked):03}um"):
            return name, None
    if len(names) == 1:
        return names[0], asked
    raise not_among(f"{found.counts.name} has no sample {asked}", names)


def _centres(element: Any, instances: Any) -> np.ndarray:
    """The (x, y) of each instance in the element's own coordinates, or NaN if it is not there."""
    from spatialdata import get_centroids
    from spatialdata.transformations import Identity, set_transformation

    if hasattr(element, "geometry"):
        centres = element.geometry.centroid.get_coordinates()
    else:
        set_transformation(element, Identity(), "own")
        centres = get_centroids(element, "own").compute()
    centres.index = centres.index.astype(str)
    return centres[list(_AXES)].reindex(instances.astype(str)).to_numpy(float)


def _place(
    xy: np.ndarray, spots: Any, images: Any, entry: dict[str, Any], notes: list[str]
) -> tuple[np.ndarray, str | None]:
    """The positions along the finest image that fits them, and its name. `entry` gets the image.

    They keep their unit, and are moved or turned only as far as that image is.
    """
    from spatialdata.transformations import get_transformation

    systems, ways = get_transformation(spots, get_all=True), []
    for name, image in images.items():
        for system, placed in get_transformation(image, get_all=True).items():
            if system in systems:
                matrix = np.linalg.solve(_matrix(placed), _matrix(systems[system]))
                ways.append((abs(np.linalg.det(matrix)) ** 0.5, name, matrix))
                break
    for scale, name, matrix in sorted(ways, key=lambda way: ("morphology" in way[1], -way[0])):
        if (reduced := _reduced(images[name])) is None:
            continue
        (pixels, shrink), rigid = reduced, matrix[:2] / scale
        unmoved = np.allclose(rigid, np.eye(2, 3), atol=2e-3)
        moved = xy if unmoved else xy @ rigid[:, :2].T + rigid[:, 2]
        picture = stored_image(pixels, scale * shrink)
        if picture and not why_misaligned(picture, moved[np.isfinite(moved).all(axis=1)]):
            key = next((key for key in PREVIEWS if key in name and shrink == 1), REDUCED)
            entry["images"][key] = pixels
            entry["scalefactors"][f"tissue_{key}_scalef"] = picture.scale
            if not unmoved:
                notes.append(f"Positions are measured from the corner of the image {name}.")
            if shrink < 1:
                notes.append(f"A reduced copy of {name} is used. For more, give the image's file.")
            return moved, name
    return xy, None


def _matrix(transformation: Any) -> np.ndarray:
    # A sequence may pass through the channels' axis.
    return transformation.to_affine_matrix(("c", *_AXES), ("c", *_AXES))[1:, 1:]


def _reduced(image: Any) -> tuple[np.ndarray, float] | None:
    """Rows x columns x colours, and their scale; None for fluorescence, which is no H&E."""
    levels = [level["image"] for level in getattr(image, "children", {}).values()] or [image]
    if levels[0].ndim != 3 or (
        len(levels[0]) != 3 and (len(levels[0]), levels[0].dtype) != (4, np.uint8)
    ):
        return None
    level = next((one for one in levels if max(one.shape) <= _LARGEST_SIDE), levels[-1])
    scale = level.shape[2] / levels[0].shape[2]
    if (step := -(-max(level.shape) // _LARGEST_SIDE)) > 1:
        level = level.coarsen(x=step, y=step, boundary="trim").mean().astype(level.dtype)
    return np.ascontiguousarray(level.transpose("y", "x", "c").to_numpy()), scale / step
