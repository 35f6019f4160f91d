"""A folder of sections, slides and feature files, or an archive of sections, as a cohort's rows."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathlens.io.archives import FileTree, is_damaged, is_quick_to_list
from pathlens.io.cohort_table import CohortRow
from pathlens.io.discover import default_bins, readable, samples_at, source_files
from pathlens.io.file_names import folder_role, is_archive, unpacked_name
from pathlens.io.layouts import samples_in
from pathlens.io.sample import Sample
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide


def rows_in(cohort: Path, results: Path) -> list[CohortRow]:
    """One row for each sample, however many files it has, and however many share a folder."""
    with translate_read_errors(cohort, "a cohort"):
        if is_archive(cohort):
            found = [(cohort, sample) for sample in _sample_names(cohort, set())]
        else:
            found = list(_samples_in(cohort, results))
    if not found:
        raise PathlensError(
            f"{cohort.name} holds no section and no slide. Choose the folder that holds the "
            "samples, or a table that lists them."
        )
    short = [sample or _stem(path) for path, sample in found]
    used = Counter(short)
    return [
        CohortRow(line, name if used[name] == 1 else _full_name(path, sample), path, sample=sample)
        for line, (name, (path, sample)) in enumerate(zip(short, found, strict=True), 1)
    ]


def _samples_in(folder: Path, results: Path) -> Iterator[tuple[Path, str | None]]:
    tree = FileTree()
    flat = samples_in(tree, folder).values()
    counts = {sample.counts for sample in flat if sample.counts.parent == folder} - {results}
    # Any file of a sample would open it. Its reduced images are no slides, but a full one is.
    parts = {file for one in flat for file in (*one.matrices, *one.files) if file != one.image}
    seen: set[object] = {_identity(one.name, one) for one in flat if one.counts in counts}
    spare = {file for sample in flat for file in sample.matrices[1:]}
    for path in tree.entries(folder):
        if path in counts:
            yield path, None
        if path in parts and (path in counts or not is_archive(path) or path in spare):
            continue
        packed = is_archive(path) and path.is_file()
        # A broken download is to fail in the summary, and not to be missing from it.
        if path == results or not (readable(path) or (packed and is_damaged(path))):
            continue
        if packed and folder_role(path)[0] == "spatial" and len(source_files(path, None)) > 1:
            continue
        names: list[str | None] = [None]
        is_slide = looks_like_slide(path) or looks_like_features(path)
        if not is_slide and (not packed or is_quick_to_list(path)):
            with suppress(PathlensError, OSError):  # reading it will say what is wrong
                names = _sample_names(path, seen)
        yield from ((path, name) for name in names)


def _sample_names(path: Path, seen: set[object]) -> list[str | None]:
    """How to ask for each sample whose counts are at `path`, and that is not among those `seen`."""
    tree = FileTree()
    samples = samples_at(path, tree)
    # An archive's one top folder is no choice.
    while len(samples) == 1 and (only := next(iter(samples.values()))).kind == "archive":
        if not tree.is_dir(only.counts):
            break
        samples = samples_at(only.counts, tree)
    if not samples:
        return [None]
    if bins := default_bins(samples):
        samples = {bins: samples[bins]}
    names = []
    for name, one in samples.items():
        identity = _identity(name, one)
        if one.counts.is_relative_to(path) and identity not in seen:
            seen.add(identity)
            names.append(name if len(samples) > 1 else None)
    return names


def _identity(name: str, sample: Sample) -> object:
    """The same for a sample's filtered and raw matrices."""
    return name, sample.positions or sample.closed[:1] or sample.counts


def _stem(path: Path) -> str:
    if is_archive(path):
        return unpacked_name(path)
    return path.stem if path.is_file() or path.suffix == ".zarr" else path.name


def _full_name(path: Path, sample: str | None) -> str:
    return f"{_stem(path)}_{sample}" if sample else path.name
