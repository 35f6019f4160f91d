"""Writes that either finish or leave the earlier file whole."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from pathlens.errors import NotSaved, PathlensError


@contextmanager
def saving(
    path: Path, remedy: str = "Free some space, or choose another folder."
) -> Iterator[None]:
    """Turn the system's refusal of a write into a message about `path`."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "the write failed"
        failure = NotSaved(f"{path} could not be saved ({cause}). {remedy}")
        failure.errno = error.errno
        raise failure from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    with saving(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = _scratch_in(path.parent)
        try:
            yield scratch
            _move(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def filling(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a scratch folder, whose files of these names move into `folder` if the block succeeds.

    Two runs are never mixed: an earlier file that the block did not write again is removed.
    """
    with saving(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".", folder) as scratch:
            yield Path(scratch)
            for name in names:
                if (new := Path(scratch, name)).exists():
                    _move(new, folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path], overwrite: bool, *inputs: Path | None) -> None:
    """Refuse, before any work, to replace an input, or an earlier result unasked."""
    for output in outputs:
        if output.exists() and any(i and i.exists() and output.samefile(i) for i in inputs):
            raise PathlensError(f"{output} is one of the inputs. Save the result elsewhere.")
        check_free(output, overwrite)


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


def _move(new: Path, path: Path) -> None:
    with suppress(OSError):
        shutil.copymode(path, new)  # a private file stays private
    new.replace(path)


def _scratch_in(folder: Path) -> Path:
    return folder / f".{uuid4().hex[:12]}.partial"
