"""Look for a path's samples in it, above it and in its archives. Imports nothing heavy."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pathlens.io.archives import FileTree, peek
from pathlens.io.file_names import (
    agree,
    file_role,
    folder_role,
    has_accession,
    is_archive,
    unpacked_name,
)
from pathlens.io.inventory import STORE_MARKS, count_tables, is_store
from pathlens.io.layouts import folder_name, samples_in
from pathlens.io.sample import Sample

_LEVELS_UP = 4  # from counts/A1/filtered_feature_bc_matrix/matrix.mtx to beside spatial/A1
_SNIFFED = 20  # tables of an archive, when no name tells
_TELLING = ("positions", "outlines", "selection", "matrix", "mtx", "h5ad")


def samples_at(path: Path, tree: FileTree | None = None) -> dict[str, Sample]:
    """The samples in a folder or archive, or those that `path` is a part of. Opens no other."""
    tree = tree or FileTree()
    if not tree.is_packed(path):
        path.stat()
    if is_archive(path):
        tree.open(path)
        if folder_role(path)[0] == "spatial":  # the counts may be in an archive of their own
            for other in filter(is_archive, namesakes(tree, path)):
                if not folder_role(other)[0]:
                    tree.open(other)
    if path.suffix.lower() == ".h5ad" or is_store(path, tree):
        name = Path(unpacked_name(path)).stem
        return {name: Sample(name, "h5ad", (path,))}
    is_dir = tree.is_dir(path)
    found = samples_in(tree, path) if is_dir else {}
    if not (found and all(one.positions or one.kind == "h5ad" for one in found.values())):
        found = _from_above(tree, path, found)
    if not is_dir:
        return found
    if (own := found.get(folder_name(path))) and own.positions:
        # A copy of the matrix under another name is no second sample.
        found = {name: one for name, one in found.items() if one.is_placed}
    return found | _archives_in(tree, path, found)


def _from_above(tree: FileTree, part: Path, own: dict[str, Sample]) -> dict[str, Sample]:
    """The samples of the folders above that the file or folder `part` belongs to, if any."""
    if tree.is_dir(part) and not (own or _is_part(part) or _is_part(part.parent)):
        return own
    if not tree.is_dir(part) and not file_role(part.name)[0]:
        return own
    for level, child in enumerate(islice((part, *part.parents[:-1]), _LEVELS_UP)):
        if level and not (folder_role(child)[0] or (own and level < 3)):
            continue
        with suppress(OSError):
            found = _samples_with(tree, child.parent, part)
            placed = {name: one for name, one in found.items() if one.is_placed}
            if placed and len(found) >= len(own):
                return found if not any(one.positions for one in own.values()) else own | placed
            own = own or found
    return own


def _samples_with(tree: FileTree, folder: Path, part: Path) -> dict[str, Sample]:
    def is_part(file: Path) -> bool:
        return file.is_relative_to(part)

    found = {}
    for name, sample in samples_in(tree, folder).items():
        chosen = [
            matrix
            for matrix in sample.matrices
            if any(map(is_part, (matrix, *sample.lists.get(matrix, {}).values())))
        ]
        if chosen:
            closed = tuple(file for file in sample.closed if file not in sample.matrices)
            found[name] = replace(sample, matrices=tuple(chosen), closed=closed)
        elif any(map(is_part, replace(sample, closed=()).files)):
            found[name] = sample
    return found


def _archives_in(tree: FileTree, folder: Path, found: dict[str, Sample]) -> dict[str, Sample]:
    """Whole sections in a folder's archives, and in an archive's folders."""
    places = {}
    for entry in tree.entries(folder):
        part, name = folder_role(entry)
        if found:
            # GEO numbers each sample, and some may be packed while others are not.
            known = part or any(agree(name, other) for other in found)
            wanted = is_archive(entry) and has_accession(name) and not known
        elif is_archive(entry) and not tree.is_dir(entry):
            wanted = tree.is_packed(entry) or may_hold_section(entry)
        else:
            wanted = tree.is_packed(entry) and tree.is_dir(entry) and bool(samples_at(entry, tree))
        if wanted:
            places[unpacked_name(entry)] = Sample(unpacked_name(entry), "archive", (entry,))
    whole = {name: one for name, one in places.items() if folder_role(one.counts)[0] != "spatial"}
    return whole or places


def may_hold_section(archive: Path) -> bool:
    """From the names in it. Yes if they cannot all be seen quickly: reading it will tell."""
    with suppress(Exception):
        tables = []
        for name in peek(archive):
            if name is None:
                return True
            role = file_role((file := archive / name).name)[0]
            if role in _TELLING or file.name in STORE_MARKS or (role == "h5" and _is_part(archive)):
                return True
            if is_archive(file) and (has_accession(file.name) or _is_part(file)):
                return True
            if role == "table":
                tables.append(file)
        if tables:
            (tree := FileTree()).open(archive)
            return any(count_tables(tree, tables[:_SNIFFED]))
    return False


def _is_part(path: Path) -> bool:
    return bool(folder_role(path)[0] or file_role(path.name)[0])


def namesakes(tree: FileTree, archive: Path) -> Iterator[Path]:
    """What lies beside an archive, and is named for the same sample."""
    for path in tree.entries(archive.parent):
        (role, name), (part, folder) = file_role(path.name), folder_role(path)
        fits = role not in ("h5ad", "image") and (role or part or is_archive(path))
        if fits and path != archive and agree(folder_role(archive)[1], name if role else folder):
            yield path
