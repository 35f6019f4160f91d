"""Seconds for the breast section through the command, the functions and the dock.

The dock needs a display: on a server, run this under xvfb-run.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from common import PATHLENS, TASKS, measure, show

TASK = TASKS[0]


def commands(folder):
    def domains(source, name, *options):
        command = [*PATHLENS, "domains", source, "--device", "cpu", "-o", folder / f"{name}.h5ad"]
        return measure([*command, "-k", TASK.k, *options], folder / f"{name}-cache")["seconds"]

    yield "command: --help", measure([*PATHLENS, "--help"])["seconds"]
    yield "command: fit", domains(TASK.folder, "fit", "--save-model", folder / "model")
    yield "command: apply", domains(TASK.folder, "apply", "--model", folder / "model")
    yield "command: recut", domains(folder / "fit.h5ad", "recut", "--recut")


def functions(folder):
    import pathlens
    import pathlens.domains.run
    from pathlens.domains.settings import PRESETS
    from pathlens.errors import Cancelled

    def timed(name, work):
        os.environ["PATHLENS_CACHE"] = str(folder / name)
        start = perf_counter()
        work()
        return f"function: {name}", perf_counter() - start

    adata = pathlens.read_section(TASK.folder)
    yield timed("read", lambda: pathlens.read_section(TASK.folder))
    yield timed("fit", lambda: pathlens.find_domains(adata, TASK.k, device="cpu"))
    yield timed(
        "apply", lambda: pathlens.find_domains(adata, TASK.k, device="cpu", model=folder / "model")
    )
    for k in (7, 20, 60):
        yield timed(f"recut to {k}", lambda k=k: pathlens.recut_domains(adata, k))
    yield timed("write", lambda: pathlens.write_result(adata, folder / "written.h5ad"))

    stamps, paper = [], PRESETS["paper"]

    def watch(update):
        if update.loss is not None:
            stamps.append(perf_counter())
        if len(stamps) == 6:
            raise Cancelled

    with suppress(Cancelled):
        pathlens.find_domains(adata, preset=paper, device="cpu", progress=pathlens.Progress(watch))
    yield "paper preset, for each spot and epoch", np.diff(stamps).mean() / paper.batch_size


def dock(wait):
    """Open the section, press the button `wait` seconds later, and print what the user waits."""
    import napari
    from qtpy.QtCore import QTimer

    from pathlens.gui import MAIN_DOCK, PLUGIN
    from pathlens.gui.app import start

    viewer = napari.Viewer()
    start(viewer, TASK.folder)
    main = viewer.window.add_plugin_dock_widget(PLUGIN, MAIN_DOCK)[1]
    analyst, marks = main.workspace.analyst, {}

    def press():
        marks["click"] = perf_counter()
        main.domains.count.setValue(TASK.k)
        main.domains.run.click()

    def update(update):
        if update.preview is not None:
            marks["preview"] = perf_counter()

    def finish():
        if not analyst.busy:
            print(marks["preview"] - marks["click"], perf_counter() - marks["click"])
            QTimer.singleShot(0, viewer.close)

    main.workspace.opener.opened.connect(lambda _: QTimer.singleShot(int(1000 * wait), press))
    analyst.updated.connect(update)
    analyst.changed.connect(finish)
    napari.run()


def docks(folder):
    for wait in (0, 5):
        environment = os.environ | {"PATHLENS_CACHE": str(folder / f"dock{wait}")}
        printed = subprocess.check_output([sys.executable, __file__, str(wait)], env=environment)
        for name, seconds in zip(("preview", "result"), printed.split(), strict=True):
            yield f"dock: {name}, pressed {wait} s after opening", float(seconds)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        dock(float(sys.argv[1]))
    else:
        with TemporaryDirectory() as name:
            times = pd.Series(
                dict(row for part in (commands, docks, functions) for row in part(Path(name)))
            )
        show(
            "Speed",
            pd.DataFrame(
                {"seconds": times, "share of the command's fit": times / times["command: fit"]}
            ),
        )
