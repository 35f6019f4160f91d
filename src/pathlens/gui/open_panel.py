"""The main dock's first step: open a section, and choose among the open ones."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QFileDialog, QWidget

from pathlens.gui.request import Request
from pathlens.gui.widgets import Message, ProgressRow, button, column, label, narrow, row

if TYPE_CHECKING:
    from pathlens.gui.section import Section
    from pathlens.gui.workspace import Workspace

_SECTION_FILES = "Sections and saved results (*.h5ad *.h5 *.mtx *.tsv *.csv *.gz);;All files (*)"
_IMAGE_FILES = "Images (*.tif *.tiff *.btf *.jpg *.jpeg *.png *.svs *.ndpi);;All files (*)"
_WANTS_PIXEL_SIZE = "the microns per pixel"
"""The reader's errors and notes ask for this where it cannot measure a pixel."""


class OpenPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._opener = workspace, workspace.opener
        self.folder = button("Folder…", self._open_folder, "Open a Space Ranger or GEO folder")
        self.file = button("File…", self._open_file, "Open an .h5ad, a saved result or counts")
        self.demo = button("Demo", self._open_demo, "Open a breast cancer section by 10x Genomics")
        self.image = button(
            "Image…",
            self._open_image,
            "Give this section its full-resolution H&E, for a sharper view and better domains",
        )
        self.sections = narrow(QComboBox())
        self.sections.setToolTip("The open sections")
        self.sections.activated.connect(self._on_chosen)
        self.summary = label(look="note")
        self.progress = ProgressRow(self._opener)
        self.message = Message()
        buttons = row(self.folder, self.file, self.demo, self.image)
        parts = (buttons, self.progress, self.message, self.sections, self.summary)
        self.setLayout(column(label("1  Open a section", "heading"), *parts))

        self._doubted: Section | None = None
        workspace.changed.connect(self._sync)
        workspace.changed.connect(self._doubt_pixel_size)
        workspace.analyst.changed.connect(self._sync)
        self._opener.changed.connect(self._on_opener)
        self._opener.failed.connect(self._on_failed)
        self._sync()
        self._doubt_pixel_size()
        self._on_failed()

    def _sync(self) -> None:
        current, sections = self._workspace.current, self._workspace.sections
        seen: Counter[str] = Counter()
        self.sections.clear()
        for section in sections:
            seen[section.name] += 1
            repeat = seen[section.name]
            self.sections.addItem(section.name + (f" ({repeat})" if repeat > 1 else ""))
        self.sections.setVisible(bool(sections))
        for opening in (self.folder, self.file, self.demo):
            opening.setEnabled(not self._opener.busy)
        idle = not (self._opener.busy or self._workspace.analyst.busy)
        self.image.setEnabled(idle and current is not None and current.request.path is not None)
        if current is None:
            self.summary.setText("Or drop a Space Ranger folder or an .h5ad file here.")
            return
        self.sections.setCurrentIndex(sections.index(current))
        info, (spots, genes) = current.info, current.adata.shape
        unit = f"bins of {info.spot_um:g} µm" if info.platform == "visium_hd" else "spots"
        self.summary.setText("\n".join([f"{spots:,} {unit}, {genes:,} genes", *info.notes]))

    def _on_opener(self) -> None:
        if self._opener.busy:
            self.message.hide()
        self._sync()

    def _on_chosen(self, index: int) -> None:
        self._workspace.select(self._workspace.sections[index])
        self._workspace.frame()

    def _open_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Open a section's folder"):
            self._opener.open(Request(Path(path)))

    def _open_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a section", "", _SECTION_FILES)[0]:
            self._opener.open(Request(Path(path)))

    def _open_demo(self) -> None:
        self._opener.open(Request())

    def _open_image(self) -> None:
        section = self._workspace.current
        if section is None:
            return
        title, folder = "Choose the full-resolution image", str(section.request.path)
        if path := QFileDialog.getOpenFileName(self, title, folder, _IMAGE_FILES)[0]:
            request = replace(section.request, image=Path(path))
            self._opener.open(request, instead_of=section)

    def _on_failed(self) -> None:
        if self._opener.problem is None:
            return
        self._doubted = None
        from pathlens.io import SeveralSamples

        request, error = self._opener.problem
        if isinstance(error, SeveralSamples):
            samples = narrow(QComboBox())
            samples.addItems(error.samples)
            self.message.ask(
                "There are several samples here. Which one?",
                "Open",
                lambda: self._opener.open(replace(request, sample=samples.currentText())),
                samples,
            )
        elif _WANTS_PIXEL_SIZE in str(error):
            self._ask_pixel_size(str(error), request)
        else:
            self.message.explain(error)

    def _doubt_pixel_size(self) -> None:
        section = self._workspace.current
        if section is self._doubted and not (section and section.result):
            return
        if self._doubted is not None and self._opener.problem is None:
            self.message.hide()
        self._doubted = None
        if section and section.result is None and _WANTS_PIXEL_SIZE in " ".join(section.info.notes):
            self._doubted = section
            self._ask_pixel_size(
                "How large is one pixel of the spots' coordinates?", section.request
            )

    def _ask_pixel_size(self, question: str, request: Request) -> None:
        size = QDoubleSpinBox()
        size.setDecimals(4)
        size.setRange(0.0001, 10_000)
        size.setValue(1)
        size.setSuffix(" µm")
        self.message.ask(
            question,
            "Use this size",
            lambda: self._opener.open(
                replace(request, microns_per_pixel=size.value()), self._doubted
            ),
            size,
        )
