"""Read the table that gives each sample of a cohort one of two classes."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from pathlens.io.geo_series import series_samples
from pathlens.io.labels import NO_VALUE
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.files import StrPath, translate_read_errors
from pathlens.utils.subtypes import PDAC
from pathlens.utils.tables import plain_word, read_table, ways_to_read
from pathlens.utils.text import format_names

_BASAL = re.compile(r"(pure)?(basal(like)?[ab]?|squamous|qm|quasimesenchymal)")
_CLASSICAL = re.compile(
    r"(pure)?classic(al)?(like)?[ab]?|(pancreatic)?progenitor|no[nt]basal(like)?"
)
_UNDECIDED = (
    *NO_VALUE,
    *("null", "unknown", "?", "no call", "indeterminate", "intermediate", "hybrid"),
)
_YES = ("1", "1.0", "true", "yes", "positive", "pos", "high", "+")
_NO = ("false", "no", "negative", "neg", "low")
_SAMPLE = ("sample_id", "sample_name", "id", "barcode", "name", "case", "case_id", "specimen")
_PATIENT = ("patient", "patient_id", "subject", "donor", "bcr_patient_barcode")
_LABEL = ("label", "call", "subtype", "moffitt", "class", "group")
_BAM_ENDING = re.compile(r"(?i)([._]?(aligned|sorted\w*|out|dedup|markdup))*\.bam$")
_TCGA_TUMOUR = re.compile(r"(tcga[a-z\d]{6})0\d.*")


@dataclass(frozen=True, eq=False)
class SampleLabels:
    """Both series are indexed by the labelled samples, as the expression table names them."""

    first: pd.Series
    """Whether a sample is of the first class, which is the basal-like one."""
    names: tuple[str, str]
    patient: pd.Series


def read_sample_table(path: StrPath) -> pd.DataFrame:
    """Every column as text. The first holds ids."""
    path = Path(path).expanduser()
    with translate_read_errors(path, "a table"):
        if (series := series_samples(path)) is not None:
            return series
        rows = [cells for way in ways_to_read(path) for _, cells in way.top if any(cells[1:])]
    # Where no column has a usual name, the first is taken.
    return read_table(path, {"sample": (*_SAMPLE, *_PATIENT, "", *chain(*rows[:1]))}, others=True)


def two_class_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold two classes: first those named like a label, then PDAC's."""
    ranks, doubtful = {}, set()
    for name in table.columns[1:]:
        with suppress(PathlensError):
            names = two_classes(table[name])[1]
            ranks[name] = (plain_word(name) not in _LABEL, names != PDAC)
            if "NA" in names and plain_word(name) not in _LABEL:
                doubtful.add(name)  # more likely one value with gaps
    return sorted([name for name in ranks if name not in doubtful] or ranks, key=ranks.__getitem__)


def read_sample_labels(path: StrPath, samples: pd.Index, column: str | None = None) -> SampleLabels:
    """The class of each of the `samples` that has one, and its patient if the table says."""
    path = Path(path).expanduser()
    table = read_sample_table(path)
    column = _choose_column(path, table, column)
    if (table[column] == column).any():
        raise PathlensError(f"{path.name} has no header. Add a first row such as: sample,label")
    ids, own = _match(table.drop(columns=column), samples)
    rows = table.set_axis(ids)[ids.isin(own).to_numpy()]
    if rows.empty:
        raise PathlensError(
            f"{path.name} names none of the expression table's samples "
            f"({format_names(samples, 3)}); it has {format_names(table['sample'], 3)}. "
            "Use the same sample names in both."
        )
    first, names = two_classes(rows[column], path.name)
    first = first.dropna().groupby(level=0).mean()
    if len(torn := first[first % 1 > 0]):
        raise PathlensError(
            f"{path.name} gives {samples[own == torn.index[0]][0]} two labels. Keep one of them."
        )
    labelled = own.isin(first.index)
    samples, own = samples[labelled], own[labelled]
    # Samples that share a row, such as two of one tumour, are one patient's.
    patient = own.to_series()
    for name in rows.columns[rows.columns.map(plain_word).isin(map(plain_word, _PATIENT))][:1]:
        given = rows[name].str.casefold().groupby(level=0).first()[own]
        patient = given.mask(given.isin(NO_VALUE), patient.to_numpy())
    return SampleLabels(
        pd.Series(first[own].to_numpy() == 1, samples, name=column),
        names,
        patient.set_axis(samples),
    )


