"""Find the files of each sample in a folder. Imports nothing heavy."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import (
    LEGACY_SPOT,
    StrPath,
    open_binary,
    plain_name,
    translate_read_errors,
)
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide
from pathlens.utils.text import format_names

DEFAULT_BIN_UM = 8

_TABLE = r"\.(?:csv|tsv|txt|xlsx)"
_IMAGE = r"\.(?:png|jpe?g|tiff?|btf)"
_MATRIX_NAME = r"(?:filtered|raw)[_.-](?:feature|gene)[_.-]bc[_.-]matri(?:x|ces)(?:_h5)?"
# What follows a sample's prefix in a file's name. The first pattern that fits gives the role.
_ROLES = {
    "positions": rf"tissue[_.-]positions?(?:[_.-]list)?(?:{_TABLE}|\.parquet)",
    "selection": rf"selection{_TABLE}",
    "scalefactors": r"scale_?factors(?:_json)?\.json",
    "hires": rf"(?:tissue_)?hires_image{_IMAGE}",
    "lowres": rf"(?:tissue_)?lowres_image{_IMAGE}",
    "unused": r"(?:molecule_info|feature_slice|probe_bc_matrix)\.h5",
    "matrix": rf"{_MATRIX_NAME}\.h5|(?:{_MATRIX_NAME}[_.-])?matrix\.mtx",
    "h5": r"\.h5",
    "h5ad": r"\.h5ad",
    "table": r"(?:[_.-](?:stdata|counts?))?\.(?:csv|tsv|txt)",
    "image": rf"(?:(?:^|[_. -])(?:he|h&e|image))?{_IMAGE}",
}
_INNER_FOLDER = re.compile(rf"(.*?)(?:spatial|{_MATRIX_NAME})", re.IGNORECASE)
_BIN_FOLDER = re.compile(r"square_(\d+)um")

_Found = dict[str, dict[str, list[Path]]]  # role -> prefix -> files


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


@dataclass(frozen=True)
class Sample:
    """The files of one sample."""

    name: str
    kind: str  # "matrix" (Space Ranger), "table" (legacy ST) or "h5ad"
    matrices: tuple[Path, ...]  # the best first
    positions: Path | None = None
    scalefactors: Path | None = None
    hires: Path | None = None
    lowres: Path | None = None
    image: Path | None = None
    library: str | None = None  # which of the sections in `counts` was asked for

    @property
    def counts(self) -> Path:
        return self.matrices[0]


def looks_like_section(path: StrPath) -> bool:
    """Whether `path` is a section's folder or one of its telling files. Never raises."""
    with suppress(Exception):
        path = Path(path)
        return not re.search(rf"{_IMAGE}$", plain_name(path)) and bool(_samples(path))
    return False


def readable(path: str | Path) -> bool:
    """Whether `path` is a slide, a section or a feature file. Never raises."""
    kinds = (looks_like_slide, looks_like_section, looks_like_features)
    return bool(path) and any(looks_like(path) for looks_like in kinds)


def find_sample(path: Path, sample: str | None) -> Sample:
    """The sample at `path`. A lone .h5ad is returned whatever `sample` is: it names a library."""
    with translate_read_errors(path, "a section"):
        samples = _samples(path)
        if not samples:
            raise PathlensError(_why_no_section(path))
    if [found.kind for found in samples.values()] == ["h5ad"]:
        (found,) = samples.values()
        spent = path != found.counts and sample == found.name
        return replace(found, library=None if spent else sample)
    bins = {int(size[1]): key for key in samples if (size := _BIN_FOLDER.fullmatch(key))}
    if sample is None:
        if bins:
            sample = bins[min((um for um in bins if um >= DEFAULT_BIN_UM), default=max(bins))]
        elif len(samples) > 1:
            raise SeveralSamples(path.name, samples)
        else:
            sample = next(iter(samples))
    elif size := re.fullmatch(r"(\d+) ?(?:um|µm)?", sample):
        sample = bins.get(int(size[1]), sample)
    if sample not in samples:
        raise not_among(f"{path.name} has no sample {sample}", samples)
    return samples[sample]


