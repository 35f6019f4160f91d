"""Keeps one Shapes layer and a section's marks in step."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from matplotlib.colors import to_rgba_array
from qtpy.QtCore import QObject, QTimer, Signal

from pathlens.gui.review.outlines import Shape, geometry_of, ink
from pathlens.review.record import new_id

if TYPE_CHECKING:
    from napari.layers import Shapes

    from pathlens.io import SectionInfo

_SLICE = 0.04  # seconds of adding shapes, before the window has its turn
_CLICK_PIXELS = 8


class Sheet(QObject):
    drawn = Signal(object, object)
    """Carries the new shapes and the changed ones, as geometry by id; None where deleted."""
    selected = Signal(object)

    def __init__(self, layer: Shapes, info: SectionInfo) -> None:
        super().__init__()
        self.layer, self.info = layer, info
        self.zoom = 1.0
        self._rows: list[tuple[str, Shape]] = []
        """The layer's shapes, but for those that the user has just added."""
        self._deleted: list[str] = []
        self._wanted: dict[str, Shape] | None = None
        self._drawing = self._ours = False
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._catch_up)
        layer.events.data.connect(self._on_data)
        layer.events.features.connect(self._soon)  # pasting tells nothing else
        layer.selected_data.events.items_changed.connect(self._on_selected)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    @property
    def ids(self) -> set[str]:
        return {key for key, _ in self._rows}

    def select(self, ids: set[str]) -> None:
        with self._changing():
            self.layer.selected_data = {n for n, (key, _) in enumerate(self._rows) if key in ids}

    def show(self, shapes: dict[str, Shape]) -> None:
        self._wanted = shapes
        self._soon()

    def set_width(self, width: float) -> None:
        if not self._drawing:
            with self._changing():
                self.layer.edge_width = self.layer.current_edge_width = width
                self.layer.refresh()

    def set_colour(self, colour: str) -> None:
        """Of the next shape. napari would also give it to those that are selected."""
        with self._changing(), self.layer.block_update_properties():
            self.layer.current_edge_color = ink(colour)

    def _on_data(self, event: Any) -> None:
        if self._ours:
            return
        if event.action in ("adding", "added", "changing", "changed"):
            self._drawing = event.action in ("adding", "changing")
        elif event.action == "removed":
            self._drawing = False
            for row in sorted(event.data_indices, reverse=True):
                if row < len(self._rows):
                    self._deleted.append(self._rows.pop(row)[0])
        self._soon()

    def _on_selected(self, *_: object) -> None:
        if not self._ours:
            chosen = self.layer.selected_data
            self.selected.emit({key for row, (key, _) in enumerate(self._rows) if row in chosen})

    def _soon(self) -> None:
        if not self._ours:
            self._timer.start(0)  # once napari has finished what it is doing

    def _catch_up(self) -> None:
        if self._drawing:
            return
        new, changed = self._read()
        if new or changed:
            self._wanted = None
            self.drawn.emit(new, changed)
        elif self._wanted is not None:
            with self._changing():
                self._write(self._wanted)

    def _read(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What the user has done since the last look."""
        data, kinds = self.layer.data, self.layer.shape_type
        gone = [*self._deleted, *(key for key, _ in self._rows[len(data) :])]
        new, changed = {}, dict.fromkeys(gone)
        self._deleted, self._rows = [], self._rows[: len(data)]
        for row, (vertices, kind) in enumerate(zip(data, kinds, strict=True)):
            if row == len(self._rows):
                key = new_id()
                clicked = np.ptp(vertices, axis=0).max() * self.zoom < _CLICK_PIXELS
                new[key] = geometry_of(vertices, "point" if clicked else kind, self.info)
                # A click is shown as a ring, so its speck must not count as showing it.
                self._rows.append(
                    (key, Shape(None if clicked else new[key], vertices.copy(), kind))
                )
                continue
            key, shape = self._rows[row]
            if not np.array_equal(vertices, shape.vertices):
                point = isinstance(shape.geometry, shapely.Point)
                changed[key] = geometry_of(vertices, "point" if point else kind, self.info)
                self._rows[row] = (
                    key,
                    replace(shape, geometry=changed[key], vertices=vertices.copy()),
                )
        return new, changed

    def _write(self, wanted: dict[str, Shape]) -> None:
        layer, start = self.layer, time.monotonic()
        stale = [
            row
            for row, (key, shape) in enumerate(self._rows)
            if key not in wanted or wanted[key].geometry != shape.geometry
        ]
        if stale:
            layer.remove(stale)
            self._rows = [pair for row, pair in enumerate(self._rows) if row not in stale]
        colours = to_rgba_array([wanted[key].colour for key, _ in self._rows])
        if self._rows and not np.allclose(colours, layer.edge_color, atol=0.01):
            layer.edge_color = colours
        shown = dict(self._rows)
        missing = [(key, shape) for key, shape in wanted.items() if key not in shown]
        while missing and time.monotonic() - start < _SLICE:
            sizes = np.cumsum([len(shape.vertices) + 10 for _, shape in missing])
            count = max(1, int(np.searchsorted(sizes, 150)))
            batch, missing = missing[:count], missing[count:]
            layer.add(
                [shape.vertices for _, shape in batch],
                shape_type=[shape.kind for _, shape in batch],
                edge_color=[shape.colour for _, shape in batch],
            )
            for (key, shape), vertices in zip(batch, layer.data[-count:], strict=True):
                self._rows.append((key, replace(shape, vertices=vertices.copy())))
        if missing:
            self._timer.start(5)
        else:
            self._wanted = None

    @contextmanager
    def _changing(self) -> Iterator[None]:
        earlier, self._ours = self._ours, True
        try:
            yield
        finally:
            self._ours = earlier
