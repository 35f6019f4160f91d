"""The key to the domains' colours."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QLabel, QWidget
from superqt import QFlowLayout

from pathlens.gui.widgets import label, tooltip

if TYPE_CHECKING:
    from pathlens.gui.section import Result


def colour_chip(chip: QLabel, text: str, rgba: np.ndarray) -> None:
    ink = "black" if np.dot(rgba[:3], (0.3, 0.59, 0.11)) > 0.5 else "white"
    fill = QColor.fromRgbF(*rgba).name()
    chip.setText(text)
    chip.setWordWrap(False)
    chip.setStyleSheet(
        f"QLabel {{ background: {fill}; color: {ink}; border-radius: 3px; padding: 1px 2px;"
        " min-width: 20px; font-weight: bold; qproperty-alignment: AlignCenter; }"
    )


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.chips: list[QLabel] = []
        self._flow = QFlowLayout(self)
        self._flow.setContentsMargins(0, 0, 0, 0)
        self._flow.setHorizontalSpacing(3)
        self._flow.setVerticalSpacing(3)

    def describe(self, result: Result | None) -> None:
        for chip in self.chips:
            self._flow.removeWidget(chip)
            chip.hide()
            chip.deleteLater()
        self.chips = []
        if result is None:
            return
        sizes = np.bincount(result.codes[result.codes >= 0], minlength=len(result.names))
        for name, colour, size in zip(result.names, result.colours, sizes, strict=True):
            self.chips.append(chip := label())
            colour_chip(chip, name, colour)
            share = size / len(result.codes)
            chip.setToolTip(tooltip(f"Domain {name}: {size:,} spots, {share:.1%} of the section"))
            self._flow.addWidget(chip)
