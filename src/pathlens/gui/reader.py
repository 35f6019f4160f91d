"""napari's reader and sample data. They return layers; the docks find the section through them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pathlens.errors import PixelSizeNeeded, explain
from pathlens.gui import MAIN_DOCK
from pathlens.gui.request import Request
from pathlens.io import discover
from pathlens.progress import Progress

if TYPE_CHECKING:
    from pathlens.gui.workspace import Workspace

Layers = list[tuple[Any, ...]]
_NO_LAYERS: Layers = [(None,)]


def get_reader(path: str | Sequence[str]) -> Callable[[str], Layers] | None:
    return _read if isinstance(path, str | Path) and readable(path) else None


def readable(path: str | Path) -> bool:
    """napari asks only about what the manifest names, which leaves out PNG and JPEG."""
    kinds = (discover.looks_like_slide, discover.looks_like_section, discover.looks_like_features)
    return bool(path) and any(looks_like(path) for looks_like in kinds)


def demo_layers() -> Layers:
    return _layers_of(Request(), _workspace())


def _read(path: str) -> Layers:
    request, workspace = Request(Path(path)), _workspace()
    if workspace is not None and workspace.opener.attended:
        workspace.opener.open(request)  # the dock has progress and Cancel, and can ask questions
        return _NO_LAYERS
    return _layers_of(request, workspace)


def _workspace() -> Workspace | None:
    import napari

    if (viewer := napari.current_viewer()) is None:
        return None
    from pathlens.gui.workspace import Workspace

    return Workspace.of(viewer)


def _layers_of(request: Request, workspace: Workspace | None) -> Layers:
    from pathlens.gui.layers import first_layers

    if workspace is None:
        from pathlens.gui.section import Section

        return list(first_layers(Section(request, Progress())))

    from napari.utils.notifications import show_error

    from pathlens.gui.dock import open_dock
    from pathlens.gui.jobs import Job, Runner
    from pathlens.gui.tasks import load

    def failed(error: Exception) -> None:
        workspace.opener.fail(request, error)  # kept, so that the dock can take it up
        if isinstance(error, PixelSizeNeeded):
            open_dock(workspace.viewer, MAIN_DOCK)  # which asks for it
        else:
            show_error(explain(error))

    sections: list[Any] = []
    runner = Runner()
    runner.start(Job("Opening", lambda progress: load(request, progress), sections.append, failed))
    runner.wait()
    return list(first_layers(sections[0])) if sections else _NO_LAYERS
