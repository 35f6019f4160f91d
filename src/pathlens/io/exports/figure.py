"""The overlay as a PNG, SVG or PDF figure."""

from __future__ import annotations

import warnings
from pathlib import Path

from pathlens import keys
from pathlens.errors import PathlensError
from pathlens.io.exports import OPACITY
from pathlens.io.exports.contents import DRAWINGS, IMAGE, Contents, Views
from pathlens.plots.overlay import Backdrop, draw_overlay
from pathlens.plots.saving import save_figure
from pathlens.progress import Progress

_SIDE_INCHES = 6.5
_OUTLINED = (keys.ANNOTATION, keys.PREDICTED, DRAWINGS)


def write(
    contents: Contents,
    path: Path,
    progress: Progress,
    show: Views | None = None,
    title: str = "",
    opacity: float = OPACITY,
) -> None:
    """One view. Beside another view, "drawings" adds their outlines to it."""
    show = show or contents.choose(contents.main)
    views = [name for name in show if name != DRAWINGS] or [DRAWINGS]
    if views == [IMAGE] and DRAWINGS in show:
        show, opacity = show | {IMAGE: show[DRAWINGS]}, 0  # outlines alone, with their legend
    if len(views) > 1:
        raise PathlensError(
            f"A figure shows one thing, not both {views[0]} and {views[1]}. Export one at a time, "
            "or export an .html report."
        )
    outlined = contents.regions if any(name in _OUTLINED for name in show) else []
    caption = contents.subtype if views[0] == keys.BASAL else ""
    backdrop = Backdrop(contents.adata, progress=progress)
    progress.report("Drawing the figure")
    longest = max(backdrop.box[2:])
    width, height = (_SIDE_INCHES * max(side / longest, 0.6) for side in backdrop.box[2:])
    inches = (width + 2, height + 0.6 + len(caption) / 650)
    with warnings.catch_warnings():
        if path.suffix.lower() == ".svg":  # its text is drawn by the viewer, in the viewer's fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        look = (show[views[0]], outlined, opacity, title, caption)
        save_figure(path, draw_overlay, backdrop, *look, inches=inches)
