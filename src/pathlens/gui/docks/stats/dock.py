"""The dock of the groups' cards and the five pathway analyses."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel, QTabWidget

from pathlens.annotations.labellings import TITLES
from pathlens.gui.controllers.stats import StatsController
from pathlens.gui.docks.base import Dock
from pathlens.gui.docks.stats.cards_page import CardsPage
from pathlens.gui.docks.stats.crosstalk_page import CrosstalkPage
from pathlens.gui.docks.stats.evaluation_page import EvaluationPage
from pathlens.gui.docks.stats.moran_page import MoranPage
from pathlens.gui.docks.stats.page import Page
from pathlens.gui.widgets.common import button, column, combo, keep_room, label, row, tooltip
from pathlens.gui.widgets.image_question import ANNOTATION_FILES, ask_image
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import single_shot
from pathlens.io.annotation_import import has_regions, read_spot_labels
from pathlens.io.labels import read_label_table, read_labels
from pathlens.io.region_placement import ImageChoiceNeeded
from pathlens.plots.stats.views import ANALYSES
from pathlens.plots.values import ATTENTION_MEANING
from pathlens.stats.data import MAX_GROUPS, VALUES, StatsData, label_columns
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress

if TYPE_CHECKING:
    import pandas as pd
    from napari import Viewer

    from pathlens.gui.state.open_section import OpenSection

_PAGES = (Page, Page, MoranPage, CrosstalkPage, EvaluationPage)
_ACTIVITY = "Activity is how much a pathway's genes are expressed."
_EMPTY = "Open a section, and find its domains. Their statistics appear here."


class StatisticsDock(Dock):
    preferred_size = (420, 800)

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.controller = StatsController(self.workspace, self)
        self._files: dict[OpenSection, dict[str, pd.Series]] = {}
        """The labels that were read from a file, by their titles."""
        self.groups, self.values = combo(), QComboBox()
        self.groups.setToolTip(tooltip("The regions that are compared"))
        self.values.addItems([name.capitalize() for name in VALUES])
        self.values.setToolTip(tooltip(f"{_ACTIVITY} {ATTENTION_MEANING}"))
        self.labels = button(
            "Labels…",
            self._open_labels,
            "Take the groups from a table of spots, or from drawn regions",
        )
        self.empty, self.progress = label(_EMPTY, "note"), ProgressRow(self.controller.runner)
        self.tabs = QTabWidget()
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 3px; }")
        self.cards = CardsPage(self.controller, self.controllers.cards)
        self.tabs.addTab(self.cards, "Cards")
        self.pages = {
            title: kind(self.controller, views)
            for kind, (title, views) in zip(_PAGES, ANALYSES.items(), strict=True)
        }
        for title, page in self.pages.items():
            self.tabs.addTab(page, title)
        choices = row(
            QLabel("Groups"), self.groups, self.labels, self.values, stretch=[self.groups]
        )
        parts = (choices, self.tabs, self.empty, self.controller.message, self.progress)
        self.setLayout(column(*parts, stretch=[self.tabs], margins=(6, 2, 6, 4)))
        self.tabs.setUsesScrollButtons(False)  # the dock widens until all of them show
        keep_room(self.progress)

        # Later, as napari may be in the middle of adding or removing layers.
        self._later = single_shot(self, self._sync)
        self.workspace.changed.connect(self._later.start)
        self.workspace.committed.connect(self._on_committed)
        self.groups.activated.connect(self._choose_data)
        self.values.activated.connect(self._choose_data)
        self.tabs.currentChanged.connect(self._on_tab)
        self._sync()

    def closed(self) -> None:
        self.controller.take(None, None)  # nothing would notice when its layers go stale
        super().closed()

    def _on_committed(self, *_: object) -> None:
        self._later.start()

    def _on_tab(self) -> None:
        if not self.controller.runner.busy:
            self.controller.message.hide()

    def _sync(self, wanted: str | None = None) -> None:
        """List the groups that the current section has."""
        section = self.workspace.current if self.workspace.result else None
        self._files = {s: f for s, f in self._files.items() if s in self.workspace.sections}
        wanted = wanted or self.groups.currentData()
        self.groups.clear()
        if section is not None:
            for key in dict.fromkeys([keys.DOMAIN, *label_columns(section.adata)]):
                self.groups.addItem(TITLES.get(key, key), key)
            for title in self._files.get(section, ()):
                self.groups.addItem(title, title)
        self.groups.setCurrentIndex(max(self.groups.findData(wanted), 0))
        for control in (self.groups, self.values, self.labels, self.tabs):
            control.setEnabled(section is not None)
        self.empty.setVisible(section is None)
        self._choose_data()

    def _choose_data(self) -> None:
        section = self.workspace.current
        if section is None or section.result is None:
            self.controller.take(None, None)
            return
        files, key = self._files.get(section, {}), self.groups.currentData()
        values = self.values.currentText().lower()
        # The domains are held against the labels that were opened, or else the annotations.
        reference = next(iter(files.values()), None) if key == keys.DOMAIN else None
        data = StatsData(section.adata, files.get(key, key), values, reference=reference)
        groups = (key, values, id(files.get(key)), section.labellings.get(key))
        labels = (id(reference), *map(section.labellings.get, (keys.DOMAIN, keys.ANNOTATION)))
        self.controller.take(section, data, groups, labels)

    def _open_labels(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(self, "Open labels", "", ANNOTATION_FILES)
        if chosen and (section := self.controller.section):
            self._read_labels(section, Path(chosen))

    def _read_labels(self, section: OpenSection, path: Path, drawn_on: str | None = None) -> None:
        notes: list[str] = []

        def work(data: StatsData) -> dict[str, pd.Series]:
            if not has_regions(path):
                return _read(path, data)
            told = Progress(lambda update: notes.append(update.note or ""))
            return {path.name: read_spot_labels(path, data.adata, None, drawn_on, told)}

        def failed(error: Exception) -> None:
            if isinstance(error, ImageChoiceNeeded):
                ask_image(self.controller.message, error, partial(self._read_labels, section, path))
            else:
                self.controller.failed(error)

        def done(found: dict[str, pd.Series]) -> None:
            self._files[section] = found
            self._sync(next(iter(found)))
            if notes:
                self.controller.message.say(" ".join(notes))

        if section is self.controller.section:
            self.controller.run("Reading the labels", work, done, failed)


def _read(path: Path, data: StatsData) -> dict[str, pd.Series]:
    table = read_label_table(path)[1]
    names = [name for name in table if table[name].nunique() <= MAX_GROUPS]
    if not names:
        raise PathlensError(
            f"Each column of {path.name} has over {MAX_GROUPS} different values. "
            "Choose a table of region labels."
        )
    spots = data.adata.obs_names
    return {f"{name} ({path.name})": read_labels(path, spots, name) for name in names}
