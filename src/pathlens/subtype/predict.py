"""Map the subtype: from a section's RNA, or from H&E with a trained model."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import expit

from pathlens.annotations.subtype_call import is_pdac, store_call, tumour_for_call, withheld
from pathlens.annotations.tumour import find_tumour
from pathlens.histology.embedding import embed_spots, ready_network
from pathlens.histology.encoders import UNKNOWN, Encoder, encoder_record, find_encoder
from pathlens.histology.tiling import tile_slide, tile_source
from pathlens.io.annotation_import import import_given
from pathlens.io.sections import read_section
from pathlens.io.slides import bare_slide, read_slide, with_features, with_tiles
from pathlens.io.stain_check import overrule_stain_check
from pathlens.section.frame import spots_um
from pathlens.section.info import section_info
from pathlens.subtype import slide_features
from pathlens.subtype.card import TABLE
from pathlens.subtype.signatures import MOFFITT, Signature
from pathlens.subtype.slide_call import make_call, within_tumour
from pathlens.subtype.spot_scores import score_spots
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError, PixelSizeNeeded
from pathlens.utils.files import StrPath
from pathlens.utils.progress import Progress
from pathlens.utils.subtypes import TUMOUR_ONLY

if TYPE_CHECKING:
    from shapely import Geometry

    from pathlens.subtype.model import SubtypeModel

STAGE = "Scoring the tiles"
_AT_ONCE = 4096
_ONLY_DRAWINGS = (
    "The model learned from all the tissue, and these tiles cover only the drawings. For a call, "
    "predict on all the tissue."
)


def predict_subtype(
    data: AnnData | StrPath,
    model: SubtypeModel | StrPath | None = None,
    *,
    signature: Signature = MOFFITT,
    labels: StrPath | None = None,
    label_column: str | None = None,
    drawn_on: str | None = None,
    tumour: str | Iterable[str] | None = None,
    image: StrPath | None = None,
    sample: str | None = None,
    microns_per_pixel: float | None = None,
    encoder: StrPath | Encoder | None = None,
    stain_check: bool = True,
    device: str = "auto",
    progress: Progress | None = None,
) -> AnnData:
    """Map the basal-like probability and call the subtype, from H&E or from a section's RNA.

    For research use only. A PDAC call from RNA is made within the tumour alone, and is "no call"
    without one. So is that of a model that learned from tumour only; others use all the tissue.

    Parameters
    ----------
    data
        A section, a slide or its tiles; or the path of one, of a feature file, or of one slide's
        table of features.
    model
        An H&E model, its folder or its Hugging Face id. Without one, a section is scored by
        `score_spots`.
    signature
        Without a model: the two gene sets. By default, Moffitt's.
    labels
        Annotations to lay over those of `data`, as for `import_annotations`.
    label_column
        Their table's column. By default, the first labels.
    drawn_on
        The image that their regions were drawn on, as for `import_annotations`.
    tumour
        The classes or domains that are tumour, as for `score_spots`. By default, those of the
        earlier call, or else those whose names say so.
    image
        For a path: a section's full-resolution image, or a feature file's slide.
    sample
        For a path: which one of several samples.
    microns_per_pixel
        For a path: the pixel size, in place of the file's.
    encoder
        Needed only for local weights, or to name features whose file does not.
    stain_check
        With False, the image is taken for H&E whatever its colours, as by `overrule_stain_check`.
    device
        `"auto"`, `"cpu"`, or a device of torch's such as `"cuda"`.
    progress
        Hears of the work, and can cancel it. With a model, its updates carry the map so far.

    Returns
    -------
    AnnData
        `data` itself for a section or for tiles that have features, and otherwise a new one.

    Raises
    ------
    PathlensError
        If there is neither RNA nor a model, the features are not of the model's kind, or there is
        no such `tumour`.
    PixelSizeNeeded
        If the pixel size is needed and the file does not state it.

    Notes
    -----
    Writes these keys:

    - `obs["basal_probability"]`: of the first class; NaN for tiles unlike the training data.
    - `uns["pathlens"]["subtype"]`: the `call`, its `probability` and the `summary` to read with it.
      After later marks, read it with `subtype_call`.
    - `obs["in_tumour"]`: the spots or tiles that the call was made in, unless that is all.
    - `obs["tile_typical"]`, with a model: whether the tile is like the training data.
    - `obsm["gene_latents"]`, with a model: a data frame, tiles x the module's genes.
    """
    progress = progress or Progress()
    model = load_model(model, progress)
    chosen = None if encoder is None else find_encoder(encoder)
    if not isinstance(data, AnnData):
        options: dict[str, Any] = {
            "image": image,
            "sample": sample,
            "microns_per_pixel": microns_per_pixel,
        }
        data = read_for_subtype(
            data, model, chosen, labels, progress, label_column, stain_check, drawn_on, **options
        )
    else:
        if model and not stain_check:
            overrule_stain_check(data)
        import_given(data, labels, label_column, progress, drawn_on)
    if model is None:
        score_spots(data, signature=signature, tumour=tumour, progress=progress)
        return data
    is_slide, classes = section_info(data).is_slide, tumour_for_call(data, tumour)
    if is_slide and data.n_vars:
        model.check_features(encoder_record(data))
        return _score_features(data, model, classes, progress)
    chosen = _ready_encoder(data, model, chosen, device, progress)
    if is_slide and not data.n_obs:
        data = tiles_for(data, model, progress=progress)
    return _score_image(data, model, classes, chosen, device, progress)


def load_model(model: SubtypeModel | StrPath | None, progress: Progress) -> SubtypeModel | None:
    """Without a model, torch is not imported."""
    if not isinstance(model, str | PathLike):
        return model
    from pathlens.subtype.model import SubtypeModel

    progress.report("Loading the model")
    return SubtypeModel.load(model)


def table_row(name: str, values: pd.Series, model: SubtypeModel) -> AnnData:
    """One slide's features from a table, as a slide of one tile."""
    tile = with_tiles(bare_slide(name, 1.0), np.zeros((1, 2)), np.zeros((1, 2), int), 1)
    return with_features(tile, values.to_numpy(np.float32)[None], model.card.encoder.copy())


