import threading

from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job, Runner


def test_a_warning_stands_until_the_work_ends(qtbot):
    def work(progress):
        progress.warn("The CPU is used.")
        progress.report("Encoding")
        seen.wait(30)

    seen, runner = threading.Event(), Runner()
    qtbot.addWidget(row := ProgressRow(runner))
    runner.start(Job("Working", work))
    qtbot.waitUntil(lambda: row.stage.text() == "Encoding…", timeout=30_000)
    assert row.warning.isVisible() and row.warning.text() == "The CPU is used."
    seen.set()
    runner.wait()
    assert row.warning.isHidden()
