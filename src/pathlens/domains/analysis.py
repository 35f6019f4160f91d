"""`find_domains` and `recut_domains`: from a section's counts to its domains."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from os import PathLike, fspath
from typing import TYPE_CHECKING

import numpy as np
import torch
from anndata import AnnData

from pathlens.domains import joint
from pathlens.domains.clustering import STAGE, check_n_domains, find_hierarchy, published_support
from pathlens.domains.hierarchy import Hierarchy
from pathlens.domains.model_input import ModelInput, check_enough
from pathlens.domains.results import Cut, store_analysis, store_domains
from pathlens.domains.scale import Scale
from pathlens.domains.settings import Settings, choose_settings, stored_settings
from pathlens.domains.smoothing import TensorNeighbours
from pathlens.domains.spatial_pcs import regional_patterns, suggest_domains
from pathlens.domains.tissue_types import TissueTypes
from pathlens.pathways import Collection, Match, canonical_names, load_pathways, match_pathways
from pathlens.pathways.cell_levels import MarkerLevels
from pathlens.pathways.shipped import BUILT_IN
from pathlens.section import structure
from pathlens.section.bins import BinAggregation, aggregate_bins
from pathlens.section.counts import counts
from pathlens.section.stored import check_domain_key, is_slide, keys_of_hierarchy, make_room
from pathlens.utils import keys
from pathlens.utils.devices import on_device, pick_device
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.progress import Progress

if TYPE_CHECKING:
    from pathlens.domains.model import TrainedModel


def find_domains(
    adata: AnnData | Sequence[AnnData],
    n_domains: int | None = None,
    *,
    key_added: str = keys.DOMAIN,
    pathways: StrPath | Collection = "core",
    preset: str | Settings = "default",
    seed: int = 0,
    epochs: int | None = None,
    device: str = "auto",
    use_image: bool = True,
    model: StrPath | TrainedModel | None = None,
    save_model: StrPath | None = None,
    progress: Progress | None = None,
) -> TrainedModel | None:
    """Train PathCLAST on a section, or apply a trained model, and cut the section into domains.

    No labels are used. Nothing is stored if the work fails or is cancelled.

    Parameters
    ----------
    adata
        A section, from `read_section`, scanpy or squidpy. A list of sections is fitted together,
        from expression alone, so that a domain means the same in each.
    n_domains
        From 1 to 60, and at most half the number of spots. By default, the suggested number.
    key_added
        The column of `obs` for the domains. With another than `"domain"`, `obs["domain"]`, a
        person's edits of it and the sub-domains made from it stay as they are.
    pathways
        `"core"`, another name or a path that `load_pathways` reads, or what that returned.
    preset
        `"default"`, `"paper"`, or `Settings`.
    seed
        For training and clustering. On one CPU, a seed gives one result.
    epochs
        Replaces the preset's number.
    device
        `"auto"`, `"cpu"`, `"cuda"`, `"cuda:N"` or `"mps"`.
    use_image
        Whether the H&E may be used. The default preset leaves out one that cannot help.
    model
        A trained model, or its folder, to apply without training. It brings its own pathways and
        settings.
    save_model
        A folder to save the model in. It must not hold one yet.
    progress
        Gets each stage, loss and note, and can cancel the work.

    Returns
    -------
    TrainedModel or None
        The model that was trained or applied. None for a panel with too few genes for the built-in
        pathways, which gets domains, a note, and none of the pathways' keys below.

    Raises
    ------
    PathlensError
        If the section has no counts or fewer than 20 spots with some, if too few of its genes are
        in your own pathways, or if `key_added` would replace another column that pathlens writes.

    Notes
    -----
    Keys written, with missing values for spots that have no counts:

    - `obs[key_added]`: categories `"1"` to `n_domains`, in the order in which they are split
      off. A column of that name that no analysis wrote is kept with the suffix `_original`.
    - `obs[key_added + "_confidence"]`: from 0 to 1.
    - `uns[key_added + "_colors"]`. For `"domain"` it is removed if the usual palette applies.
    - `obsm["X_pathlens"]`: the embedding that was clustered.
    - `obsm["domain_support"]`: for `recut_domains`. The `"paper"` preset has no hierarchy.
    - `obsm["pathway_attention"]` and `obsm["pathway_activity"]`: data frames, spots x pathways.
      Attention is a multiple of its mean over the spots; with `"paper"` or a model of format 1, it
      is a share, and each spot's sum to 1.
    - In `uns["pathlens"]`: `settings`, `seed`, `versions`, `format_version`, `pathways`,
      `pathway_genes`, `pathway_edges`, `loss`, `notes`, `pooled_bins`, `suggested_domains`,
      `scale`, `hierarchy`, `structured`, `structure_evidence` and, once another key is used,
      `domain_keys`.

    `structured` is False for a section with no spatial structure beyond its depth. The first of the
    `notes` then says so, and every confidence is under 0.5. Sub-domains that were made from
    `obs[key_added]` are removed.

    A section holds one fit. Whatever `key_added` is, a second call replaces the entries of `obsm`
    and those of `uns["pathlens"]` above, which `recut_domains` and the statistics then use. Domains
    under other keys stay, as labels, and a note says so.
    """
    progress = progress or Progress()
    settings = choose_settings(preset, epochs, seed)
    pick_device(device)  # one that cannot be used is refused before the wait
    sections = [adata] if isinstance(adata, AnnData) else adata
    for each in sections:
        check_domain_key(each, key_added)
    if save_model is not None or model is not None:
        from pathlens.domains.model import TrainedModel
        from pathlens.utils.model_folder import check_model_folder

        if save_model is not None:
            check_model_folder(save_model)
        if isinstance(model, str | PathLike):
            model = TrainedModel.load(model)
    settings, seed = model.settings if model else settings, int(seed)
    section = ModelInput(sections, settings, progress)
    if section.joint:
        section.note(
            f"{joint.fitted_together(key_added)} {len(sections) - 1} more, on "
            f"{len(section.names):,} shared genes. A domain's number means the same in each."
        )
    neighbours = section.neighbours
    check_n_domains(n_domains, len(neighbours))
    source = _pathways_or_model(section, pathways, model)
    if source is None and (save_model is not None or settings.published):
        raise PathlensError(
            "This section has too few of the pathways' genes to train a model. Use the default "
            "preset, and save no model, to get its domains."
        )
    patterns = regional_patterns(section.spatial_pcs, neighbours, section.scale)
    structured = any(structure.is_structured(part.evidence) for part in section.parts)
    suggested = suggest_domains(patterns, len(neighbours)) if structured else 1
    k, tissue = n_domains or suggested, TissueTypes([part.markers for part in section.parts])
    if (about_scale := str(section.scale)) and structured and not settings.published:
        section.note(about_scale)
    find = partial(
        find_hierarchy,
        neighbours=neighbours,
        scale=section.scale,
        tissue=tissue,
        seed=seed,
        progress=progress,
    )
    preview, first = None, section.parts[0].bins
    if isinstance(source, Match) and not section.joint and progress.previews:
        preview, _ = find(section.embedding(), quick=True).cut(k, first)
        progress.report("Preparing the model", preview=preview)

    from pathlens.domains.run import embed  # slow to import, so the preview goes first

    run = partial(embed, section, source, seed, use_image)
    embedding, result = on_device(device, run, section.note)

    progress.report(STAGE)
    if section.joint:
        embedding = joint.align(embedding, neighbours, section.rows, progress)
    found: Hierarchy | np.ndarray
    if settings.published:
        found = published_support(embedding, neighbours, k, seed, progress)
    elif section.joint:
        found = find(embedding).shared()
    elif preview is None:
        found = find(embedding)
    else:
        found = find(embedding).coloured_like(preview, first, k)
    del find, tissue  # with the markers' counts, to make room for the tables of every bin
    if result and save_model is not None:
        result.model.save(save_model)
    record = {keys.SEED: seed, keys.SUGGESTED_DOMAINS: suggested, keys.SCALE: asdict(section.scale)}
    for part, rows in zip(section.parts, section.rows, strict=True):
        cut = Cut.of(found[rows], k, part.bins)
        store_analysis(part, rows, embedding, result, cut, settings, key_added)
        keys.update_root(part.adata, record)
    return result.model if result else None


def recut_domains(
    adata: AnnData,
    n_domains: int,
    *,
    key_added: str = keys.DOMAIN,
    progress: Progress | None = None,
) -> None:
    """Cut an analysed section or slide into another number of domains, without training.

    It cuts the hierarchy of the latest `find_domains` or `find_morphology`: fewer domains are
    unions of more, and a domain keeps its number and colour. Sections that were fitted together
    keep their shared meaning. A cropped result, or an earlier version's, gets a hierarchy first.

    A name passes to the domain's parts ("Tumour a", "Tumour b") or to what it joins, and comes back
    with the earlier number of domains. Spots that a person moved stay where they were put.

    Parameters
    ----------
    adata
        A section or a slide with `obsm["X_pathlens"]`.
    n_domains
        From 1 to 60, and at most half the number of spots.
    key_added
        The column of `obs` for the domains. With another than `"domain"`, `obs["domain"]`, a
        person's edits of it and the sub-domains made from it stay as they are.
    progress
        Gets each stage, and can cancel the work.

    Raises
    ------
    PathlensError
        If `adata` has not been analysed, or if `key_added` would replace another column that
        pathlens writes.

    Notes
    -----
    Writes `obs[key_added]`, `obs[key_added + "_confidence"]` and `uns[key_added + "_colors"]` as
    `find_domains` does, and removes the sub-domains that were made from that column. In
    `uns["pathlens"]` it updates `notes`, `structured`, `structure_evidence` and `domain_keys`.
    """
    progress = progress or Progress()
    stored = keys.root(adata)
    if keys.EMBEDDING not in adata.obsm or keys.SETTINGS not in stored:
        raise PathlensError("This section has not been analysed yet. Find its domains first.")
    check_domain_key(adata, key_added)
    progress.report(STAGE)
    bins = aggregate_bins(adata, np.isfinite(np.asarray(adata.obsm[keys.EMBEDDING])[:, 0]))
    check_enough(bins)
    check_n_domains(n_domains, len(bins))
    evidence = _stored_evidence(adata, bins, progress)
    notes, found = list(map(str, stored[keys.NOTES])), Hierarchy.stored(adata, bins)
    if found is None or key_added not in keys_of_hierarchy(adata):
        notes = [note for note in notes if not note.startswith(joint.fitted_together(key_added))]
    if evidence is not None and not structure.is_structured(evidence):
        warning = structure.NO_STRUCTURE_IN_TILES if is_slide(adata) else structure.NO_STRUCTURE
        progress.report(STAGE, note=warning)
        notes = list(dict.fromkeys([warning, *notes]))
    cut = Cut.of(found or _cut_afresh(adata, bins, n_domains, progress), n_domains, bins)
    make_room(adata, notes, key_added)
    if cut.hierarchy and found is None:
        cut.hierarchy.store(adata, bins)
    store_domains(adata, cut, evidence, key_added)
    keys.update_root(adata, {keys.NOTES: notes})


def _cut_afresh(
    adata: AnnData, bins: BinAggregation, k: int, progress: Progress
) -> Hierarchy | np.ndarray:
    """For a result of the paper's recipe or of an earlier version, and for a cropped one."""
    stored, neighbours = keys.root(adata), TensorNeighbours(bins.xy)
    rows = bins.to_bins(np.asarray(adata.obsm[keys.EMBEDDING], np.float32))
    embedding, seed = torch.from_numpy(np.ascontiguousarray(rows)), int(stored[keys.SEED])
    if stored_settings(stored[keys.SETTINGS]).published:
        return published_support(embedding, neighbours, k, seed, progress)
    tissue = None
    if not is_slide(adata):
        with suppress(PathlensError):  # another program has replaced the counts
            matrix, names = bins.sum(counts(adata)), canonical_names(adata.var)
            tissue = TissueTypes([MarkerLevels(matrix, names, adata.var_names)])
    scale = Scale(**stored.get(keys.SCALE, {}))
    return find_hierarchy(embedding, neighbours, scale, tissue, seed, progress)