def tiles_for(
    slide: AnnData,
    model: SubtypeModel,
    *,
    regions: Geometry | None = None,
    progress: Progress | None = None,
) -> AnnData:
    """The slide's tiles at the model's size, with no features yet."""
    return tile_slide(slide, tile_um=_tile_size(model), regions=regions, progress=progress)


class _Scores:
    """The model's answers, as they come in."""

    def __init__(self, model: SubtypeModel, count: int) -> None:
        self.model = model
        self.members = np.zeros((count, model.network.members), np.float32)
        self.latents = np.zeros((count, len(model.card.genes)), np.float32)
        self.typical, self.probability = np.zeros(count, bool), np.full(count, np.nan)
        self.done = 0

    def add(self, rows: np.ndarray, features: np.ndarray) -> None:
        members, self.latents[rows], self.typical[rows] = self.model.score(features)
        probability = expit(self.model.calibration.log_odds(members.mean(axis=1, dtype=float)))
        self.members[rows] = members
        self.probability[rows] = np.where(self.typical[rows], probability, np.nan)
        self.done += len(rows)

    def store(
        self, adata: AnnData, features: np.ndarray, classes: list[str], tile_of: np.ndarray
    ) -> AnnData:
        """`classes` were chosen as tumour, and `tile_of` gives each row of `adata` its tile."""
        model, card = self.model, self.model.card
        tumour = find_tumour(adata, classes) if card.tissue == TUMOUR_ONLY else None
        used = np.ones(len(self.typical), bool)
        if tumour is not None:
            used = 2 * np.bincount(tile_of, tumour.spots) > np.bincount(tile_of)
        rows = np.flatnonzero(self.typical & used)
        shifted = model.shifted(features[rows[:: len(rows) // _AT_ONCE + 1]])
        call = make_call(self.members[used], self.typical[used], shifted, model.calibration, card)
        if tumour is not None:
            call = within_tumour(call, tumour, int(used.sum()), card)
        elif is_pdac(call) and keys.section_record(adata).get("in_regions"):
            call = withheld(call, _ONLY_DRAWINGS)
        columns = {keys.BASAL: self.probability[tile_of], keys.TYPICAL: self.typical[tile_of]}
        adata.obs = adata.obs.assign(**columns)
        adata.obsm[keys.LATENTS] = pd.DataFrame(self.latents[tile_of], adata.obs_names, card.genes)
        store_call(adata, call | {"tumour": classes}, tumour)
        return adata


def _score_features(
    tiles: AnnData, model: SubtypeModel, classes: list[str], progress: Progress
) -> AnnData:
    scores = _Scores(model, tiles.n_obs)
    for rows in np.array_split(np.arange(tiles.n_obs), tiles.n_obs // _AT_ONCE + 1):
        scores.add(rows, np.asarray(tiles.X[rows]))
        progress.report(STAGE, scores.done, tiles.n_obs, values=scores.probability.copy())
    return scores.store(tiles, tiles.X, classes, np.arange(tiles.n_obs))


def _score_image(
    data: AnnData,
    model: SubtypeModel,
    classes: list[str],
    encoder: Encoder,
    device: str,
    progress: Progress,
) -> AnnData:
    info, size = section_info(data), _tile_size(model)
    patches, tile_of = data, np.arange(data.n_obs)
    if info.platform == "visium_hd":
        patches, tile_of = _one_bin_a_tile(data, size)
    scores = _Scores(model, patches.n_obs)

    def on_batch(rows: np.ndarray, features: np.ndarray) -> None:
        for part in np.array_split(np.arange(len(rows)), len(rows) // _AT_ONCE + 1):
            scores.add(rows[part], features[part])
        progress.report(STAGE, scores.done, patches.n_obs, values=scores.probability[tile_of])

    embedded = embed_spots(
        patches,
        encoder=encoder,
        tile_um=size,
        coarsen_to=model.card.encoder["seen_mpp"] or None,
        device=device,
        on_batch=on_batch,
        progress=Progress(lambda _: progress.check()),
    )
    return scores.store(embedded if info.is_slide else data, embedded.X, classes, tile_of)


def _one_bin_a_tile(section: AnnData, tile_um: float) -> tuple[AnnData, np.ndarray]:
    """The middle bin of each tile-sized square, and each bin's square."""
    cells, within = np.divmod(spots_um(section), tile_um)
    order = np.argsort(np.abs(within - tile_um / 2).sum(axis=1))
    _, first, square = np.unique(cells[order], axis=0, return_index=True, return_inverse=True)
    return slide_features.bare_spots(section)[order[first]].copy(), square[np.argsort(order)]


def _tile_size(model: SubtypeModel) -> float:
    name = model.card.encoder["name"]
    if name == TABLE:
        model.check_features({"name": UNKNOWN})
    if name == UNKNOWN or not model.tile_um:
        raise PathlensError(
            "This model learned from imported features whose encoder or tile size is not known, so "
            "it cannot read an image. Give it a feature file that was made in the same way."
        )
    return model.tile_um


def _ready_encoder(
    data: AnnData, model: SubtypeModel, encoder: Encoder | None, device: str, progress: Progress
) -> Encoder:
    """The encoder, once it is sure that its features of this image will suit the model."""
    own, info, size = model.card.encoder, section_info(data), _tile_size(model)
    finest = info.microns_per_pixel / tile_source(data, size).scale
    encoder = encoder or find_encoder(own["name"])
    network = ready_network(encoder, device, progress)
    coming: keys.EncoderRecord = {
        "name": network.encoder.name,
        "pooling": network.encoder.pooling,
        "width": network.width,
        "weights": network.weights,
        "seen_mpp": max(finest, own["seen_mpp"]),
    }
    if info.is_slide and data.n_obs:
        coming |= {"tile_um": info.spot_um, "tile": f"{info.spot_um:g} µm"}
    model.check_features(own | coming)
    return encoder


def read_for_subtype(
    path: StrPath,
    model: SubtypeModel | None,
    encoder: Encoder | None,
    labels: StrPath | None,
    progress: Progress,
    label_column: str | None = None,
    stain_check: bool = True,
    drawn_on: str | None = None,
    **options: Any,
) -> AnnData:
    """What `predict_subtype` makes of a path. `options` are its image, sample and pixel size."""
    path, annotated = Path(path).expanduser(), labels is not None
    data = _read(path, model, encoder, annotated, stain_check, options, progress)
    if model and not stain_check:
        overrule_stain_check(data)
    import_given(data, labels, label_column, progress, drawn_on)
    return data


def _read(
    path: Path,
    model: SubtypeModel | None,
    encoder: Encoder | None,
    annotated: bool,
    stain_check: bool,
    options: dict[str, Any],
    progress: Progress,
) -> AnnData:
    """Outlines are in pixels, so features that are to be `annotated` need their pixel size."""
    kind, size = slide_features.kind_of(path), options["microns_per_pixel"]
    if kind == TABLE and model and model.card.encoder["name"] == TABLE:
        row = slide_features.slide_table(path, model.card.encoder["columns"])
        return table_row(path.stem, row, model)
    if kind not in (slide_features.SLIDE, slide_features.FEATURES):
        return read_section(path, progress=progress, **options)
    if model is None:
        raise PathlensError(
            f"{path.name} has no RNA, so it needs an H&E model (--model). 'pathlens subtype train' "
            "makes one, and 'pathlens demo --subtype' shows how."
        )
    if kind == slide_features.SLIDE:
        return read_slide(path, microns_per_pixel=size, progress=progress)
    tiles = slide_features.import_features(
        path,
        encoder,
        progress,
        microns_per_pixel=size,
        slide=options["image"],
        need_scale=annotated,
        stain_check=stain_check,
    )
    if model.tile_um and not encoder_record(tiles)["tile_um"]:
        raise PixelSizeNeeded(
            f"{path.name} does not state its pixel size. Give the microns per pixel (--mpp)."
        )
    return tiles
