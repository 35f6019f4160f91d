"""Tile features in HDF5: our own files, and those of CLAM, TRIDENT and STAMP."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from anndata import AnnData
from anndata.io import read_elem, write_elem

from pathlens.histology import encoders
from pathlens.histology.feature_match import check_on_slide, check_same_size, glass_notes
from pathlens.io import slides
from pathlens.io.h5ad import check_version
from pathlens.io.pixel_size import check_given
from pathlens.io.results import check_not_input
from pathlens.io.slide_links import find_slide, remember_slide
from pathlens.io.stain_check import check_h_and_e, note_stain, overrule_stain_check
from pathlens.section.geometry import UNCERTAIN_SIZE_NOTES, coordinates, positive
from pathlens.section.info import describe, section_info
from pathlens.section.libraries import libraries
from pathlens.utils import keys, limits
from pathlens.utils.atomic import atomic_write, check_free
from pathlens.utils.errors import PathlensError, PixelSizeNeeded
from pathlens.utils.files import StrPath, absolute, checksum, translate_read_errors
from pathlens.utils.hdf5 import new_hdf5
from pathlens.utils.progress import Progress
from pathlens.utils.slide_formats import FEATURE_SUFFIXES

_UNNAMED = "slide"
_NO_TILE_SIZE = "The features state no tile size, so the step between their tiles is used."
_NO_SCALE = "The pixel size is not known, so positions are in the file's own unit."
_TILING = r"[\d,]+ tiles of [\d.]+ µm hold tissue\. .*"
_NAMELESS_NOTES = "|".join(
    [_TILING, *map(re.escape, (_NO_TILE_SIZE, _NO_SCALE, *UNCERTAIN_SIZE_NOTES))]
)
_NAMELESS_FIELDS = (
    *("platform", "microns_per_pixel", "pitch_um", "spot_um", "offset_x", "offset_y"),
    *("preview", "rough_preview", "not_h_and_e", "stain_overruled", "image_height", "image_width"),
    *("image_bytes", "image_checksum", "image_scale"),
)


def check_features_output(path: StrPath, overwrite: bool = False) -> None:
    """Make the refusals of `write_features` before any work is done."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in FEATURE_SUFFIXES:
        raise PathlensError(f"Features are saved as a file ending in .h5, which {path} is not.")
    check_free(path, overwrite)


def write_features(adata: AnnData, path: StrPath, *, overwrite: bool = False) -> None:
    """Save tile features as HDF5, with `features` and `coords` as TRIDENT lays them out.

    The file holds a thumbnail, and names no file or folder. It knows its slide by a checksum.

    Parameters
    ----------
    adata
        Tiles or spots with features, as from `embed_slide`.
    path
        Ends in .h5 or .hdf5.
    overwrite
        Replace an earlier file.

    Raises
    ------
    PathlensError
        If there are no features, or the file may not be replaced or cannot be written.
    """
    path = Path(path).expanduser()
    record, info = encoders.encoder_record(adata), section_info(adata)
    check_not_input(path, adata=adata)
    check_features_output(path, overwrite)
    side = (record["tile_um"] or info.spot_um) / info.microns_per_pixel
    section = keys.section_record(adata) or describe(adata)
    uns = _nameless_description(adata, section)
    uns[keys.ROOT] |= {keys.ENCODER: record, keys.VERSION: keys.FORMAT_VERSION}
    obs = adata.obs.filter([keys.ARRAY_ROW, keys.ARRAY_COL])
    obs.index = obs.index.astype(object)
    with atomic_write(path) as scratch:
        with new_hdf5(scratch) as file:
            file["features"] = np.asarray(adata.X, np.float32)
            file["features"].attrs["encoder"] = record["name"]
            file["coords"] = np.rint(coordinates(adata) - side / 2).astype(np.int64)
            file["coords"].attrs["patch_size_level0"] = round(side)
            for axis in ("width", "height"):
                if pixels := section.get(f"image_{axis}"):
                    file["coords"].attrs[f"level0_{axis}"] = pixels
            write_elem(file, keys.ROOT, {"obs": obs, "centres": coordinates(adata), "uns": uns})
        check_free(path, overwrite)  # another program may have taken the name meanwhile
    if not info.missing_image:
        remember_slide(section)


