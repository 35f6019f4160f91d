"""Read the table that gives each sample of a cohort one of two classes."""

from __future__ import annotations

import re

import pandas as pd

from pathlens.errors import PathlensError
from pathlens.io.discover import some
from pathlens.io.labels import NO_LABEL
from pathlens.io.tables import _fold

PDAC = ("basal-like", "classical")
_BASAL = re.compile(r"(pure)?(basal(like)?[ab]?|squamous|qm|quasimesenchymal)")
_CLASSICAL = re.compile(
    r"(pure)?classic(al)?(like)?[ab]?|(pancreatic)?progenitor|no[nt]basal(like)?"
)
_UNDECIDED = (
    *NO_LABEL,
    *("#n/a", "null", "unknown", "?", "no call", "indeterminate", "intermediate", "hybrid"),
)
_YES = ("1", "1.0", "true", "yes", "positive", "pos", "high", "+")


def two_classes(labels: pd.Series, source: str = "The table") -> tuple[pd.Series, tuple[str, str]]:
    """1.0 for the first class, 0.0 for the second and NaN for no label; and the classes' names.

    Basal-like comes before classical, under any usual spelling. Of other pairs, 1, yes or positive
    comes first, or else the first in the alphabet. Letter case does not count.
    """
    text = labels.astype(object).where(labels.notna(), "").map(str).map(str.strip)
    written: dict[str, str] = {}
    classes = text.map(_class_of)
    for key, word in zip(classes, text, strict=True):
        if key:
            written.setdefault(key, word)
    if len(written) != 2:
        found = f"{len(written)}: {some(list(written.values()))}" if written else "none"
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
        if spelling.fullmatch(_fold(word)):
            return name
    return " ".join(word.casefold().split())
