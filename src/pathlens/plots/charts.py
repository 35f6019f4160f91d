"""The loss curve, and the bar chart of a spot's pathways."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from pathlens.plots.colours import Style
from pathlens.plots.fonts import families

FONT_SIZE = 8.5
_SCORE_POINTS = 40


def blank(figure: Figure, style: Style) -> Axes:
    """Empty the figure and return bare axes that fill it. Reused, as new axes are slow to make."""
    figure.set_facecolor(style.background)
    axes = figure.axes[0] if figure.axes else figure.add_axes((0, 0, 1, 1))
    for artist in (*axes.lines, *axes.collections, *axes.texts, *axes.images):
        artist.remove()
    axes.set_axis_off()
    axes.set_autoscale_on(False)
    return axes


def write(axes: Axes, x: float, y: float, text: str, style: Style, **options: object) -> Text:
    """Add text that is never read as mathematics."""
    usual = {"fontsize": FONT_SIZE, "va": "center", "color": style.text, "family": families(text)}
    return axes.text(x, y, text, parse_math=False, **usual | options)  # type: ignore[arg-type]


def draw_loss(figure: Figure, style: Style, losses: Sequence[float]) -> None:
    """Draw the loss of each training step."""
    axes = blank(figure, style)
    known = np.ma.masked_invalid(losses).compressed()
    if not known.size:
        return
    span = np.ptp(known) or 1
    steps, floor = np.arange(len(losses)), known.min() - 0.1 * span
    axes.fill_between(steps, floor, losses, color=style.accent, alpha=0.35, linewidth=0)
    axes.plot(steps, losses, color=style.text, linewidth=1)
    axes.set(xlim=(0, max(len(losses) - 1, 1)), ylim=(floor, known.max() + 0.35 * span))
    caption = f"Training loss {losses[-1]:.2f} at step {len(losses):,}"
    write(axes, 0.99, 0.97, caption, style, ha="right", va="top", transform=axes.transAxes)


def draw_standout(
    figure: Figure,
    style: Style,
    scores: pd.Series,
    names: pd.Series,
    chosen: str | None = None,
    rows: int = 8,
) -> None:
    """Draw `Standout.at` as bars; bar `i` lies at y = `i`. `names` is by pathway id."""
    axes = blank(figure, style)
    rows = max(rows, len(scores))
    axes.set(xlim=(0, 1), ylim=(rows - 0.5, -0.5))
    pixels_per_point = figure.dpi / 72
    right = 1 - _SCORE_POINTS * pixels_per_point / figure.bbox.width
    bars = [
        [(0, y - 0.43), (x, y - 0.43), (x, y + 0.43), (0, y + 0.43)]
        for y, x in enumerate(scores / scores.max() * right)
    ]
    colours = [style.accent if pathway == chosen else style.bar for pathway in scores.index]
    axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0))
    # Names lie on their bars, as they are too long for a margin.
    for y, (pathway, score) in enumerate(scores.items()):
        shorten(write(axes, 0.015, y, names[pathway], style), (right - 0.02) * figure.bbox.width)
        write(axes, 0.995, y, f"+{score:.0%}", style, ha="right", fontsize=FONT_SIZE - 1)


def shorten(text: Text, pixels: float) -> None:
    """Cut a text that has been added to a figure down to a width."""
    whole = text.get_text()
    keep = len(whole)
    while keep > 1 and (width := text.get_window_extent().width) > pixels:
        keep = max(1, min(keep - 1, int(keep * pixels / width)))
        text.set_text(whole[:keep].rstrip() + "…")
