"""Save a section, with whatever analyses have added to it, as an .h5ad file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata.experimental import write_dispatched
from anndata.io import read_elem
from scipy.sparse import issparse

from pathlens.io.h5ad import check_version
from pathlens.utils import keys
from pathlens.utils.atomic import atomic_write, check_free
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, checksum, file_version, translate_read_errors
from pathlens.utils.hdf5 import GZIP_LEVEL, SMALL, new_hdf5, write_arrays

Inputs = Iterable[StrPath | None]

_NUMBERS = "iuf"  # numpy's kinds
_ARRAY = {"encoding-type": "array", "encoding-version": "0.2.0"}
_GZIP = {"compression": "gzip", "compression_opts": GZIP_LEVEL}
_MOST_COLUMNS = 4000  # whose names fit into an attribute of a plain HDF5 group


def check_output(path: StrPath, overwrite: bool = False, inputs: Inputs = ()) -> None:
    """Make the refusals of `write_result` before any work is done.

    Of the `inputs`, only a saved result may be replaced, as the new result holds all that it does.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() != ".h5ad" or path.is_dir():
        raise PathlensError(f"A result is saved as a file ending in .h5ad, which {path} is not.")
    if not is_saved_result(path):
        check_not_input(path, inputs)
    check_free(path, overwrite)


def check_not_input(path: Path, inputs: Inputs = (), adata: anndata.AnnData | None = None) -> None:
    """Refuse to write over one of the `inputs`, or over a file that `adata` was read from."""
    if not path.is_file():
        return
    stored = {} if adata is None else keys.root(adata)
    inputs = (*inputs, None if adata is None else keys.section_record(adata).get("image_path"))
    files = (Path(file).expanduser() for file in inputs if file)
    known = stored.get(keys.CHECKSUMS, {}).values()
    if any(file.exists() and file.samefile(path) for file in files) or (
        known and checksum(path) in known
    ):
        raise PathlensError(f"{path.name} is the section's own data. Choose another name.")


def is_saved_result(path: Path) -> bool:
    with _look_into(path, "a result") as file:
        return file is not None and f"uns/{keys.ROOT}/{keys.VERSION}" in file


@contextmanager
def _look_into(path: Path, kind: str) -> Iterator[h5py.File | None]:
    """None if it is no HDF5 file. Opened through Python, which HDF5's locks do not stop."""
    if not path.is_file():
        yield None
        return
    with translate_read_errors(path, kind), path.open("rb") as opened:
        try:
            file = h5py.File(opened, "r")
        except PermissionError:  # on Windows they do
            raise
        except OSError:
            yield None
            return
        with file:
            yield file


def read_edits(path: Path) -> anndata.AnnData | None:
    """A result's spots and edits without its matrices; None if `path` has no edits to read."""
    with _look_into(path, "a result with edits") as file:
        if file is None:
            return None
        root = file.get(f"uns/{keys.ROOT}", {})
        if keys.REVIEW not in root and not (root and f"obs/{keys.ANNOTATION}" in file):
            return None
        check_version(root.get(keys.VERSION), path)
        parts = (keys.SECTION, keys.REVIEW, keys.EDIT_HISTORY)
        uns = {keys.ROOT: {part: read_elem(root[part]) for part in parts if part in root}}
        if (colours := keys.colours(keys.ANNOTATION)) in file["uns"]:
            uns[colours] = read_elem(file["uns"][colours])
        spatial = {keys.SPATIAL: read_elem(file["obsm"][keys.SPATIAL])}
        return anndata.AnnData(obs=read_elem(file["obs"]), obsm=spatial, uns=uns)


def read_description(path: Path) -> keys.SectionRecord:
    """What a saved result says of its section: its scale, its image and so on."""
    with translate_read_errors(path, "a result"), h5py.File(path, "r") as file:
        stored = file.get(f"uns/{keys.ROOT}/{keys.SECTION}")
        return {} if stored is None else read_elem(stored)


def fingerprint(path: Path) -> str:
    """Enough to know a file again, without recording the user's folders."""
    return f"{path.name}, {path.stat().st_size} bytes"


