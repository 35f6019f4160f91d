"""Asks which image a file's regions were drawn on, with a button for each."""

from collections.abc import Callable
from functools import partial

from pathlens.gui.widgets.common import button, panel
from pathlens.gui.widgets.message import Message
from pathlens.io.region_placement import ImageChoiceNeeded

ANNOTATION_FILES = (
    "Annotations (*.geojson *.json *.xml *.csv *.tsv *.txt *.xlsx *.gz);;All files (*)"
)


def ask_image(message: Message, error: ImageChoiceNeeded, answer: Callable[[str], object]) -> None:
    def chosen(name: str) -> None:
        message.hide()
        answer(name)

    tip = "The image that was open when the regions were drawn"
    buttons = [
        button(
            text[0].upper() + text[1:].replace(", marking", "\nMarks"), partial(chosen, name), tip
        )
        for name, text in error.choices.items()
    ]
    question = f"Which image were the regions of {error.file} drawn on?"
    message.ask(question, "", message.hide, panel(*buttons))
    message.confirm.hide()
