"""What the user asked to open."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pathlens import io
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.utils.progress import Progress


@dataclass(frozen=True)
class Request:
    """A section, a slide or a file of tile features. With no path, the demo."""

    path: Path | None = None
    image: Path | None = None
    microns_per_pixel: float | None = None
    sample: str | None = None
    swap_axes: bool | None = None

    @property
    def is_slide(self) -> bool:
        """Whether the path is itself the image."""
        return self.path is not None and looks_like_slide(self.path.expanduser())

    def read(self, progress: Progress) -> AnnData:
        if self.path is None:
            return io.read_demo()
        path, size = self.path.expanduser(), self.microns_per_pixel
        if self.is_slide:
            return io.read_slide(path, microns_per_pixel=size, progress=progress)
        if looks_like_features(path):
            from pathlens.histology.feature_files import read_features

            return read_features(path, slide=self.image, microns_per_pixel=size, progress=progress)
        return io.read_section(
            path,
            image=self.image,
            microns_per_pixel=size,
            sample=self.sample,
            swap_axes=self.swap_axes,
            progress=progress,
        )
