"""Time annotating, correcting, importing and saving, as functions and in the Review dock.

    xvfb-run -a python benchmarks/annotating.py [--bins 5000 50000 500000] [--no-dock]

The sections are made-up grids of bins. `busiest` is the most processor time that the window's
thread used without returning to its event loop, with the canvas's own drawing turned off.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import shapely

import pathlens
from pathlens.review import annotations, autosave, edits
from pathlens.review.importing import import_annotations

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


def section(bins, folder):
    """A saved result, and files of 30 regions, of a cell for every ten bins, and of labels."""
    import synthetic
    from review.reviewed import result

    side = round(bins**0.5)
    adata = result(synthetic.visium_hd(side, side, 9, image=False))
    pathlens.write_result(adata, folder / "result.h5ad")
    xy, rng = adata.obsm["spatial"], np.random.default_rng(0)
    turn, reach = np.linspace(0, 2 * np.pi, 120, endpoint=False), np.ptp(xy) / 12
    blob = np.column_stack([np.cos(turn), np.sin(turn)]) * (1 + 0.3 * np.sin(5 * turn))[:, None]
    for name, count, outline in (
        ("regions", 30, blob * reach),
        ("cells", bins // 10, blob[::5] * 3),
    ):
        features = [
            {
                "geometry": shapely.Polygon(outline + xy[spot]).__geo_interface__,
                "properties": {"classification": f"Class {spot % 5}"},
            }
            for spot in rng.choice(len(xy), count)
        ]
        (folder / f"{name}.geojson").write_text(json.dumps(features))
    adata.obs[["band"]].to_csv(folder / "labels.csv")
    return adata, shapely.Polygon(blob * reach + xy.mean(axis=0))


def steps(folder, outline):
    return {
        "draw a region": partial(annotations.annotate, where=outline, name="A"),
        "rename a domain": partial(edits.edit_domain, name="1", rename="Tumour"),
        "reassign spots": partial(edits.reassign_spots, where=outline, name="3"),
        "split a domain": partial(edits.split_domain, name="Tumour"),
        "import labels": partial(import_annotations, path=folder / "labels.csv"),
        "import 30 regions": partial(import_annotations, path=folder / "regions.geojson"),
        "import cells": partial(import_annotations, path=folder / "cells.geojson"),
        "draw over all that": partial(annotations.annotate, where=outline, name="B"),
    }


def timed(work):
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return f"{time.perf_counter() - wall:7.3f} s {time.process_time() - processor:7.3f} s CPU"


def as_functions(adata, folder, outline):
    for name, step in steps(folder, outline).items():
        print(f"  function  {name:20}", timed(partial(step, adata)))
    path = autosave.new_autosave(adata)
    took = timed(partial(autosave.write_autosave, adata, path))
    print(f"  function  {'autosave':20}", took, f"{path.stat().st_size / 1e6:.1f} MB")
    path.unlink()
    print(
        f"  function  {'save':20}", timed(partial(pathlens.write_result, adata, folder / "b.h5ad"))
    )


def in_the_dock(folder, outline):
    import napari
    from qtpy.QtCore import QEventLoop, QThreadPool, QTimer

    from pathlens.gui import REVIEW
    from pathlens.gui.dock import open_dock
    from pathlens.gui.request import Request

    viewer = napari.Viewer()
    workspace = open_dock(viewer, REVIEW).workspace
    workspace.window.centralWidget().setUpdatesEnabled(False)
    QThreadPool.globalInstance().waitForDone()

    def report(name, start):
        loop, timer, ticks = QEventLoop(), QTimer(), [time.thread_time()]

        def tick():
            ticks.append(time.thread_time())
            if not (workspace.opener.busy or workspace.editor.busy or workspace.drawings.busy):
                loop.quit()

        timer.timeout.connect(tick)
        timer.start(2)
        took = timed(lambda: (start(), loop.exec()))
        timer.stop()
        print(f"  dock      {name:20}", took, f"busiest {1000 * np.diff(ticks).max():.0f} ms")
        workspace.keeper.autosaver.wait()

    report("open", partial(workspace.opener.open, Request(folder / "result.h5ad")))
    for name, step in steps(folder, outline).items():
        report(name, partial(workspace.editor.edit, workspace.current, name, step))
    report("undo", workspace.editor.undo)
    report("save", partial(workspace.keeper.save, workspace.current))
    viewer.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bins", type=int, nargs="+", default=[5000, 50_000, 500_000])
    parser.add_argument("--no-dock", action="store_true")
    options = parser.parse_args()
    for bins in options.bins:
        with tempfile.TemporaryDirectory() as place:
            folder = Path(place)
            os.environ["PATHLENS_CACHE"] = str(folder / "cache")
            adata, outline = section(bins, folder)
            print(f"{adata.n_obs:,} bins, {bins // 10:,} cells")
            as_functions(adata, folder, outline)
            if not options.no_dock:
                in_the_dock(folder, outline)


if __name__ == "__main__":
    main()