def mtx_companion(matrix: Path, *kinds: str) -> Path:
    """The barcodes or features file that goes with a matrix.mtx."""
    prefix = plain_name(matrix).removesuffix("matrix.mtx")
    names = [f"{prefix}{kind}.tsv" for kind in kinds]
    for file in sorted(matrix.parent.iterdir()):
        if plain_name(file) in names:
            return file
    raise PathlensError(f"{matrix.name} needs {prefix}{kinds[0]}.tsv beside it. Add that file.")


def is_store(path: Path) -> bool:
    """Whether `path` is a Zarr store."""
    marks = (".zgroup", ".zattrs", "zarr.json")
    return path.suffix.lower() == ".zarr" or any(os.path.isfile(path / mark) for mark in marks)  # noqa: PTH113


def _samples(path: Path) -> dict[str, Sample]:
    path.stat()
    if path.suffix.lower() == ".h5ad" or is_store(path):
        return {path.stem: Sample(path.stem, "h5ad", (path,))}
    if path.is_dir():
        found = _samples_in(path)
        if _INNER_FOLDER.fullmatch(path.name) and not any(
            sample.positions or sample.kind != "matrix" for sample in found.values()
        ):
            return _samples_with(path.parent, path) or found
        return found
    found = _samples_with(path.parent, path)
    if _INNER_FOLDER.fullmatch(path.parent.name):
        return _samples_with(path.parent.parent, path) or found
    return found


def _samples_with(folder: Path, part: Path) -> dict[str, Sample]:
    """The samples in `folder` to which the file or inner folder `part` belongs."""

    def is_part(file: Path | None) -> bool:
        return file is not None and part in (file, file.parent)

    if listing := re.fullmatch(r"(.*)(?:barcodes|features|genes)\.tsv", plain_name(part)):
        wanted = f"{listing[1]}matrix.mtx"
        part = next((file for file in part.parent.iterdir() if plain_name(file) == wanted), part)
    found = {}
    for key, sample in _samples_in(folder).items():
        others = (sample.positions, sample.scalefactors, sample.hires, sample.lowres, sample.image)
        if chosen := tuple(filter(is_part, sample.matrices)):
            found[key] = replace(sample, matrices=chosen)
        elif any(map(is_part, others)):
            found[key] = sample
    return found


def _samples_in(folder: Path) -> dict[str, Sample]:
    for inner in (folder / "outs", folder / "binned_outputs"):
        if inner.is_dir() and (within := _samples_in(inner)):
            return within
    if bins := sorted(folder.glob("square_*um")):
        return {size.name: sample for size in bins for sample in _samples_in(size).values()}
    found = _files_by_role(folder)
    name = _folder_name(folder)
    if _BIN_FOLDER.fullmatch(folder.name):
        # Each bin size only links to the images, and copying often loses links.
        shared = _files_by_role(folder.parent.parent)
        found |= {role: found[role] or shared[role] for role in ("hires", "lowres")}
    samples = _space_ranger(found, name) or _legacy(found, name)
    samples = samples or [
        Sample(prefix, "h5ad", tuple(files)) for prefix, files in found["h5ad"].items()
    ]
    return {sample.name: sample for sample in samples}


def _folder_name(folder: Path) -> str:
    generic = re.compile(rf"outs|binned_outputs|{_BIN_FOLDER.pattern}|{_MATRIX_NAME}")
    names = (place.name for place in (folder, *folder.parents))
    return next(name for name in names if not generic.fullmatch(name)) or "section"


