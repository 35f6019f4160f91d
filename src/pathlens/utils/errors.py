"""The errors that users see."""

import errno
from collections.abc import Iterable

from pathlens.utils.text import format_names


class PathlensError(Exception):
    """A problem that the user can fix.

    Its message is one line that gives the cause and the remedy.
    """

    def __str__(self) -> str:
        return _one_line(super().__str__())  # a quoted cell or a name may hold line breaks


class NotSaved(PathlensError, OSError):
    """A write failed, as on a full disk. Whatever was there before is whole."""


class PixelSizeNeeded(PathlensError):
    """A slide's pixel size is missing or implausible. Give it as `microns_per_pixel`."""


class Cancelled(Exception):
    """Raised by a long run once its `Progress` has been cancelled.

    It is not a `PathlensError`, as nothing needs fixing.
    """


def not_among(complaint: str, choices: Iterable[str]) -> PathlensError:
    """The error for a name that does not exist, with those that do."""
    return PathlensError(f"{complaint}. Choose from: {format_names(choices)}.")


def out_of_memory(error: BaseException) -> bool:
    """PyTorch has a class for this only on CUDA; elsewhere only its words tell."""
    words = ("out of memory", "DefaultCPUAllocator")
    return isinstance(error, MemoryError) or any(word in str(error) for word in words)


def why_locked(error: BaseException) -> str:
    """The cause and remedy if a file's lock is behind this error, and otherwise ""."""
    if not isinstance(error, OSError):
        return ""
    # HDF5 gives its own words, and on Windows no errno.
    by_hdf5 = "unable to lock file" in str(error) or "file is already open" in str(error)
    if by_hdf5 and error.errno not in (None, 0, errno.EAGAIN, errno.EACCES):
        return "Its disk cannot lock files. Copy it to this computer's own disk."
    sharing_violation = getattr(error, "winerror", None) in (32, 33)
    if by_hdf5 or sharing_violation or error.errno in (errno.EBUSY, errno.ETXTBSY):
        return "It is open in another program. Close it there, and try again."
    # Windows reports most sharing violations, as of a table in Excel, as a plain denial.
    if isinstance(error, PermissionError) and hasattr(error, "winerror"):
        return (
            "It is open in another program, or you lack permission. Close it there, or check its "
            "permissions."
        )
    return ""


def explain(error: BaseException) -> str:
    """Put any error into one message for a dock or a terminal."""
    if isinstance(error, PathlensError):
        return str(error)
    if out_of_memory(error):
        return (
            "The computer or its GPU ran out of memory. Close other programs, or use fewer "
            "pathways, larger bins or the CPU."
        )
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
        remedy = why_locked(error) or "Check the path, its permissions and the free space."
        return _one_line(f"{cause}. {remedy}")
    cause = _one_line(f"{type(error).__name__}: {error}")
    return f"Something unexpected went wrong ({cause}). Please report it."


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