def _nameless_description(adata: AnnData, section: keys.SectionRecord) -> dict[str, Any]:
    """Only what is listed leaves, as names are also in keys, notes and other tools' entries."""
    record = {key: value for key, value in section.items() if key in _NAMELESS_FIELDS}
    notes = [note for note in map(str, section["notes"]) if re.fullmatch(_NAMELESS_NOTES, note)]
    record |= {"name": _UNNAMED, "image_path": "", "notes": notes, "image_notes": []}
    checksums = enumerate(keys.root(adata).get(keys.CHECKSUMS, {}).values(), 1)
    uns: dict[str, Any] = {
        keys.ROOT: {keys.SECTION: record, keys.CHECKSUMS: {f"input {n}": c for n, c in checksums}}
    }
    if library := libraries(adata).get(section["name"]):
        parts = {key: library[key] for key in ("images", "scalefactors") if key in library}
        uns[keys.IMAGES] = {_UNNAMED: parts}
    return uns


def _file_of(slide: AnnData, features: AnnData, path: Path) -> str | None:
    """The file of an open slide. Where that is missing, only its checksum can tell it."""
    own, theirs = keys.section_record(slide), keys.section_record(features)
    if own["image_path"] and not section_info(slide).missing_image:
        return own["image_path"]
    if own.get("image_checksum") != theirs.get("image_checksum"):
        raise PathlensError(
            f"{path.name} was not made from the file of {own['name']}. Choose that slide's own "
            "features, or open this file by itself."
        )
    return None


def _link_slide(adata: AnnData, path: Path, slide: StrPath | None, progress: Progress) -> None:
    """Give our own features their slide, and its name or else the file's."""
    record = keys.section_record(adata)
    if slide is not None:
        slides.relink_slide(adata, absolute(slide), progress)
        remember_slide(record)
    elif not Path(record["image_path"]).is_file() and (found := find_slide(record, path)):
        record["image_path"] = str(found)
    if record["name"] == _UNNAMED:
        record["name"] = slides.slide_name(Path(record["image_path"] or path))
        if keys.IMAGES in adata.uns:
            adata.uns[keys.IMAGES] = {record["name"]: adata.uns[keys.IMAGES][_UNNAMED]}


