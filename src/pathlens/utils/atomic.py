"""Writes that either finish or leave the earlier file whole."""

import errno
import os
import platform
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from pathlens.utils.errors import NotSaved, PathlensError, why_locked

_COMPUTER = f"{zlib.crc32(platform.node().encode()):08x}"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FREE_SPACE = "Free some space, or choose another folder."
_ELSEWHERE = "Choose another folder."
_FAULTS = {
    errno.EACCES: "You lack permission to save there.",
    errno.EPERM: "You lack permission to save there.",
    errno.EROFS: "The disk is read-only.",
    errno.ENAMETOOLONG: "The path is too long.",
}


@contextmanager
def translate_write_errors(
    path: Path, when_full: str = _FREE_SPACE, otherwise: str = _ELSEWHERE
) -> Iterator[None]:
    """Turn the system's refusal of a write into a message about `path`, with a remedy."""
    try:
        yield
    except OSError as error:
        locked = why_locked(error)
        why = f". {locked}" if locked else f" {_why_refused(error, when_full, otherwise)}"
        failure = NotSaved(f"{path} could not be saved{why}")
        failure.errno = error.errno
        raise failure from error


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    with translate_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _sweep(path.parent)
        scratch = _scratch_in(path.parent)
        try:
            yield scratch
            _move(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_directory(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a scratch folder, whose files of these names move into `folder` if the block succeeds.

    Two runs are never mixed: an earlier file that the block did not write again is removed.
    """
    with translate_write_errors(folder), scratch_folder(folder) as scratch:
        yield scratch
        names = list(names)
        for name in names:
            _check_closed(folder / name)
        for name in names:
            if (new := scratch / name).exists():
                _move(new, folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`, which goes with all that is left in it."""
    _sweep(parent)
    scratch = _scratch_in(parent)
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def signature() -> str:
    """A unique end for a file's stem, by which `writer_runs` knows this process."""
    return f"{_COMPUTER}-{os.getpid()}-{uuid4().hex[:8]}"


def writer_runs(path: Path) -> bool:
    """Whether another process on this computer signed the file, and is still running."""
    import psutil

    with suppress(psutil.Error, ValueError, OSError):
        computer, number, _ = path.stem.lstrip(".").split("-")[-3:]
        if computer == _COMPUTER and int(number) != os.getpid():
            process = psutil.Process(int(number))
            reused = process.create_time() > path.stat().st_mtime + 60  # clocks differ a little
            return not reused and process.status() != psutil.STATUS_ZOMBIE
    return False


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
    if path.exists() and not os.access(path, os.W_OK):
        raise PathlensError(f"{path} is read-only. Choose another name.")
    _check_closed(path)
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
        raise PathlensError(f"Nothing can be saved in {folder} {_why_refused(error)}") from error


def _why_refused(error: OSError, when_full: str = _FREE_SPACE, otherwise: str = _ELSEWHERE) -> str:
    if not error.errno:  # as after numpy's short writes
        return f"(the write failed). {when_full}"
    fault = _FAULTS.get(error.errno, "Check the path, and that its disk is connected.")
    remedy = when_full if error.errno in _FULL else f"{fault} {otherwise}"
    return f"({os.strerror(error.errno)}). {remedy}"


def _check_closed(path: Path) -> None:
    """Refuse a file that another program holds, as Windows would not let it be replaced."""
    try:
        if path.is_file():
            path.open("rb+").close()
    except OSError as error:
        if cause := why_locked(error):
            raise PathlensError(f"{path} cannot be replaced. {cause}") from error


def _move(new: Path, path: Path) -> None:
    if new.is_file():
        with new.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the name
    with suppress(OSError):
        shutil.copymode(path, new)  # a private file stays private
    new.replace(path)


def _scratch_in(folder: Path) -> Path:
    return folder / f".{signature()}.partial"


def _sweep(folder: Path) -> None:
    """Remove the scratch files of this computer's processes that were killed as they wrote."""
    with suppress(OSError):
        for left in folder.glob(f".{_COMPUTER}-*-????????.partial"):
            if f"-{os.getpid()}-" not in left.name and not writer_runs(left):
                shutil.rmtree(left) if left.is_dir() else left.unlink()
