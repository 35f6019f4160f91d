"""Where downloads and reusable intermediate results are kept."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from pathlens.utils.atomic import atomic_write, translate_write_errors

KEPT_FILES = 32
"""In each folder of `Cached` arrays; the oldest go first."""
_MOVED: ContextVar[Path | None] = ContextVar("cache", default=None)


def cache_dir(name: str) -> Path:
    """Return one folder of the cache, private to the user. `PATHLENS_CACHE` moves the cache."""
    folder = _root() / name
    remedy = "Set PATHLENS_CACHE to a folder that you may write to."
    with translate_write_errors(folder, remedy, remedy):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def cache_in(folder: Path) -> Iterator[None]:
    """Move the cache, for this thread alone, so that what one job leaves can be deleted with it."""
    token = _MOVED.set(folder)
    try:
        yield
    finally:
        _MOVED.reset(token)


def holds_files(folder: str) -> bool:
    """Whether any `Cached` arrays are in that folder."""
    with suppress(OSError):
        return any((_root() / folder).glob("*.safetensors"))
    return False


class Cached:
    """Arrays kept under the recipe and the arrays that they were made from.

    They can always be made again, so a cache that is damaged, full or read-only stops nothing.
    """

    def __init__(self, folder: str, recipe: str, inputs: Iterable[np.ndarray]) -> None:
        digest = hashlib.sha256(recipe.encode())
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        self._path = _root() / folder / f"{digest.hexdigest()}.safetensors"

    def load(self) -> dict[str, np.ndarray]:
        with suppress(OSError, SafetensorError):
            return load_file(self._path)
        return {}

    def save(self, arrays: dict[str, np.ndarray]) -> None:
        with suppress(OSError, SafetensorError):
            files = cache_dir(self._path.parent.name).glob("*.safetensors")
            others = sorted(set(files) - {self._path}, key=os.path.getmtime, reverse=True)
            for old in others[KEPT_FILES - 1 :]:
                old.unlink()
            with atomic_write(self._path) as scratch:
                save_file(arrays, scratch)


def _root() -> Path:
    return _MOVED.get() or Path(os.environ.get("PATHLENS_CACHE") or user_cache_path("pathlens"))
