"""A worker's stage, progress and Cancel."""

from qtpy.QtWidgets import QProgressBar, QSizePolicy, QWidget

from pathlens.gui.widgets.common import button, column, label, row
from pathlens.gui.workers.jobs import Runner, single_shot
from pathlens.utils.progress import Update


class ProgressRow(QWidget):
    """A runner's stage, progress and Cancel; hidden while it is idle."""

    def __init__(self, runner: Runner, delay_ms: int = 0) -> None:
        """It appears once a job has taken `delay_ms`."""
        super().__init__()
        self._delay = single_shot(self, self.show, delay_ms)
        self._runner = runner
        self.stage = label(look="note")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel = button("Cancel", runner.cancel, "Stop, and keep things as they were")
        self.cancel.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.warning = label(look="note")
        self.warning.hide()
        self.setLayout(column(row(column(self.stage, self.bar), self.cancel), self.warning))
        runner.changed.connect(self._sync)
        runner.updated.connect(self._on_update)
        self.hide()
        if runner.busy:  # a dock that opens during the work; later, as it has no parent yet
            single_shot(self, self._sync).start()

    def _sync(self) -> None:
        job, stopping = self._runner.job, self._runner.stopping
        if job is None:
            self._delay.stop()
            self.warning.hide()
            self.hide()
            return
        if self._delay.interval():
            self._delay.start()
        else:
            self.show()
        self.stage.setText("Stopping…" if stopping else f"{job.title}…")
        self.bar.setRange(0, 0)
        self.cancel.setEnabled(job.cancellable and not stopping)

    def _on_update(self, update: Update) -> None:
        if update.warning:
            self.warning.setText(update.note or "")
            self.warning.show()
            return
        self.stage.setText(f"{update.stage}…")
        self.bar.setRange(0, 1000 if update.total else 0)
        if update.total:
            self.bar.setValue(1000 * update.done // update.total)
