"""Train the H&E subtype model on a cohort table: each slide has its patient's label."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from pathlens.histology.encoders import DEFAULT_ENCODER, Encoder, check_same_features, find_encoder
from pathlens.io.cohort_table import Cohort, CohortRow, read_cohort
from pathlens.io.slides import read_slide
from pathlens.io.stain_check import check_h_and_e
from pathlens.subtype import slide_features
from pathlens.subtype.card import PRACTICE_MARK, TABLE
from pathlens.subtype.gene_module import GeneModule, read_module
from pathlens.subtype.model import SubtypeModel
from pathlens.subtype.patients import check_distinct, patient_table
from pathlens.subtype.signatures import MOFFITT, Signature
from pathlens.subtype.slide_features import MOST_TILES, step_progress
from pathlens.subtype.splits import Grouping
from pathlens.subtype.training import Bags, SubtypeSettings
from pathlens.subtype.training_sections import cohort_sections, train_from_sections
from pathlens.subtype.training_set import HELD_VALUES, TrainingSet, check_start
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.keys import EncoderRecord
from pathlens.utils.progress import Progress
from pathlens.utils.subtypes import ALL_TISSUE, TUMOUR_ONLY

RowReader = Callable[[CohortRow, Progress], tuple[np.ndarray, EncoderRecord]]
"""Gives a row's tiles x features, and what made them."""
MAX_SLIDES = 5000