def read_features(
    path: StrPath,
    *,
    slide: StrPath | AnnData | None = None,
    microns_per_pixel: float | None = None,
    tile_um: float | None = None,
    encoder: str | None = None,
    need_scale: bool = True,
    stain_check: bool = True,
    progress: Progress | None = None,
) -> AnnData:
    """Read a file of tile features from pathlens, CLAM, TRIDENT or STAMP.

    Parameters
    ----------
    path
        The HDF5 file.
    slide
        The slide, or its file. Without it, the slide of a pathlens file is sought where it was last
        seen, and beside the file.
    microns_per_pixel
        The slide's pixel size, which other tools' files lack. It replaces that of a pathlens file.
    tile_um
        A tile's side in microns, for a file that does not state it.
    encoder
        The encoder's name, for a file that does not state it.
    need_scale
        With False, as for training, positions stay in the file's own unit if the pixel size is not
        known.
    stain_check
        With False, the slide is taken for H&E whatever its colours, as by `overrule_stain_check`.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        Tiles x features, as from `embed_slide`.

    Raises
    ------
    PixelSizeNeeded
        If another tool's file comes with neither `slide` nor `microns_per_pixel`.
    PathlensError
        If the file is damaged, or is of another slide.
    """
    progress = progress or Progress()
    progress.report("Reading the features")
    path = absolute(path)
    with translate_read_errors(path, "a feature file"), h5py.File(path, "r") as file:
        features, coords, stated = _contents(file, path)
        ours = read_elem(file[keys.ROOT]) if keys.ROOT in file else None
        if ours:
            spots = AnnData(obs=ours["obs"], obsm={keys.SPATIAL: ours["centres"]}, uns=ours["uns"])
            adata = slides.with_features(spots, features, encoders.encoder_record(spots))
    if ours:
        if isinstance(slide, AnnData):
            slide = _file_of(slide, adata, path)
        _link_slide(adata, path, slide, progress)
        if microns_per_pixel is not None:
            slides.rescale_slide(adata, microns_per_pixel)
        if keys.section_record(adata).get("stain_overruled"):
            note_stain(adata)
        return adata
    if slide is not None and not isinstance(slide, AnnData):
        slide = slides.read_slide(slide, microns_per_pixel=microns_per_pixel, progress=progress)
    scaled = slide is not None or microns_per_pixel is not None
    if not scaled and need_scale:
        raise PixelSizeNeeded(
            f"{path.name} does not state its slide's pixel size. Give the slide, or the microns "
            "per pixel (--mpp)."
        )
    if slide is None:
        size = 1.0 if microns_per_pixel is None else check_given(microns_per_pixel)
        slide = slides.bare_slide(path.stem, size)
    check_same_size(slide, path, stated)
    if not stain_check:
        overrule_stain_check(slide)
    check_h_and_e(slide)
    tiles, sizes = _place_tiles(slide, path, coords, stated, tile_um, scaled)
    tiles.uns[keys.ROOT].setdefault(keys.CHECKSUMS, {})[path.name] = checksum(path)
    record = _encoder_of(stated, encoder, features.shape[1]) | sizes
    return slides.with_features(tiles, features, record)


def _contents(file: h5py.File, path: Path) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """The features, the tiles' corners, and every attribute that may describe them."""
    check_version(file.get(f"{keys.ROOT}/uns/{keys.ROOT}/{keys.VERSION}"), path)
    stored, coords = file.get("features", file.get("feats")), file.get("coords")
    if not all(isinstance(part, h5py.Dataset) for part in (stored, coords)):
        raise PathlensError(
            f"{path.name} does not hold both tile features and their coords. Choose a feature "
            "file of CLAM, TRIDENT or STAMP, not its patches or a whole-slide embedding."
        )
    if stored.ndim != 2 or not stored.size or coords.shape != (len(stored), 2):
        raise PathlensError(
            f"{path.name} has features of shape {stored.shape} and coords of shape {coords.shape}, "
            "and needs one row of each for every tile. Make the features again."
        )
    limits.check_tiles(path.name, *stored.shape)
    features, corners = stored.astype(np.float32)[()], coords.astype(np.float64)[()]
    if not np.isfinite([features.min(), features.max()]).all() or not abs(corners).max() < 1e9:
        raise PathlensError(
            f"{path.name} has values that are not numbers, or are vast. Make the features again."
        )
    attributes = {**stored.attrs, **coords.attrs, **file.attrs}
    stated = {k: v.decode() if isinstance(v, bytes) else v for k, v in attributes.items()}
    stated["in_microns"] = "feats" in file
    return features, corners, stated


