"""Put the files of a folder together into samples. Imports nothing heavy."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from pathlens.io.archives import FileTree
from pathlens.io.file_names import (
    BIN_FOLDER,
    CELLS,
    agree,
    file_role,
    folder_role,
    has_accession,
    is_archive,
    is_filtered,
    is_nameless,
    partner,
    unpacked_name,
)
from pathlens.io.inventory import Inventory, count_tables, take_inventory
from pathlens.io.sample import Sample

_CELL_MATRIX = re.compile(r"feature[_. -]cell[_. -]matrix", re.IGNORECASE)
_HD_OUTPUTS = re.compile(rf".*(?:binned|segmented)_outputs.*|{BIN_FOLDER.pattern}")


def samples_in(tree: FileTree, folder: Path) -> dict[str, Sample]:
    """The samples that a folder holds, by the names under which they are offered."""
    if tree.is_dir(folder / "outs") and (found := samples_in(tree, folder / "outs")):
        return found
    if found := _visium_hd(tree, folder):
        return found
    near = _paired(tree, folder, wide=False)
    if near and all(sample.positions or sample.kind == "h5ad" for sample in near.values()):
        return near
    wide = _paired(tree, folder, wide=True)
    placed = {name: sample for name, sample in wide.items() if sample.is_placed}
    return {
        name: sample if sample.is_placed else placed.get(name, sample)
        for name, sample in near.items()
    } or wide


def folder_name(folder: Path) -> str:
    """The name of a sample whose files do not name it."""
    for place in (folder, *folder.parents):
        name, (part, own) = unpacked_name(place), folder_role(place)
        if name == "outs" or _HD_OUTPUTS.fullmatch(name) or part == "matrix":
            if not own or BIN_FOLDER.fullmatch(name):
                continue
            return own
        return name or "section"
    return "section"


def _visium_hd(tree: FileTree, folder: Path) -> dict[str, Sample]:
    """Each size of bin, and the segmented cells."""
    found: dict[str, Sample] = {}
    for entry in tree.entries(folder):
        name = CELLS if entry.name == "segmented_outputs" else entry.name
        if _HD_OUTPUTS.fullmatch(entry.name) and not is_archive(entry) and tree.is_dir(entry):
            if name == "binned_outputs":
                found |= samples_in(tree, entry)
            elif name != entry.name or BIN_FOLDER.fullmatch(name):
                found.update((name, sample) for sample in samples_in(tree, entry).values())
    return found


def _paired(tree: FileTree, folder: Path, *, wide: bool) -> dict[str, Sample]:
    found, name = take_inventory(tree, folder, wide=wide), folder_name(folder)
    samples = [*_space_ranger(found, name, wide)] or [*_legacy(tree, found, name, wide)]
    samples = samples or [Sample(key, "h5ad", tuple(files)) for key, files in found["h5ad"].items()]
    if _HD_OUTPUTS.fullmatch(unpacked_name(folder)):
        samples = [_with_shared_images(tree, folder, sample) for sample in samples]
    return {sample.name: sample for sample in samples}


def _with_shared_images(tree: FileTree, folder: Path, sample: Sample) -> Sample:
    """Each bin size only links to the images, and copying often loses links."""
    if sample.hires and sample.lowres:
        return sample
    while _HD_OUTPUTS.fullmatch(unpacked_name(folder.parent)):
        folder = folder.parent
    shared, name = take_inventory(tree, folder.parent), folder_role(folder)[1]
    name = "" if BIN_FOLDER.fullmatch(name) else name
    hires, lowres = (_file(shared[role], name, ()) for role in ("hires", "lowres"))
    archives = _archives(shared, "spatial")
    closed = archives.get(partner(name, (), archives) or "/", ())
    return replace(
        sample,
        hires=sample.hires or hires,
        lowres=sample.lowres or lowres,
        closed=(*sample.closed, *closed),
    )


def _file(
    files: dict[str, list[Path]], sample: str, rivals: Collection[str], alone: bool = False
) -> Path | None:
    """A sample's file. One that is `alone` in its folder need not be named on both sides."""
    name = partner(sample, rivals, files)
    if name is None and alone and len(files) == 1:
        name = next((key for key in files if is_nameless(key) or is_nameless(sample)), None)
    return None if name is None else files[name][0]


def _archives(found: Inventory, *parts: str) -> dict[str, list[Path]]:
    chosen = {
        name: [file for file in files if folder_role(file)[0] in parts]
        for name, files in found["archive"].items()
    }
    return {name: files for name, files in chosen.items() if files}