def train_subtype(
    cohort: StrPath,
    module: StrPath | GeneModule | None = None,
    *,
    output: StrPath | None = None,
    overwrite: bool = False,
    encoder: StrPath | Encoder = DEFAULT_ENCODER,
    tile_um: float | None = None,
    microns_per_pixel: float | None = None,
    label_column: str | None = None,
    features: str | Sequence[str] | None = None,
    signature: Signature = MOFFITT,
    tumour: str | Sequence[str] = (),
    stain_check: bool = True,
    settings: SubtypeSettings | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> SubtypeModel:
    """Train the H&E subtype model on a cohort: cross-validate by patient, then fit to everyone.

    Parameters
    ----------
    cohort
        A table whose rows have a patient, a label, and a slide, a feature file or a small table of
        features. If the rows name sections, they go to `train_from_sections`.
    module
        The gene graph, or the folder that a screening wrote. Only sections can do without.
    output
        A folder to save the model in, by `write_subtype_model`. It is checked before any work.
    overwrite
        Replace an earlier model in `output`.
    encoder
        The image encoder: a name in `ENCODERS`, or what `find_encoder` takes or returns.
        It also names the features of files that state no encoder.
    tile_um
        A tile's side in microns; by default, the encoder's. For feature files, what it was.
    microns_per_pixel
        For the rows that have no `mpp`.
    label_column
        The table's column of labels, if it is not called `label`.
    features
        Learn from the table's own columns, by names or patterns such as `"Cluster_*"`.
    signature
        For sections: the two gene sets that label their spots. By default, Moffitt's.
    tumour
        The classes that are tumour, if their names do not say so. Slides are learned from whole,
        as in the paper, unless this or the table's column `annotations` is given.
    stain_check
        With False, images are taken for H&E whatever their colours, as by `overrule_stain_check`.
    settings
        The network and its training. By default, `SubtypeSettings()`.
    seed
        Of the folds, the first weights and the intervals.
    device
        `"auto"`, `"cpu"`, or a device of torch's such as `"cuda"`.
    progress
        Hears of the work, and can cancel it.

    Returns
    -------
    SubtypeModel
        With its `card`, and the evaluation in `tables`.

    Raises
    ------
    PathlensError
        If a row cannot be used, a class has fewer patients than there are folds, or `output`
        holds a model.
    """
    progress, settings = progress or Progress(), settings or SubtypeSettings()
    progress.report("Reading the cohort")
    table, encoder = read_cohort(cohort, label_column=label_column), find_encoder(encoder)
    check_start(seed, device, output, overwrite, [table.path])
    if len(table.rows) > MAX_SLIDES:
        raise PathlensError(f"A cohort has at most {MAX_SLIDES:,} rows. Use a part of this one.")
    check_distinct(table)
    kind = None if features else _kind_of_rows(table)
    if kind == slide_features.SECTION:
        return train_from_sections(
            cohort_sections(table, microns_per_pixel),
            module,
            patients=[row.patient for row in table.rows],
            signature=signature,
            tumour=tumour,
            output=output,
            overwrite=overwrite,
            encoder=encoder,
            tile_um=tile_um,
            stain_check=stain_check,
            settings=settings,
            seed=seed,
            device=device,
            progress=progress,
        )
    if module is None:
        raise PathlensError(
            "Training on slides needs a gene panel. Give the folder that 'pathlens subtype "
            "screen' wrote (--module)."
        )
    module = module if isinstance(module, GeneModule) else read_module(module)
    people, names = patient_table(table, label_column, settings.folds)
    rows = [row for row in table.rows if row.line in set(people["line"])]
    if left := len(table.rows) - len(rows):
        progress.report("Reading the cohort", note=f"Rows left out for having no label: {left}.")

    read: RowReader
    tumour = [tumour] if isinstance(tumour, str) else tumour
    tiled = not features and kind != TABLE
    tumour_only = tiled and bool(tumour or any(row.annotations for row in rows))
    if features:
        read = _from_columns(table, features.split(",") if isinstance(features, str) else features)
    elif kind == TABLE:
        read = _from_tables(table, rows[0])
    else:
        _check_slides(table, rows, microns_per_pixel, stain_check, tumour_only, progress)
        how = (encoder, tile_um, microns_per_pixel, device)
        within = tumour if tumour_only else None
        read = partial(slide_features.tile_features, *how, tumour=within, stain_check=stain_check)
    tiles, sizes, record = _gather(table, rows, read, progress)
    groups = people["group"].to_numpy()
    practice = bool(table.others.eq(PRACTICE_MARK).any(axis=None))
    return TrainingSet(
        Bags(tiles, sizes, people["target"].to_numpy(), 1 / np.bincount(groups)[groups]),
        Grouping(groups),
        module,
        people[["line", "confidence"]],
        names,
        record,
        unit="patients",
        held_out="pieces" if practice else "patients",
        files=len(rows),
        practice=practice,
        tissue=TUMOUR_ONLY if tumour_only else ALL_TISSUE,
    ).train(settings, seed, device, output, overwrite, progress)


def _kind_of_rows(cohort: Cohort) -> str:
    """What the rows name. Slides and feature files may be mixed."""
    kinds: dict[str, CohortRow] = {}
    for row in cohort.rows:
        if not row.path.exists():
            raise PathlensError(
                f"Line {row.line} of {cohort.path.name} names {row.path}, which does not exist. "
                "Give paths from the table's folder, and remove rows that are no slide. If the "
                "table itself holds the features, name their columns (--features)."
            )
        with cohort.at(row):
            kind = slide_features.kind_of(row.path)
        kinds.setdefault(slide_features.SLIDE if kind == slide_features.FEATURES else kind, row)
    if len(kinds) > 1:
        (one, first), (other, second) = list(kinds.items())[:2]
        raise PathlensError(
            f"Line {first.line} of {cohort.path.name} reads as a {one}, and line {second.line} "
            f"({second.path.name}) as a {other}. Keep rows of one kind."
        )
    return kinds.popitem()[0]


def _check_slides(
    cohort: Cohort,
    rows: list[CohortRow],
    size: float | None,
    stain_check: bool,
    annotated: bool,
    progress: Progress,
) -> None:
    """Find a bad slide now, and not after hours of encoding the others."""
    for done, row in enumerate(rows):
        progress.report("Opening the slides", done, len(rows))
        if annotated and not (row.annotations and row.annotations.is_file()):
            raise PathlensError(
                f"Line {row.line} of {cohort.path.name} names no file of annotations that exists. "
                "To learn from tumour only, give each slide one, in a column called annotations."
            )
        if slide_features.kind_of(row.path) == slide_features.SLIDE:
            with cohort.at(row):
                own = row.microns_per_pixel or size
                check_h_and_e(read_slide(row.path, microns_per_pixel=own, stain_check=stain_check))


def _from_columns(cohort: Cohort, patterns: Sequence[str]) -> RowReader:
    table = slide_features.cohort_columns(cohort, patterns)
    record: EncoderRecord = {"name": TABLE, "columns": list(table)}
    return lambda row, _: (table.loc[[row.line]].to_numpy(np.float32), record)


def _from_tables(cohort: Cohort, first: CohortRow) -> RowReader:
    with cohort.at(first):
        columns = sorted(slide_features.slide_table(first.path).index)
    record: EncoderRecord = {"name": TABLE, "columns": columns}
    read = partial(slide_features.slide_table, columns=columns)
    return lambda row, _: (read(row.path).to_numpy(np.float32)[None], record)


def _gather(
    cohort: Cohort, rows: list[CohortRow], read: RowReader, progress: Progress
) -> tuple[torch.Tensor, np.ndarray, EncoderRecord]:
    """Every row's tiles in one array of bounded size, their numbers, and what made them."""
    sizes: list[int] = []
    owners: dict[bytes, CohortRow] = {}
    records, random = [], np.random.default_rng(0)
    for row in rows:
        with cohort.at(row):
            step = step_progress(progress, "Reading the slides", len(sizes), len(rows))
            values, record = read(row, step)
            records.append(record)
            if record["name"] != TABLE:
                check_same_features(records[0], record)
                twin = owners.setdefault(hashlib.sha256(values.tobytes()).digest(), row)
                if twin.patient.casefold() != row.patient.casefold():
                    raise PathlensError(
                        f"{row.path.name} is a copy of {twin.path.name}, which has another "
                        "patient. Keep one of them."
                    )
        if not sizes:
            most = int(np.clip(HELD_VALUES // (len(rows) * values.shape[1]), 1, MOST_TILES))
            # Only the part that is written takes memory.
            tiles = np.empty((len(rows) * most, values.shape[1]), np.float32)
        values = values[np.sort(random.permutation(len(values))[:most])]
        tiles[sum(sizes) :][: len(values)] = values
        sizes.append(len(values))
    middle = sorted(records, key=lambda record: record.get("seen_mpp", 0))[len(records) // 2]
    return torch.from_numpy(tiles[: sum(sizes)]), np.array(sizes), middle
