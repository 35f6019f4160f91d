"""Tell whether a path holds a section, and choose among its samples. Imports nothing heavy."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pathlens.io.archives import FileTree
from pathlens.io.file_names import (
    BIN_FOLDER,
    CELLS,
    IMAGE,
    is_archive,
)
from pathlens.io.inventory import is_store as is_store
from pathlens.io.sample import Sample as Sample
from pathlens.io.sample_search import may_hold_section, namesakes
from pathlens.io.sample_search import samples_at as samples_at
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import StrPath, plain_name, translate_read_errors
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide
from pathlens.utils.text import format_names

DEFAULT_BIN_UM = 8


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
            return may_hold_section(path)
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


def source_files(path: Path, sample: str | None) -> list[Path]:
    """The files and stores on disk that a sample is read from. Opens no archive."""
    if is_archive(path):
        return [path, *namesakes(FileTree(), path)]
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
