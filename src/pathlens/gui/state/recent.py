"""The sections and slides that were opened or saved last."""

from contextlib import suppress
from pathlib import Path

from pathlens.gui.state.preferences import recall, remember
from pathlens.gui.state.request import Request

MOST = 12
_NAME = "recent_files"


def recent() -> list[Request]:
    """The latest first."""
    found = []
    for entry in recall(_NAME, list[list]()):
        with suppress(TypeError, ValueError):  # the file may have been edited
            path, image, size, sample, *more = entry
            swap = bool(more[0]) if more and more[0] is not None else None
            image = Path(image) if image else None
            size, sample = size and float(size), sample and str(sample)
            found.append(Request(Path(path), image, size, sample, swap))
    return found


def add_recent(request: Request) -> None:
    if request.path is not None:
        _store([request, *_others(request)][:MOST])


def drop_recent(request: Request) -> None:
    _store(_others(request))


def clear_recent() -> None:
    _store([])


def _others(request: Request) -> list[Request]:
    own = _whole(request.path), request.sample
    return [other for other in recent() if (_whole(other.path), other.sample) != own]


def _store(requests: list[Request]) -> None:
    entries = [
        [_whole(r.path), _whole(r.image), r.microns_per_pixel, r.sample, r.swap_axes]
        for r in requests
    ]
    remember(_NAME, entries)


def _whole(path: Path | None) -> str | None:
    return None if path is None else str(path.expanduser().absolute())
