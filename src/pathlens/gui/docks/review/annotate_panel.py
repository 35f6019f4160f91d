"""The Review dock's first page: classes, the tools that mark them, and the marks made."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QFileDialog, QWidget

from pathlens.annotations import marks as marking
from pathlens.annotations.record import clean_name, clean_note, entries, free_name
from pathlens.gui.controllers.drawings import DOMAIN
from pathlens.gui.docks.review.marks_list import corners, mark_rows
from pathlens.gui.docks.review.note_field import NoteField
from pathlens.gui.docks.review.tool_bar import TOOLS, ToolBar
from pathlens.gui.state.layers import Role
from pathlens.gui.widgets import shortcuts
from pathlens.gui.widgets.card_panel import CardPanel
from pathlens.gui.widgets.common import (
    button,
    column,
    combo,
    heading_line,
    label,
    panel,
    row,
    tooltip,
)
from pathlens.gui.widgets.dialogs import folder_of
from pathlens.gui.widgets.image_question import ANNOTATION_FILES, ask_image
from pathlens.gui.widgets.message import Message
from pathlens.gui.widgets.name_list import NameList, NameRow, ask_colour, format_spot_count, swatch
from pathlens.gui.widgets.shortcuts import keyed_button
from pathlens.gui.workers.jobs import Job
from pathlens.io.annotation_import import import_annotations, importable_columns
from pathlens.io.region_placement import ImageChoiceNeeded
from pathlens.utils import keys

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.annotations.record import Mark
    from pathlens.gui.controllers.viewer import Controllers
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.utils.progress import Progress

_REMOVING = {
    True: ("Delete", "Delete the class and all its marks in this case"),
    False: ("Forget", "Stop offering this class. The cases that have it keep it"),
}


class AnnotatePanel(QWidget):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._workspace = workspace = controllers.workspace
        self._drawings, self._editor = controllers.drawings, controllers.editor
        self._cards, self._class_list = controllers.cards, controllers.drawings.choice.class_list
        self._of_marks = False
        """Whether marks were chosen last, rather than a class."""
        self._groups: dict[str, list[Mark]] = {}
        self.classes = NameList()
        self.classes.setMinimumHeight(6 * (self.fontMetrics().height() + 4))  # the usual ones
        self.classes.chosen.connect(self._on_class)
        self.classes.itemClicked.connect(lambda *_: self._on_class())
        self.classes.renamed.connect(self._rename)
        self.new = keyed_button("New", self._new, "Add a class, such as Tumour", shortcuts.NEW)
        self.rename = keyed_button(
            "Rename", self.classes.rename, "Rename the class", shortcuts.RENAME
        )
        self.colour = button("Colour…", self._recolour, "Change the class's colour")
        self.remove = button("Delete", self._remove, "")
        self.class_note = NoteField(self._editor, "A note on this class", marking.edit_class)
        self.prompt = heading_line()
        self.tools = ToolBar(self._drawings, TOOLS)
        self.marks = NameList(several=True, editable=False)
        self.marks.chosen.connect(self._on_marks)
        self.marks.itemClicked.connect(lambda *_: self._on_marks())  # also the one already chosen
        self.marks.itemDoubleClicked.connect(lambda *_: self._go_to_marks())
        self.mark_class = combo(tip="Give the chosen marks another class")
        self.mark_class.activated.connect(lambda: self._reclass(self.mark_class.currentText()))
        self.erase = button("Delete", self._erase, "What lay under the chosen marks shows again")
        self.marks.deleting.connect(self.erase.click)
        self.importing = keyed_button(
            "Import…",
            self._import,
            "Bring in regions from QuPath, ImageScope or ASAP, or labels from Loupe or a table",
            shortcuts.IMPORT,
        )
        self.mark_note = NoteField(self._editor, "A note on the chosen mark", _note_mark)

        self.question = Message()
        self.card = CardPanel(workspace, self._accept)

        naming = row(label("Classes", "heading"), self.new, self.rename, self.colour, self.remove)
        marks = label("Marks", "heading")
        marks.setToolTip(tooltip("What you have drawn, clicked or imported, the topmost first"))
        changing = row(
            marks, self.mark_class, self.erase, self.importing, stretch=[self.mark_class]
        )
        controls = panel(
            *(naming, self.classes, self.class_note),
            *(self.prompt, self.tools),
            *(changing, self.marks, self.mark_note),
            stretch=[self.classes, self.marks],
        )
        both = self.card.below(controls, 380)
        self.setLayout(column(both, self.question, stretch=[both]))
        for at in range(9):
            shortcuts.shortcut(self, f"Ctrl+{at + 1}", partial(self.classes.choose_number, at))
        for signal in (workspace.changed, workspace.committed, self._drawings.changed):
            signal.connect(self._sync)
        self._class_list.changed.connect(self._sync)
        self._cards.changed.connect(self._sync_card)
        workspace.leaving.connect(self.question.hide)
        self._editor.flushing.connect(self.classes.flush)
        self._drawings.selected.connect(self._follow_canvas)
        self._drawings.tool_changed.connect(self._on_tool)
        self._sync()

    def showEvent(self, event: Any) -> None:
        self._sync_card()

    def _sync(self, *_: object) -> None:
        section = self._workspace.current
        data = self._drawings.layers.shapes_data(section) if section else None
        classes = self._drawings.choice.classes(section) if section else {}
        shown = section.labellings.get(keys.ANNOTATION) if section else None
        sizes = dict(zip(shown.names, shown.sizes, strict=True)) if shown else {}
        rows, own = [], entries(section.adata, "classes") if section else {}
        for name, entry in classes.items():
            size = format_spot_count(section, sizes.get(name, 0)) if name in own else ""
            rows.append(NameRow(name, name, entry.colour, size, entry.note))
        self.classes.fill(rows)
        self.classes.choose([self._drawings.choice.chosen_class(section)] if section else [])
        self.mark_class.clear()
        for name, entry in classes.items():
            self.mark_class.addItem(swatch(entry.colour), name)
        self._groups = data.groups if data else {}
        self.marks.fill(mark_rows(section, data)[::-1] if section and data else [])
        self.tools.buttons[DOMAIN].setEnabled(bool(section and keys.DOMAIN in section.labellings))
        self._sync_choices()

    def _in_case(self, name: str) -> bool:
        """The other classes are only offered, and changing them is no edit of the case."""
        section = self._workspace.current
        return section is not None and name in entries(section.adata, "classes")

    def _sync_choices(self) -> None:
        section, classes, marks = self._workspace.current, self.classes.choice, self.marks.choice
        for needs_class in (self.rename, self.colour, self.remove):
            needs_class.setEnabled(bool(classes))
        self.prompt.setText(f"Mark as {classes[0].name}" if classes else "Choose a tool, and draw")
        own = not classes or self._in_case(classes[0].key)
        self.remove.setText(_REMOVING[own][0])
        self.remove.setToolTip(tooltip(_REMOVING[own][1]))
        self.class_note.show_note(section, classes if own else [])

        chosen = self._chosen_marks()
        self.erase.setEnabled(bool(chosen))
        self.mark_class.setEnabled(bool(chosen))
        names = [row.name for row in self.classes.rows]
        theirs = {mark.name for mark in chosen} & set(names)
        self.mark_class.setCurrentIndex(names.index(theirs.pop()) if len(theirs) == 1 else -1)
        self.mark_note.show_note(section, marks)
        self._sync_card()

    def _sync_card(self) -> None:
        section, classes, marks = self._workspace.current, self.classes.choice, self.marks.choice
        in_case = classes and (self._in_case(classes[0].key) or (marks and self._of_marks))
        if section is None or not self.isVisible() or not in_case:
            self.card.show_card("", "Mark a region to see what it is, and why.")
        elif marks and self._of_marks:
            groups = [self._groups[row.key] for row in marks]
            title = marks[0].name if len(marks) == 1 else f"{len(marks)} marks"
            # The list gives a drawing's own area, which that of its spots would contradict.
            card, first = self._cards.of_marks(groups), groups[0][0]
            self.card.show_card(title, card, first.name, area=not first.drawn)
        else:
            name = classes[0].key
            card = self._cards.of_group(keys.ANNOTATION, name)
            self.card.show_card(name, card, name)

    def _accept(self, identity: str) -> None:
        """A mark moves to the class of that name. A class is renamed, and never merged."""
        classes = self.classes.choice
        if self.marks.choice and self._of_marks:
            self._reclass(identity)
        elif classes:
            taken = [row.key for row in self.classes.rows if self._in_case(row.key)]
            self._rename_in_case(classes[0].key, free_name(identity, taken))

    def _chosen_marks(self) -> list[Mark]:
        return [mark for row in self.marks.choice for mark in self._groups[row.key]]

    def _edit(self, title: str, change: Callable[..., None], **given: Any) -> None:
        if section := self._workspace.current:
            self._editor.flushing.emit()
            self._editor.edit(section, title, partial(change, **given))

    def _on_class(self) -> None:
        self._of_marks = False
        if (section := self._workspace.current) and self.classes.choice:
            self._drawings.choice.choose_class(section, self.classes.choice[0].key)
        self._sync_choices()

    def _new(self) -> None:
        if section := self._workspace.current:
            taken = {row.name for row in self.classes.rows}
            names = (f"Class {number}" for number in range(1, len(taken) + 2))
            name = next(name for name in names if name not in taken)
            self._of_marks = False
            colour = self._drawings.choice.class_colour(section, name)
            self._edit("New class", marking.edit_class, name=name, colour=colour)
            self._drawings.choice.choose_class(section, name)
            self.classes.choose([name], typing=True)

    def _rename(self, name: str, new: str) -> None:
        """The list that other cases are offered follows. Another class's name brings its colour."""
        if (section := self._workspace.current) is None or not clean_note(new):
            return
        colours, new = {row.key: row.colour for row in self.classes.rows}, clean_name(new)
        if self._in_case(name):
            self._rename_in_case(name, new, colours.get(new))
        elif new in colours:
            self._class_list.forget(name)
        if new not in colours:
            self._class_list.keep(new, colours[name], instead_of=name)
        self._drawings.choice.choose_class(section, new)
        self._sync()

    def _rename_in_case(self, name: str, new: str, colour: str | None = None) -> None:
        if section := self._workspace.current:
            self._edit(f"Rename {name}", marking.edit_class, name=name, rename=new, colour=colour)
            self._drawings.choice.choose_class(section, new)

    def _recolour(self) -> None:
        chosen = self.classes.choice[0]
        if not (colour := ask_colour(self, chosen)):
            return
        if self._in_case(chosen.key):
            self._edit(f"Colour {chosen.name}", marking.edit_class, name=chosen.key, colour=colour)
        self._class_list.keep(chosen.key, colour)

    def _remove(self) -> None:
        name = self.classes.choice[0].key
        if self._in_case(name):
            self._edit(f"Delete {name}", marking.remove_class, name=name)
        else:
            self._class_list.forget(name)

    def _reclass(self, name: str) -> None:
        ids = [mark.id for mark in self._chosen_marks()]
        if section := self._workspace.current:
            self._editor.flushing.emit()
            change = partial(marking.edit_marks, ids=ids, name=name)
            self._drawings.choice.mark_as(section, name, f"Mark as {name}", change)

    def _erase(self) -> None:
        ids = [mark.id for mark in self._chosen_marks()]
        self._edit("Delete marks", marking.remove_marks, ids=ids)

    def _on_marks(self) -> None:
        self._of_marks = True
        if self._drawings.layer_sync is not None:
            self._drawings.layer_sync.select({mark.id for mark in self._chosen_marks()})
        self._sync_choices()

    def _follow_canvas(self, ids: set[str]) -> None:
        self._of_marks = True
        self.marks.choose(ids)
        self._sync_choices()

    def _go_to_marks(self) -> None:
        if (section := self._workspace.current) and (marks := self._chosen_marks()):
            self._workspace.frame(corners(marks)[:, ::-1] * section.info.microns_per_pixel)

    def _on_tool(self) -> None:
        section = self._workspace.current
        if section and self._drawings.tool == DOMAIN:
            self._workspace.show(section, Role.DOMAINS)

    def _import(self) -> None:
        if (section := self._workspace.current) is None:
            return
        folder = str(folder_of(section))
        if path := QFileDialog.getOpenFileName(
            self, "Import annotations", folder, ANNOTATION_FILES
        )[0]:
            self._import_from(section, Path(path))

    def _import_from(self, section: OpenSection, path: Path) -> None:
        def shown(summary: str) -> None:
            self._editor.notify(summary)
            self._workspace.show(section, Role.ANNOTATIONS)

        def failed(error: Exception) -> None:
            if isinstance(error, ImageChoiceNeeded):
                ask_image(self.question, error, partial(take, None))
            else:
                self._editor.fail(error)

        def take(name: str | None, image: str | None = None) -> None:
            def change(adata: AnnData, progress: Progress) -> str:
                return import_annotations(
                    adata, path, column=name, drawn_on=image, progress=progress
                )

            self._editor.long_edit(section, f"Import {path.name}", change, shown, failed)

        def choose(names: list[str]) -> None:
            if len(names) < 2:
                return take(None)
            field = combo(names)
            question = f"Which column of {path.name} has the labels?"
            self.question.ask(question, "Import", lambda: take(field.currentText()), field)

        self.question.hide()
        self._editor.queue(
            Job("Reading", lambda _: importable_columns(path), choose, self._editor.fail)
        )


def _note_mark(adata: AnnData, key: str, note: str) -> None:
    marking.edit_marks(adata, [key], note=note)
