"""Finds installed fonts for the letters that matplotlib's own lacks, such as Chinese."""

import logging
import warnings
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_FIRST = "DejaVu Sans"
_UNREADABLE = (OSError, RuntimeError)


def supply(figure: Figure) -> None:
    """Give each of a figure's texts the fonts that its letters need."""
    for text in figure.findobj(Text):
        if _foreign(text.get_text()):
            text.set_fontfamily(families(text.get_text()))


def families(text: str) -> list[str]:
    """The font families to draw `text` in; matplotlib takes each letter from the first with it."""
    chosen = [_family_with(letter) for letter in _foreign(text)]
    if None in chosen:  # the box says it, and a warning for each letter would only bury the output
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
    return list(dict.fromkeys([_FIRST, *filter(None, chosen), "sans-serif"]))


def missing(text: str) -> str:
    """The letters that no installed font has."""
    return "".join(letter for letter in _foreign(text) if not _family_with(letter))


def _foreign(text: str) -> list[str]:
    return [] if text.isascii() else [x for x in dict.fromkeys(text) if x > " " and x not in _own()]


@cache
def _own() -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(font_manager.findfont(_FIRST)).get_charmap()))


@cache
def _family_with(letter: str) -> str | None:
    for font in _installed():
        with suppress(*_UNREADABLE):
            if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                return font.name
    return None


@cache
def _installed() -> list[font_manager.FontEntry]:
    """Upright fonts, the sans-serif ones first."""
    manager = font_manager.fontManager
    # matplotlib's list is from its first run, and so lacks a font that was installed for a name.
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(*_UNREADABLE):
            manager.addfont(file)
    # Few of them have a bold face, and the regular one will do.
    log = logging.getLogger(font_manager.__name__)
    log.addFilter(lambda record: "Failed to find font weight" not in str(record.msg))
    # A font of last resort has a box for every letter.
    fonts = [
        font for font in manager.ttflist if "lastresort" not in font.name.lower().replace(" ", "")
    ]
    upright = [font for font in fonts if font.style == "normal"]
    return sorted(upright, key=lambda font: ("Sans" not in font.name, font.name))