def _stored_evidence(adata: AnnData, bins: BinAggregation, progress: Progress) -> float | None:
    """A result of an earlier version is tested now, unless its counts are gone."""
    if keys.STRUCTURE_EVIDENCE in (stored := keys.root(adata)):
        return float(stored[keys.STRUCTURE_EVIDENCE])
    if is_slide(adata):
        embedding = bins.to_bins(np.asarray(adata.obsm[keys.EMBEDDING]))
        return structure.feature_evidence(embedding, bins.xy)
    try:
        matrix = counts(adata)
    except PathlensError:
        return None
    return structure.count_evidence(bins.sum(matrix), bins.xy, progress)


def _pathways_or_model(
    section: ModelInput, pathways: StrPath | Collection, model: TrainedModel | None
) -> Match | TrainedModel | None:
    """What to train on, the model to apply, or neither. A note says how many genes matched."""
    if model is not None:
        section.note(
            f"A trained model was applied. The section has {section.has(model.genes).sum():,} of "
            f"its {len(model.genes):,} genes in {model.collection}."
        )
        return model
    if not isinstance(pathways, Collection):
        pathways = load_pathways(fspath(pathways), progress=section.progress)
    try:
        match = match_pathways(pathways, list(section.names))
    except PathlensError as error:
        if pathways.name not in BUILT_IN.values():  # a person's own pathways were meant to fit
            raise
        section.note(f"The domains were found without pathways. {error}")
        return None
    section.note(match.summary)
    return match
