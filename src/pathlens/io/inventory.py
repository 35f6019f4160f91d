"""Sort a folder's files by their role and their sample. Imports nothing heavy."""

import gzip
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from pathlens.io.archives import FileTree
from pathlens.io.file_names import (
    ROLES,
    agree,
    file_role,
    folder_role,
    is_archive,
    is_nameless,
    unpacked_name,
    within,
)
from pathlens.utils.files import LEGACY_SPOT, decode_text

STORE_MARKS = (".zgroup", ".zattrs", "zarr.json")
_DEPTH = 4  # of folders that name something, as in spatial/A1/outs/spatial

Inventory = dict[str, dict[str, list[Path]]]
"""The files of each role and sample. Archives that are still closed have the role "archive"."""


def is_store(path: Path, tree: FileTree | None = None) -> bool:
    """Whether `path` is a Zarr store."""
    tree = tree or FileTree()
    marked = tree.is_dir(path) and any(tree.is_file(path / mark) for mark in STORE_MARKS)
    return marked or path.suffix.lower() == ".zarr"


def take_inventory(tree: FileTree, folder: Path, *, wide: bool = False) -> Inventory:
    """The files in a folder, and in its folders that are named as Space Ranger's parts are.

    With `wide`, also those in folders such as counts, and in those named for one of the samples.
    """
    found, others = _empty(), []
    for entry in tree.entries(folder):
        part, sample = folder_role(entry)
        if not tree.is_dir(entry) or is_store(entry, tree):
            _add(tree, found, entry, "", 0)
        elif part in ("matrix", "spatial") or (wide and part):
            if not _is_section_of_its_own(tree, entry):
                _add(tree, found, entry, "", 0)
        elif wide or is_archive(entry):
            others.append((entry, sample))
    named = {name for role in ROLES if role not in ("table", "image") for name in found[role]}
    named |= {name for name, files in found["archive"].items() if folder_role(files[0])[0]}
    # If one folder is a sample's, so may the rest be, and none is to be opened without a choice.
    if any(not is_nameless(own) and agree(own, name) for _, own in others for name in named):
        for entry, _ in others:
            _add(tree, found, entry, "", 0)
    return found


def _is_section_of_its_own(tree: FileTree, folder: Path) -> bool:
    """Whether a name such as spatial_run_2 or HE_3 is a whole section's, and not a part's."""
    if folder_role(folder)[0] == "matrix" or unpacked_name(folder).lower().endswith("spatial"):
        return False
    inside = _empty()
    _add(tree, inside, folder, "", 0)
    return bool(inside["positions"] and (inside["matrix"] or inside["mtx"]))


def _empty() -> Inventory:
    return {role: {} for role in (*ROLES, "archive")}


def _add(tree: FileTree, found: Inventory, path: Path, outer: str, depth: int) -> None:
    if is_store(path, tree):
        role, sample = "h5ad", path.name.partition(".zarr")[0]
    elif tree.is_dir(path):
        sample = within(outer, folder_role(path)[1])
        if is_archive(path):
            path = _unwrapped(tree, path)
        with suppress(OSError):  # a folder that may not be read is no part of the section
            for entry in tree.entries(path) if depth < _DEPTH else ():
                _add(tree, found, entry, sample, depth + 1)
        return
    elif not tree.is_file(path):
        return
    elif is_archive(path):
        role, sample = "archive", within(outer, folder_role(path)[1])
    else:
        role, own = file_role(path.name)
        says_more = depth == 1 and folder_role(path.parent)[0] in ("matrix", "spatial")
        sample = own if own and says_more else within(outer, own)
    if role and (role != "h5ad" or not depth):
        found[role].setdefault(sample, []).append(path)


def _unwrapped(tree: FileTree, archive: Path) -> Path:
    """An archive that is named for its sample may keep the folders in which it was made."""
    folder = archive
    if not is_nameless(folder_role(archive)[1]):
        while len(entries := tree.entries(folder)) == 1 and tree.is_dir(entries[0]):
            folder = entries[0]
    return folder


def count_tables(tree: FileTree, tables: Iterable[Path]) -> Iterator[Path]:
    """Those of some tables that hold legacy ST counts."""
    packed = []
    for table in tables:
        if tree.is_packed(table):
            packed.append(table)
            continue
        with suppress(OSError), table.open("rb") as file:
            if _is_count_table(table, file):
                yield table
    yield from (table for table, file in tree.streams(packed) if _is_count_table(table, file))


def _is_count_table(path: Path, file: IO[bytes]) -> bool:
    """Whether the top of a file has spot names in a row, or one followed by many numbers."""
    gap = r'["\t,;| ]+'
    with suppress(Exception):
        plain = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        top = decode_text(plain.read(2**20)) or ""
        return any(
            re.match(rf'[" ]*{LEGACY_SPOT}(?:{gap}\d[\d.eE+-]*){{10}}', line)
            or re.search(rf"(?:{gap}{LEGACY_SPOT}){{3}}", line[:200])
            for line in top.splitlines()[:20]
        )
    return False
