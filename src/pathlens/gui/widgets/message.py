"""An error, a confirmation or a question, in the dock itself."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QLineEdit, QWidget

from pathlens.gui.widgets.common import button, column, label, row
from pathlens.utils.errors import PathlensError, explain


class Message(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.text = label()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.field: QWidget | None = None
        self._answer: Callable[[], object] = self.hide
        self.confirm = button("", self._confirmed, "Go on with this answer")
        self.cancel = button("Cancel", self.hide, "Leave it as it is")
        """Shown by whoever asks a question that needs no answer."""
        self._inputs = row(self.confirm, self.cancel)
        self.setLayout(column(self.text, self._inputs, margins=(8, 2, 0, 2)))
        self.hide()

    def say(self, text: str, look: str = "message") -> None:
        if self.field is not None:
            self.field.hide()
            self.field.deleteLater()
            self.field = None
        self.confirm.hide()
        self.cancel.hide()
        self.text.setText(text)
        self.setObjectName(look)
        self.setStyleSheet("/**/")  # makes Qt apply the dock's rules to the new name
        self.show()

    def explain(self, error: Exception) -> None:
        self.say(explain(error), "error")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """A `PathlensError` ends the block, and is shown."""
        try:
            yield
        except PathlensError as error:
            self.explain(error)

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


def ask_pixel_size(message: Message, question: str, answer: Callable[[float], object]) -> None:
    """The field starts empty, as a guess in it would be accepted unread."""
    field = QLineEdit()
    field.setPlaceholderText("µm per pixel")

    def typed() -> float:
        try:
            return float(field.text().replace(",", "."))
        except ValueError:
            return math.nan

    message.ask(question, "Use this size", lambda: answer(typed()), field)
    message.confirm.setEnabled(False)
    field.textChanged.connect(lambda: message.confirm.setEnabled(0 < typed() < math.inf))
    field.returnPressed.connect(message.confirm.click)
    field.setFocus()