def _place_tiles(
    slide: AnnData,
    path: Path,
    corners: np.ndarray,
    stated: Mapping[str, Any],
    tile_um: float | None,
    scaled: bool,
) -> tuple[AnnData, keys.EncoderRecord]:
    size = section_info(slide).microns_per_pixel
    if tile_um is not None and not 0 < tile_um < np.inf:
        raise PathlensError("The tile size must be a number of microns, such as 112.")
    if stated["in_microns"]:
        corners, stated_um = _stamp_microns(corners, stated)
        corners, tile_um = corners / size, stated_um or tile_um
    stride, notes = _stride(corners), []
    placed = scaled or stated["in_microns"]
    side = tile_um / size if tile_um and placed else positive(stated, "patch_size_level0")
    if not side and not (side := stride):
        raise PathlensError(f"{path.name} does not state its tile size. Give it (--tile-um).")
    elif side == stride and not tile_um and "patch_size_level0" not in stated:
        notes.append(_NO_TILE_SIZE)
    pixels = positive(stated, "tile_size_px") or positive(stated, "patch_size") or 0
    if not 1 <= side <= limits.MAX_IMAGE_SIDE or pixels > limits.MAX_IMAGE_SIDE:
        raise PathlensError(f"{path.name} has an impossible tile size. Make the features again.")
    if not scaled:
        notes.append(_NO_SCALE)
    xy = corners + side / 2
    if len(np.unique(np.rint(xy), axis=0)) < len(xy):
        raise PathlensError(f"{path.name} lists a tile twice. Make the features again.")
    check_on_slide(slide, path, corners, side)
    notes += glass_notes(slide, xy, side)
    stride = min(stride or side, side)  # overlapping tiles are drawn as wide as their step
    # CLAM gives each piece of tissue its own grid. Rounding halves to even would pair tiles up.
    cells = ((corners - corners.min(axis=0)) / stride + 0.5).astype(np.int64)
    limits.check_grid(path.name, int(np.prod(cells.max(axis=0) + 1.0)))
    tiles = slides.with_tiles(slide, xy, cells, stride * size)
    keys.section_record(tiles)["notes"] = notes
    tile_um = side * size if placed else tile_um or 0.0
    own = f"{tile_um:.4g} µm" if stated["in_microns"] else _in_pixels(corners, stated, pixels)
    text = f"{tile_um:.4g} µm" if tile_um else own or "unknown size"
    return tiles, keys.EncoderRecord(
        pixels=int(pixels), tile=text, own_tile=own, tile_um=tile_um, seen_mpp=0.0
    )


def _in_pixels(corners: np.ndarray, stated: Mapping[str, Any], pixels: float) -> str:
    """The tile size as the file itself gives it; "" if its tiles are too scattered to tell."""
    if pixels and (power := positive(stated, "target_magnification")):
        return f"{pixels:g} pixels at {power:g}x"
    if not (side := positive(stated, "patch_size_level0")):
        side = _stride(corners)
        if not side or np.mean(_gaps(corners) == side) < 0.5:
            return ""
    return f"{side:g} pixels"


def _stamp_microns(
    corners: np.ndarray, stated: Mapping[str, Any]
) -> tuple[np.ndarray, float | None]:
    """The corners and the tile size. STAMP 1 counted in pixels, 224 to its tile of 256 µm."""
    side = positive(stated, "tile_size_um") or positive(stated, "tile_size")
    if {"unit", "tile_size_um"}.isdisjoint(stated) and round(side or _stride(corners)) == 224:
        return corners * (256 / 224), 256.0
    return corners, side


def _stride(corners: np.ndarray) -> float:
    """The step of the grid, from the nearest tiles; 0 for a single tile."""
    return float(np.quantile(_gaps(corners), 0.25, method="lower")) if len(corners) > 1 else 0.0


def _gaps(corners: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(corners).query(corners[:: len(corners) // 2000 + 1], 2, p=np.inf)[0][:, 1]


def _encoder_of(stated: Mapping[str, Any], given: str | None, width: int) -> keys.EncoderRecord:
    name = str(stated.get("encoder", stated.get("extractor", "")))
    name = name or (encoders.find_encoder(given).name if given else encoders.UNKNOWN)
    # Older STAMP put the maker before the name, and a hash of its code after it.
    known = encoders.known_encoder(re.sub(r"^mahmood-|-[0-9a-f]{8}$", "", name))
    if known and known.name == "virchow2" and width == 1280:
        known = encoders.ENCODERS["virchow2-class"]
    name, pooling = (known.name, known.pooling) if known else (name, "native")
    return {"name": name, "pooling": pooling, "width": width, "weights": ""}