def _matrices(found: Inventory) -> dict[str, list[Path]]:
    matrices: dict[str, list[Path]] = {}
    for source in (found["matrix"], found["mtx"], _archives(found, "matrix")):
        for name, files in source.items():
            matrices.setdefault(name, []).extend(files)
    # An .h5 of any other name counts only when there are positions to go with it.
    placed = found["positions"] or found["outlines"] or _archives(found, "spatial")
    return matrices or (found["h5"] if placed else {})


def _space_ranger(found: Inventory, folder: str, wide: bool) -> Iterator[Sample]:
    matrices, lists = _matrices(found), _lists(found)
    alone = not wide and len(matrices) == 1 and all(map(is_nameless, _archives(found, "spatial")))
    for name, files in matrices.items():
        positions, outlines, factors, hires, lowres, aggregation = (
            _file(found[role], name, matrices, alone)
            for role in ("positions", "outlines", "scalefactors", "hires", "lowres", "aggregation")
        )
        # A flat deposit may hold both the bins and the cells.
        cells = [file for file in files if _CELL_MATRIX.search(f"{file.parent.name}/{file.name}")]
        bins = [file for file in files if file not in cells]
        kinds = [(name or folder, bins, positions or outlines)] if bins else []
        if cells:
            kinds.append((f"{name or folder}_{CELLS}" if bins else name or folder, cells, outlines))
        for title, own, places in kinds:
            own.sort(key=lambda file: (not is_filtered(file), is_archive(file), _is_mtx(file)))
            complete = places and factors and (hires or lowres)
            closed = [] if complete else _closed(found, name, matrices, bool(places))
            yield Sample(
                title,
                "matrix",
                tuple(own),
                places,
                factors,
                hires,
                lowres,
                lists={file: lists[file] for file in own},
                aggregation=aggregation,
                libraries=_libraries(found, name) if len(matrices) == 1 else {},
                closed=(*closed, *filter(is_archive, own[:1])),
            )


def _is_mtx(matrix: Path) -> bool:
    return file_role(matrix.name)[0] == "mtx"


def _closed(found: Inventory, name: str, matrices: Collection[str], placed: bool) -> list[Path]:
    """The sample's own archives; failing those and positions, any that may hold many samples'."""
    archives = _archives(found, "spatial", "shelf", "")
    own = archives.get(partner(name, matrices, archives) or "/", [])
    if own or placed:
        return [file for file in own if not placed or folder_role(file)[0] == "spatial"]
    return [
        file
        for key, files in _archives(found, "spatial").items()
        if is_nameless(name) or not (has_accession(key) or any(agree(key, m) for m in matrices))
        for file in files
    ]


def _lists(found: Inventory) -> dict[Path, dict[str, Path]]:
    """For each .mtx, the barcodes and features that lie beside it and are named as it is."""
    beside: dict[tuple[Path, str], dict[str, list[Path]]] = defaultdict(dict)
    for role in ("mtx", "barcodes", "features"):
        for file in chain(*found[role].values()):
            beside[file.parent, role].setdefault(file_role(file.name)[1], []).append(file)
    lists: dict[Path, dict[str, Path]] = defaultdict(dict)
    for matrix, role in product(chain(*found["mtx"].values()), ("barcodes", "features")):
        named = beside[matrix.parent, role]
        name = partner(file_role(matrix.name)[1], beside[matrix.parent, "mtx"], named)
        if name is not None:
            alike = (file for file in named[name] if is_filtered(file) == is_filtered(matrix))
            lists[matrix][role] = next(alike, named[name][0])
    return lists


def _libraries(found: Inventory, name: str) -> dict[str, dict[str, Path]]:
    """The named spatial files that the one matrix, `name`, is not named for."""
    libraries: dict[str, dict[str, Path]] = {}
    for role in ("positions", "scalefactors", "hires", "lowres"):
        for key, files in found[role].items():
            if not is_nameless(key) and not agree(key, name):
                libraries.setdefault(key, {})[role] = files[0]
    return libraries


def _legacy(tree: FileTree, found: Inventory, folder: str, wide: bool) -> Iterator[Sample]:
    names = {file: name for name, files in found["table"].items() for file in files}
    # A table of counts may be named as a list of genes is: spots_by_genes.tsv.
    names |= {file: file.name.partition(".")[0] for file in chain(*found["features"].values())}
    tables = {names[file]: file for file in count_tables(tree, names)}
    alone = not wide and len(tables) == 1
    for name, file in sorted(tables.items()):
        positions = _file(found["selection"], name, tables, alone)
        shelves = [] if positions else _archives(found, "shelf").items()
        yield Sample(
            name or folder,
            "table",
            (file,),
            positions=positions,
            image=_file(found["image"], name, tables, alone),
            closed=tuple(
                archive
                for key, archives in shelves
                if is_nameless(key) or agree(key, name)
                for archive in archives
            ),
        )
