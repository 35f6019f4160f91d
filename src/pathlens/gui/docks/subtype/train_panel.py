"""The Subtype dock's second tab: train an H&E model, and see how well it did."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import ComboBox
from qtpy.QtWidgets import QFileDialog, QWidget

from pathlens.gui.docks.slide_checks import explain_or_offer
from pathlens.gui.docks.slide_form import EncoderForm
from pathlens.gui.docks.subtype.card_view import CardView
from pathlens.gui.docks.subtype.gene_sets import GeneSets, signature_at
from pathlens.gui.docks.subtype.section_list import SectionList
from pathlens.gui.widgets.common import Fold, button, column, footed, label, panel, primary_button
from pathlens.gui.widgets.dialogs import TABLES, suggest
from pathlens.gui.widgets.forms import Form, PathField, TextField, TumourField
from pathlens.gui.widgets.loss_curve import LossCurve
from pathlens.gui.widgets.message import Message, ask_pixel_size
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job
from pathlens.utils.errors import PixelSizeNeeded

if TYPE_CHECKING:
    from pathlens.gui.controllers.subtype_models import SubtypeModelController
    from pathlens.gui.state.workspace import Workspace
    from pathlens.subtype.model import SubtypeModel
    from pathlens.subtype.practice import Practice
    from pathlens.utils.progress import Update

_COHORT = "A cohort of slides"
_SOURCES = {
    _COHORT: (
        "A table with a row for each slide or feature file, its patient and its label. "
        "The RNA cohort tab makes the labels and the gene panel."
    ),
    "Sections with RNA": (
        "Each spot's RNA score is the label of its patch of H&E. For PDAC, only the tumour that "
        "you have marked is learned from. "
        "The model can then score slides that have no RNA."
    ),
}


class TrainPanel(QWidget):
    def __init__(
        self, workspace: Workspace, models: SubtypeModelController, use: Callable[[], object]
    ) -> None:
        super().__init__()
        self._workspace, self._models = workspace, models
        self.source = ComboBox(
            label="Train on", choices=list(_SOURCES), tooltip="Where the labels come from"
        )
        self.source.changed.connect(self._sync)
        self.about = label(look="note")
        tip = "Columns: slide or feature file, patient, label"
        self.cohort = PathField("the cohort table", TABLES, label="Table", tooltip=tip)
        tip = "The column of labels, if it has another name"
        self.labels = TextField('The column "label"', label="Labels", tooltip=tip)
        tip = "To learn from measurements in the table, and not from images: such as Cluster_*"
        self.columns = TextField("None: learn from the slides", label="Columns", tooltip=tip)
        tip = "The folder in which the RNA cohort tab saved the genes that it found"
        self.module = PathField(
            "the gene panel's folder", hint="The gene panel", label="Genes", tooltip=tip
        )
        self.sections, self.gene_sets = SectionList(workspace), GeneSets()
        self.tumour = TumourField("Classes named as tumour")
        self._cohort_form = Form(self.cohort, self.labels, self.columns, self.module)
        self._sections_page = panel(self.sections, self.gene_sets.native)
        pages = (self._cohort_form.native, self._sections_page)
        self._form = Form(self.source, self.about, *pages, self.tumour)
        self.encoder = EncoderForm()
        self.advanced = Fold("Image encoder and tile size", self.encoder.native)
        self.run = primary_button("Train…", self._ask, "Name a folder for the model, then train it")
        self.progress = ProgressRow(models.trainer)
        self.message = Message()
        self.curve = LossCurve(workspace, models.trainer)
        self.notes = label(look="note")
        self.card = CardView(workspace)
        self.use = button("Use it on a slide", use, "Go to the Map tab")

        asking = column(self._form.native, self.advanced, self.run)
        layout = column(asking, self.curve, self.notes, self.card, self.use, spacing=8)
        layout.addStretch()
        self.setLayout(footed(layout, self.progress, self.message))

        models.trainer.changed.connect(self._sync)
        models.trainer.updated.connect(self._on_update)
        models.changed.connect(self._sync)
        models.practised.connect(self._offer_practice)
        self.notes.hide()
        self._sync()

    @property
    def _on_cohort(self) -> bool:
        return self.source.value == _COHORT

    def use_module(self, folder: Path) -> None:
        self.module.line_edit.value = str(folder)

    def _offer_practice(self, practice: Practice) -> None:
        """Fill an empty form with the practice files, so that a newcomer can look and try."""
        if not (self.cohort.text or self.module.text):
            self.cohort.line_edit.value = str(practice.cohort)
            self.use_module(practice.module)

    def _sync(self) -> None:
        busy, model = self._models.trainer.busy, self._models.model
        self.about.setText(_SOURCES[self.source.value])
        self._cohort_form.visible = self._on_cohort
        self._sections_page.setVisible(not self._on_cohort)
        usual = "Not needed" if self._on_cohort else "Classes named as tumour"
        self.tumour.native.setPlaceholderText(usual)
        self.run.setEnabled(not busy)
        self.card.describe(None if busy or model is None else model.card, self._models.name)
        self.use.setVisible(model is not None and not busy)
        self.notes.setVisible(busy and bool(self.notes.text()))

    def _on_update(self, update: Update) -> None:
        if update.note is not None:
            self.notes.setText(update.note)
            self.notes.show()

    def _ask(self) -> None:
        with self.message.explaining():
            self._ask_folder(*(self._from_table() if self._on_cohort else self._from_sections()))

    def _ask_folder(self, train: Callable[..., SubtypeModel], start: str) -> None:
        options = self.encoder.arguments()
        if options["tile_um"] == options["encoder"].tile_um:
            options["tile_um"] = None  # or it would be claimed for feature files that state none
        if chosen := QFileDialog.getSaveFileName(self, "Name a new folder for the model", start)[0]:
            self._start(train, options | {"output": Path(chosen), "tumour": self.tumour.names})

    def _from_table(self) -> tuple[Callable[..., SubtypeModel], str]:
        cohort, module = self.cohort.path(), self.module.path() if self.module.text else None
        labels, features = self.labels.text or None, self.columns.text or None

        def train(**options: Any) -> SubtypeModel:
            from pathlens.subtype.training_slides import train_subtype

            return train_subtype(cohort, module, label_column=labels, features=features, **options)

        return train, str(cohort.with_name("subtype_model"))

    def _from_sections(self) -> tuple[Callable[..., SubtypeModel], str]:
        sections, sets = self.sections.chosen(), self.gene_sets.chosen()

        def train(**options: Any) -> SubtypeModel:
            from pathlens.subtype.training_sections import train_from_sections

            return train_from_sections(sections, signature=signature_at(sets), **options)

        return train, suggest(self._workspace.current, "_subtype_model")

    def _start(self, train: Callable[..., SubtypeModel], options: dict[str, Any]) -> None:
        def done(model: SubtypeModel) -> None:
            self.message.say(f"Saved the model, its tables and figures in {options['output']}.")
            self._models.hold(model, options["output"].name, options["encoder"].weights)

        def failed(error: Exception) -> None:
            if isinstance(error, PixelSizeNeeded) and self._on_cohort:
                ask_pixel_size(
                    self.message,
                    str(error),
                    lambda size: self._start(train, options | {"microns_per_pixel": size}),
                )
            else:
                unchecked = options | {"stain_check": False}
                explain_or_offer(self.message, lambda: self._start(train, unchecked), error)

        self.message.hide()
        self.notes.clear()
        job = Job("Training", lambda progress: train(progress=progress, **options), done, failed)
        self._models.trainer.start(job)