def write_result(adata: anndata.AnnData, path: StrPath, *, overwrite: bool = False) -> bool:
    """Write an .h5ad file that anndata, scanpy and R's readers open.

    A failure leaves an earlier file whole. The data that the section was read from are never
    replaced.

    Parameters
    ----------
    adata
        A section or a slide.
    path
        Ends in .h5ad.
    overwrite
        Replace an earlier file. Its annotations and edits are never dropped: those that `adata` has
        not had are added to `adata`. If they are of another section, or contradict those of
        `adata`, nothing is written.

    Returns
    -------
    bool
        Whether edits were taken over from the earlier file.

    Raises
    ------
    PathlensError
        If the file may not be replaced, or cannot be written.

    Notes
    -----
    Text columns of `adata` may become categorical, as in `write_h5ad`. Writes
    `uns["pathlens"]["format_version"]`; where there are edits, `uns["pathlens"]["edit_history"]`;
    and where domains were edited, `obs["domain_reviewed"]` and `uns["domain_reviewed_colors"]`.
    A subtype call is saved as `subtype_call` gives it.
    """
    from pathlens.annotations.edit_history import remember_edits
    from pathlens.annotations.labellings import store_reviewed
    from pathlens.annotations.subtype_call import store_current_call

    path = Path(path).expanduser()
    check_output(path, overwrite)
    if path.exists() and keys.section_record(adata).get("part_of") == fingerprint(path):
        raise PathlensError(
            f"This section is only a part of {path.name}, whose other spots would be lost. "
            "Choose another name."
        )
    if not is_saved_result(path):
        check_not_input(path, adata=adata)
    earlier = path.exists() and file_version(path)
    carried = False
    if earlier:
        from pathlens.io.overwriting import keep_edits

        carried = keep_edits(adata, path)
    remember_edits(adata)
    store_reviewed(adata)
    store_current_call(adata)
    adata.uns.setdefault(keys.ROOT, {})[keys.VERSION] = keys.FORMAT_VERSION
    adata.strings_to_categoricals()  # as `write_h5ad` does; text with gaps has no other encoding
    with atomic_write(path) as scratch:
        write_compressed(scratch, adata)
        check_output(path, overwrite)  # another program may have taken the name meanwhile
        if path.exists() and file_version(path) != earlier:
            raise PathlensError(f"Another program saved {path.name} just now. Save again.")
    return carried


def write_compressed(path: Path, content: Any) -> None:
    """Write an AnnData, or a mapping of what one can hold, as HDF5."""
    with new_hdf5(path) as file:
        write_dispatched(file, "/", content, _write_element)


def _write_strings(store: h5py.Group, key: str, strings: Any) -> None:
    """Plain strings, or categories where there are gaps. R cannot read nullable strings."""
    if strings.isna().any() and key.rpartition("/")[2] != store.attrs.get("_index"):
        plain = pd.Categorical(strings.to_numpy(object, na_value=None))
    else:
        plain = strings.to_numpy(object, na_value="")
    write_dispatched(store, key, plain, _write_element)


def _write_element(write: Any, store: Any, key: str, element: Any, iospec: Any, **_: Any) -> None:
    """Compress the arrays alone. Shuffling halves their size, and `write_h5ad` cannot do it."""
    if element is None and key.strip("/") == "raw":
        return  # as `write_h5ad` does; older anndata cannot read an empty entry
    if isinstance(element, pd.arrays.StringArray | pd.arrays.ArrowStringArray):
        _write_strings(store, key, element)
    elif issparse(element) and element.format in ("csr", "csc"):
        group = store.create_group(key)
        group.attrs.update(_encoding(iospec) | {"shape": element.shape})
        parts = {name: getattr(element, name) for name in ("data", "indices", "indptr")}
        if element.dtype.kind not in _NUMBERS:
            group["data"] = parts.pop("data")
        write_arrays(group, parts, {})
    elif _is_scores(element):
        write(store, key, element.iloc[:, :0], dataset_kwargs={})
        store[key].attrs["column-order"] = list(map(str, element.columns))
        write_arrays(store[key], dict(zip(element, element.to_numpy().T, strict=True)), _ARRAY)
    elif not isinstance(element, np.ndarray) or element.size <= SMALL:
        write(store, key, element, dataset_kwargs={})
    elif type(element) is np.ndarray and element.dtype.kind in _NUMBERS:
        write_arrays(store, {key: element}, _ARRAY)
    else:
        write(store, key, element, dataset_kwargs=_GZIP)


def _encoding(iospec: Any) -> dict[str, str]:
    return {"encoding-type": iospec.encoding_type, "encoding-version": iospec.encoding_version}


def _is_scores(element: Any) -> bool:
    """Whether this is a table such as spots x pathways, which needs none of anndata's checks."""
    return (
        isinstance(element, pd.DataFrame)
        and 0 < element.shape[1] <= _MOST_COLUMNS
        and all(kind == np.float32 for kind in element.dtypes)
        and element.columns.is_unique
        and element.columns.inferred_type == "string"
        and not any("/" in name or name in ("", "_index", element.index.name) for name in element)
    )
