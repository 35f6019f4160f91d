"""Which samples a path offers, without reading their counts where that can be avoided."""

from pathlib import Path
from typing import Any

import h5py
from anndata import AnnData
from anndata.io import read_elem

from pathlens.io.aggregated import take_library
from pathlens.io.anndata_positions import find_positions, position_keys
from pathlens.io.anndata_sections import samples_in, take_section
from pathlens.io.count_matrices import read_names
from pathlens.io.discover import Sample, SeveralSamples, samples_at
from pathlens.io.h5ad import open_store
from pathlens.io.spatialdata_store import choose_table, is_spatialdata, store_samples
from pathlens.io.unpacking import open_sample
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors
from pathlens.utils.progress import Progress


def sample_names(path: Path, progress: Progress) -> list[str]:
    """What `sample` can choose among; nothing if there is no choice."""
    with translate_read_errors(path, "a section"):
        if len(names := list(samples_at(path))) > 1:
            return names
    try:
        with open_sample(path, None, progress) as found:
            if found.kind == "matrix":
                names = sorted(_choose_in_matrix(found))
            elif is_spatialdata(found.counts):
                names = list(store_samples(found.counts))
            elif found.kind == "h5ad":
                samples, _ = samples_in(_read_spots(found.counts))
                names = [] if samples is None else list(samples.unique())
    except SeveralSamples as several:
        return several.samples
    return names if len(names) > 1 else []


def is_plain_id(path: Path, sample: str) -> bool:
    """Whether `path` opens without a sample being named, and has none that is called `sample`."""
    return not _opens(path, sample) and _opens(path, None)


def _opens(path: Path, sample: str | None) -> bool:
    try:
        with open_sample(path, sample, Progress()) as found:
            if found.kind == "matrix":
                _choose_in_matrix(found)
            elif is_spatialdata(found.counts):
                return choose_table(found, list(store_samples(found.counts)))[1] is None
            elif found.kind == "h5ad":
                take_section(_read_spots(found.counts), found, found.library, [])
    except PathlensError:
        return False
    return True


def _choose_in_matrix(found: Sample) -> set[str]:
    """Raises as reading would, if the library is not there or not named. Returns the genomes."""
    barcodes, genomes = read_names(found.counts, found.lists.get(found.counts, {}))
    library = "/".join(part for part in (found.library or "").split("/") if part not in genomes)
    spots = AnnData(shape=(len(barcodes), 0))
    spots.obs_names = barcodes
    take_library(spots, found, library or None, [])
    return genomes


def _read_spots(path: Path) -> AnnData:
    """Without counts and images, which for a cohort would take minutes."""
    with translate_read_errors(path, "a section"):
        if path.is_dir():
            return _spots(open_store(path))
        with h5py.File(path, "r") as file:
            return _spots(file)


def _spots(store: Any) -> AnnData:
    obs = read_elem(store["obs"])
    spots = AnnData(shape=(len(obs), 0))
    spots.obs = obs
    for key in position_keys(store.get("obsm", ())):
        spots.obsm[key] = read_elem(store["obsm"][key])
    entries = store.get(f"uns/{keys.IMAGES}", {})
    spots.uns[keys.IMAGES] = {name: {} for name in entries if hasattr(entries[name], "keys")}
    find_positions(spots)
    return spots
