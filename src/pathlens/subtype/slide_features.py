"""The features of whatever a cohort's row names: a slide, a feature file or a small table."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.annotations.subtype_call import tumour_for_call
from pathlens.annotations.tumour import choose_tumour, find_tumour
from pathlens.histology.embedding import embed_tiles
from pathlens.histology.encoders import DEFAULT_ENCODER, UNKNOWN, Encoder, encoder_record
from pathlens.histology.feature_files import read_features
from pathlens.histology.tiling import tile_slide
from pathlens.io.annotation_import import import_given
from pathlens.io.cohort_table import Cohort, CohortRow
from pathlens.io.discover import looks_like_section
from pathlens.io.slides import description, read_slide
from pathlens.section.geometry import coordinates
from pathlens.section.info import describe, section_info
from pathlens.subtype.card import TABLE
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import plain_name, translate_read_errors
from pathlens.utils.progress import Progress, Update
from pathlens.utils.slide_formats import FEATURE_SUFFIXES, looks_like_features, looks_like_slide
from pathlens.utils.tables import read_table
from pathlens.utils.text import format_names

SLIDE, FEATURES, SECTION = "slide", "feature file", "section"
MOST_TILES = 1000
"""Of one slide. Their mean is within about 3% of a tile's spread of the whole slide's."""
_LONG = {"feature": ("name", "measurement"), "value": ()}
_ROW_NAMES = ("name", "id", "slide_id", "patient", "patient_id", "case", "case_id", "slide")


def kind_of(path: Path) -> str:
    """`SLIDE`, `FEATURES`, `TABLE`, or else `SECTION`, whose reader says what is wrong."""
    if looks_like_features(path):
        return FEATURES
    if looks_like_slide(path):
        return SLIDE
    if path.suffix.lower() in (".pt", ".pth"):
        raise PathlensError(
            f"{path.name} is a PyTorch file, which has no tile positions. Choose the .h5 file of "
            "the same slide (CLAM keeps it in h5_files)."
        )
    if path.suffix.lower() in FEATURE_SUFFIXES and path.is_file():
        with translate_read_errors(path, "an HDF5 file"):
            h5py.File(path, "r").close()  # or a damaged feature file would be taken for a section
    is_table = plain_name(path).endswith((".csv", ".tsv", ".txt", ".xlsx"))
    return TABLE if is_table and not looks_like_section(path) else SECTION


def step_progress(progress: Progress, stage: str, done: int, total: int) -> Progress:
    """For one step of many: whatever the step reports, the listener hears of the whole."""
    progress.report(stage, done, total)

    def relay(update: Update) -> None:
        if update.warning and update.note:
            progress.warn(update.note)
        progress.report(stage, done, total)

    return Progress(relay)


def import_features(path: Path, encoder: Encoder | None, progress: Progress, **how: Any) -> AnnData:
    """A feature file. `encoder` names the features only if the file does not."""
    how = {"need_scale": False, "progress": progress, **how}
    tiles = read_features(path, **how)
    # The default is nobody's statement about another tool's file.
    if encoder and encoder.name != DEFAULT_ENCODER and encoder_record(tiles)["name"] == UNKNOWN:
        return read_features(path, encoder=encoder.name, **how)
    return tiles


def tile_features(
    encoder: Encoder,
    tile_um: float | None,
    microns_per_pixel: float | None,
    device: str,
    row: CohortRow,
    progress: Progress,
    tumour: Sequence[str] | None = None,
    stain_check: bool = True,
) -> tuple[np.ndarray, keys.EncoderRecord]:
    """Up to `MOST_TILES` tiles' features, and what made them. No other tiles are encoded.

    With `tumour`, even if it is empty, they are those of the tumour in the row's annotations.
    """

    def sample(tiles: AnnData) -> AnnData:
        if tumour is not None:
            import_given(tiles, row.annotations, None, progress, row.drawn_on)
            tiles = tiles[tumour_to_learn(tiles, tumour)].copy()
        return subsample(tiles, MOST_TILES)

    path, size = row.path, row.microns_per_pixel or microns_per_pixel
    if kind_of(path) == FEATURES:
        how = {"microns_per_pixel": size, "tile_um": tile_um, "need_scale": tumour is not None}
        tiles = import_features(path, encoder, progress, **how)
        tiles = sample(tiles)
    else:
        slide = read_slide(path, microns_per_pixel=size, stain_check=stain_check, progress=progress)
        side = encoder.tile_um if tile_um is None else tile_um
        tiles = sample(tile_slide(slide, tile_um=side, progress=progress))
        tiles = embed_tiles(
            tiles, encoder=encoder, feature_map=False, device=device, progress=progress
        )
    return np.asarray(tiles.X, np.float32), encoder_record(tiles)


def tumour_to_learn(adata: AnnData, wanted: Sequence[str]) -> np.ndarray:
    """A mask of one sample's tumour, which needs only one of a cohort's `wanted` classes."""
    chosen = choose_tumour(adata, wanted, every=False) if wanted else tumour_for_call(adata, None)
    if not (tumour := find_tumour(adata, chosen)).spots.any():
        raise PathlensError(
            f"{section_info(adata).name} has no marked tumour, and the model is to learn from "
            "tumour only. Mark it and save the result, name its class (--tumour), or give its "
            f"labels in a column called annotations. {tumour.note}".strip()
        )
    return tumour.spots


def subsample(tiles: AnnData, most: int) -> AnnData:
    """A random choice that is the same each time, so that cached features serve again."""
    if tiles.n_obs <= most:
        return tiles
    return tiles[np.sort(np.random.default_rng(0).permutation(tiles.n_obs)[:most])].copy()


def bare_spots(section: AnnData) -> AnnData:
    """A section's spots, scale and image without its counts. A part of them keeps the scale."""
    uns = description(section)
    if "name" not in uns[keys.ROOT].get(keys.SECTION, {}):
        uns[keys.ROOT][keys.SECTION] = describe(section)
    obs = section.obs.filter([keys.ARRAY_ROW, keys.ARRAY_COL]).copy()
    return AnnData(obs=obs, obsm={keys.SPATIAL: coordinates(section)}, uns=uns)


