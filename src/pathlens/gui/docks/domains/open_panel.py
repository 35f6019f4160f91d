"""The Domains dock's first step: open a section or a slide, and choose among the open ones."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QFileDialog, QWidget

from pathlens.gui.controllers.pyramid_builder import PyramidBuilder
from pathlens.gui.docks.domains.assumed_row import AssumedRow
from pathlens.gui.docks.domains.recent_menu import RecentMenu
from pathlens.gui.state.recent import drop_recent, recent
from pathlens.gui.state.request import Request
from pathlens.gui.widgets.common import button, column, combo, kept_room, label, share_width
from pathlens.gui.widgets.message import Message, ask_pixel_size
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.warm_up import in_background, warm_readers
from pathlens.histology.encoders import encoder_record
from pathlens.io.discover import SeveralSamples
from pathlens.utils.errors import PixelSizeNeeded
from pathlens.utils.slide_formats import IMAGE_SUFFIXES, SCANNER_SUFFIXES

if TYPE_CHECKING:
    from pathlens.gui.controllers.viewer import Controllers
    from pathlens.gui.state.open_section import OpenSection

_IMAGES = " ".join(f"*{suffix}" for suffix in (*SCANNER_SUFFIXES, *IMAGE_SUFFIXES))
_FILES = (
    "Sections, slides and results "
    f"(*.h5ad *.h5 *.mtx *.tsv *.csv *.gz *.zip *.tar *.tgz {_IMAGES});;All files (*)"
)
_IMAGE_FILES = f"Slides and images ({_IMAGES});;All files (*)"
_STATUS_HEIGHT = 98  # what was assumed, a question of two lines, and its answer


class OpenPanel(QWidget):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._workspace = workspace = controllers.workspace
        self._loader, self._analysis = controllers.loader, controllers.analysis
        self.folder = button(
            "Folder…", self._open_folder, "Open a Space Ranger, GEO, Zarr or DICOM folder"
        )
        self.file = button(
            "File…", self._open_file, "Open a slide, an .h5ad, an archive, a saved result or counts"
        )
        self.recent_menu = RecentMenu(controllers, self)
        self.recent = button(
            "Recent", self._show_recent, "Open again what you opened or saved last"
        )
        self.demo = button("Demo", self._open_demo, "Open a breast cancer section by 10x Genomics")
        self.image = button(
            "Image…",
            self._open_image,
            "Give this section its full-resolution H&E, for a sharper view and better domains",
        )
        self.assumed = AssumedRow(controllers, self._change_pixel_size)
        self.summary = label(look="note")
        self.progress = ProgressRow(self._loader)
        self.pyramid_builder = PyramidBuilder(workspace, self)
        self.pyramid_progress = ProgressRow(self.pyramid_builder)
        self.message = Message()
        buttons = share_width(self.folder, self.file, self.recent, self.demo, self.image)
        status = (self.assumed, self.progress, self.message, self.pyramid_progress, self.summary)
        self.status = kept_room(_STATUS_HEIGHT, *status)
        self.setLayout(
            column(label("1  Open a section or a slide", "heading"), buttons, self.status)
        )

        self._asked_of: OpenSection | None = None
        self._shown: OpenSection | None = None
        workspace.changed.connect(self._sync)
        workspace.changed.connect(self._ask_what_is_lacking)
        self._analysis.changed.connect(self._sync)
        self._loader.changed.connect(self._on_loader)
        self._loader.failed.connect(self._on_failed)
        self._loader.listed.connect(self._ask_sample)
        self._sync()
        self._ask_what_is_lacking()
        self._on_failed()
        in_background(self, warm_readers)

    def _sync(self) -> None:
        current = self._workspace.current
        if current is not self._shown and self._loader.problem is None:
            self.message.hide()  # it was about another case
        self._shown = current
        for opening in (self.folder, self.file, self.recent, self.demo):
            opening.setEnabled(not self._loader.busy)
        idle = not (self._loader.busy or self._analysis.busy)
        takes_image = current is not None and current.request.path and not current.request.is_slide
        self.image.setEnabled(idle and bool(takes_image))
        if current is None:
            self.summary.setText("Or drop a Space Ranger folder, a slide or an .h5ad file here.")
            return
        self.summary.setText("\n".join([_summary(current), *current.info.notes]))

    def _on_loader(self) -> None:
        if self._loader.reading:
            self.message.hide()
        self._sync()

    def _open_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Open a section's folder"):
            self._loader.open(Request(Path(path)))

    def _open_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a section or a slide", "", _FILES)[0]:
            self._loader.open(Request(Path(path)))

    def _show_recent(self) -> None:
        self.recent_menu.show_under(self.recent)

    def _open_demo(self) -> None:
        self._loader.open(Request())

    def _open_image(self) -> None:
        section = self._workspace.current
        if section is None:
            return
        title, folder = "Choose the full-resolution image", str(section.request.path)
        if path := QFileDialog.getOpenFileName(self, title, folder, _IMAGE_FILES)[0]:
            request = replace(section.request, image=Path(path))
            self._loader.open(request, instead_of=section)

    def _on_failed(self) -> None:
        if self._loader.problem is None:
            return
        self._asked_of = None
        request, error = self._loader.problem
        if isinstance(error, SeveralSamples):
            self._ask_sample(request, error.samples)
        elif isinstance(error, PixelSizeNeeded):
            self._ask_pixel_size(str(error), request, None)
        elif request.path and request in recent() and not request.path.exists():
            drop_recent(request)
            gone = f"{request.path.name} is no longer in {request.path.parent}."
            self.message.say(f"{gone} It was taken off the recent files.", "error")
        else:
            self.message.explain(error)

    def _ask_sample(self, request: Request, names: list[str]) -> None:
        if not names:
            self.message.say("There is no other sample here.")
            return
        samples = combo(names)
        samples.setCurrentText(request.sample or "")

        def answer() -> None:
            self._loader.open(replace(request, sample=samples.currentText()))

        self.message.ask("There are several samples here. Which one?", "Open", answer, samples)
        self.message.cancel.show()

    def _ask_what_is_lacking(self) -> None:
        """Ask for the current section's image if it has moved, or for an uncertain pixel size."""
        section = self._workspace.current
        lacking = (
            section
            if section and (section.info.missing_image or _size_is_uncertain(section))
            else None
        )
        if lacking is self._asked_of:
            return
        if self._asked_of is not None and self._loader.problem is None:
            self.message.hide()
        self._asked_of = lacking
        if lacking is None:
            return
        if lacking.info.missing_image:
            name = PureWindowsPath(lacking.info.missing_image).name  # either kind of slash
            question = f"{name} has moved or changed, so a reduced copy is shown. Where is it now?"
            self.message.ask(question, "Find it…", self._open_image)
        else:
            question = "How large is one pixel of the spots' coordinates?"
            self._ask_pixel_size(question, lacking.request, lacking)

    def _change_pixel_size(self, section: OpenSection) -> None:
        size = f"{section.info.microns_per_pixel:.4g} µm"
        question = f"A full-resolution pixel is taken to be {size}. How large is it?"
        self._ask_pixel_size(question, section.request, section)
        self.message.cancel.show()

    def _ask_pixel_size(
        self, question: str, request: Request, instead_of: OpenSection | None
    ) -> None:
        def answer(size: float) -> None:
            self._loader.open(replace(request, microns_per_pixel=size), instead_of)

        ask_pixel_size(self.message, question, answer)


def _size_is_uncertain(section: OpenSection) -> bool:
    from pathlens.section.geometry import UNCERTAIN_SIZE_NOTES

    return section.result is None and any(
        note in UNCERTAIN_SIZE_NOTES for note in section.info.notes
    )


def _summary(section: OpenSection) -> str:
    info, (rows, columns) = section.info, section.adata.shape
    if not info.is_slide:
        unit = {
            "visium_hd": f"bins of {info.spot_um:g} µm",
            "other": f"cells or spots, about {info.pitch_um:.3g} µm apart",
        }.get(info.platform, "spots")
        return f"{rows:,} {unit}, {columns:,} genes"
    facts = f"{info.microns_per_pixel:.4g} µm per pixel"
    if section.pyramid is not None:
        height, width = (round(side / section.pyramid.scale) for side in section.pyramid.shape)
        facts = f"{width:,} \N{MULTIPLICATION SIGN} {height:,} pixels, {facts}"
    if columns:
        facts += f"\n{rows:,} tiles, {encoder_record(section.adata)['name']} features"
    return facts
