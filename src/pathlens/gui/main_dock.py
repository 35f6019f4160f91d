"""The dock that leads from opening a section to exploring its domains."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QSize

from pathlens.gui import INSPECTOR, PLUGIN
from pathlens.gui.dock import Dock
from pathlens.gui.domains_panel import DomainsPanel
from pathlens.gui.open_panel import OpenPanel
from pathlens.gui.request import Request
from pathlens.gui.view_panel import ViewPanel
from pathlens.gui.widgets import column, scrolling

if TYPE_CHECKING:
    from napari import Viewer

    from pathlens.gui.section import Section
    from pathlens.gui.workspace import Workspace


class MainDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.opening = OpenPanel(workspace)
        self.domains = DomainsPanel(workspace)
        self.viewing = ViewPanel(workspace)
        steps = column(self.opening, self.domains, self.viewing)
        steps.setSpacing(12)
        steps.setStretchFactor(self.viewing, 1)
        self.scroll_area = scrolling(steps)
        self.setLayout(column(self.scroll_area))
        self.setMinimumWidth(300)
        self.setAcceptDrops(True)

        self._demo: Request | None = None
        workspace.opener.attended = True
        workspace.opener.opened.connect(self._on_opened)
        workspace.spot_changed.connect(self._offer_inspector)
        self._on_destroyed = partial(_stop, workspace)
        self.destroyed.connect(self._on_destroyed)

    def run_demo(self) -> None:
        """Open the demo section and find its domains."""
        self._demo = Request()
        self.workspace.opener.open(self._demo)

    def sizeHint(self) -> QSize:
        return QSize(320, 800)

    def closed(self) -> None:
        self.destroyed.disconnect(self._on_destroyed)
        self.workspace.analyst.cancel()
        self.workspace.opener.cancel()
        self.workspace.opener.attended = False
        super().closed()

    def dragEnterEvent(self, event: Any) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.workspace.opener.open(Request(Path(url.toLocalFile())))

    def _on_opened(self, section: Section) -> None:
        if section.request is self._demo:
            self.domains.find_domains()

    def _offer_inspector(self) -> None:
        """Open the inspector at the first click. If the user then closes it, it stays closed."""
        self.workspace.spot_changed.disconnect(self._offer_inspector)
        self.workspace.viewer.window.add_plugin_dock_widget(PLUGIN, INSPECTOR)


def _stop(workspace: Workspace, *_: object) -> None:
    """The window is gone."""
    workspace.analyst.abandon()
    workspace.opener.cancel()
    workspace.opener.attended = False
