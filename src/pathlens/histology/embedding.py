"""Turn a slide's tiles, or the patches at a section's spots, into features."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData

from pathlens.histology.encoders import DEFAULT_ENCODER, Encoder, find_encoder
from pathlens.histology.feature_files import read_features
from pathlens.histology.tile_encoding import TileEncoding, seen_mpp
from pathlens.histology.tiling import tile_slide, tile_source
from pathlens.io.slides import read_slide, with_features
from pathlens.io.stain_check import overrule_stain_check
from pathlens.section.info import section_info
from pathlens.section.stored import is_slide
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, absolute, file_version
from pathlens.utils.progress import Progress
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide

if TYPE_CHECKING:
    import torch
    from shapely import Geometry

    from pathlens.histology.network import EncoderNetwork

OnBatch = Callable[[np.ndarray, np.ndarray], object]
STAGE = "Encoding the tiles"


def embed_slide(
    slide: StrPath | AnnData,
    *,
    encoder: StrPath | Encoder = DEFAULT_ENCODER,
    microns_per_pixel: float | None = None,
    tile_um: float | None = None,
    regions: Geometry | Iterable[Geometry] | None = None,
    keep_blurred: bool = False,
    stain_check: bool = True,
    coarsen_to: float | None = None,
    feature_map: bool = True,
    device: str = "auto",
    on_batch: OnBatch | None = None,
    progress: Progress | None = None,
) -> AnnData:
    """Open a slide, cut it into tiles and encode them.

    This is `read_slide`, `tile_slide` and `embed_tiles` in one.

    Parameters
    ----------
    slide
        A slide's file, or a slide from `read_slide`.
    encoder
        A name in `ENCODERS`, or anything else that `find_encoder` takes or returns.
    microns_per_pixel
        Replaces the pixel size that the file states. Not used for a slide that is open.
    tile_um
        A tile's side in microns. By default, the encoder's.
    regions
        Shapely geometry in level-0 pixels. Only the tiles centred in it are kept.
    keep_blurred
        Also keep tiles that are out of focus.
    stain_check
        With False, the slide is taken for H&E whatever its colours, as by `overrule_stain_check`.
    coarsen_to
        Blur the images to this many microns per pixel, if they are finer.
    feature_map
        Also keep a slide's feature map in the cache, from which `extend_annotations` finds glands.
        Without it the cache is a third of the size, and the map is made when it is first needed.
    device
        "auto", "cpu", "cuda", "cuda:1" or "mps". "auto" takes a GPU if there is one.
    on_batch
        Called as `on_batch(rows, features)` whenever some rows are finished, cached ones too.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        A new one, of tiles x features.

    Raises
    ------
    PixelSizeNeeded
        If the pixel size is not known.
    PathlensError
        If the image is missing, too coarse or not H&E, or the encoder cannot be loaded.

    Notes
    -----
    The result has the features in `X` as float32, and what made them in
    `uns["pathlens"]["encoder"]`. It keeps the positions, the image and any annotations, and no
    earlier analysis.
    """
    progress = progress or Progress()
    if not isinstance(slide, AnnData):
        slide = read_slide(slide, microns_per_pixel=microns_per_pixel, progress=progress)
    if not stain_check:
        overrule_stain_check(slide)
    tile_um = find_encoder(encoder).tile_um if tile_um is None else tile_um
    tile_source(slide, tile_um)
    network = ready_network(encoder, device, progress)  # a gated model is refused before the wait
    tiles = tile_slide(
        slide, tile_um=tile_um, regions=regions, keep_blurred=keep_blurred, progress=progress
    )
    record = _record(network, tiles, tile_um, coarsen_to)
    return _embed(tiles, record, network, feature_map, on_batch, progress)


def embed_tiles(
    tiles: AnnData,
    *,
    encoder: StrPath | Encoder = DEFAULT_ENCODER,
    coarsen_to: float | None = None,
    feature_map: bool = True,
    device: str = "auto",
    on_batch: OnBatch | None = None,
    progress: Progress | None = None,
) -> AnnData:
    """Turn each of a slide's tiles into features.

    Features are cached, so a run that was stopped resumes.

    Parameters
    ----------
    tiles
        From `tile_slide`.
    encoder
        A name in `ENCODERS`, or anything else that `find_encoder` takes or returns.
    coarsen_to
        Blur the images to this many microns per pixel, if they are finer.
    feature_map
        Also keep a slide's feature map in the cache, from which `extend_annotations` finds glands.
        Without it the cache is a third of the size, and the map is made when it is first needed.
    device
        "auto", "cpu", "cuda", "cuda:1" or "mps". "auto" takes a GPU if there is one.
    on_batch
        Called as `on_batch(rows, features)` whenever some rows are finished, cached ones too.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        A new one, of tiles x features.

    Raises
    ------
    PathlensError
        If the image is missing, too coarse or not H&E, or the encoder cannot be loaded.

    Notes
    -----
    The result has the features in `X` as float32, and what made them in
    `uns["pathlens"]["encoder"]`. It keeps the positions, the image and any annotations, and no
    earlier analysis.
    """
    return embed_spots(
        tiles,
        encoder=encoder,
        tile_um=section_info(tiles).spot_um,
        coarsen_to=coarsen_to,
        feature_map=feature_map,
        device=device,
        on_batch=on_batch,
        progress=progress,
    )


def embed_spots(
    section: AnnData,
    *,
    encoder: StrPath | Encoder = DEFAULT_ENCODER,
    tile_um: float | None = None,
    coarsen_to: float | None = None,
    feature_map: bool = True,
    device: str = "auto",
    on_batch: OnBatch | None = None,
    progress: Progress | None = None,
) -> AnnData:
    """Turn the patch of H&E around each of a section's spots into features.

    Features are cached, so a run that was stopped resumes.

    Parameters
    ----------
    section
        A section with an image.
    encoder
        A name in `ENCODERS`, or anything else that `find_encoder` takes or returns.
    tile_um
        A patch's side in microns. By default, the encoder's tile size.
    coarsen_to
        Blur the images to this many microns per pixel, if they are finer.
    feature_map
        Also keep a slide's feature map in the cache, from which `extend_annotations` finds glands.
        Without it the cache is a third of the size, and the map is made when it is first needed.
    device
        "auto", "cpu", "cuda", "cuda:1" or "mps". "auto" takes a GPU if there is one.
    on_batch
        Called as `on_batch(rows, features)` whenever some rows are finished, cached ones too.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        A new one, of spots x features, in the spots' order.

    Raises
    ------
    PathlensError
        If the image is missing, too coarse or not H&E, or the encoder cannot be loaded.

    Notes
    -----
    The result has the features in `X` as float32, and what made them in
    `uns["pathlens"]["encoder"]`. It keeps the positions, the image and any annotations, and no
    earlier analysis.
    """
    progress = progress or Progress()
    if not section.n_obs:
        raise PathlensError("This slide has no tiles yet. Find its tissue first.")
    tile_um = find_encoder(encoder).tile_um if tile_um is None else tile_um
    tile_source(section, tile_um)
    network = ready_network(encoder, device, progress)
    record = _record(network, section, tile_um, coarsen_to)
    return _embed(section, record, network, feature_map and is_slide(section), on_batch, progress)


def slide_tiles(
    path: StrPath,
    *,
    image: StrPath | None = None,
    microns_per_pixel: float | None = None,
    encoder: StrPath | Encoder = DEFAULT_ENCODER,
    stain_check: bool = True,
    device: str = "auto",
    progress: Progress | None = None,
) -> AnnData | None:
    """The tiles and features of a slide, or of a feature file and its `image`. Else None."""
    path, size = absolute(path), microns_per_pixel
    if looks_like_features(path):
        return read_features(
            path, slide=image, microns_per_pixel=size, stain_check=stain_check, progress=progress
        )
    if not looks_like_slide(path):
        return None
    if image is not None:
        raise PathlensError(f"{path.name} is an image already. Give no other image with it.")
    return embed_slide(
        path,
        encoder=encoder,
        microns_per_pixel=size,
        stain_check=stain_check,
        device=device,
        progress=progress,
    )


def ready_network(encoder: StrPath | Encoder, device: str, progress: Progress) -> EncoderNetwork:
    """The loaded encoder. The last one is kept, as a cohort asks for it once for each slide."""
    from pathlens.utils.devices import on_device

    found = find_encoder(encoder)
    progress.report(f"Loading {found.title}")
    local = found.weights
    files = sorted(local.iterdir()) if local and local.is_dir() else [local]
    versions = [file_version(f) for f in files if f and f.exists()]
    return on_device(device, lambda target: _network(found, target, *versions), progress.warn)


@lru_cache(maxsize=1)
def _network(encoder: Encoder, device: torch.device, *_versions: object) -> EncoderNetwork:
    from pathlens.histology.network import load_network

    return load_network(encoder, device)


def _record(
    network: EncoderNetwork, tiles: AnnData, tile_um: float, coarsen_to: float | None
) -> keys.EncoderRecord:
    """What this network will make of these tiles."""
    return {
        "name": network.encoder.name,
        "pooling": network.encoder.pooling,
        "width": network.width,
        "weights": network.weights,
        "pixels": network.encoder.pixels,
        "tile": f"{tile_um:g} µm",
        "tile_um": float(tile_um),
        "seen_mpp": seen_mpp(tiles, tile_um, network.encoder.pixels, coarsen_to),
    }


def _embed(
    tiles: AnnData,
    record: keys.EncoderRecord,
    network: EncoderNetwork,
    feature_map: bool,
    on_batch: OnBatch | None,
    progress: Progress,
) -> AnnData:
    encoding, count = TileEncoding(tiles, record), tiles.n_obs
    features = np.empty((count, network.width), np.float32)
    wanted, done = np.ones(count, bool), 0

    def finish(rows: np.ndarray, values: np.ndarray) -> None:
        nonlocal done
        features[rows], wanted[rows], done = values, False, done + len(rows)
        if on_batch:
            on_batch(rows, values)
        progress.report(STAGE, done, count)

    progress.report(STAGE, 0, count)
    for rows, kept in encoding.features(network.encoder).load(np.arange(count)):
        finish(rows, kept.view("<f4"))
    with closing(encoding.run(network, np.flatnonzero(wanted), feature_map, progress)) as batches:
        for rows, values, _ in batches:
            finish(rows, values)
    return with_features(tiles, features, record)
