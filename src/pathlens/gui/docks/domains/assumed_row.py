"""What was assumed in opening a section, with a button to change each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from pathlens.gui.widgets.common import button, share_width, tooltip

if TYPE_CHECKING:
    from pathlens.gui.controllers.viewer import Controllers
    from pathlens.gui.state.open_section import OpenSection

_NAME_WIDTH = 84  # pixels


class AssumedRow(QWidget):
    def __init__(self, controllers: Controllers, ask_size: Callable[[OpenSection], None]) -> None:
        super().__init__()
        self._workspace, self._loader = controllers.workspace, controllers.loader
        self._analysis = controllers.analysis
        self.sample = button("", self._for_current(self._choose_sample), "")
        self.pixel_size = button(
            "", self._for_current(ask_size), "The size of a full-resolution pixel. Click to change"
        )
        self.axes = button("", self._for_current(self._swap), "")
        self.setLayout(share_width(self.sample, self.pixel_size, self.axes))
        for source in (self._workspace, self._loader, self._analysis):
            source.changed.connect(self._sync)
        self._sync()

    def _for_current(self, act: Callable[[OpenSection], None]) -> Callable[[], object]:
        return lambda: act(self._workspace.current) if self._workspace.current else None

    def _sync(self) -> None:
        section = self._workspace.current
        self.setVisible(section is not None and section.request.path is not None)
        if section is None:
            return
        info = section.info
        self.setEnabled(not (self._loader.busy or self._analysis.busy))
        name = self.fontMetrics().elidedText(info.name, Qt.TextElideMode.ElideMiddle, _NAME_WIDTH)
        self.sample.setText(name.replace("&", "&&"))  # or Qt takes it for a shortcut
        self.pixel_size.setText(f"{info.microns_per_pixel:.3g} µm/pixel")
        self.axes.setText("x, y swapped" if info.axes_swapped else "x, y as in file")
        # A saved result is one sample, and its domains and drawings depend on its axes.
        free = not (info.is_slide or section.from_result)
        sample_tip = f"The sample is {info.name}." + free * " Click to choose another"
        axes_tip = "Click to swap x and y, if the spots are the tissue's mirror image"
        self.sample.setToolTip(tooltip(sample_tip))
        self.axes.setToolTip(tooltip(axes_tip if free else "The axes of a saved result are fixed"))
        self.sample.setEnabled(free)
        self.axes.setEnabled(free)
        self.axes.setVisible(not info.is_slide)

    def _choose_sample(self, section: OpenSection) -> None:
        self._loader.choose_sample(section.request)

    def _swap(self, section: OpenSection) -> None:
        request = replace(section.request, swap_axes=not section.info.axes_swapped)
        self._loader.open(request, instead_of=section)
