"""Small parts that the docks are built from."""

from __future__ import annotations

import html
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from napari.utils.theme import get_theme
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from pathlens.errors import explain
from pathlens.plots.colours import Style

if TYPE_CHECKING:
    import numpy as np

    from pathlens.gui.jobs import Runner
    from pathlens.gui.section import Section
    from pathlens.progress import Update


def style_of(theme: str) -> Style:
    """The inks for figures under one of napari's themes."""
    inks = get_theme(theme)
    names = ("background", "text", "highlight", "primary", "current")
    return Style(*(getattr(inks, name).as_hex() for name in names))


def style_sheet(theme: str) -> str:
    style, dark = style_of(theme), get_theme(theme).type == "dark"
    return f"""
        QLabel#heading {{ font-weight: bold; }}
        QLabel#call {{ font-weight: bold; font-size: 18px; }}
        QLabel#warning {{ background: #f7dc34; color: black; font-weight: bold; padding: 3px; }}
        QLabel#small {{ font-size: 11px; }}
        QLabel#note, QLabel#small {{ color: {"#b4b9c2" if dark else "#55555c"}; }}
        QFrame#message, QFrame#error {{ border-left: 3px solid {style.accent}; }}
        QFrame#error {{ border-left-color: #e5484d; }}
        QPushButton#primary:enabled {{ background-color: {style.accent}; font-weight: bold; }}
        QPushButton#fold {{ background: transparent; text-align: left; padding: 2px 0; }}
        QProgressBar {{ border: none; background-color: {style.bar}; max-height: 6px; }}
        QProgressBar::chunk {{ background-color: {style.accent}; }}
        QListView#choices::item {{ padding: 1px; }}
        QListView#choices::item:selected {{ background: {style.accent}; color: {style.text}; }}
    """


def row_name(section: Section | None) -> str:
    """What one row of the section is called."""
    return "tile" if section is not None and section.info.is_slide else "spot"


def label(text: str = "", look: str = "") -> QLabel:
    """A wrapping label whose text is never read as markup. `look`: heading, note or small."""
    made = QLabel(text)
    made.setObjectName(look)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    made.setMinimumWidth(1)  # a long path must not widen the dock
    return made


def tooltip(text: str) -> str:
    """Plain text as a tooltip, which Qt would otherwise read as markup if it looked like it."""
    return f"<qt>{html.escape(text)}</qt>"


def pixmap_of(rgb: np.ndarray) -> QPixmap:
    height, width = rgb.shape[:2]
    pixels = rgb.tobytes()
    image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888)
    return QPixmap.fromImage(image.copy())


def button(text: str, clicked: Callable[[], object], tip: str) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(tip))
    made.clicked.connect(lambda: clicked())
    return made


def row(*parts: QWidget | QLayout) -> QBoxLayout:
    return _fill(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts)


def _fill(layout: QBoxLayout, parts: tuple[QWidget | QLayout, ...]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def scrolling(layout: QLayout) -> QScrollArea:
    """A page that scrolls where the screen is too low for it."""
    page, area = QWidget(), QScrollArea()
    layout.setContentsMargins(6, 2, 6, 4)
    page.setLayout(layout)
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(page)
    return area


def narrow(box: QComboBox) -> QComboBox:
    """Keep a long name from widening the dock."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    return box


def fill_screen(window: Any) -> None:
    """Enlarge a window that is too small for the docks, as far as the screen allows."""
    room = window.screen().availableGeometry()
    size = window.size().expandedTo(room.size().boundedTo(QSize(1440, 900)))
    if size != window.size():
        window.setGeometry(room.x(), room.y(), size.width(), size.height())


class Fold(QWidget):
    """Hides its content under a title. Unlike superqt's, it follows the theme and the content."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._title, self._content = title, content
        self.toggle = QPushButton()
        self.toggle.setObjectName("fold")
        self.toggle.setCheckable(True)
        self.toggle.toggled.connect(self._show)
        self.setLayout(column(self.toggle, content))
        self._show(False)

    def retitle(self, title: str) -> None:
        short = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 240)
        self._title = short.replace("&", "&&")  # or Qt takes it for a shortcut
        self._show(self.toggle.isChecked())

    def _show(self, unfolded: bool) -> None:
        self.toggle.setText(f"{'▾' if unfolded else '▸'} {self._title}")
        self._content.setVisible(unfolded)


class Message(QFrame):
    """An error, a confirmation or a question, in the dock itself."""

    def __init__(self) -> None:
        super().__init__()
        self.text = label()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.field: QWidget | None = None
        self._answer: Callable[[], object] = self.hide
        self.confirm = button("", self._confirmed, "Go on with this answer")
        self._inputs = row(self.confirm)
        layout = column(self.text, self._inputs)
        layout.setContentsMargins(8, 2, 0, 2)
        self.setLayout(layout)
        self.hide()

    def say(self, text: str, look: str = "message") -> None:
        if self.field is not None:
            self.field.hide()
            self.field.deleteLater()
            self.field = None
        self.confirm.hide()
        self.text.setText(text)
        self.setObjectName(look)
        self.setStyleSheet("/**/")  # makes Qt apply the dock's rules to the new name
        self.show()

    def explain(self, error: Exception) -> None:
        self.say(explain(error), "error")

    def ask(
        self, text: str, confirm: str, answer: Callable[[], object], field: QWidget | None = None
    ) -> None:
        self.say(text)
        self.field, self._answer = field, answer
        self.confirm.setEnabled(True)
        if field is not None:
            self._inputs.insertWidget(0, field, 1)
        self.confirm.setText(confirm)
        self.confirm.show()

    def _confirmed(self) -> None:
        self.hide()
        self._answer()


class ProgressRow(QWidget):
    """A runner's stage, progress and Cancel; hidden while it is idle."""

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner = runner
        self.stage = label(look="note")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel = button("Cancel", runner.cancel, "Stop, and keep things as they were")
        self.cancel.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setLayout(row(column(self.stage, self.bar), self.cancel))
        runner.changed.connect(self._sync)
        runner.updated.connect(self._on_update)
        self.hide()
        if runner.busy:  # a dock that opens during the work; later, as it has no parent yet
            self._later = QTimer(self)
            self._later.setSingleShot(True)
            self._later.timeout.connect(self._sync)
            self._later.start(0)

    def _sync(self) -> None:
        job, stopping = self._runner.job, self._runner.stopping
        self.setVisible(job is not None)
        if job is not None:
            self.stage.setText("Stopping…" if stopping else f"{job.title}…")
            self.bar.setRange(0, 0)
            self.cancel.setEnabled(job.cancellable and not stopping)

    def _on_update(self, update: Update) -> None:
        self.stage.setText(f"{update.stage}…")
        self.bar.setRange(0, 1000 if update.total else 0)
        if update.total:
            self.bar.setValue(1000 * update.done // update.total)
