"""What the tabs of the Statistics dock share: the data, a worker and the layers."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from pathlens.gui.state.layers import Role
from pathlens.gui.state.transaction import same_scores
from pathlens.gui.widgets.message import Message
from pathlens.gui.workers.jobs import Job, Runner
from pathlens.section.labelling import Labelling
from pathlens.stats.data import NotApplicable, StatsData
from pathlens.stats.evaluation import agreement
from pathlens.stats.subdomains import subdomains

if TYPE_CHECKING:
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.gui.state.workspace import Workspace
    from pathlens.section.spot_map import SpotMap
    from pathlens.utils.progress import Progress

_OURS = (Role.SUBDOMAINS, Role.LOCAL_MORAN, Role.HOT_SPOTS)


class StatsController(QObject):
    changed = Signal()
    """Other data replaced the last, whose results no longer hold."""
    relabelled = Signal()
    """Only the labels that the groups are evaluated against have changed."""

    def __init__(self, workspace: Workspace, owner: QObject) -> None:
        super().__init__(owner)
        self.workspace = workspace
        self.runner = Runner(self)
        self.message = Message()
        self.section: OpenSection | None = None
        self.data: StatsData | None = None
        self._known: tuple[tuple, tuple] = ((), ())

    def take(
        self,
        section: OpenSection | None,
        data: StatsData | None,
        groups: tuple = (),
        labels: tuple = (),
    ) -> None:
        """Go on with these data, keeping those earlier results that still hold.

        `groups` and `labels` stand for what is analysed, and for what that is evaluated against.
        """
        earlier, known = self.data, self._known
        self._known = (groups, labels)
        if data is not None and earlier is not None and same_scores(data.adata, earlier.adata):
            if groups == known[0]:
                if labels != known[1]:
                    self.data = copy(earlier)  # a worker may still be using the earlier one
                    self.data.adata, self.data.reference = data.adata, data.reference
                    self.data.results = dict(earlier.results)
                    self.data.results.pop(agreement, None)
                    self.relabelled.emit()
                return
            data.results = earlier.ungrouped_results()
        self.clear()
        self.section, self.data = section, data
        self.changed.emit()

    def clear(self) -> None:
        """Stop the work, and take away the layers that it made."""
        self.runner.cancel()
        self.message.hide()
        if self.section is not None and self.section in self.workspace.sections:
            self.highlight(None)
            self.workspace.views(self.section).focus = None  # it may be off show by now
            self.workspace.unpaint(self.section, *_OURS)
            self.workspace.layers(self.section).remove(Role.CROSSTALK)

    def leave_our_view(self) -> None:
        """Go back to the domains, unless the user has put something else on the tissue."""
        if self.section is not None and self.workspace.view(self.section) in _OURS:
            self.workspace.show(self.section, Role.DOMAINS)

    def run(
        self,
        title: str,
        work: Callable[[StatsData], Any],
        done: Callable[[Any], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Do this instead of whatever is running."""
        if (data := self.data) is None:
            return

        def reporting(progress: Progress) -> Any:
            data.progress = progress
            return work(data)

        def finished(result: object) -> None:
            if self.data is not None and self.data is not data:  # relabelled meanwhile
                self.data.results |= {k: v for k, v in data.results.items() if k is not agreement}
            done(result)

        self.message.hide()
        self.runner.cancel()
        self.runner.queue(Job(title, reporting, finished, failed or self.failed))

    def failed(self, error: Exception) -> None:
        if isinstance(error, NotApplicable):
            self.message.say(str(error))
        else:
            self.message.explain(error)

    def paint(self, role: Role, shown: Labelling | SpotMap) -> None:
        if self.section is not None:
            self.workspace.paint(self.section, role, shown)

    def show_subdomains(self) -> None:
        """Once a worker has found them."""
        if self.data is not None:
            self.paint(Role.SUBDOMAINS, self.data.by_spot(subdomains(self.data)))

    def highlight(self, spots: np.ndarray | None) -> None:
        """Colour only these spots; with none, all of them."""
        if self.section is None or self.section is not self.workspace.current:
            return
        if spots is not None and spots.any():
            if self.workspace.view(self.section) in (Role.IMAGE, Role.SPOTS):
                self.workspace.show_current(Role.DOMAINS)
            self.workspace.adjust(focus=spots, alone=None)
        elif self.workspace.views(self.section).focus is not None:
            self.workspace.adjust(focus=None)
