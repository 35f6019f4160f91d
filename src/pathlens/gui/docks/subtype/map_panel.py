"""The Subtype dock's first tab: map the current section or slide, and show its call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import ref

from qtpy.QtWidgets import QCheckBox, QWidget

from pathlens.gui.controllers.slide_analysis import Area, SlideAnalysis
from pathlens.gui.docks.slide_checks import (
    confirm_new_tiles,
    explain_or_offer,
    overrule,
    overrule_button,
    why_not_scored,
)
from pathlens.gui.docks.slide_form import AreaChoice
from pathlens.gui.docks.subtype.call_view import CallView, call_of
from pathlens.gui.docks.subtype.gallery import Gallery
from pathlens.gui.docks.subtype.gene_sets import GeneSets, signature_at
from pathlens.gui.docks.subtype.model_box import ModelBox
from pathlens.gui.docks.subtype.table_calls import TableCalls
from pathlens.gui.docks.subtype.tumour_box import TumourBox
from pathlens.gui.state.layers import Role
from pathlens.gui.state.request import Request
from pathlens.gui.state.transaction import Transaction
from pathlens.gui.widgets.common import button, column, footed, label, panel, primary_button, row
from pathlens.gui.widgets.dialogs import RESULT, ask_where, suggest
from pathlens.gui.widgets.message import Message
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job, Runner

if TYPE_CHECKING:
    from pathlens.gui.controllers.subtype_models import SubtypeModelController
    from pathlens.gui.controllers.viewer import Controllers
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.subtype.model import SubtypeModel
    from pathlens.subtype.practice import Practice
    from pathlens.utils.progress import Progress


class MapPanel(QWidget):
    def __init__(
        self, controllers: Controllers, models: SubtypeModelController, train: Callable[[], object]
    ) -> None:
        super().__init__()
        self._workspace = workspace = controllers.workspace
        self._analysis, self._loader = controllers.analysis, controllers.loader
        self._saver = controllers.saver
        self._models = models
        self.scorer = Runner(self)
        self._tiles = SlideAnalysis(controllers, self)
        self._practice: Request | None = None
        self._shown: OpenSection | None = None
        self._tried: Callable[[], object] = lambda: None
        """Gives the data that were last called again, which may have failed or been cancelled."""

        self.hint = label(look="note")
        self.overrule = overrule_button(workspace)
        self.gene_sets = GeneSets()
        self.score = primary_button(
            "Map PDAC subtype from RNA", self._score, "From the spots' own genes; it needs no model"
        )
        self.from_rna = panel(label("From RNA", "heading"), self.gene_sets.native, self.score)

        self.choosing = ModelBox(models, train)
        self.area = AreaChoice()
        self.predict = primary_button(
            "Predict from H&&E", self._predict, "Score each tile with the model"
        )
        self.message = Message()
        self.from_table = TableCalls(models, self.scorer, self.message)
        asking = (self.choosing, self.area.native, self.predict, self.from_table)
        from_image = column(label("From H&E", "heading"), *asking)

        self.scoring, self.progress = ProgressRow(self.scorer), ProgressRow(self._analysis)
        self.tumour = TumourBox(controllers, self.message)
        self.call = CallView(self.tumour)
        self.gallery = Gallery(workspace)
        self.save = button(
            "Save result…", self._save, "In one file, which reopens with its map and call"
        )
        self.showing = QCheckBox("Show the map")
        self.showing.clicked.connect(self._show)
        self.remove = button(
            "Remove", self._remove, "Remove the map and the call, from the exports too. Marks stay"
        )
        actions = row(self.showing, self.save, self.remove)
        layout = column(
            self.hint,
            self.overrule,
            self.from_rna,
            from_image,
            actions,
            self.call,
            self.gallery,
            spacing=8,
        )
        layout.addStretch()
        foot = (self.choosing.status, self.scoring, self.progress, self.message)
        self.setLayout(footed(layout, *foot))

        for signal in (workspace.changed, workspace.committed, self._analysis.changed):
            signal.connect(self._sync)
        self.scorer.changed.connect(self._sync)
        models.changed.connect(self._sync)
        self.gene_sets.own.changed.connect(self._sync)
        self._loader.opened.connect(self._on_opened)
        self._loader.failed.connect(self._on_not_opened)
        workspace.view_changed.connect(self._sync_view)
        models.practised.connect(self._open_practice)
        self._sync()

    def stop(self) -> None:
        self._tiles.cancel()

    def _sync(self, *_: object) -> None:
        section, model = self._workspace.current, self._models.model
        idle = not (self._analysis.busy or self.scorer.busy)
        slide = section is not None and section.info.is_slide
        call = call_of(section)
        if section is not self._shown:
            self._shown = section
            self.message.hide()
            if section is not None and model is None:
                self.choosing.fold.toggle.setChecked(slide and call is None)
        refusal = why_not_scored(section) if section else "Open a section or a slide to map it."
        self.hint.setText(refusal)
        self.hint.setVisible(bool(refusal) and not self.from_table.wanted)
        self.overrule.setVisible(slide and not self.hint.isHidden())
        self.from_rna.setVisible(section is not None and not slide)
        self.score.setText(f"Map {'' if self.gene_sets.own.value else 'PDAC '}subtype from RNA")
        self.score.setEnabled(not self.scorer.busy)
        fits = bool(section and slide and model and model.fits(section.adata))
        self.area.offer(section, present=fits)
        reads_tiles = model is not None and not self.from_table.wanted
        self.area.visible = slide and reads_tiles
        self.predict.setVisible(reads_tiles)
        has_image = section is not None and (fits or section.pyramid is not None)
        self.predict.setEnabled(idle and has_image and not refusal)
        self.call.describe(call)
        self.tumour.sync()
        self.gallery.sync()
        for part in (self.showing, self.save, self.remove):
            part.setVisible(call is not None)
        for part in (self.save, self.remove):
            part.setEnabled(idle)
        self._sync_view()
        if section and call and model and fits and idle:
            from pathlens.annotations.subtype_call import is_out_of_date

            if is_out_of_date(call):
                self._call_again(section, model)

    def _call_again(self, section: OpenSection, model: SubtypeModel) -> None:
        """With the same model and the tiles' features at hand, a call can follow the tumour."""
        same = [*section.subtype[0].get("model", ())] == model.card.sentences()
        if not same or self._tried() is section.adata:
            return
        self._tried, transaction = ref(section.adata), Transaction(section.adata)

        def work(progress: Progress) -> None:
            from pathlens.subtype.predict import predict_subtype

            predict_subtype(transaction.adata, model, progress=progress)

        def done(_: None) -> None:
            self._workspace.commit(section, transaction)

        self.scorer.start(Job("Calling the tumour", work, done, self.message.explain))

    def _remove(self) -> None:
        from pathlens.annotations.subtype_call import remove_subtype

        if (section := self._workspace.current) is not None:
            showing, transaction = self.showing.isChecked(), Transaction(section.adata)
            remove_subtype(transaction.adata)
            self.message.hide()
            self._workspace.commit(section, transaction)
            if showing:
                self._workspace.show(section, Role.DOMAINS)

    def _sync_view(self) -> None:
        section = self._workspace.current
        self.showing.setChecked(section is not None and self._workspace.view(section) is Role.BASAL)

    def _show(self, wanted: bool) -> None:
        if (section := self._workspace.current) is not None:
            under = Role.SPOTS if section.pyramid is None else Role.IMAGE
            self._workspace.show(section, Role.BASAL if wanted else under)

    def _score(self) -> None:
        if (section := self._workspace.current) is not None:
            self.message.hide()
            with self.message.explaining():
                self._score_with(section, self.gene_sets.chosen())

    def _score_with(self, section: OpenSection, path: Path | None) -> None:
        transaction = Transaction(section.adata)

        def work(progress: Progress) -> None:
            from pathlens.subtype.spot_scores import score_spots

            score_spots(transaction.adata, signature=signature_at(path), progress=progress)

        def done(_: None) -> None:
            self._workspace.commit(section, transaction)
            self._workspace.show(section, Role.BASAL)

        self.scorer.start(Job("Scoring the spots", work, done, self.message.explain))

    def _predict(self) -> None:
        section, model = self._workspace.current, self._models.model
        if section is None or model is None:
            return
        area = self.area.area if section.info.is_slide else Area.PRESENT

        def start() -> None:
            self.message.hide()
            self.choosing.fold.toggle.setChecked(False)  # makes room; the call repeats the card
            again = partial(overrule, self._workspace, section, start)
            failed = partial(explain_or_offer, self.message, again)
            self._tiles.predict(section, model, area, self.choosing.encoder(), failed)

        confirm_new_tiles(self.message, section, area, start, remade=Role.BASAL)

    def _open_practice(self, practice: Practice) -> None:
        self._practice = Request(practice.slide)
        self._loader.open(self._practice)

    def _on_opened(self, section: OpenSection) -> None:
        if section.request is self._practice:
            self._predict()

    def _on_not_opened(self) -> None:
        problem = self._loader.problem
        if problem is not None and problem[0] is self._practice:
            self.message.explain(problem[1])

    def _save(self) -> None:
        if (section := self._workspace.current) is None:
            return
        start = suggest(section, "_subtype.h5ad")
        if chosen := ask_where(self, "Save result", start, RESULT):
            self.scorer.start(
                self._saver.save_job(section, *chosen, self._on_saved, self.message.explain)
            )

    def _on_saved(self, path: Path) -> None:
        self.message.say(f"Saved {path.name}.")
