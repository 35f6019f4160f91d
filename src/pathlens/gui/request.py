"""What the user asked to open."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pathlens import io

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.progress import Progress


@dataclass(frozen=True)
class Request:
    """The arguments of `read_section`. With no path, the demo."""

    path: Path | None = None
    image: Path | None = None
    microns_per_pixel: float | None = None
    sample: str | None = None

    def read(self, progress: Progress) -> AnnData:
        if self.path is None:
            return io.read_demo()
        return io.read_section(
            self.path,
            image=self.image,
            microns_per_pixel=self.microns_per_pixel,
            sample=self.sample,
            progress=progress,
        )