def _files_by_role(folder: Path) -> _Found:
    found: _Found = {role: {} for role in _ROLES}
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith(".") and is_store(entry):
            found["h5ad"].setdefault(entry.stem, []).append(entry)
            continue
        inner = _INNER_FOLDER.fullmatch(entry.name)
        files = sorted(entry.iterdir()) if inner and entry.is_dir() else [entry]
        for file in files:
            for role, pattern in _ROLES.items():
                if match := re.fullmatch(rf"(?!\.)(.*?)(?:{pattern})(?:\.gz)?", file.name, re.I):
                    prefix = match[1] or (inner[1] if inner else "")
                    prefix = re.sub(r"(?:[_. -]+(?:spatial|filtered|raw))?[_. -]*$", "", prefix)
                    if file.is_file():
                        found[role].setdefault(prefix, []).append(file)
                    break
    return found


def _partner(files: dict[str, list[Path]], prefix: str, prefixes: Iterable[str]) -> Path | None:
    """The file that belongs to the sample `prefix`, one of `prefixes`.

    All Visium slides share their barcodes, so another sample's positions would fit without a
    sign. Files are therefore paired by name, never because they are the only ones left.
    """

    def bare(text: str) -> str:
        return re.sub(r"^gsm\d+[_.-]", "", text.lower())

    if prefix in files:
        return files[prefix][0]
    others = [bare(other) for other in prefixes if other != prefix]
    fits = [key for key in files if bare(key) == bare(prefix) and bare(key) not in others]
    if not fits and not others:
        fits = [key for key in files if not key or not prefix]
    return files[fits[0]][0] if len(fits) == 1 else None


def _space_ranger(found: _Found, name: str) -> list[Sample]:
    # An .h5 of any other name counts only when there are positions to go with it.
    matrices = found["matrix"] or (found["h5"] if found["positions"] else {})
    return [
        Sample(
            prefix or name,
            "matrix",
            tuple(sorted(files, key=lambda file: (not is_filtered(file), ".mtx" in file.name))),
            *(
                _partner(found[role], prefix, matrices)
                for role in ("positions", "scalefactors", "hires", "lowres")
            ),
        )
        for prefix, files in matrices.items()
    ]


def is_filtered(matrix: Path) -> bool:
    """Whether a matrix is named as holding only the spots on the tissue."""
    return "filtered" in matrix.name.lower() or "filtered_" in matrix.parent.name.lower()


def _legacy(found: _Found, name: str) -> list[Sample]:
    tables = {
        prefix: file
        for prefix, files in found["table"].items()
        for file in files
        if _is_count_table(file)
    }
    return [
        Sample(
            prefix or name,
            "table",
            (file,),
            positions=_partner(found["selection"], prefix, tables),
            image=_partner(found["image"], prefix, tables),
        )
        for prefix, file in tables.items()
    ]


def _is_count_table(path: Path) -> bool:
    """Whether the top of a file has spot names in a row, or one followed by many numbers."""
    gap = r'["\t,;| ]+'
    with suppress(Exception), open_binary(path) as file:
        top = file.read(2**20).decode("utf-8", "replace")
        return any(
            re.match(rf'[" ]*{LEGACY_SPOT}(?:{gap}\d[\d.eE+-]*){{10}}', line)
            or re.search(rf"(?:{gap}{LEGACY_SPOT}){{3}}", line[:200])
            for line in top.splitlines()[:20]
        )
    return False


def _why_no_section(path: Path) -> str:
    if not path.is_dir():
        if looks_like_slide(path):
            return f"{path.name} is an image, not a section with counts. Open it as a slide."
        if path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")):
            return f"{path.name} is an archive. Unpack it, and open the folder."
        return (
            f"{path.name} is not part of a section. Open a Space Ranger folder, "
            "a legacy ST count table or an .h5ad file."
        )
    entries = sorted(path.iterdir())[:200]
    if inner := [entry.name for entry in entries if entry.is_dir() and looks_like_section(entry)]:
        return f"{path.name} is a folder of sections. Open one of them: {format_names(inner)}."
    return (
        f"{path.name} has no counts in it. A section needs filtered_feature_bc_matrix.h5 (or "
        "matrix.mtx with its barcodes and features) and tissue_positions.csv, or a legacy ST "
        "count table, or an .h5ad file. Unpack any archives first."
    )
