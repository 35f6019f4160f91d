"""What every dock has in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qtpy.QtWidgets import QSizePolicy, QWidget

from pathlens.gui.widgets import style_sheet
from pathlens.gui.workspace import Workspace

if TYPE_CHECKING:
    from napari import Viewer


class Dock(QWidget):
    """Joins the viewer's workspace and follows its theme."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = Workspace.of(napari_viewer)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.workspace.theme_changed.connect(self._restyle)
        self._restyle()

    def _restyle(self) -> None:
        self.setStyleSheet(style_sheet(self.workspace.viewer.theme))
