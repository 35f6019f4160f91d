"""Train the H&E subtype model on sections: each spot's RNA score labels its patch."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd
import torch
from anndata import AnnData

from pathlens.histology.embedding import embed_spots, ready_network
from pathlens.histology.encoders import DEFAULT_ENCODER, Encoder, encoder_record, find_encoder
from pathlens.histology.tiling import tile_source
from pathlens.io.annotation_import import import_given
from pathlens.io.cohort_table import Cohort, CohortRow
from pathlens.io.sections import read_section
from pathlens.io.stain_check import overrule_stain_check
from pathlens.pathways.genes import canonical_names
from pathlens.section.counts import counts, log_normalise, total_counts
from pathlens.section.frame import spots_um
from pathlens.section.geometry import coordinates
from pathlens.section.image_alignment import outside
from pathlens.section.info import section_info
from pathlens.section.stored import CALL_THRESHOLD
from pathlens.subtype.gene_module import GeneModule, module_of, read_module
from pathlens.subtype.model import SubtypeModel
from pathlens.subtype.signatures import MOFFITT, Signature
from pathlens.subtype.slide_features import bare_spots, step_progress, subsample, tumour_to_learn
from pathlens.subtype.splits import Grouping
from pathlens.subtype.spot_scores import score_spots
from pathlens.subtype.training import Bags, SubtypeSettings
from pathlens.subtype.training_set import HELD_VALUES, TrainingSet, check_start
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.progress import Progress
from pathlens.utils.subtypes import ALL_TISSUE, TUMOUR_ONLY

SectionSource: TypeAlias = AnnData | StrPath | Callable[[], AnnData]
MOST_SPOTS = 5000
"""Of one section."""
LEAST_SPOTS = 50
"""Of each class."""
BLOCK_UM = 1000
_CLEARANCE_UM = 100  # between a training patch's edge and a held-out one's


def train_from_sections(
    sections: Sequence[SectionSource] | AnnData | StrPath,
    module: StrPath | GeneModule | None = None,
    *,
    patients: Sequence[str] | None = None,
    signature: Signature = MOFFITT,
    tumour: str | Sequence[str] = (),
    output: StrPath | None = None,
    overwrite: bool = False,
    encoder: StrPath | Encoder = DEFAULT_ENCODER,
    tile_um: float | None = None,
    stain_check: bool = True,
    settings: SubtypeSettings | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> SubtypeModel:
    """Train the H&E subtype model on sections: each spot's RNA score labels its patch of H&E.

    With Moffitt's genes, or with `tumour`, it learns only from the spots of the marked tumour.
    Five or more patients (`settings.folds`) are held out whole. Fewer are cut into blocks, with a
    gap between those for training and those that are held out.

    Parameters
    ----------
    sections
        One or several, each an AnnData or a path, with counts and an image. They are not changed.
    module
        The gene graph, or its folder. By default, the graph of the signature's genes in the spots.
    patients
        One for each section. By default, each section counts as a patient.
    signature
        The two gene sets that label the spots. By default, Moffitt's.
    tumour
        The classes or domains that are tumour, if their names do not say so. Each section needs
        one of them.
    output
        A folder to save the model in, by `write_subtype_model`. It is checked before any work.
    overwrite
        Replace an earlier model in `output`.
    encoder
        The image encoder: a name in `ENCODERS`, or what `find_encoder` takes or returns.
    tile_um
        A patch's side in microns. By default, the encoder's.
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
        If a class has fewer than 50 spots, a section is given twice or lacks the tumour that it
        needs, or `output` holds a model.
    """
    progress, settings = progress or Progress(), settings or SubtypeSettings()
    check_start(seed, device, output, overwrite)
    if isinstance(sections, AnnData | str | PathLike):
        sections = [sections]
    if not len(sections) or (patients is not None and len(patients) != len(sections)):
        raise PathlensError("Give at least one section, and either no patients or one for each.")
    if module is not None and not isinstance(module, GeneModule):
        module = read_module(module)
    encoder = find_encoder(encoder)
    tile_um = encoder.tile_um if tile_um is None else tile_um
    tumour = [tumour] if isinstance(tumour, str) else tumour
    tumour_only = bool(tumour) or signature == MOFFITT
    spots, coarsest = [], 0.0
    for done, source in enumerate(sections):
        step = step_progress(progress, "Scoring the sections' RNA", done, len(sections))
        section = _open(source, step)
        if not stain_check:
            section = copy(section)  # the caller's is not changed
            section.uns = dict(section.uns)
            overrule_stain_check(section)
        image = tile_source(section, tile_um)
        coarsest = max(coarsest, section_info(section).microns_per_pixel / image.scale)
        seen = ~outside(image, coordinates(section))
        if tumour_only and not section_info(section).is_slide:
            seen &= tumour_to_learn(section, tumour)
        spots.append(_labelled(section, seen, signature, step))
    _check_no_copies(spots)
    _check_classes(np.concatenate([own.obs[keys.BASAL] for own in spots]), signature)
    width = ready_network(encoder, device, progress).width
    spots = [subsample(own, HELD_VALUES // (width * len(spots))) for own in spots]
    rows = pd.concat(
        [own.obs.assign(section=number) for number, own in enumerate(spots, 1)], ignore_index=True
    )
    grouping, held_out = _grouping(rows, patients, tile_um, settings.folds)
    if module is None:
        module = module_of(pd.concat([own.to_df() for own in spots], join="inner"), signature.genes)

    tiles = torch.empty(len(rows), width)
    embed = partial(embed_spots, encoder=encoder, tile_um=tile_um, coarsen_to=coarsest)
    for done, own in enumerate(spots):
        if own.n_obs:
            step = step_progress(progress, "Encoding the patches", done, len(spots))
            patches = embed(own, device=device, progress=step)
            tiles[np.flatnonzero(rows["section"] == done + 1)] = torch.from_numpy(patches.X)
    probability = rows[keys.BASAL].to_numpy(float)
    sure = np.where(np.maximum(probability, 1 - probability) >= CALL_THRESHOLD, "high", "low")
    return TrainingSet(
        Bags(tiles, np.ones(len(rows), int), probability, np.ones(len(rows))),
        grouping,
        module,
        rows[["section", "x_um", "y_um"]].assign(rna_probability=probability, confidence=sure),
        signature.names,
        encoder_record(patches),
        unit="spots",
        held_out=held_out,
        files=rows["section"].nunique(),
        tissue=TUMOUR_ONLY if tumour_only else ALL_TISSUE,
    ).train(settings, seed, device, output, overwrite, progress)


def cohort_sections(cohort: Cohort, microns_per_pixel: float | None) -> list[SectionSource]:
    """The rows' sections, each read only when its turn comes."""

    def read(row: CohortRow) -> AnnData:
        size = row.microns_per_pixel or microns_per_pixel
        with cohort.at(row):
            section = read_section(
                row.path, image=row.image, microns_per_pixel=size, sample=row.sample
            )
            import_given(section, row.annotations, None, Progress(), row.drawn_on)
        return section

    return [partial(read, row) for row in cohort.rows]


