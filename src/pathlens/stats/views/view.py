"""What a view is, and the cautions that go with the numbers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pathlens import keys
from pathlens.plots.stats.sheet import draw_message
from pathlens.stats.study import Study

TESTS = {"p_value": "p", "fdr": "FDR"}
_FOUND_IN_THE_DATA = (keys.DOMAIN, keys.SUBDOMAIN, keys.PREDICTED)


@dataclass(frozen=True)
class Content:
    table: pd.DataFrame
    plot: Callable[..., object] | None = None
    arguments: tuple[Any, ...] = ()
    caution: str = ""


@dataclass(frozen=True, eq=False)
class View:
    name: str
    """The stem of its files."""
    title: str
    meaning: str
    columns: dict[str, str]
    """Those that the dock shows, with their titles."""
    make: Callable[..., Content]
    """Takes a study, and in some views what the user chose."""
    inches: tuple[float, float]


def view(
    name: str,
    title: str,
    meaning: str,
    columns: dict[str, str],
    inches: tuple[float, float] = (7, 5),
) -> Callable[[Callable[..., Content]], View]:
    return lambda make: View(name, title, meaning, columns, make, inches)


def nothing(table: pd.DataFrame, why: str) -> Content:
    return Content(table, draw_message, (why,), why)


def about_tests(study: Study) -> str:
    if isinstance(study.by, str) and study.by in _FOUND_IN_THE_DATA:
        return "These groups were found from the same data, so the tests only describe them."
    return "If these groups were found from the same data, the tests only describe them."


def about_smoothing(study: Study) -> str:
    if study.values == "activity":
        return ""
    return "The default model smooths attention, which raises Moran's I. Check with activity."
