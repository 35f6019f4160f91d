"""Writes HDF5 files quickly, and in a way that a full disk cannot crash."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from itertools import chain, starmap
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from imagecodecs import zlibng_encode

from pathlens.utils.prefetch import prefetch

SMALL = 1000
"""An array of up to this many values is not worth compressing."""
GZIP_LEVEL = 1
_CHUNK_BYTES = 2**18
_CHUNKS_A_TASK = 16


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """As `h5py.File(path, "w")`. A write that failed is raised once the file is closed."""
    with path.open("w+b", buffering=0) as disk:
        target = _Unfailing(disk)
        with h5py.File(target, "w") as file:
            yield file
    if target.error is not None:
        raise target.error


def write_arrays(
    group: h5py.Group, arrays: Mapping[str, np.ndarray], attributes: Mapping[str, str]
) -> None:
    """Write arrays of numbers, each with these attributes; large ones shuffled and gzipped.

    Every HDF5 reader has those two filters. The chunks are compressed here, by zlib-ng and in
    threads. Through h5py's own filters, a Visium result takes several times as long.
    """
    text = h5py.string_dtype()
    kind, scalar = h5py.h5t.py_create(text, logical=True), h5py.h5s.create(h5py.h5s.SCALAR)
    places, chunks = [], []
    for name, array in arrays.items():
        rows = 0
        if array.size > SMALL:
            rows = min(len(array), max(1, _CHUNK_BYTES // array[:1].nbytes))
        dataset = _create(group, name, array, rows)
        for key, value in attributes.items():
            h5py.h5a.create(dataset, key.encode(), kind, scalar).write(np.array(value, text))
        if not rows:
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(array))
            continue
        for start in range(0, len(array), rows):
            places.append((dataset, (start, *[0] * (array.ndim - 1))))
            chunks.append((array[start : start + rows], rows))
    tasks = (chunks[at : at + _CHUNKS_A_TASK] for at in range(0, len(chunks), _CHUNKS_A_TASK))
    packed = chain.from_iterable(prefetch(lambda task: list(starmap(_pack, task)), tasks))
    for (dataset, offset), content in zip(places, packed, strict=True):
        dataset.write_direct_chunk(offset, content)


def _create(group: h5py.Group, name: str, array: np.ndarray, rows: int) -> h5py.h5d.DatasetID:
    """In chunks of `rows`, and then with room for more, as anndata's matrices have; or plain."""
    layout, link = (h5py.h5p.create(of) for of in (h5py.h5p.DATASET_CREATE, h5py.h5p.LINK_CREATE))
    layout.set_obj_track_times(False)
    link.set_char_encoding(h5py.h5t.CSET_UTF8)
    link.set_create_intermediate_group(True)  # for a name with a slash, as h5py does
    if rows:
        layout.set_chunk((rows, *array.shape[1:]))
        layout.set_shuffle()
        layout.set_deflate(GZIP_LEVEL)
    most = (h5py.h5s.UNLIMITED, *array.shape[1:]) if rows else array.shape
    kind, space = h5py.h5t.py_create(array.dtype), h5py.h5s.create_simple(array.shape, most)
    return h5py.h5d.create(group.id, name.encode(), kind, space, dcpl=layout, lcpl=link)


def _pack(chunk: np.ndarray, rows: int) -> bytes | bytearray:
    """All first bytes, then all second bytes and so on, compressed. A last chunk is filled up."""
    planes = np.zeros((chunk.itemsize, rows * chunk[:1].size), np.uint8)
    planes[:, : chunk.size] = np.ravel(chunk).view(np.uint8).reshape(-1, chunk.itemsize).T
    return zlibng_encode(planes, level=GZIP_LEVEL)  # type: ignore[arg-type]


class _Unfailing:
    """A file that goes on in memory, as HDF5 crashes Python some time after a refused write."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def write(self, content: Any) -> None:
        rest = memoryview(content)
        while rest:
            rest = rest[self._do("write", rest) :]

    def truncate(self, size: int) -> None:
        self._do("truncate", size)

    def _do(self, action: str, argument: Any) -> int:
        try:
            return getattr(self._file, action)(argument)
        except OSError as error:
            self.error, place = error, self._file.tell()
            self._file.seek(0)
            self._file = BytesIO(self._file.read())
            self._file.seek(place)
            return getattr(self._file, action)(argument)