def _choose_column(path: Path, table: pd.DataFrame, column: str | None) -> str:
    columns = list(table.columns[1:])
    if column is not None:
        named = [name for name in columns if plain_word(name) == plain_word(column)]
        if not named:
            raise not_among(f"{path.name} has no column {column}", columns)
        return column if column in named else named[0]
    usable = two_class_columns(table)
    for choices in (columns, [name for name in columns if plain_word(name) in _LABEL], usable):
        if len(choices) == 1:
            return choices[0]
    request = f"Name the column of {path.name} that holds the labels (--label-column)"
    raise not_among(request, usable or columns)


def _match(table: pd.DataFrame, samples: pd.Index) -> tuple[pd.Series, pd.Index]:
    """The column of ids that names the most samples, and the samples, both spelled alike."""

    def loose(name: str) -> str:
        return re.sub(r"^x(?=\d)", "", plain_word(name))  # R puts an X before a digit

    def case(name: str) -> str:
        return _TCGA_TUMOUR.sub(r"\1", loose(name))

    def run(name: str) -> str:
        """featureCounts names its columns after the files of reads."""
        folders, _, file = name.replace("\\", "/").rpartition("/")
        return loose(_BAM_ENDING.sub("", file) or folders.rpartition("/")[2])

    def overlap(pair: tuple[pd.Series, pd.Index]) -> int:
        return int(pair[1].isin(pair[0][pair[0] != ""]).sum())

    spellings: list[Callable[[str], str]] = [str]
    if samples.map(loose).is_unique:  # else 1-11 would pass for 11-1
        spellings += [loose, case]
    if samples.map(run).is_unique:
        spellings.append(run)
    # A column of ages or grades may match numbered samples by chance.
    known = [*map(plain_word, ("sample", *_SAMPLE, *_PATIENT))]
    columns = [
        name for name in table if plain_word(name) in known or not table[name].str.isdigit().any()
    ]
    return max(
        ((table[name].map(spell), samples.map(spell)) for spell in spellings for name in columns),
        key=overlap,
    )


def two_classes(labels: pd.Series, source: str = "The table") -> tuple[pd.Series, tuple[str, str]]:
    """1.0 for the first class, 0.0 for the second and NaN for no label; and the classes' names.

    Basal-like comes before classical, under any usual spelling. Of other pairs, 1, yes or positive
    comes first, or else the first in the alphabet. Letter case does not count. NA is no label,
    unless it stands beside only one other, which is no subtype, number or tick.
    """
    text = labels.astype(object).where(labels.notna(), "").map(str)
    text = text.map(lambda word: " ".join(normalize("NFKC", word).split()))
    written: dict[str, str] = {}
    classes = text.map(_class_of)
    for key, word in zip(classes, text, strict=True):
        if key:
            written.setdefault(key, word)
    lone = next(iter(written)) if len(written) == 1 else ""
    if lone[:1].isalpha() and lone not in (*PDAC, *_YES, *_NO) and (text == "NA").any():
        classes, written["na"] = classes.mask(text == "NA", "na"), "NA"
    if len(written) != 2:
        found = f"{len(written)}: {format_names(list(written.values()))}" if written else "none"
        raise PathlensError(
            f"{source} needs two classes under '{labels.name}', such as basal-like and classical, "
            f"and has {found}. Correct the labels, and leave those of other samples empty."
        )
    first, second = sorted(
        written, key=lambda key: (key != PDAC[0] and key not in _YES, key == PDAC[1], key)
    )
    names = PDAC if (first, second) == PDAC else (written[first], written[second])
    return (classes == first).astype(float).where(classes != ""), names


def _class_of(word: str) -> str:
    if word.casefold() in _UNDECIDED:
        return ""
    for name, spelling in zip(PDAC, (_BASAL, _CLASSICAL), strict=True):
        if spelling.fullmatch(plain_word(word)):
            return name
    return word.casefold()
