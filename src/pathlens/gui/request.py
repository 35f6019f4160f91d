"""What the user asked to open."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    """The arguments of `read_section`. With no path, the demo."""

    path: Path | None = None
    image: Path | None = None
    microns_per_pixel: float | None = None
    sample: str | None = None
