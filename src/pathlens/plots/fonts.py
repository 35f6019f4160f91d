"""Finds installed fonts for the letters that matplotlib's own lacks, such as Chinese."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager

_FIRST = "DejaVu Sans"


def families(text: str) -> list[str]:
    """The font families to draw `text` in; matplotlib takes each letter from the first with it."""
    chosen = map(_family_with, _foreign(text))
    return list(dict.fromkeys([_FIRST, *filter(None, chosen), "sans-serif"]))


def missing(text: str) -> str:
    """The letters that no installed font has."""
    return "".join(letter for letter in _foreign(text) if not _family_with(letter))


def _foreign(text: str) -> list[str]:
    own = _letters(font_manager.findfont(_FIRST))
    return [letter for letter in dict.fromkeys(text) if ord(letter) not in own and letter > " "]


@cache
def _letters(file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(file).get_charmap())


@cache
def _family_with(letter: str) -> str | None:
    fonts = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name)):
        # A font of last resort has a box for every letter. Some listed fonts cannot be opened.
        with suppress(OSError, RuntimeError):
            is_boxes = "lastresort" in font.name.lower().replace(" ", "")
            if not is_boxes and font_manager.get_font(font.fname).get_char_index(ord(letter)):
                return font.name
    return None
