"""Teach a classifier on one slide, and apply it to others."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import shapely
from anndata import AnnData

from pathlens.histology.encoders import Encoder, check_same_features, encoder_record, find_encoder
from pathlens.histology.feature_files import read_features
from pathlens.histology.feature_maps import FeatureMaps
from pathlens.histology.tile_encoding import seen_mpp
from pathlens.histology.tiling import tile_slide
from pathlens.io import read_section, read_slide
from pathlens.io.stain_check import overrule_stain_check
from pathlens.propagation.classifier import TissueClassifier
from pathlens.propagation.linear import Examples
from pathlens.propagation.looks import Looks
from pathlens.propagation.mapping import classify
from pathlens.propagation.marked import Marked
from pathlens.propagation.slides import Field, empty_map, extend_slide, resampled, store_map, teach
from pathlens.section.frame import pitch_in_pixels
from pathlens.section.geometry import coordinates
from pathlens.section.info import section_info
from pathlens.section.stored import is_slide
from pathlens.section.subtiles import SubtileGrid, subtiles_across
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, absolute
from pathlens.utils.progress import Progress
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide

_MARKED_TILES = 32


def teach_classifier(
    adata: AnnData,
    *,
    encoder: StrPath | Encoder | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> TissueClassifier:
    """Learn a slide's annotated classes, so that they can be found on other slides.

    It learns as `extend_annotations` does, and also notes each class's colours.

    Parameters
    ----------
    adata
        A slide from `embed_slide`, with marks of two or more classes. It is not changed.
    encoder
        The tiles' encoder, if its name does not find it, as with your own weights.
    device
        "auto", "cpu", "cuda", "cuda:1" or "mps". "auto" takes a GPU if there is one.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    TissueClassifier
        To `save`, or for `apply_classifier`.

    Raises
    ------
    PathlensError
        If fewer than two classes are marked, the features were imported, or the slide's file is
        missing.
    """
    progress = progress or Progress()
    _check_slide(adata)
    record = encoder_record(adata)
    maps = FeatureMaps(adata, progress, None if encoder is None else find_encoder(encoder), device)
    marked = Marked.of(adata, maps.grid)
    linear = teach(maps, marked)
    looks = Looks.of(maps, linear, Examples.of(marked, _MARKED_TILES).tiles)
    classes = {marked.names[code]: marked.colours[code] for code in linear.codes}
    return TissueClassifier(classes, record, replace(linear, codes=np.arange(len(classes))), looks)


def apply_classifier(
    slide: StrPath | AnnData,
    classifier: StrPath | TissueClassifier,
    *,
    image: StrPath | None = None,
    microns_per_pixel: float | None = None,
    encoder: StrPath | Encoder | None = None,
    stain_check: bool = True,
    device: str = "auto",
    progress: Progress | None = None,
) -> AnnData:
    """Find a saved classifier's classes on a slide. The slide's own marks keep their classes.

    If the slide's stain differs from the taught one, its tiles are encoded anew in that stain.

    Parameters
    ----------
    slide
        A slide, or the file of a slide, of its features or of its result. Its tiles and features
        stay, whatever made them. One that has no tiles gets tiles without features.
    classifier
        From `teach_classifier`, or the folder that it was saved in.
    image
        The slide of a file of features or of a result, if it has moved.
    microns_per_pixel
        Replaces the pixel size that a file states.
    encoder
        The classifier's encoder, if its name does not find it, as with your own weights.
    stain_check
        With False, the slide is taken for H&E whatever its colours, as by `overrule_stain_check`.
    device
        "auto", "cpu", "cuda", "cuda:1" or "mps". "auto" takes a GPU if there is one.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    AnnData
        The slide that was given, if it has tiles; otherwise a new one.

    Raises
    ------
    PathlensError
        If it is a section, or its image is missing, is not H&E, or is over twice as coarse as the
        one that the classifier was taught on.

    Notes
    -----
    Writes the keys that `extend_annotations` does.
    """
    progress = progress or Progress()
    if not isinstance(classifier, TissueClassifier):
        classifier = TissueClassifier.load(classifier)
    if not isinstance(slide, AnnData):
        slide = read_any(slide, image, microns_per_pixel, progress, stain_check)
    _check_slide(slide)
    if not stain_check:
        overrule_stain_check(slide)
    found = None if encoder is None else find_encoder(encoder)
    return classify_slide(slide, classifier, progress, found, device)


def classify_slide(
    slide: AnnData,
    classifier: TissueClassifier,
    progress: Progress,
    encoder: Encoder | None = None,
    device: str = "auto",
    field: Field = None,
) -> AnnData:
    """`apply_classifier`, for a slide and a classifier that have been read."""
    taught, tiles = classifier.encoder, slide
    tile_um, own = taught["tile_um"], encoder_record(slide) if slide.n_vars else None
    record = taught | {"seen_mpp": seen_mpp(slide, tile_um, taught["pixels"], taught["seen_mpp"])}
    check_same_features(taught, record)
    imported = own is not None and not own["weights"]  # its tiles may lie off the grid
    if imported or not slide.n_obs or not math.isclose(section_info(slide).spot_um, tile_um):
        tiles = tile_slide(slide, tile_um=tile_um, regions=_extent(slide), progress=progress)
    maps = FeatureMaps(tiles, progress, encoder or find_encoder(taught["name"]), device, record)
    maps = classifier.looks.matched(maps, classifier.linear)
    if tiles is slide or not slide.n_obs:
        extend_slide(tiles, maps, classifier, field)
        return tiles
    classify(maps, classifier.linear, np.arange(tiles.n_obs), found := empty_map(maps.grid))
    grid = SubtileGrid.of(slide, subtiles_across(section_info(slide).pitch_um))
    store_map(slide, resampled(found, grid), Marked.of(slide, grid), classifier)
    return slide


def _extent(slide: AnnData) -> shapely.Polygon | None:
    """Of its tiles, if it has any."""
    if not slide.n_obs:
        return None
    xy, side = coordinates(slide), pitch_in_pixels(slide)
    return shapely.box(*xy.min(axis=0) - side, *xy.max(axis=0) + side)


def read_any(
    path: StrPath,
    image: StrPath | None,
    size: float | None,
    progress: Progress,
    stain_check: bool = True,
) -> AnnData:
    """A slide, its features, a result or a section. `size` is the microns per pixel."""
    path = absolute(path)
    if looks_like_features(path):
        return read_features(
            path, slide=image, microns_per_pixel=size, stain_check=stain_check, progress=progress
        )
    if looks_like_slide(path):
        return read_slide(path, microns_per_pixel=size, stain_check=stain_check, progress=progress)
    return read_section(path, image=image, microns_per_pixel=size, progress=progress)


def _check_slide(adata: AnnData) -> None:
    if not is_slide(adata):
        raise PathlensError(
            f"{section_info(adata).name} is a section, and classifiers are for whole slides. Open "
            "its image as a slide."
        )
