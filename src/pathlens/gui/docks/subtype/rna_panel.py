"""The Subtype dock's page for a cohort's bulk RNA: label it, and screen it for a gene module."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from magicgui.widgets import ComboBox, SpinBox
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QWidget

from pathlens.gui.docks.subtype.gene_sets import GeneSets, signature_at
from pathlens.gui.docks.subtype.rna_results import RnaResults, Topic, label_topics, screening_topics
from pathlens.gui.state.workspace import Workspace
from pathlens.gui.widgets.common import Fold, button, column, footed, label, primary_button, row
from pathlens.gui.widgets.dialogs import ask_where
from pathlens.gui.widgets.forms import Form, PathField, seed_field
from pathlens.gui.widgets.message import Message
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job, Runner
from pathlens.io.sample_labels import read_sample_table, two_class_columns
from pathlens.utils.atomic import check_outputs
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress, Update
from pathlens.utils.tables import write_table

_TABLES = "Tables (*.csv *.tsv *.txt *.tab *.gct *.results *.gz *.xlsx);;All files (*)"
_GMT = "Gene sets (*.gmt *.txt *.gz)"


class ScreeningForm(Form):
    def __init__(self) -> None:
        tip = "Screen only the genes in this list"
        self.pool = PathField(
            "a list of genes", _TABLES, "All genes", label="Only genes", tooltip=tip
        )
        tip = "The pathways to look for among the genes that are found, as a GMT file"
        self.gmt = PathField("a GMT file", _GMT, "Core pathways", label="Pathways", tooltip=tip)
        tip = "How many random sets of genes are tried at each step. More take longer"
        self.draws = SpinBox(label="Tries", value=3000, min=10, max=30_000, step=1, tooltip=tip)
        tip = "The search is repeated this often, each time tested on samples that it has not seen"
        self.folds = SpinBox(label="Test rounds", value=5, min=2, max=20, step=1, tooltip=tip)
        self.seed = seed_field("The same seed gives the same genes")
        super().__init__(self.pool, self.gmt, self.draws, self.folds, self.seed)

    def arguments(self) -> dict[str, Any]:
        """For `screen_genes`."""
        files = {"pool": self.pool.text or None, "gene_sets": self.gmt.text or None}
        return files | {
            "draws": self.draws.value,
            "folds": self.folds.value,
            "seed": self.seed.value,
        }


class RnaPanel(QWidget):
    screened = Signal(object)
    """Carries the folder in which a module was saved."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.runner, self._column_reader = Runner(self), Runner(self)
        self._labelled: pd.DataFrame | None = None
        self._label_topics: dict[str, Topic] = {}
        self._notes: list[str] = []

        tip = "A table of genes and samples, either way round"
        self.expression = PathField(
            "the expression table", _TABLES, "A table", label="RNA", tooltip=tip
        )
        tip = "Choose a folder with a file for each sample, as downloaded from the GDC or GEO"
        self.choose_folder = button("Folder…", self._choose_folder, tip)
        self.expression.native.layout().addWidget(self.choose_folder)
        self.gene_sets = GeneSets()
        self.run_label = primary_button(
            "Label samples", self._label, "Call each sample's subtype from its genes"
        )
        self.save_labels = button("Save labels…", self._save_labels, "As a CSV table")
        tip = "A table of samples and their classes"
        self.labels = PathField(
            "the table of labels", _TABLES, "Those made above", label="Labels", tooltip=tip
        )
        self.column = ComboBox(label="Column", tooltip="The columns that hold two classes")
        self.settings = ScreeningForm()
        self.advanced = Fold("Advanced settings", self.settings.native)
        self.run_screen = primary_button(
            "Screen…", self._screen, "Search for a few genes that tell the subtypes apart"
        )
        self.progress, self.message = ProgressRow(self.runner), Message()
        self.results = RnaResults(workspace)

        self._forms = Form(self.expression, self.gene_sets.native), Form(self.labels, self.column)
        labelling = column(
            label("1  Label a cohort from its bulk RNA", "heading"),
            self._forms[0].native,
            row(self.run_label, self.save_labels),
        )
        screening = column(
            label("2  Screen it for a gene panel", "heading"),
            *(self._forms[1].native, self.advanced, self.run_screen),
        )
        layout = column(labelling, screening, self.results, spacing=8)
        layout.addStretch()
        self.setLayout(footed(layout, self.progress, self.message))

        self.runner.changed.connect(self._sync)
        self.runner.updated.connect(self._keep_note)
        self.expression.changed.connect(self._forget)
        self.labels.changed.connect(self._read_columns)
        self.column.hide()
        self._sync()

    def stop(self) -> None:
        self.runner.cancel()

    def _sync(self) -> None:
        idle = not self.runner.busy
        for widget in (self.expression.native, self.run_label, self.run_screen):
            widget.setEnabled(idle)
        self.save_labels.setEnabled(idle and self._labelled is not None)

    def _choose_folder(self) -> None:
        title = "Choose the folder with a file for each sample"
        if chosen := QFileDialog.getExistingDirectory(self, title, self.expression.text):
            self.expression.line_edit.value = chosen

    def _keep_note(self, update: Update) -> None:
        if update.note:
            self._notes.append(update.note)

    def _forget(self) -> None:
        """One cohort's results must not pass for another's."""
        self._labelled, self._label_topics = None, {}
        self.results.offer({})
        self.message.hide()
        self._sync()

    def _read_columns(self) -> None:
        """Offer the label table's columns. Screening reports a table that cannot be read."""
        self._column_reader.cancel()
        self._offer_columns([])
        typed = self.labels.text

        def work(_: Progress) -> list[str]:
            return two_class_columns(read_sample_table(typed))

        if typed:
            self._column_reader.queue(Job("Reading the labels", work, self._offer_columns))

    def _offer_columns(self, names: list[str]) -> None:
        self.column.choices = names
        self.column.visible = bool(names)

    def _start(
        self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], None]
    ) -> None:
        self.message.hide()
        self._notes = []
        self.runner.start(Job(title, work, done, self.message.explain))

    def _label(self) -> None:
        with self.message.explaining():
            self._label_with(self.expression.path(), self.gene_sets.chosen())

    def _label_with(self, expression: Path, sets: Path | None) -> None:
        def work(progress: Progress) -> dict[str, Topic]:
            from pathlens.subtype.bulk_labels import label_cohort

            return label_topics(
                label_cohort(expression, signature=signature_at(sets), progress=progress)
            )

        def done(topics: dict[str, Topic]) -> None:
            self._label_topics, self._labelled = topics, topics["Labels"].table
            self.results.offer(topics)
            calls, *remarks = self._labelled.attrs["notes"]
            self.message.say("\n".join([calls, *self._notes, *remarks]))

        self._start("Labelling", work, done)

    def _save_labels(self) -> None:
        expression = self.expression.path()
        start = str(expression.with_name("subtype_labels.csv"))
        chosen = ask_where(self, "Save labels", start, {".csv": "CSV table"})
        if chosen is None or self._labelled is None:
            return
        with self.message.explaining():
            check_outputs([chosen[0]], chosen[1], expression)
            write_table(self._labelled, chosen[0])
            self.message.say(f"Saved {chosen[0].name}.")

    def _screen(self) -> None:
        with self.message.explaining():
            expression = self.expression.path()
            if self.labels.text:
                self._screen_with(expression, self.labels.path())
            elif self._labelled is not None:
                self._screen_with(expression, self._labelled.set_index("sample")["call"])
            else:
                raise PathlensError("Label the samples first, or choose a table of labels.")

    def _screen_with(self, expression: Path, labels: Path | pd.Series) -> None:
        options = self.settings.arguments() | {"label_column": self.column.value}
        start = str(expression.with_name("gene_panel"))
        chosen, _ = QFileDialog.getSaveFileName(self, "Name a new folder for the gene panel", start)
        if not chosen:
            return
        folder = Path(chosen)

        def work(progress: Progress) -> tuple[str, dict[str, Topic]]:
            from pathlens.export.screening import FILES, write_screening
            from pathlens.subtype.screening import screen_genes

            check_outputs([folder / name for name in FILES], False)
            found = screen_genes(expression, labels, progress=progress, **options)
            write_screening(found, folder, progress=progress)
            return found.summary, screening_topics(found)

        def done(result: tuple[str, dict[str, Topic]]) -> None:
            self.results.offer(result[1] | self._label_topics)
            self.message.say(" ".join([result[0], *self._notes, f"Saved in {folder.name}."]))
            self.screened.emit(folder)

        self._start("Screening", work, done)
