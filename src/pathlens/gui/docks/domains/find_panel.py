"""The Domains dock's second step: find domains, watch the work, and save what came of it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QFileDialog, QLabel, QWidget

from pathlens.gui.docks.domains.settings_form import SettingsForm
from pathlens.gui.docks.domains.slide_settings import SlideSettings
from pathlens.gui.docks.slide_checks import overrule_button, why_not_scored
from pathlens.gui.widgets.common import (
    Fold,
    button,
    column,
    kept_room,
    label,
    primary_button,
    row,
    row_name,
    share_width,
)
from pathlens.gui.widgets.dialogs import RESULT, ask_where, suggest
from pathlens.gui.widgets.forms import DomainCount
from pathlens.gui.widgets.loss_curve import LossCurve
from pathlens.gui.widgets.message import Message
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job
from pathlens.utils import keys
from pathlens.utils.text import format_count

if TYPE_CHECKING:
    from pathlens.gui.controllers.viewer import Controllers
    from pathlens.gui.state.open_section import OpenSection, Result
    from pathlens.utils.progress import Update

_STATUS_HEIGHT = 84


class FindPanel(QWidget):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._workspace = workspace = controllers.workspace
        self._analysis, self._saver = controllers.analysis, controllers.saver
        self.count = DomainCount(tooltip="How many domains. Below 1 comes Automatic")
        self.count.changed.connect(self._sync)
        self.regroup = button(
            "Regroup",
            self._regroup,
            "Join or split the domains into this many. Names are handed on",
        )
        self.run = primary_button(
            "Find domains",
            self.find_domains,
            "Group the spots by expression and image, or a slide's tiles by their looks",
        )
        self.settings = SettingsForm()
        self.advanced = Fold("Advanced settings", self.settings.native)
        self.progress = ProgressRow(self._analysis)
        self.message = Message()
        self.slide = SlideSettings(controllers, self.message)
        self.overrule = overrule_button(workspace)
        self.warning = label(look="warning")
        self.notes = label(look="small")
        self.save_result = button(
            "Save result…", self._save_result, "An .h5ad that reopens here, and in scanpy"
        )
        self.save_model = button(
            "Save model…", self._save_model, "A folder that can be applied to another section"
        )

        self.curve = LossCurve(workspace, self._analysis)
        self._live_notes: list[str] = []
        self._shown: Result | None = None
        self._pinned = 0
        """How many spots have a name that no regrouping hands on."""

        counting = row(
            QLabel("Domains"), self.count.native, self.regroup, stretch=[self.count.native]
        )
        running = share_width(self.run, self.save_result, self.save_model, self.slide.features)
        status = (self.overrule, self.progress, self.message, self.warning, self.curve, self.notes)
        self.status = kept_room(_STATUS_HEIGHT, *status)
        settings = (self.advanced, self.slide)
        heading = label("2  Find its domains", "heading")
        self.setLayout(column(heading, counting, running, *settings, self.status))

        self.advanced.toggle.toggled.connect(self._sync)
        workspace.changed.connect(self._on_section)
        workspace.committed.connect(self._on_section)
        workspace.leaving.connect(self.message.hide)
        self._analysis.regrouped.connect(self._on_regrouped)
        self._analysis.changed.connect(self._on_analysis)
        self._analysis.updated.connect(self._on_update)
        self._analysis.failed.connect(self._on_failed)
        self._retry: Callable[[], object] = self.find_domains
        self._on_section()

    def find_domains(self) -> None:
        if (section := self._workspace.current) is not None:
            with self.message.explaining():
                if section.info.is_slide:
                    self.slide.find_domains(section, self.count.n_domains)
                else:
                    self._fit(section, self.count.n_domains, self.settings.arguments())

    def _fit(self, section: OpenSection, count: int | None, options: dict[str, Any]) -> None:
        def with_kegg() -> None:
            if section in self._workspace.sections:
                self._analysis.find_domains(section, count, options, kegg=True)

        self._retry = with_kegg
        self._analysis.find_domains(section, count, options)

    def _wanted(self, result: Result) -> int:
        return self.count.n_domains or result.suggested

    def _regroup(self) -> None:
        section = self._workspace.current
        if section and section.result:
            self._analysis.regroup(section, self._wanted(section.result))

    def _on_regrouped(self, section: OpenSection, summary: str) -> None:
        if section is self._workspace.current:
            self.message.say(summary)

    def _on_section(self, *_: object) -> None:
        self._pinned = _pinned(self._workspace.current)
        self._sync()

    def _sync(self, *_: object) -> None:
        section, result = self._workspace.current, self._workspace.result
        idle = not self._analysis.busy
        slide = section is not None and section.info.is_slide
        scorable = section is not None and not why_not_scored(section)
        if section is not None and slide:
            self.slide.sync(section)
        elif section is not None:
            self._analysis.warm_up()
        self.advanced.setVisible(not slide)
        for part in (self.slide, self.slide.features):
            part.setVisible(slide)
            part.setEnabled(idle and scorable and bool(section and section.pyramid))
        if result is not self._shown:
            self._shown = result
            self.count.suggest(result.suggested if result else 0)
            if result and self._wanted(result) != result.count:
                self.count.value = result.count
        self.overrule.setVisible(slide and not scorable)
        self.run.setEnabled(idle and scorable)
        self.regroup.setEnabled(idle and bool(result and self._wanted(result) != result.count))
        self.save_result.setEnabled(idle and bool(result or (section and section.unsaved)))
        self.save_model.setVisible(not slide)
        self.save_model.setEnabled(idle and bool(result and result.model))
        notes = result.notes if result else []
        warning = result.warning if result else ""
        self.warning.setText(warning)
        self.warning.setVisible(bool(warning))
        notes = [note for note in self._live_notes or notes if note != warning]
        if self._pinned and idle:
            notes.insert(
                0,
                f"Your edits hold {format_count(self._pinned, row_name(section))}, which Regroup "
                "and Find domains leave as they are. Reset, under Name, frees them.",
            )
        self.notes.setText("\n".join(notes))
        self.notes.setVisible(bool(notes))
        kept = result if self.advanced.toggle.isChecked() else None  # or the notes need the room
        self.curve.rest_on(keys.root(kept.adata).get(keys.LOSS, ()) if kept else ())

    def _on_analysis(self) -> None:
        if self._analysis.busy:
            self.message.hide()
        self._live_notes = []
        self._sync()

    def _on_update(self, update: Update) -> None:
        if update.note is not None:
            self._live_notes.append(update.note)
            self._sync()

    def _on_failed(self, error: Exception) -> None:
        from pathlens.pathways import KEGG_TERMS, KeggTermsNeeded

        if isinstance(error, KeggTermsNeeded):
            question = f"To download KEGG, please confirm: {KEGG_TERMS}"
            self.message.ask(question, "I confirm; download KEGG", self._retry)
        else:
            self.message.explain(error)

    def _on_saved(self, path: Path) -> None:
        self.message.say(f"Saved {path.name}.")

    def _save_result(self) -> None:
        if (section := self._workspace.current) is None:
            return
        start = suggest(section, "_domains.h5ad")
        if chosen := ask_where(self, "Save result", start, RESULT):
            self._analysis.start(
                self._saver.save_job(section, *chosen, self._on_saved, self._on_failed)
            )

    def _save_model(self) -> None:
        section, result = self._workspace.current, self._workspace.result
        if result is None or (model := result.model) is None:
            return
        title, start = "Name a new folder for the model", suggest(section, "_model")
        if not (chosen := QFileDialog.getSaveFileName(self, title, start)[0]):
            return

        def save(_: object) -> Path:
            model.save(Path(chosen))
            return Path(chosen)

        self._analysis.start(
            Job("Saving", save, self._on_saved, self._on_failed, cancellable=False)
        )


def _pinned(section: OpenSection | None) -> int:
    if section is None or section.result is None or keys.EDITED_DOMAIN not in section.adata.obs:
        return 0
    from pathlens.annotations.labellings import OWN, DomainEdits

    return int((DomainEdits(section.adata).moved == OWN).sum())
