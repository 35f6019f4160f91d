"""The dock that analyses a cohort, lists each sample's state and steps through the results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog

from pathlens.cohort.plan import Outcome, State
from pathlens.gui.docks.base import Dock
from pathlens.gui.docks.cohort.case_export import CaseExport
from pathlens.gui.docks.cohort.form import CohortForm
from pathlens.gui.docks.cohort.sample_table import SampleTable, status
from pathlens.gui.state.request import Request
from pathlens.gui.widgets.common import (
    button,
    column,
    kept_room,
    label,
    primary_button,
    row,
    scrolling,
)
from pathlens.gui.widgets.dialogs import TABLES
from pathlens.gui.widgets.message import Message
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job, Runner, single_shot
from pathlens.utils.errors import explain
from pathlens.utils.text import format_count

if TYPE_CHECKING:
    import pandas as pd
    from napari import Viewer

    from pathlens.cohort.tasks import BatchTask
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.utils.progress import Progress

_HINT = "Open a folder of sections or slides, or a table with a column of their paths."


class CohortDock(Dock):
    _outcome_changed = Signal(object)
    """Brings an `Outcome` from the worker to the main thread."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.runner, self.lister = Runner(self), Runner(self)
        self.cohort: Path | None = None
        self.folder: Path | None = None
        self.tasks: list[BatchTask] = []
        self.outcomes: dict[str, Outcome] = {}
        self._asked: Request | None = None
        self._shown: OpenSection | None = None
        self._at: int | None = None

        self.open_folder = button("Folder…", self._open_folder, "A folder that holds the samples")
        self.open_table = button("Table…", self._open_table, "A table that lists the samples")
        self.results = button("Results…", self._choose_results, "Where the results are saved")
        self.summary = label(_HINT, "note")
        self.form = CohortForm()
        self.run = primary_button("", self._run, "Finished samples are skipped")
        self.progress, self.message = ProgressRow(self.runner), Message()
        self.export = CaseExport(self.controllers, self.message)
        self.table = SampleTable()
        self.table.setMinimumHeight(150)
        self.tick_all = button(
            "Tick all", self.table.tick_listed, "All that pass the filter, and no others"
        )
        self.tick_none = button("Tick none", self.table.tick_none, "Untick every sample")
        self.details = label(look="note")
        self.previous = button("Previous", lambda: self._step(-1), "Open the sample above")
        self.next = button("Next", lambda: self._step(1), "Open the sample below")
        steps = column(
            label("1  Open a cohort", "heading"),
            row(self.open_folder, self.open_table, self.results),
            kept_room(36, self.summary),
            label("2  Tick samples, or click one to review it", "heading"),
            *(self.table, row(self.tick_all, self.tick_none, self.previous, self.next)),
            label("3  Analyse the ticked samples", "heading"),
            *(self.form.native, self.run),
            label("4  Sum up the ticked samples", "heading"),
            self.export,
            kept_room(
                76, self.progress, ProgressRow(self.export.runner), self.message, self.details
            ),
            stretch=[self.table],
        )
        self.setLayout(column(scrolling(steps)))

        self._redraw = single_shot(self, self._sync, 100)  # a run begins by reporting every sample
        self._outcome_changed.connect(self._on_outcome)
        self.runner.changed.connect(self._on_runner)
        self.export.runner.changed.connect(self._sync)
        for field in self.form.plan_fields:
            field.changed.connect(self._list)
        self.table.ticks_changed.connect(self._on_ticked)
        self.table.chosen.connect(lambda chosen: self._show(int(chosen.name)))
        self.controllers.loader.opened.connect(self._on_opened)
        self.controllers.loader.failed.connect(self._on_not_opened)
        self.workspace.changed.connect(self._forget_closed)
        self._sync()

    def closed(self) -> None:
        self.runner.cancel()
        self.export.runner.cancel()
        super().closed()

    def _open_folder(self) -> None:
        self._open(QFileDialog.getExistingDirectory(self, "Open a folder of samples"))

    def _open_table(self) -> None:
        self._open(QFileDialog.getOpenFileName(self, "Open a cohort table", "", TABLES)[0])

    def _open(self, chosen: str) -> None:
        if chosen:
            self.cohort, self.tasks, self._at = Path(chosen), [], None
            self.table.unticked.clear()
            self.folder = self.cohort.with_name(f"{self.cohort.stem}_results")
            self._sync()
            self._list()

    def _choose_results(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Save results in", str(self.folder)):
            self.folder = Path(chosen)
            self._list()

    @property
    def ticked(self) -> list[BatchTask]:
        return [task for task in self.tasks if task.row.name not in self.table.unticked]

    @property
    def _samples(self) -> list[str] | None:
        return [task.row.name for task in self.ticked] if self.table.unticked else None

    def _on_ticked(self) -> None:
        self._sync()
        self._list()

    def _list(self) -> None:
        """Find out where each sample stands under the settings, without analysing anything."""
        cohort, folder, plan, samples = self.cohort, self.folder, self.form.plan(), self._samples
        if cohort is None or folder is None:
            return

        def work(_: Progress) -> tuple[list[BatchTask], list[Outcome]]:
            from pathlens.cohort.tasks import tasks_for

            tasks = tasks_for(cohort, folder, plan.anchored(), samples)
            return tasks, [task.saved_outcome() for task in tasks]

        def done(found: tuple[list[BatchTask], list[Outcome]]) -> None:
            self.tasks, self.outcomes = found[0], {each.sample: each for each in found[1]}
            self._sync()

        def failed(error: Exception) -> None:
            self.table.unticked.clear()  # a ticked sample may be gone
            done(([], []))
            self.message.explain(error)

        self.message.hide()
        self.lister.cancel()
        self.lister.queue(Job("Listing", work, done, failed))

    def _run(self) -> None:
        given: tuple[Any, ...] = (self.cohort, self.folder, self.form.plan())
        options: dict[str, Any] = {
            "scheduler": self.form.scheduler.text or None,
            "stain_check": self.form.stain_check.value,
        }
        samples, emit = self._samples, self._outcome_changed.emit

        def work(progress: Progress) -> pd.DataFrame:
            from pathlens.cohort.batch import run_batch

            def on_change(outcome: Outcome) -> None:
                progress.check()  # the dock may be gone
                emit(outcome)

            return run_batch(
                *given, samples=samples, on_change=on_change, progress=progress, **options
            )

        def done(summary: pd.DataFrame) -> None:
            if failed := int((summary["state"] == State.FAILED).sum()):
                self.message.say(
                    f"{failed} of {len(samples or summary)} failed. Click one for why.", "error"
                )
            else:
                self.message.say("Every ticked sample is analysed. Click one to review it.")

        self.message.hide()
        self.runner.start(Job("Analysing the cohort", work, done, self.message.explain))

    def _on_outcome(self, outcome: Outcome) -> None:
        self.outcomes[outcome.sample] = outcome
        if outcome.state is State.DONE and self._asked and self._asked.path == outcome.output:
            self._asked = None  # what is on show is the earlier result
        if not self._redraw.isActive():
            self._redraw.start()

    def _on_runner(self) -> None:
        if not self.runner.busy and any(o.state is State.RUNNING for o in self.outcomes.values()):
            self._list()
        self._sync()

    def _sync(self) -> None:
        idle, listed = not (self.runner.busy or self.export.runner.busy), bool(self.tasks)
        case = {task: self.outcomes[task.row.name] for task in self.ticked}
        self.export.offer(self.cohort, case, idle)
        for part in (self.open_folder, self.open_table, self.form.native):
            part.setEnabled(idle)
        self.results.setEnabled(idle and self.cohort is not None)
        self.table.locked = not idle
        for ticking in (self.tick_all, self.tick_none):
            ticking.setEnabled(idle and listed)
        count, together = len(self.ticked), self.form.plan().together
        self.run.setEnabled(idle and count > 0 and self.form.complete)
        samples = format_count(count, "sample") if listed else "the samples"
        self.run.setText(f"Fit {samples} together" if together else f"Analyse {samples}")
        for stepper in (self.table, self.previous, self.next):
            stepper.setEnabled(listed)
        if self.cohort is None:
            return
        self.summary.setText(f"{len(self.tasks):,} samples. Results go to {self.folder}")
        self.table.show_samples(self.tasks, self.outcomes)
        self.table.mark(self._at)

    def _step(self, by: int) -> None:
        """In the order on the screen, which may be sorted or filtered."""
        listed = [int(number) for number in self.table.rows.shown]
        place = listed.index(self._at) + by if self._at in listed else 0
        if 0 <= place < len(listed):
            self._show(listed[place])
            self.table.mark(self._at)

    def _show(self, number: int) -> None:
        """Open a sample's result or, while it has none, the sample itself."""
        self._at, task = number, self.tasks[number]
        given, outcome = task.row, self.outcomes[task.row.name]
        self.details.setText(f"{outcome.sample}: {status(outcome)[1] or outcome.state}")
        if not outcome.has_result:
            request = Request(given.path, given.image, given.microns_per_pixel, given.sample)
        elif task.analysis == "embed":
            slide = given.path if Request(given.path).is_slide else given.image
            request = Request(task.output, slide, given.microns_per_pixel)
        else:
            request = Request(task.output)
        if self._shown is not None and self._shown.request == self._asked == request:
            self.workspace.select(self._shown)
            return
        self._asked = request
        self.controllers.loader.cancel()
        self.controllers.loader.open(request, instead_of=self._shown)

    def _on_opened(self, section: OpenSection) -> None:
        if section.request is self._asked:
            self._shown = section

    def _on_not_opened(self) -> None:
        if (problem := self.controllers.loader.problem) and problem[0] is self._asked:
            self.details.setText(explain(problem[1]))

    def _forget_closed(self) -> None:
        if self._shown not in self.workspace.sections:
            self._shown = None
