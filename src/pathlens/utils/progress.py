"""The one way in which long work reports progress and is cancelled."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pathlens.utils.errors import Cancelled

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Update:
    """How far a long run has come. A `Progress` passes it to its listener.

    Attributes
    ----------
    stage
        What is being done, in words for the user.
    done
        How many of the stage's steps are finished.
    total
        How many steps it has, or 0 if that is not known.
    loss
        The training loss at step `done`.
    preview
        Provisional domain codes, one for each spot, from 0; -1 where there is none.
    note
        A sentence that the user should read, such as how many genes matched.
    values
        A map that is filling in: one number for each tile, NaN where there is none yet.
    warning
        Whether the note holds for the rest of the run, such as that the GPU cannot be used.
    """

    stage: str
    done: int = 0
    total: int = 0
    loss: float | None = None
    preview: np.ndarray | None = None
    note: str | None = None
    values: np.ndarray | None = None
    warning: bool = False


class Progress:
    """Follows a long run, and can cancel it. Pass it to a function as `progress`.

    Parameters
    ----------
    listener
        Called with each `Update`, on the thread that runs the function.
    previews
        Whether the listener has a use for provisional domains, which take time to make.
    """

    def __init__(
        self, listener: Callable[[Update], object] | None = None, *, previews: bool = True
    ) -> None:
        self._listener, self.previews = listener, previews and listener is not None
        self._cancelled = threading.Event()
        self._stage, self._warned = "Starting", set[str]()

    def cancel(self) -> None:
        """Make the run raise `Cancelled` at its next report or check. Safe from any thread."""
        self._cancelled.set()

    def check(self) -> None:
        """Raise `Cancelled` if `cancel` was called."""
        if self._cancelled.is_set():
            raise Cancelled

    def report(
        self,
        stage: str,
        done: int = 0,
        total: int = 0,
        *,
        loss: float | None = None,
        preview: np.ndarray | None = None,
        note: str | None = None,
        values: np.ndarray | None = None,
    ) -> None:
        """Pass an `Update` to the listener.

        Parameters
        ----------
        stage
            What is being done, in words for the user.
        done
            How many of the stage's steps are finished.
        total
            How many steps it has, or 0 if that is not known.
        loss
            The training loss at step `done`.
        preview
            Provisional domain codes, one for each spot, from 0; -1 where there is none.
        note
            A sentence that the user should read, such as how many genes matched.
        values
            A map that is filling in: one number for each tile, NaN where there is none yet.

        Raises
        ------
        Cancelled
            If `cancel` was called.
        """
        self.check()
        self._stage = stage
        if self._listener is not None:
            self._listener(Update(stage, done, total, loss, preview, note, values))

    def warn(self, note: str) -> None:
        """Pass on a note that holds for the rest of the run, unless it was passed on before.

        Parameters
        ----------
        note
            A sentence that the user should read, such as that the GPU cannot be used.
        """
        if self._listener is not None and note not in self._warned:
            self._warned.add(note)
            self._listener(Update(self._stage, note=note, warning=True))
