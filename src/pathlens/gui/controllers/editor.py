"""Makes a person's edits one after another in a worker, and takes them back."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from napari.utils.notifications import show_error, show_info
from qtpy.QtCore import Signal

from pathlens.gui.state.transaction import Transaction
from pathlens.gui.workers.jobs import Job, Runner
from pathlens.utils import keys
from pathlens.utils.errors import explain

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.annotations.shared_names import Given
    from pathlens.annotations.snapshots import Snapshot
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.gui.state.workspace import Workspace
    from pathlens.utils.progress import Progress

STEPS = 200


class Step(NamedTuple):
    title: str
    snapshot: Snapshot
    """The edits as they were on its other side."""
    given: Given
    """The names that it gave, if other sections share them."""


class Regrouping(NamedTuple):
    """A step that changes no edit, but the number of domains."""

    title: str
    regroup: Callable[[OpenSection, int], bool]
    """Starts the work, and says whether it could."""
    counts: tuple[int, int]
    """On its other side, and on this one."""


@dataclass
class UndoStack:
    undo: deque[Step | Regrouping] = field(default_factory=lambda: deque(maxlen=STEPS))
    redo: deque[Step | Regrouping] = field(default_factory=deque)

    def add(self, step: Step | Regrouping) -> None:
        self.undo.append(step)
        self.redo.clear()

    def drop_regroupings(self) -> None:
        for steps in (self.undo, self.redo):
            edits = [step for step in steps if isinstance(step, Step)]
            steps.clear()
            steps.extend(edits)


class Editor(Runner):
    flushing = Signal()
    """What was typed or drawn, and is no edit yet, should be made one now."""
    typed = Signal()
    """`typing` has changed."""
    notified = Signal(str)
    failed = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._histories: WeakKeyDictionary[OpenSection, UndoStack] = WeakKeyDictionary()
        self.typing: set[int] = set()
        """The ids of the fields whose text is no edit yet."""
        self.has_dock = False
        """Whether a dock is there to show what is told and what fails."""
        workspace.committed.connect(self._on_committed)
        workspace.retiled.connect(self._on_new_run)

    @property
    def idle(self) -> bool:
        return not (self.busy or self._waiting)

    def history(self, section: OpenSection) -> UndoStack:
        return self._histories.setdefault(section, UndoStack())

    def edit(
        self,
        section: OpenSection,
        title: str,
        change: Callable[[AnnData], Any],
        then: Callable[[Any], object] | None = None,
    ) -> None:
        """Call `change` on a transaction, as one step to undo. `then` gets what it returns."""
        job = self._job(section, title, lambda adata, _: change(adata), then)
        self.queue(replace(job, cancellable=False))  # a late click on Cancel was meant for another

    def long_edit(
        self,
        section: OpenSection,
        title: str,
        change: Callable[[AnnData, Progress], Any],
        then: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """As `edit`, for a change that reports its progress and can be cancelled."""
        self.queue(replace(self._job(section, title, change, then), failed=failed or self.fail))

    def cancel(self) -> None:
        """The edits and the saving that wait are not what the user meant to stop."""
        self.stop_job()

    def _job(
        self,
        section: OpenSection,
        title: str,
        change: Callable[[AnnData, Progress], Any],
        then: Callable[[Any], object] | None,
    ) -> Job:
        def done(outcome: tuple[Transaction, Step, Any]) -> None:
            transaction, step, returned = outcome
            if not transaction.fits(section.adata):  # the slide was cut into other tiles meanwhile
                self.start(self._job(section, title, change, then))
                return
            self.history(section).add(step)
            self._workspace.commit(section, transaction)
            if then is not None and section in self._workspace.sections:
                then(returned)

        return Job(title, partial(_apply, section, title, change), done, self.fail)

    def undo(self) -> None:
        self._step(back=True)

    def redo(self) -> None:
        self._step(back=False)

    def notify(self, text: str) -> None:
        (self.notified.emit if self.has_dock else show_info)(text)

    def fail(self, error: Exception) -> None:
        if self.has_dock:
            self.failed.emit(error)
        else:
            show_error(explain(error))

    def _step(self, back: bool) -> None:
        if (section := self._workspace.current) is None:
            return
        self.flushing.emit()
        history = self.history(section)
        source, target = (history.undo, history.redo) if back else (history.redo, history.undo)

        def work(progress: Progress) -> tuple[Transaction, Step, Any] | None:
            from pathlens.annotations.shared_names import take_back

            # Looked up only now, after the edits that were waiting.
            if not source or not isinstance(step := source[-1], Step):
                return None
            title, snapshot, given = step
            return _apply(section, title, lambda own, _: take_back(own, snapshot, given), progress)

        def done(outcome: tuple[Transaction, Step, Any] | None) -> None:
            if outcome is not None and outcome[0].fits(section.adata):
                _drop_last_edit(source)
                target.append(outcome[1])
                self._workspace.commit(section, outcome[0])
            elif source and isinstance(step := source[-1], Regrouping):
                if not step.regroup(section, step.counts[0]):
                    self.notify("Domains are being found. Try again when that has ended.")
                    return
                source.pop()
                target.append(step._replace(counts=step.counts[::-1]))
            else:
                return
            if self.has_dock:
                self.notified.emit(f"{'Undone' if back else 'Redone'}: {target[-1].title}.")

        self.queue(Job("Undoing" if back else "Redoing", work, done, self.fail, False))

    def _on_committed(self, section: OpenSection, changed: set[str]) -> None:
        if keys.EMBEDDING in changed:
            self._on_new_run(section)

    def _on_new_run(self, section: OpenSection) -> None:
        self.history(section).drop_regroupings()


def _drop_last_edit(steps: deque[Step | Regrouping]) -> None:
    """A regrouping may have ended while it was undone."""
    if edits := [at for at, step in enumerate(steps) if isinstance(step, Step)]:
        del steps[edits[-1]]


def _apply(
    section: OpenSection, title: str, change: Callable[[AnnData, Progress], Any], progress: Progress
) -> tuple[Transaction, Step, Any]:
    from pathlens.annotations.marks import adopt_labels
    from pathlens.annotations.shared_names import given_between
    from pathlens.annotations.snapshots import Snapshot

    transaction = Transaction(earlier := section.adata)
    adopt_labels(transaction.adata)
    before = Snapshot.of(transaction.adata)
    returned = change(transaction.adata, progress)
    return transaction, Step(title, before, given_between(earlier, transaction.adata)), returned
