"""Time the docks on slides: opening, a click, and the longest stall of the window during work.

Run it on a screen, or under `xvfb-run -a -s "-screen 0 1440x900x24"`.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import h5py
import napari
import numpy as np
from common import DATA
from qtpy.QtCore import QEventLoop, QThreadPool, QTimer

from pathlens.gui import MAIN_DOCK, SUBTYPE
from pathlens.gui.app import start
from pathlens.gui.dock import open_dock
from pathlens.gui.request import Request
from pathlens.gui.tile_work import TileWork
from pathlens.gui.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


def timed(what, work):
    """Print the wall and CPU seconds, and the main thread's longest stretch between events."""
    ticks = [time.thread_time()]
    timer = QTimer(interval=5, timeout=lambda: ticks.append(time.thread_time()))
    timer.start()
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    stall = max(b - a for a, b in zip(ticks, [*ticks[1:], time.thread_time()], strict=True))
    timer.stop()
    print(f"| {what} | {wall:.2f} | {cpu:.2f} | {stall:.2f} |", flush=True)


def rest():
    loop = QEventLoop()
    QTimer.singleShot(300, loop.quit)
    loop.exec()
    QThreadPool.globalInstance().waitForDone()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the practice demo")
    quick = parser.parse_args().quick
    viewer = napari.Viewer()
    workspace = Workspace.of(viewer)

    def show(path):
        workspace.opener.open(Request(path))
        workspace.opener.wait()
        viewer.screenshot(flash=False)

    def take(features):
        work = TileWork(workspace, workspace)
        work.import_features(workspace.current, features, "uni", lambda: None, print)
        workspace.analyst.wait()

    def practise():
        dock = open_dock(viewer, SUBTYPE)
        dock.run_practice()
        for runner in (dock.models.trainer, workspace.opener, workspace.analyst):
            runner.wait()

    print("| Step | Seconds | CPU seconds | Longest stall |\n| --- | --- | --- | --- |")
    timed("Open the Domains dock and the inspector", lambda: start(viewer))
    timed("Their imports in the background", rest)
    biopsy = DATA / "slides" / "pdac_biopsy_0.5044mpp.tif"
    timed("Show a biopsy of 14,336 x 14,336 pixels", lambda: show(biopsy))
    with tempfile.TemporaryDirectory() as folder:
        from slides import write_huge_slide

        os.environ["PATHLENS_CACHE"] = folder
        shape, tissue = (80_000, 100_000), (20_000, 60_000, 20_000, 80_000)
        huge = write_huge_slide(Path(folder) / "huge.tif", shape, tissue)
        timed("Show a slide of 100,000 x 80,000 pixels", lambda: show(huge))
        corners = np.mgrid[:99_000:224, :79_000:224].reshape(2, -1).T
        with h5py.File(features := Path(folder) / "features.h5", "w") as file:
            file["coords"] = corners
            file["features"] = np.random.default_rng(0).random((len(corners), 64), np.float32)
        timed(f"Import {len(corners):,} tiles onto it", lambda: take(features))
        timed("Open the Subtype dock", lambda: open_dock(viewer, SUBTYPE))
        if not quick:
            timed("The practice demo, to its call", practise)
            for tile in (10, 20):
                rest()
                timed(f"Click tile {tile}, drawing aside", lambda tile=tile: workspace.pick(tile))
            domains = open_dock(viewer, MAIN_DOCK).domains
            timed("Find its domains", lambda: (domains.find_domains(), workspace.analyst.wait()))
        rest()


if __name__ == "__main__":
    main()
