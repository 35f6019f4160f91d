"""Whether a cohort's `sample` column chooses among a file's samples, or only names the row."""

from pathlib import Path

import h5py
from anndata import AnnData
from anndata.io import read_elem

from pathlens.io.discover import find_sample, is_store
from pathlens.io.h5ad import take_section
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors


def is_plain_id(path: Path, sample: str) -> bool:
    """Whether `path` opens without a sample being named, and has none that is called `sample`."""
    return not _opens(path, sample) and _opens(path, None)


def _opens(path: Path, sample: str | None) -> bool:
    try:
        found = find_sample(path, sample)
        if found.kind == "h5ad":
            take_section(_read_spots(found.counts), found.counts, found.library, [])
    except PathlensError:
        return False
    return True


def _read_spots(path: Path) -> AnnData:
    """Without counts and images, which for a cohort would take minutes."""
    with translate_read_errors(path, "a section"):
        if is_store(path):
            import zarr

            return _spots(zarr.open_group(path, mode="r"))
        with h5py.File(path, "r") as file:
            return _spots(file)


def _spots(store: h5py.Group) -> AnnData:
    obs = read_elem(store["obs"])
    spots = AnnData(shape=(len(obs), 0))
    spots.obs = obs
    for key in (key for key in store.get("obsm", ()) if keys.SPATIAL in key.lower()):
        spots.obsm[key] = read_elem(store["obsm"][key])
    entries = store.get(f"uns/{keys.IMAGES}", {})
    spots.uns[keys.IMAGES] = {name: {} for name in entries if hasattr(entries[name], "keys")}
    return spots
