"""Lists a section's marks for the Annotate page."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from pathlens.gui.review.outlines import FEW
from pathlens.gui.review.parts import Row, counted

if TYPE_CHECKING:
    from pathlens.gui.section import Section
    from pathlens.review.record import Mark, Review


def grouped(marks: list[Mark]) -> dict[str, list[Mark]]:
    """Marks by the row that lists them. A large file has one row for each class."""
    sizes, groups = Counter(mark.source for mark in marks), dict[Any, list[Any]]()
    for mark in marks:
        many = mark.source and sizes[mark.source] > FEW
        groups.setdefault((mark.source, mark.name) if many else mark.id, []).append(mark)
    return {group[0].id: group for group in groups.values()}


def mark_rows(section: Section, review: Review, groups: dict[str, list[Mark]]) -> list[Row]:
    rows, numbers = [], Counter[str]()
    for key, (mark, *more) in groups.items():
        name, what = mark.name or "No class", mark.source
        numbers[name] += mark.drawn * (1 + len(more))
        if more:
            size = f"{len(more) + 1:,} regions"
        elif not mark.drawn:
            size = counted(section, len(mark.shape))
        else:
            what, scale = f"region {numbers[name]}", section.info.microns_per_pixel / 1000
            area, length = mark.shape.area * scale**2, mark.shape.length * scale
            size = f"{area:.3g} mm²" if area else f"{length:.3g} mm" if length else "point"
        colour = review.classes[mark.name].colour if mark.name else ""
        rows.append(Row(key, f"{name}, {what}" if what else name, colour, size, mark.note))
    return rows


def corners(marks: list[Mark]) -> np.ndarray:
    """Points (x, y) that together span the marks."""
    return np.vstack([np.reshape(m.shape.bounds, (2, 2)) if m.drawn else m.shape for m in marks])
