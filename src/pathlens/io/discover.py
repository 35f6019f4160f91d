"""Find the samples at a path, and choose among them. Imports nothing heavy."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pathlens.io.archives import FileTree, peek
from pathlens.io.file_names import (
    BIN_FOLDER,
    CELLS,
    IMAGE,
    agree,
    file_role,
    folder_role,
    has_accession,
    is_archive,
    unpacked_name,
)
from pathlens.io.inventory import STORE_MARKS, count_tables
from pathlens.io.inventory import is_store as is_store
from pathlens.io.layouts import Sample as Sample
from pathlens.io.layouts import folder_name, samples_in
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import StrPath, plain_name, translate_read_errors
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide
from pathlens.utils.text import format_names

DEFAULT_BIN_UM = 8

_LEVELS_UP = 4  # from counts/A1/filtered_feature_bc_matrix/matrix.mtx to beside spatial/A1
_SNIFFED = 20  # tables of an archive, when no name tells
_TELLING = ("positions", "outlines", "selection", "matrix", "mtx", "h5ad")


class SeveralSamples(PathlensError):
    """A folder or file holds several samples. Pass one of `samples` as `sample`.

    Parameters
    ----------
    place
        The name of the folder or file.
    samples
        The samples' names. Kept as a list, in the attribute of that name.
    """

    def __init__(self, place: str, samples: Iterable[str]) -> None:
        self.place, self.samples = place, list(samples)
        super().__init__(place, self.samples)

    def __str__(self) -> str:
        return (
            f"{self.place} holds {len(self.samples)} samples: {format_names(self.samples)}. "
            "Choose one of them as the sample."
        )


def looks_like_section(path: StrPath) -> bool:
    """Whether `path` is a section's folder, archive or telling file. Never raises."""
    with suppress(Exception):
        path = Path(path)
        if is_archive(path) and path.is_file():
            return _may_hold_section(path)
        return not re.search(rf"{IMAGE}$", plain_name(path)) and bool(samples_at(path))
    return False


def readable(path: str | Path) -> bool:
    """Whether `path` is a slide, a section or a feature file. Never raises."""
    kinds = (looks_like_slide, looks_like_section, looks_like_features)
    return bool(path) and any(looks_like(path) for looks_like in kinds)


def find_sample(path: Path, sample: str | None, tree: FileTree | None = None) -> Sample:
    """The sample at `path`, for which only its own archives are opened in `tree`.

    What `sample` does not spend on choosing files names a library in them. Where there is a
    choice at two levels, a slash joins the two names.
    """
    tree = tree or FileTree()
    while True:
        with translate_read_errors(path, "a section"):
            if not (samples := samples_at(path, tree)):
                raise PathlensError(_why_no_section(path, tree))
        name, rest = _choose(path, samples, sample)
        if not samples[name].closed:
            break
        for archive in samples[name].closed:
            tree.open(archive)
    found = samples[name]
    if found.kind != "archive":
        return replace(found, library=rest, chosen_as=f"{name}/" if len(samples) > 1 else "")
    if len(samples) == 1:
        return find_sample(found.counts, rest, tree)
    try:
        inner = find_sample(found.counts, rest, tree)
    except SeveralSamples as error:
        raise SeveralSamples(path.name, [f"{name}/{one}" for one in error.samples]) from error
    own = inner.name if inner.chosen_as or inner.kind == "h5ad" else name
    return replace(inner, name=own, chosen_as=f"{name}/{inner.chosen_as}")


def samples_at(path: Path, tree: FileTree | None = None) -> dict[str, Sample]:
    """The samples in a folder or archive, or those that `path` is a part of. Opens no other."""
    tree = tree or FileTree()
    if not tree.is_packed(path):
        path.stat()
    if is_archive(path):
        tree.open(path)
        if folder_role(path)[0] == "spatial":  # the counts may be in an archive of their own
            for other in filter(is_archive, _namesakes(tree, path)):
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


def source_files(path: Path, sample: str | None) -> list[Path]:
    """The files and stores on disk that a sample is read from. Opens no archive."""
    if is_archive(path):
        return [path, *_namesakes(FileTree(), path)]
    samples = samples_at(path)
    return samples[_choose(path, samples, sample)[0]].files if samples else []


def default_bins(samples: Iterable[str]) -> str | None:
    """Of Visium HD's outputs, the one that is opened unless another is asked for."""
    bins = _bins(samples)
    return (
        bins[min((um for um in bins if um >= DEFAULT_BIN_UM), default=max(bins))] if bins else None
    )


def _bins(samples: Iterable[str]) -> dict[int, str]:
    return {int(size[1]): name for name in samples if (size := BIN_FOLDER.fullmatch(name))}


def _choose(path: Path, samples: dict[str, Sample], sample: str | None) -> tuple[str, str | None]:
    """One of `samples`, and what is left of `sample` to choose within it."""
    first = next(iter(samples))
    if samples[first].kind == "h5ad" and samples[first].counts == path:
        return first, sample
    if sample is None:
        if not (name := default_bins(samples)) and len(samples) > 1:
            raise SeveralSamples(path.name, samples)
        return name or first, None
    name, _, rest = sample.partition("/")
    if size := re.fullmatch(r"(\d+) ?(?:um|µm)?", name):
        name = _bins(samples).get(int(size[1]), name)
    if name in samples:
        return name, rest or None
    if len(samples) == 1 and samples[first].kind != "table" and not _bins(samples):
        return first, None if sample == CELLS and samples[first].has_cells else sample
    raise not_among(f"{path.name} has no sample {sample}", samples)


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
            wanted = tree.is_packed(entry) or _may_hold_section(entry)
        else:
            wanted = tree.is_packed(entry) and tree.is_dir(entry) and bool(samples_at(entry, tree))
        if wanted:
            places[unpacked_name(entry)] = Sample(unpacked_name(entry), "archive", (entry,))
    whole = {name: one for name, one in places.items() if folder_role(one.counts)[0] != "spatial"}
    return whole or places


def _may_hold_section(archive: Path) -> bool:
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


def _namesakes(tree: FileTree, archive: Path) -> Iterator[Path]:
    """What lies beside an archive, and is named for the same sample."""
    for path in tree.entries(archive.parent):
        (role, name), (part, folder) = file_role(path.name), folder_role(path)
        fits = role not in ("h5ad", "image") and (role or part or is_archive(path))
        if fits and path != archive and agree(folder_role(archive)[1], name if role else folder):
            yield path


def _why_no_section(path: Path, tree: FileTree) -> str:
    if not tree.is_dir(path):
        if looks_like_slide(path):
            return f"{path.name} is an image, not a section with counts. Open it as a slide."
        return (
            f"{path.name} is not part of a section. Open a Space Ranger folder, "
            "a legacy ST count table or an .h5ad file."
        )
    entries = tree.entries(path)[:200]
    if inner := [entry.name for entry in entries if entry.is_dir() and looks_like_section(entry)]:
        return f"{path.name} is a folder of sections. Open one of them: {format_names(inner)}."
    slides = " Slides are not read from an archive: unpack them first." if is_archive(path) else ""
    return (
        f"{path.name} has no counts in it. A section needs filtered_feature_bc_matrix.h5 (or "
        "matrix.mtx with its barcodes and features) and tissue_positions.csv, or a legacy ST "
        f"count table, or an .h5ad file.{slides}"
    )
