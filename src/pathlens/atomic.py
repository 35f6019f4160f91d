"""Writes that either finish or leave the earlier file whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pathlens.errors import PathlensError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_in(path.parent)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse to save a file in place of another unasked, or where nothing can be saved."""
    if path.is_dir():
        raise PathlensError(f"{path} is a folder. Choose another name.")
    if path.exists() and not overwrite:
        raise PathlensError(f"{path} already exists. Choose another name, or ask to overwrite it.")
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    """Refuse a folder, which may not exist yet, in which nothing can be saved."""
    folder = next(
        (place for place in (folder, *folder.absolute().parents) if place.exists()), folder
    )
    probe = _scratch_in(folder)
    try:
        probe.touch()  # on Windows, only trying tells
        probe.unlink()
    except OSError as error:
        raise PathlensError(f"Nothing can be saved in {folder}. Choose another folder.") from error


def _scratch_in(folder: Path) -> Path:
    return folder / f".{uuid4().hex[:12]}.partial"
