"""The files of one sample. Imports nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path

from pathlens.io.file_names import file_role


@dataclass(frozen=True)
class Sample:
    """The files of one sample. Some may lie in archives."""

    name: str
    kind: str
    """One of "matrix" (Space Ranger), "table" (legacy ST), "h5ad" (a Zarr store too) and "archive",
    for an archive or a folder in one that has yet to be looked into."""
    matrices: tuple[Path, ...]
    """The best first."""
    positions: Path | None = None
    """A table, or the outlines of cells."""
    scalefactors: Path | None = None
    hires: Path | None = None
    lowres: Path | None = None
    image: Path | None = None
    packed_image: Path | None = None
    """In place of `image`, a copy out of an archive that is soon deleted."""
    library: str | None = None
    """Which of the sections in `counts` was asked for."""
    tag: str | None = None
    """What marks that section's barcodes, if `positions` lists the others' too."""
    chosen_as: str = ""
    """What goes before a library's name to ask for it, if the sample was one of several."""
    lists: dict[Path, dict[str, Path]] = field(default_factory=dict)
    """The "barcodes" and "features" of each .mtx."""
    aggregation: Path | None = None
    libraries: dict[str, dict[str, Path]] = field(default_factory=dict)
    """The files, by name and role, that the matrix's sections have if it holds several."""
    closed: tuple[Path, ...] = ()
    """Archives that may hold more of the sample."""

    @property
    def counts(self) -> Path:
        return self.matrices[0]

    @property
    def files(self) -> list[Path]:
        """All that reading the sample can need."""
        own = (self.positions, self.scalefactors, self.hires, self.lowres, self.image)
        shared = [file for files in self.libraries.values() for file in files.values()]
        lists = self.lists.get(self.counts, {}).values()
        found = (self.counts, *lists, *own, self.aggregation, *shared, *self.closed)
        return list(dict.fromkeys(filter(None, found)))

    @property
    def has_cells(self) -> bool:
        return self.positions is not None and file_role(self.positions.name)[0] == "outlines"

    @property
    def is_placed(self) -> bool:
        """Whether its positions were found, or may yet be."""
        return bool(self.positions or self.closed) or self.kind in ("h5ad", "archive")
