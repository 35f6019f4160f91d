"""The canvas: what a click on it does, and what it is zoomed to."""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from pathlens.gui.layers import Role

if TYPE_CHECKING:
    import numpy as np
    from napari import Viewer

    from pathlens.gui.workspace import Workspace

_CLICK_PIXELS = 4


class Pointer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._camera = workspace, workspace.viewer.scene.camera
        workspace.viewer.mouse_drag_callbacks.append(self._on_mouse)  # keeps the workspace alive
        self._camera.events.zoom.connect(self._on_zoom)

    def _on_zoom(self) -> None:
        """Keep the marker's line as thick on the screen as it was."""
        workspace = self._workspace
        section, spot = workspace.current, workspace.spot
        layer = workspace.layers(section).all().get(Role.MARKER) if section else None
        if section and layer and spot is not None:
            section.overlay.marker(spot, self._camera.zoom).apply(layer)

    def _on_mouse(self, viewer: Viewer, event: Any) -> Generator[None]:
        if event.button != 1:
            return
        start, position, dragged = tuple(event.pos), event.position, False
        yield
        while event.type == "mouse_move":
            dragged = dragged or math.dist(start, event.pos) > _CLICK_PIXELS
            yield
        workspace = self._workspace
        if dragged or (section := workspace.current) is None or viewer.dims.ndisplay != 2:
            return
        if workspace.drawings.in_use:
            workspace.drawings.click(section, position)
        elif (spot := section.overlay.spot_at(position)) is not None:
            workspace.pick(spot)


def fill_canvas(viewer: Viewer, world: np.ndarray, margin: float) -> None:
    low, high = world.min(axis=0), world.max(axis=0)
    viewer.scene.camera.center = (0, *((low + high) / 2))
    viewer.scene.camera.zoom = float(min(viewer.canvas.size / (1.1 * (high - low) + 2 * margin)))
