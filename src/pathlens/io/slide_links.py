"""Find a slide again by its size and checksum, as a feature file holds no path."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathlens.utils.atomic import atomic_write
from pathlens.utils.cache import cache_dir
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import sampled_checksum
from pathlens.utils.keys import SectionRecord
from pathlens.utils.slide_formats import FEATURE_SUFFIXES


def remember_slide(record: SectionRecord) -> None:
    """Note the slide's place in the user's own cache. A cache that refuses stops nothing."""
    if record.get("image_path") and "image_checksum" in record:
        with suppress(OSError, PathlensError), atomic_write(_link_file(record)) as scratch:
            scratch.write_bytes(os.fsencode(record["image_path"]))


def find_slide(record: SectionRecord, near: Path) -> Path | None:
    """The file with the record's checksum: where it was last seen, or else beside `near`."""
    if "image_checksum" in record:
        for file in _candidates(record, near):
            with suppress(OSError, ValueError, PathlensError):
                if (
                    file.stat().st_size == record["image_bytes"]
                    and sampled_checksum(file) == record["image_checksum"]
                ):
                    return file
    return None


def _candidates(record: SectionRecord, near: Path) -> Iterator[Path]:
    with suppress(OSError, PathlensError):
        yield Path(os.fsdecode(_link_file(record).read_bytes()))
    with suppress(OSError):
        # As text, and the namesake first: a cohort's folder has thousands of files.
        names = [name for name in os.listdir(near.parent) if not name.endswith(FEATURE_SUFFIXES)]  # noqa: PTH208
        namesake = f"{near.stem}."
        for name in sorted(names, key=lambda name: not name.startswith(namesake)):
            yield near.parent / name


def _link_file(record: SectionRecord) -> Path:
    # Hashed again, as the checksum is read from a file that anyone may have written.
    return cache_dir("slides") / hashlib.sha256(str(record["image_checksum"]).encode()).hexdigest()
