"""Opening people's files, and saying so plainly when one is damaged."""

import gzip
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike
from os.path import abspath
from pathlib import Path
from typing import IO, cast

from pathlens.utils.errors import Cancelled, PathlensError, why_locked
from pathlens.utils.limits import MAX_TEXT_MB

StrPath = str | PathLike[str]

LEGACY_SPOT = r"[Xx]?(\d+(?:\.\d+)?)[xX](\d+(?:\.\d+)?)"
"""A legacy ST spot is named after its array column and row, as in 10x13."""
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def absolute(path: StrPath) -> Path:
    """Links are not followed: a linked file's companions lie beside the link."""
    return Path(abspath(Path(path).expanduser()))  # noqa: PTH100


def plain_name(path: Path) -> str:
    """The file's name in lower case, without `.gz`."""
    return path.name.lower().removesuffix(".gz")


def open_binary(path: Path) -> IO[bytes]:
    """Open a file that may be gzipped."""
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def decode_text(data: bytes) -> str | None:
    """Bytes as text, if they are UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    # A table is no prose. Judged on more than a character, UTF-8 with € or µ can lose.
    text = from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return None if text is None else str(text)


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, which may be gzipped."""
    with translate_read_errors(path, "text"), open_binary(path) as file:
        if path.stat().st_size > MAX_TEXT_MB * 10**6:
            raise PathlensError(
                f"{path.name} is larger than {MAX_TEXT_MB:,} MB, the limit for a table. Check that "
                "it is the right file, and keep only the samples that you need."
            )
        if (text := decode_text(file.read())) is None:
            raise PathlensError(
                f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Check that it is the "
                "right file, and save it again as 'CSV UTF-8'."
            )
        return text


def checksum(path: Path) -> str:
    """The SHA-256 of a file as it lies on disk."""
    with translate_read_errors(path, "a file"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_version(path: Path) -> tuple[int, int, int]:
    """Changes when the file does, even if its size and date are put back."""
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def sampled_checksum(path: Path) -> str:
    """The SHA-256 of a file's size and of 33 pieces from its start to its end. Quick on a slide."""
    with translate_read_errors(path, "a file"):
        return _sampled_checksum(path, *file_version(path))


@lru_cache(maxsize=16)
def _sampled_checksum(path: Path, size: int, *_times: int) -> str:
    digest, piece = hashlib.sha256(str(size).encode()), 2**16
    with path.open("rb") as file:
        for step in range(33):
            file.seek(max(size - piece, 0) * step // 32)
            digest.update(file.read(piece))
    return digest.hexdigest()


@contextmanager
def translate_read_errors(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises about `path` into a message that names the file."""
    try:
        yield
    except (PathlensError, Cancelled, MemoryError):
        raise
    except FileNotFoundError as error:
        raise PathlensError(f"{path} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise PathlensError(f"{path} is a folder. Choose a file in it.") from error
    except Exception as error:
        if cause := why_locked(error):
            raise PathlensError(f"{path.name} cannot be read. {cause}") from error
        if isinstance(error, PermissionError):
            raise PathlensError(f"{path} may not be read. Check its permissions.") from error
        detail = str(error).partition("\n")[0][:120] or type(error).__name__
        raise PathlensError(
            f"{path.name} cannot be read as {kind}: it is damaged, cut short or of another kind "
            f"({detail}). Copy or download it again."
        ) from error
