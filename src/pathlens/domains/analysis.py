"""Find the domains of an AnnData section, and store them in it."""

from __future__ import annotations

from dataclasses import asdict, replace
from importlib.metadata import version
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from anndata import AnnData
from torch import Tensor

from pathlens import keys
from pathlens.domains.clustering import cluster, suggest_domains
from pathlens.domains.devices import pick_device
from pathlens.domains.expression import Genes, principal_axes
from pathlens.domains.matching import measured, pathway_tables, topology_of
from pathlens.domains.neighbours import Neighbours
from pathlens.domains.section import Section, units_of
from pathlens.domains.settings import MAX_DOMAINS, PRESETS, Settings, choose_settings
from pathlens.domains.topology import Topology
from pathlens.errors import PathlensError
from pathlens.io import open_image
from pathlens.pathways import Collection, load_pathways, match_pathways
from pathlens.progress import Progress

if TYPE_CHECKING:
    from pathlens.domains.model import TrainedModel
    from pathlens.domains.pooling import Units

Place = str | PathLike[str]
_PACKAGES = ("napari-pathlens", "torch", "torch-geometric", "timm", "anndata", "numpy", "scipy")
_PREVIEW = replace(PRESETS["default"], mixtures=6)


def find_domains(
    adata: AnnData,
    n_domains: int | None = None,
    *,
    pathways: Place | Collection = "wikipathways",
    preset: str | Settings = "default",
    seed: int = 0,
    epochs: int | None = None,
    device: str = "auto",
    use_image: bool = True,
    model: Place | TrainedModel | None = None,
    save_model: Place | None = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Train PathCLAST on a section, or apply a trained `model`, and cut the section into domains.

    Without `n_domains`, a suggested number is used. A `model` brings its own pathways and
    settings. Nothing is stored if the work fails or is cancelled.

    Writes `obs["domain"]`, `obs["domain_confidence"]`, `obsm["X_pathlens"]`,
    `obsm["pathway_attention"]`, `obsm["pathway_activity"]` and entries of `uns["pathlens"]`.
    """
    progress = progress or Progress()
    settings = choose_settings(preset, epochs, seed)
    target = pick_device(device)
    if save_model is not None or model is not None:
        from pathlens.domains.model import TrainedModel, check_model_folder

        if save_model is not None:
            check_model_folder(save_model)
        if model is not None:
            model = model if isinstance(model, TrainedModel) else TrainedModel.load(model)
            settings = model.settings

    section = Section(adata, settings, progress)
    _check_count(n_domains, len(section.units))
    neighbours = section.neighbours
    if model is None:
        if not isinstance(pathways, Collection):
            pathways = load_pathways(pathways, progress=progress)
        match = match_pathways(pathways, list(section.names))
        section.note(match.summary)
        graph, genes = topology_of(match)
        table = match.table.drop(columns="n_matched")
        patterned = section.patterned_genes()
    else:
        graph, genes, table, patterned = (
            model.graph,
            model.genes,
            model.pathways,
            model.programme_genes,
        )
    columns = section.columns(genes)
    present = measured(graph, columns)
    if model is not None:
        section.note(
            f"A trained model was applied. The section has {(columns >= 0).sum():,} of its "
            f"{len(genes):,} genes in {model.collection}."
        )

    blended = neighbours.blend(section.genes(patterned).z, _PREVIEW.smoothing)
    axes = (
        model.fit.programmes
        if model
        else principal_axes(blended, settings.programmes or _PREVIEW.programmes)
    )
    programmes = blended @ axes
    del blended
    suggested = suggest_domains(programmes, neighbours)
    k = n_domains or suggested
    if model is None:
        support = cluster(programmes, neighbours, k, _PREVIEW, seed, progress)
        progress.report("Preparing the model", preview=_domains(support, section.units)[0])

    # These take seconds to import, so the preview goes first.
    from pathlens.domains.checkpoints import Checkpoint
    from pathlens.domains.image_input import image_input
    from pathlens.domains.model import TrainedModel
    from pathlens.domains.network import Spots
    from pathlens.domains.pipeline import Fit, fit_network, fuse, run_network

    image, note = None, "The image was not used, so the domains come from expression alone."
    if use_image and (model is None or model.fit.network.image_head is not None):
        note = "There is no image, so the domains come from expression alone."
        if (pyramid := open_image(adata)) is not None:
            image, note = image_input(pyramid, neighbours, programmes, settings, target, progress)
    section.note(note)
    data = Spots(section.genes(genes), present, image)
    if model is None:
        checkpoint = Checkpoint(data, neighbours.table, settings, seed)
        network, losses = fit_network(
            data, neighbours, settings, seed, target, progress, checkpoint
        )
        model = TrainedModel(
            Fit(network, axes, losses), graph, genes, patterned, table, pathways.name, seed
        )
    outputs = run_network(model.fit.network, data, neighbours, target, progress)
    embedding = fuse(outputs, programmes, settings)
    progress.report("Finding the domains")
    support = cluster(embedding, neighbours, k, settings, seed, progress)
    if save_model is not None:
        model.save(save_model)

    tables = pathway_tables(present, table, adata.var_names.to_numpy()[columns])
    shown = (present.sizes > 0).numpy()
    frames = {keys.ATTENTION: outputs.attention, keys.ACTIVITY: _activity(data.genes, present)}
    for key, values in frames.items():
        spread = section.units.spread(values.numpy()[:, shown])
        adata.obsm[key] = pd.DataFrame(spread, adata.obs_names, table.index[shown], copy=False)
    adata.obsm[keys.EMBEDDING] = section.units.spread(embedding.numpy())
    _store_domains(adata, support, section.units)
    adata.uns[keys.ROOT] = (
        adata.uns.get(keys.ROOT, {})
        | tables
        | {
            keys.VERSION: keys.FORMAT_VERSION,
            keys.SETTINGS: asdict(settings) | {"channels": list(settings.channels)},
            keys.SEED: seed,
            keys.VERSIONS: {name: version(name) for name in _PACKAGES},
            keys.LOSS: np.array(model.fit.losses, np.float32),
            keys.NOTES: section.notes,
            keys.SUGGESTED_DOMAINS: suggested,
            keys.POOLING: section.units.factor,
        }
    )
    return model


def recut_domains(adata: AnnData, n_domains: int, *, progress: Progress | None = None) -> None:
    """Cut an analysed section into another number of domains, without training.

    Rewrites `obs["domain"]` and `obs["domain_confidence"]`.
    """
    progress = progress or Progress()
    stored: dict[str, Any] = adata.uns.get(keys.ROOT, {})
    if keys.EMBEDDING not in adata.obsm or keys.SETTINGS not in stored:
        raise PathlensError("This section has not been analysed yet. Find its domains first.")
    progress.report("Finding the domains")
    embedding = np.asarray(adata.obsm[keys.EMBEDDING], np.float32)
    units = units_of(adata, np.isfinite(embedding[:, 0]), int(stored[keys.POOLING]))
    _check_count(n_domains, len(units))
    settings = Settings.from_stored(stored[keys.SETTINGS])
    embedded = torch.from_numpy(np.ascontiguousarray(units.pick(embedding)))
    seed = int(stored[keys.SEED])
    support = cluster(embedded, Neighbours(units.xy), n_domains, settings, seed, progress)
    _store_domains(adata, support, units)


def _check_count(n_domains: int | None, n_units: int) -> None:
    most = min(MAX_DOMAINS, n_units // 2)
    if n_domains is not None and not 1 <= n_domains <= most:
        raise PathlensError(f"Choose from 1 to {most} domains for this section, not {n_domains}.")


def _activity(genes: Genes, graph: Topology) -> Tensor:
    """Each pathway's mean standardised expression, standardised over the spots."""
    sums = (
        replace(graph.pathway_sum, column=graph.gene, shape=(graph.n_pathways, len(genes.spread)))
        @ genes.z.T
    )
    sums -= sums.mean(1, keepdim=True)
    return (sums / sums.std(1, keepdim=True).clamp_min(1e-6)).T


def _domains(support: Tensor, units: Units) -> tuple[np.ndarray, np.ndarray]:
    """Each spot's domain code, or -1, and its confidence."""
    shares = units.interpolate(support.numpy())
    return np.where(units.of_spot < 0, -1, shares.argmax(axis=1)), shares.max(axis=1).clip(0, 1)


def _store_domains(adata: AnnData, support: Tensor, units: Units) -> None:
    codes, confidence = _domains(support, units)
    names = [str(number + 1) for number in range(support.shape[1])]
    adata.obs[keys.DOMAIN] = pd.Categorical.from_codes(codes, pd.Index(names, dtype=object))
    adata.obs[keys.CONFIDENCE] = confidence
    adata.uns.pop(f"{keys.DOMAIN}_colors", None)  # scanpy's, which belong to the earlier domains
