"""The image, spots, regions and table as a SpatialData store."""

import asyncio
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd
import shapely
from anndata import AnnData
from geopandas import GeoDataFrame
from matplotlib.colors import to_hex
from spatialdata import SpatialData
from spatialdata.models import Image2DModel, ShapesModel, TableModel
from spatialdata.transformations import Scale
from zarr.core.sync import sync

from pathlens.annotations.regions import Region, notes
from pathlens.export.contents import Contents, plain_entries
from pathlens.export.geojson import annotated, traced
from pathlens.export.table import spot_table
from pathlens.plots.overlay import ready_image
from pathlens.section.geometry import UNCERTAIN_SIZE_NOTES, coordinates
from pathlens.utils import keys
from pathlens.utils.progress import Progress

IMAGE_SIDE = 4096
_MATRICES = (keys.EMBEDDING, keys.ATTENTION, keys.ACTIVITY, keys.LATENTS)
_WRITING = threading.Lock()  # dask's settings and zarr's event loop belong to the whole process


def write(contents: Contents, path: Path, progress: Progress) -> None:
    """The coordinate system "global" is the original image's full-resolution pixels."""
    images, shapes, tables = {}, {}, {}
    if (image := ready_image(contents.adata, progress)) is not None:
        pixels, scale = image.overview(IMAGE_SIDE)
        images["he"] = Image2DModel.parse(
            pixels.transpose(2, 0, 1),
            dims=("c", "y", "x"),
            c_coords=list("rgb"),
            transformations={"global": Scale([1 / scale] * 2, ("y", "x"))},
            chunks=(3, 1024, 1024),
        )
    progress.report("Tracing the regions")
    regions = {"annotations": [*chain(*annotated(contents))]}
    for name, key in (("domains", keys.DOMAIN), ("extended_annotations", keys.PREDICTED)):
        if key in contents.labellings:
            regions[name] = list(traced(contents, key, contents.labellings[key]))
    for name, found in regions.items():
        if areas := [region for region in found if region.geometry.area]:
            shapes[name] = _regions(areas)
    if contents.adata.n_obs:
        name = f"{contents.noun}s"
        shapes[name], tables["table"] = _spots(contents), _table(contents, name)
    progress.report("Writing the store")
    store = SpatialData(images, shapes=shapes, tables=tables, attrs={keys.ROOT: _facts(contents)})
    with _no_late_writes(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "zarr v3 autosharding")
        store.write(path, update_sdata_path=False)


@contextmanager
def _no_late_writes() -> Iterator[None]:
    """Let nothing write once the block has ended.

    Dask's threads and zarr's event loop each raise the first error while their other chunks are
    still being written, and each such write makes its folders again after they are cleared away.
    """
    with _WRITING, dask.config.set(scheduler="synchronous"):
        try:
            yield
        except BaseException:
            sync(_other_tasks())
            raise


async def _other_tasks() -> None:
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.gather(*others, return_exceptions=True)


def _regions(regions: list[Region]) -> GeoDataFrame:
    columns = {"class": [region.name for region in regions]}
    columns |= {name: [getattr(region, name) for region in regions] for name in ("colour", "note")}
    return ShapesModel.parse(GeoDataFrame(columns, geometry=[r.geometry for r in regions]))


def _spots(contents: Contents) -> GeoDataFrame:
    """Circles for spots; squares for bins and tiles."""
    xy, info = coordinates(contents.adata), contents.info
    if not info.squares:
        return ShapesModel.parse(xy, geometry=0, radius=info.spot_um / info.microns_per_pixel / 2)
    squares = shapely.polygons(xy[:, None] + contents.cells.corners)
    return ShapesModel.parse(GeoDataFrame(geometry=squares))


def _table(contents: Contents, element: str) -> AnnData:
    """Only what is named here leaves: the rest of `obs` and `uns` may tell where files are."""
    adata, obs = contents.adata, spot_table(contents)
    obs = obs.assign(
        region=pd.Categorical([element]).repeat(len(obs)), instance=np.arange(len(obs))
    )
    uns: dict[str, Any] = {
        keys.colours(key): [to_hex(colour) for colour in shown.colours]
        for key, shown in contents.labellings.items()
    }
    if keys.PATHWAYS in contents.record:
        uns[keys.PATHWAYS] = contents.record[keys.PATHWAYS]
    obsm = {keys.SPATIAL: coordinates(adata)}
    for key in filter(adata.obsm.__contains__, _MATRICES):
        # A data frame would be stored as hundreds of arrays, which takes longer than all the rest.
        obsm[key] = np.asarray(adata.obsm[key])
        if isinstance(adata.obsm[key], pd.DataFrame):
            uns[f"{key}_columns"] = adata.obsm[key].columns.to_numpy(object)
    var = adata.var.filter([keys.GENE_IDS]).astype(object)
    # Plain strings, as R's readers and older anndata know no others.
    obs.index, var.index = obs.index.astype(object), var.index.astype(object)
    table = AnnData(adata.X, obs, var, uns, obsm=obsm)
    return TableModel.parse(table, element, "region", "instance")


def _facts(contents: Contents) -> dict[str, Any]:
    info, record = contents.info, contents.record
    return {
        "platform": info.platform,
        "microns_per_pixel": info.microns_per_pixel,
        "size_uncertain": any(note in UNCERTAIN_SIZE_NOTES for note in info.notes),
        "bounds_offset": list(info.offset),
        "subtype": contents.subtype,
        "notes": [list(note) for note in notes(contents.adata)],
        keys.SETTINGS: contents.settings,
        keys.VERSIONS: plain_entries(record.get(keys.VERSIONS, {})),
    }
