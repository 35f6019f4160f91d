"""What a file's name says of its role and its sample. Imports nothing heavy."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from pathlens.utils.slide_formats import IMAGE_SUFFIXES

IMAGE = f"(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
BIN_FOLDER = re.compile(r"square_(\d+)um")
CELLS = "cells"
"""The sample that Space Ranger's segmented cells are offered as."""

_GAP = r"[_. -]"
_TABLE = r"\.(?:csv|tsv|txt|xlsx)"
_TEXT = r"\.(?:csv|tsv|txt)"
_ARCHIVE = re.compile(r"\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
_MATRIX = (
    rf"(?:filtered|raw){_GAP}(?:feature|gene){_GAP}(?:bc|cell){_GAP}matri(?:x|ces)(?:_h5)?"
    rf"|(?:filtered|raw){_GAP}count{_GAP}matrix"
)
# A role's word and ending, around which the sample is named. The first that fits gives the role.
_ROLES = {
    "positions": (
        rf"(?:aggr{_GAP})?tissue{_GAP}?positions?(?:{_GAP}?list)?",
        rf"{_TABLE}|\.parquet",
    ),
    "outlines": (rf"(?:graphclust_annotated_)?cell{_GAP}segmentations?", r"\.geojson"),
    "aggregation": (r"aggregation", _TABLE),
    "selection": (r"selection", _TABLE),
    "scalefactors": (rf"scale{_GAP}?factors?(?:{_GAP}json)?", r"\.json"),
    "hires": (rf"tissue{_GAP}hires(?:{_GAP}image)?|hires{_GAP}image", IMAGE),
    "lowres": (rf"tissue{_GAP}lowres(?:{_GAP}image)?|lowres{_GAP}image", IMAGE),
    "unused": (r"molecule_info|feature_slice|probe_bc_matrix", r"\.h5"),
    "matrix": (_MATRIX, r"\.h5"),
    "mtx": (rf"(?:(?:{_MATRIX}){_GAP})?(?:counts?{_GAP})?matrix|{_MATRIX}|counts?|$", r"\.mtx"),
    "barcodes": (rf"(?:(?:{_MATRIX}){_GAP})?barcodes", r"\.tsv"),
    "features": (rf"(?:(?:{_MATRIX}){_GAP})?(?:features|genes)", r"\.tsv"),
    "h5": (r"$", r"\.h5"),
    "h5ad": (r"$", r"\.h5ad"),
    "table": (rf"{_GAP}(?:stdata|counts?)$|$", _TEXT),
    "image": (rf"(?:^|{_GAP})(?:he|h&e|image)$|$", IMAGE),
}
ROLES = tuple(_ROLES)
_PATTERNS = [
    (role, re.compile(word, re.IGNORECASE), re.compile(rf"(?:{end})(?:\.gz)?$", re.IGNORECASE))
    for role, (word, end) in _ROLES.items()
]
# The same for folders and archives that hold one part of a section, or of each of several.
_PARTS = {
    "matrix": _MATRIX,
    "spatial": r"spatial$|(?<![a-z])spatial(?![a-z])",
    "shelf": (
        r"(?<![a-z])(?:(?:counts?|expression)(?:[_. -]matri(?:x|ces))?|matri(?:x|ces)|h5|mtx"
        r"|(?:spot[_. -])?selections?|positions|images?|he|st-(?:cnts|imgs|spotfiles))(?![a-z])"
    ),
}
_SAYS_NOTHING = r"spatial|filtered|raw|outs|(?:binned|segmented)_outputs"
_FILLERS = re.compile(rf"(?<![a-z\d])(?:{_SAYS_NOTHING}|visium|10x|data|files|gse\d+)(?![a-z\d])")
_ACCESSION = re.compile(r"gsm\d+", re.IGNORECASE)


def is_archive(path: Path) -> bool:
    """Whether `path` is named as a .zip or a .tar is, compressed or not."""
    return bool(_ARCHIVE.search(path.name))


def unpacked_name(path: Path) -> str:
    """The name of the folder that an archive stands for. Other names stay as they are."""
    return _ARCHIVE.sub("", path.name)


def is_filtered(matrix: Path) -> bool:
    """Whether a matrix is named as holding only the spots on the tissue."""
    return "filtered" in matrix.name.lower() or "filtered_" in matrix.parent.name.lower()


@lru_cache(maxsize=2**14)
def file_role(name: str) -> tuple[str, str]:
    """A file's role, or "", and the sample that its name gives, or ""."""
    for role, word, ending in _PATTERNS:
        if (end := ending.search(name)) and (found := word.search(stem := name[: end.start()])):
            return role, stem if role == "h5ad" else _around(found)
    return "", ""


def folder_role(folder: Path) -> tuple[str, str]:
    """Which part of a section a folder or archive is named for, or "", and for which sample."""
    name = unpacked_name(folder)
    for part, word in _PARTS.items():
        for found in reversed([*re.finditer(word, name, re.IGNORECASE)]):
            # Among other words, as in my_spatial_study, it is just a word.
            if part == "matrix" or not (
                _words(name[: found.start()]) and _words(name[found.end() :])
            ):
                return part, _around(found)
    return "", _trimmed(name)


def has_accession(sample: str) -> bool:
    """Whether GEO has numbered it as one sample."""
    return bool(_ACCESSION.search(sample))


def is_nameless(sample: str) -> bool:
    """Whether a name has no word that could tell samples apart."""
    return not (_words(sample) or has_accession(sample))


def within(outer: str, inner: str) -> str:
    """The sample of something called `inner` in a folder called `outer`."""
    if not inner or (_words(inner) == _words(outer) and not has_accession(inner)):
        return outer or inner
    return inner if is_nameless(outer) or agree(outer, inner) else f"{outer}_{inner}"


def agree(one: str, other: str) -> bool:
    """Whether two names can be one sample's, whatever their case, separators and GEO numbers."""
    if (words := _words(one)) and _words(other):
        return words == _words(other)
    if len(set(re.findall(r"gse\d+", f"{one} {other}".lower()))) > 1:
        return False
    return _numbered(one, other) and (has_accession(one) or words == _words(other))


def partner(sample: str, rivals: Iterable[str], names: Collection[str]) -> str | None:
    """The one of `names` that belongs to `sample`, and to none of the other samples, `rivals`.

    All Visium slides share their barcodes, so another sample's positions would fit without a
    sign. Files are therefore paired by name, never because they are the only ones left.
    """
    if sample in names:
        return sample
    fits = [name for name in names if agree(sample, name)]
    others = [other for other in rivals if other != sample]
    if same := [name for name in fits if has_accession(sample) and _numbered(name, sample)]:
        fits, others = same, [other for other in others if _numbered(other, sample)]
    fits = [name for name in fits if not any(agree(other, name) for other in others)]
    return fits[0] if len(fits) == 1 else None


def _numbered(one: str, other: str) -> bool:
    return _ACCESSION.findall(one.lower()) == _ACCESSION.findall(other.lower())


@lru_cache(maxsize=2**14)
def _words(sample: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", sample).lower()  # macOS takes accents off their letters
    return re.findall(r"\d+|[^\W\d_]+|\+", _FILLERS.sub(" ", _ACCESSION.sub(" ", plain)))


def _around(word: re.Match[str]) -> str:
    before, after = word.string[: word.start()], word.string[word.end() :]
    return "_".join(filter(None, (_trimmed(before), _trimmed(after))))


def _trimmed(text: str) -> str:
    ending = rf"(?:(?:^|{_GAP}+)(?:{_SAYS_NOTHING}))?{_GAP}*$"
    return re.sub(ending, "", text, count=1, flags=re.IGNORECASE).lstrip("_. -")