def _open(source: SectionSource, progress: Progress) -> AnnData:
    if isinstance(source, AnnData):
        return source
    return source() if callable(source) else read_section(source, progress=progress)


def _labelled(
    section: AnnData, seen: np.ndarray, signature: Signature, progress: Progress
) -> AnnData:
    """Those of the `seen` spots that have an RNA score. X is the signature's log expression."""
    bare = bare_spots(section)
    if section_info(section).is_slide:
        raise PathlensError(
            f"{section_info(section).name} is a slide's result, and has no RNA to learn from. "
            "List the slide itself, with a patient and a label."
        )
    matrix, frame = counts(section), {"uns": bare.uns, "obsm": dict(bare.obsm)}
    scored = AnnData(matrix, bare.obs.copy(), section.var.copy(), **frame)
    score_spots(scored, signature=signature, progress=progress)
    names = pd.Index(canonical_names(section.var))
    wanted = names.isin(signature.genes) & ~names.duplicated()
    expression = log_normalise(matrix[:, wanted], total_counts(matrix))
    spots = AnnData(expression, scored.obs, pd.DataFrame(index=names[wanted]), **frame)
    spots.obs[["x_um", "y_um"]] = spots_um(section)
    return subsample(spots[seen & spots.obs[keys.BASAL].notna().to_numpy()].copy(), MOST_SPOTS)


def _check_no_copies(spots: list[AnnData]) -> None:
    """A section and its saved result, say, would put the same spots on both sides of a fold."""
    seen: dict[bytes, int] = {}
    for number, own in enumerate(spots, 1):
        content = coordinates(own).round().tobytes() + np.sort(own.X.data).round(2).tobytes()
        if own.n_obs and (first := seen.setdefault(content, number)) != number:
            raise PathlensError(
                f"Sections {first} and {number} ({section_info(own).name}) are the same one. "
                "Keep one of them."
            )


def _check_classes(probability: np.ndarray, signature: Signature) -> None:
    for name, count in zip(
        signature.names, np.bincount(probability <= 0.5, minlength=2), strict=True
    ):
        if count < LEAST_SPOTS:
            raise PathlensError(
                f"By their RNA, only {count} spots are {name}, and training needs {LEAST_SPOTS} "
                "of each class. Add sections, or choose gene sets that differ in these "
                "(--signature)."
            )


def _grouping(
    rows: pd.DataFrame, patients: Sequence[str] | None, tile_um: float, folds: int
) -> tuple[Grouping, str]:
    section = rows["section"].to_numpy() - 1
    named = [name.casefold() for name in patients or [""] * (section.max() + 1)]
    owners = np.array([name or number for number, name in enumerate(named)], object)
    groups = pd.factorize(owners[section])[0]
    if groups.max() + 1 >= folds:
        return Grouping(groups), "patients" if all(named) else "sections"
    gap, xy = tile_um + _CLEARANCE_UM, rows[["x_um", "y_um"]].to_numpy()
    cells = (xy - xy.min(axis=0)) // max(BLOCK_UM, 4 * gap)
    blocks = np.unique(np.column_stack([section, cells]), axis=0, return_inverse=True)[1]
    return Grouping(blocks, np.column_stack([2 * section, xy / gap])), "blocks"
