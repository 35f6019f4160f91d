"""Have a sample's files on disk for as long as they are being read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pathlens.io.discover import Sample, find_sample
from pathlens.utils.progress import Progress


@contextmanager
def open_sample(path: Path, sample: str | None, progress: Progress) -> Iterator[Sample]:
    """The sample at `path`. Its files may be gone once the block ends."""
    yield find_sample(path, sample)
