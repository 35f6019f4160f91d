"""Starts napari with the docks, for `pathlens view` and `pathlens demo`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pathlens.gui import DOMAINS_DOCK, PLUGIN, SUBTYPE
from pathlens.gui.state.request import Request
from pathlens.utils.errors import PathlensError

if TYPE_CHECKING:
    from napari import Viewer


def launch(path: str | Path | None = None, **options: Any) -> None:
    """Open napari, `start` in it, and return when it is closed."""
    require_a_screen()
    import napari

    from pathlens.gui.controllers.process_tuning import ProcessTuning
    from pathlens.gui.controllers.viewer import Controllers

    viewer = napari.Viewer(title="PathLens")
    ProcessTuning(Controllers.of(viewer))
    start(viewer, path, **options)
    napari.run()


def start(
    viewer: Viewer,
    path: str | Path | None = None,
    *,
    image: str | Path | None = None,
    sample: str | None = None,
    microns_per_pixel: float | None = None,
    swap_axes: bool | None = None,
    demo: bool = False,
    practice: bool = False,
) -> None:
    """Show the docks and any `path`, or the demo, which is analysed at once. The work goes on.

    With `practice`, a subtype model is trained on the practice cohort and applied to a slide.
    """
    from pathlens.gui.docks.window import open_dock
    from pathlens.gui.widgets.common import fill_screen

    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, DOMAINS_DOCK)
    dock.surround.show_layers(False)
    viewer.canvas.overlays.scale_bar.visible = True  # now, as its first drawing is slow
    fill_screen(dock.window())
    if practice:
        open_dock(viewer, SUBTYPE).run_practice()
    elif demo:
        dock.run_demo()
    elif path is not None:
        request = Request(
            Path(path), None if image is None else Path(image), microns_per_pixel, sample, swap_axes
        )
        dock.controllers.loader.open(request)


def require_a_screen() -> None:
    """Qt aborts the whole process when it finds no display, so look first."""
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise PathlensError(
            f"napari needs Qt to open a window, and Qt could not be loaded ({error}). "
            'Install it with: pip install "napari-pathlens[qt]"'
        ) from error
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(os.environ.get(name) for name in screens):
        raise PathlensError(
            "There is no display to open napari on. Run this on a desktop, or work without a "
            "window: `pathlens domains` and `pathlens demo --no-gui` need none."
        )