def cohort_columns(cohort: Cohort, patterns: Sequence[str]) -> pd.DataFrame:
    """The cohort's own columns that match names such as `Cluster_*`, as numbers, by line."""
    names: list[str] = []
    for pattern in patterns:
        wanted = pattern.strip().casefold().replace("[", "[[]")
        if not (found := [name for name in cohort.others if fnmatchcase(name.casefold(), wanted)]):
            raise PathlensError(
                f"{cohort.path.name} has no feature column like {pattern}. Choose from: "
                f"{format_names([*cohort.others])}."
            )
        names += found
    return read_table(cohort.path, dict.fromkeys(names, ()), numeric=names)


def slide_table(path: Path, columns: Sequence[str] | None = None) -> pd.Series:
    """One slide's features: rows of `feature` and `value`, or one row under known `columns`."""
    if len(table := slide_rows(path, columns)) > 1:
        raise PathlensError(
            f"{path.name} has {len(table):,} rows, and a result is of one slide. Keep one row, or "
            "save a call for each row as a .csv file."
        )
    return table.iloc[0]


def slide_rows(path: Path, columns: Sequence[str] | None) -> pd.DataFrame:
    """As `slide_table`, for any number of slides, by their names or else their lines."""
    try:
        table = read_table(path, _LONG, numeric=["value"], totals=True)  # may name a feature
    except PathlensError:
        if columns is None:
            raise
        wanted = dict.fromkeys(columns, ()) | {"sample": _ROW_NAMES}
        table = read_table(path, wanted, optional=["sample"], numeric=columns)
        if table.empty:
            raise PathlensError(f"{path.name} has no rows. Add one for each slide.") from None
        given = table.reindex(columns=["sample"], fill_value="")["sample"]
        lined = (given + " line " + table.index.astype(str)).str.strip()
        return table[list(columns)].set_axis(
            given.mask(given.duplicated(False) | given.eq(""), lined)
        )
    values = table.set_index("feature")["value"]
    names = list(values.index if columns is None else columns)
    found = values.index.str.casefold()
    for name in names:
        if (found == name.casefold()).sum() != 1:
            raise PathlensError(f"{path.name} needs exactly one row for the feature {name}.")
    return (
        values.set_axis(found)[[name.casefold() for name in names]]
        .set_axis(names)
        .to_frame("the slide")
        .T
    )
