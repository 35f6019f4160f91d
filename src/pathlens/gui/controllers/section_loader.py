"""Opens sections and slides in a worker, and adds their layers to the viewer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtCore import Signal

from pathlens.gui.state.layers import make_layers
from pathlens.gui.state.request import Request
from pathlens.gui.workers.jobs import Job, Runner
from pathlens.utils.files import absolute

if TYPE_CHECKING:
    from napari.layers import Layer

    from pathlens.gui.state.open_section import OpenSection
    from pathlens.gui.state.workspace import Workspace
    from pathlens.utils.progress import Progress


def load(request: Request, progress: Progress) -> OpenSection:
    from pathlens.gui.state.open_section import OpenSection

    return OpenSection(request, progress)


class SectionLoader(Runner):
    opened = Signal(object)
    """Carries the section, once it has its first layer."""
    failed = Signal()
    listed = Signal(object, list)
    """Carries a request, and the names of the samples that it could choose among."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.has_dock = False
        """Whether a dock is there to show progress, errors and questions."""
        self.problem: tuple[Request, Exception] | None = None
        """What last failed to open, and why."""

    @property
    def reading(self) -> bool:
        """Whether it is busy with a section that has not appeared yet."""
        return self.job is not None and self.job.cancellable

    def fail(self, request: Request, error: Exception) -> None:
        self.problem = (request, error)
        self.failed.emit()

    def choose_sample(self, request: Request) -> None:
        """List the other samples of an open section's source."""

        def work(progress: Progress) -> list[str]:
            from pathlens.io.sample_choice import sample_names

            return sample_names(absolute(request.path), progress) if request.path else []

        # The image, the size and the axes that were given are not another sample's.
        plain = Request(request.path, sample=request.sample)
        self.problem = None
        self.queue(
            Job("Opening", work, partial(self.listed.emit, plain), partial(self.fail, plain))
        )

    def open(self, request: Request, instead_of: OpenSection | None = None) -> None:
        """Open a section. `instead_of` is then closed, unless that would lose a result."""

        def work(progress: Progress) -> tuple[OpenSection, list[Layer]]:
            section = load(request, progress)
            return section, make_layers(section)

        def done(made: tuple[OpenSection, list[Layer]]) -> None:
            if instead_of is not None and instead_of.as_opened:
                self._workspace.close(instead_of)  # first, which frees its name
            self._workspace.add(*made)
            self.opened.emit(made[0])

        self.problem = None
        self.queue(Job("Opening", work, done, partial(self.fail, request)))
