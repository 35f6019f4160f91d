"""Sees that no work is lost: saves it, autosaves edits, and asks before closing."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QEvent, QObject, QTimer, Signal

from pathlens import keys
from pathlens.errors import PathlensError, explain
from pathlens.gui import dialogs
from pathlens.gui.jobs import Job, Runner

if TYPE_CHECKING:
    from pathlens.gui.section import Section
    from pathlens.gui.workspace import Workspace


class Keeper(QObject):
    saved = Signal(object)
    """Carries the section."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.runner = Runner()
        """Writes and removes the autosaves, in order."""
        self._files: dict[Section, Path] = {}
        self._removed: list[Section] = []
        """Unsaved, and without layers; held until the user has said what becomes of them."""
        self._leaving = False
        workspace.committed.connect(self._on_committed)
        workspace.window.installEventFilter(self)

    def save(
        self,
        section: Section | None,
        elsewhere: bool = False,
        then: Callable[[], object] | None = None,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        """Save to the result that the section came from; with none, or `elsewhere`, ask where."""
        if section is None:
            return
        editor, path = self._workspace.editor, section.saved_as
        editor.flushing.emit()
        chosen = (path, True) if path else None
        if elsewhere or not section.owns_its_file:
            title = "Save the result"
            if path and not elsewhere:
                title = f"{path.name} has changed since it was opened. Choose where to save"
            start = str(path or dialogs.suggest(section, "_review.h5ad"))
            chosen = dialogs.ask_where(self._workspace.window, title, start, {".h5ad": "AnnData"})
        if chosen is None:
            if otherwise:
                otherwise()
            return

        def done(path: Path) -> None:
            editor.tell(f"Saved {path.name}.")
            if then:
                then()

        def failed(error: Exception) -> None:
            editor.fail(error)
            if otherwise:
                otherwise()

        editor.queue(self.saving(section, *chosen, done, failed))

    def saving(
        self,
        section: Section,
        path: Path,
        overwrite: bool,
        done: Callable[[Path], object],
        failed: Callable[[Exception], object],
    ) -> Job:
        """The job that saves a section as it is when the job starts."""

        def work(_: object) -> object:
            from pathlens.gui.draft import shallow_copy
            from pathlens.io import write_result

            adata = section.adata
            section.check_not_source(path)
            write_result(shallow_copy(adata), path, overwrite=overwrite)
            return adata

        def finished(adata: object) -> None:
            section.belongs_to(path)
            if section.adata is adata:
                section.unsaved = False
                self._forget(section)
            self.saved.emit(section)
            done(path)

        return Job("Saving", work, finished, failed, cancellable=False)

    def opened(self, section: Section) -> None:
        """Offer back the edits that an earlier window left unsaved."""
        from pathlens.review.autosave import autosaves

        def look(_: object) -> list[tuple[Path, float]]:
            return [(path, path.stat().st_mtime) for path in autosaves(section.adata)]

        def found(files: list[tuple[Path, float]]) -> None:
            left = [file for file in files if file[0] not in self._files.values()]
            if left and section in self._workspace.sections and section not in self._files:
                self._offer(section, *left[0])

        self.runner.queue(Job("Looking for edits", look, found, id))  # the first autosave tells

    def removed(self, section: Section) -> None:
        """The section's last layer is gone. napari cannot be stopped, so the section can return."""
        self._workspace.editor.flushing.emit()
        if section.unsaved or not self._workspace.editor.idle:
            self._removed.append(section)
            QTimer.singleShot(0, self._ask_about_removed)

    def eventFilter(self, _: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        editor = self._workspace.editor
        if self._workspace.sections and not self._leaving:
            editor.flushing.emit()
            editor.wait()
            if unsaved := [section for section in self._workspace.sections if section.unsaved]:
                event.ignore()
                self._ask_to_save(unsaved, "Cancel", self._leave, lambda: None)
                return True
        return False

    def _leave(self) -> None:
        self.runner.wait()
        self._leaving = True
        self._workspace.window.close()
        self._leaving = False

    def _ask_about_removed(self) -> None:
        sections, self._removed = self._removed, []
        if not self._workspace.on_screen:
            return  # closed by a program; the autosaves stay

        def put_back() -> None:
            for section in sections:
                self._workspace.add(section)

        self._workspace.editor.wait()
        if sections := [section for section in sections if section.unsaved]:
            self._ask_to_save(sections, "Keep it open", lambda: None, put_back)

    def _ask_to_save(
        self,
        sections: list[Section],
        stay: str,
        go_on: Callable[[], object],
        go_back: Callable[[], object],
    ) -> None:
        def save(rest: list[Section]) -> None:
            if rest:
                self.save(rest[0], then=partial(save, rest[1:]), otherwise=go_back)
            else:
                go_on()

        def discard() -> None:
            for section in sections:
                self._forget(section)
            go_on()

        names = ", ".join(section.name for section in sections)
        answers: dict[str, Callable[[], object]] = {
            "Save": partial(save, sections),
            "Don't save": discard,
            stay: go_back,
        }
        question = f"Save the changes to {names}? If you do not, they will be lost."
        dialogs.choose(self._workspace.window, "Unsaved changes", question, answers)

    def _offer(self, section: Section, path: Path, when: float) -> None:
        from pathlens.review.autosave import read_autosave

        editor = self._workspace.editor

        def restored(_: object) -> None:
            self._delete(path)  # after the section's own autosave, which the edit has queued
            waiting = keys.EDITED_DOMAIN in section.adata.obs and section.result is None
            more = " Those of domains will show once you have found the domains." * waiting
            editor.tell(f"Your edits are back.{more}")

        def restore() -> None:
            editor.edit(
                section, "Restore edits", lambda a: read_autosave(path).restore(a), restored
            )

        answers: dict[str, Callable[[], object]] = {
            "Restore": restore,
            "Discard them": partial(self._delete, path),
            "Ask me next time": lambda: None,
        }
        question = (
            f"Edits of {section.name} from {time.strftime('%d %B, %H:%M', time.localtime(when))} "
            "were never saved. Restore the annotations and edits as they were then?"
        )
        dialogs.choose(self._workspace.window, "Unsaved edits", question, answers)

    def _on_committed(self, section: Section, changed: set[str]) -> None:
        from pathlens.review.autosave import new_autosave, write_autosave

        def write(_: object) -> None:
            if section not in self._files:
                self._files[section] = new_autosave(section.adata)
            write_autosave(section.adata, self._files[section])

        def failed(error: Exception) -> None:
            text = f"Your edits could not be autosaved ({explain(error)}). Save them yourself."
            self._workspace.editor.fail(PathlensError(text))

        if keys.REVIEW in changed:
            self.runner.queue(Job("Autosaving", write, id, failed, cancellable=False))

    def _forget(self, section: Section) -> None:
        def remove(_: object) -> None:
            if path := self._files.pop(section, None):
                path.unlink(missing_ok=True)

        self.runner.queue(Job("Tidying", remove, id, id, cancellable=False))

    def _delete(self, path: Path) -> None:
        self.runner.queue(Job("Tidying", lambda _: path.unlink(missing_ok=True), id, id))
