"""Times the statistics at the breast section's size and ten times that, beside esda and squidpy.

With --accuracy, measures the null on the labelled sections' own spots and regions instead.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd
from common import PATHLENS, TASKS, measure, show

import pathlens
from pathlens.stats import api
from pathlens.stats.study import Study

ESDA_PATHWAYS = 25  # its loop is timed on these, and scaled to all

SQUIDPY = """
import sys, time, anndata, numpy, squidpy
given = numpy.load(sys.argv[1])
data = anndata.AnnData(given["values"], obsm={"spatial": given["xy"]})
squidpy.gr.spatial_neighbors(data, coord_type="grid", n_neighs=6)
took = []
for count in (2, 10, 70):  # the first compiles; the others give the line that leads to 999
    start = time.perf_counter()
    squidpy.gr.spatial_autocorr(data, n_perms=count, n_jobs=int(sys.argv[2]))
    took.append(time.perf_counter() - start)
print(took[1] + (took[2] - took[1]) / 60 * 989)
"""


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def tenfold(adata):
    """Ten copies side by side, without the image."""
    tiled = anndata.concat([adata] * 10, index_unique="_", uns_merge="first")
    place = np.repeat(np.arange(10), adata.n_obs)
    size = 1.02 * np.ptp(adata.obsm["spatial"], axis=0)
    tiled.obsm["spatial"] = tiled.obsm["spatial"] + size * np.column_stack(np.divmod(place, 3))
    tiled.obs = tiled.obs[["domain", "domain_confidence"]]
    record = adata.uns["pathlens"]
    section = record["section"] | {"preview": "", "image_path": ""}
    tiled.uns = {"pathlens": record | {"section": section}}
    return tiled


def functions(adata):
    works = [api.domain_pathways, api.marker_genes, api.pathway_heterogeneity, api.global_moran]
    works += [api.subdomain_moran, api.pathway_crosstalk]
    times = {work.__name__: seconds(work, adata) for work in works}
    pathway = adata.obsm["pathway_attention"].columns[0]
    return times | {"local_moran": seconds(api.local_moran, adata, pathway)}


def peers(adata, folder, squidpy):
    import esda
    from libpysal.weights import DistanceBand

    study = Study(adata)
    weights, few = DistanceBand(study.xy, 1.2 * study.pitch), study.matrix.T[:ESDA_PATHWAYS]
    loop = seconds(lambda: [esda.Moran(values.astype(float), weights) for values in few])
    times = {"pathlens": seconds(api.global_moran, adata)}
    times["esda loop"] = loop * study.matrix.shape[1] / len(few)
    if squidpy:
        np.savez(folder / "values.npz", values=study.matrix, xy=study.xy)
        for jobs in "12":
            command = [squidpy, "-c", SQUIDPY, folder / "values.npz", jobs]
            printed = subprocess.run(command, capture_output=True, check=True).stdout
            times[f"squidpy, n_jobs={jobs}"] = float(printed.split()[-1])
    table = pd.DataFrame({"seconds": times})
    return table.assign(ratio=table["seconds"] / times["pathlens"])


def dock(result):
    """In a process of its own, so that the first click is truly the first."""
    import napari
    from qtpy.QtCore import Qt
    from qtpy.QtTest import QTest

    from pathlens.gui import STATISTICS
    from pathlens.gui.dock import open_dock
    from pathlens.gui.request import Request
    from pathlens.gui.workspace import Workspace

    viewer = napari.Viewer()
    viewer.window.resize(1440, 900)
    opener = Workspace.of(viewer).opener
    opener.open(Request(result))
    while opener.busy:
        QTest.qWait(50)
    shown = open_dock(viewer, STATISTICS)

    def timed(name, action, *arguments):
        QTest.qWait(300)
        print(f"{name}\t{seconds(lambda: (action(*arguments), shown.desk.runner.wait()))}")

    shown.desk.runner.wait()
    page = shown.pages["Moran's I"]
    timed("dock: the Moran's I tab", shown.tabs.setCurrentWidget, page)
    for row, name in enumerate(("first", "second")):
        table = page.table.view
        cell = table.visualRect(page.table.rows.index(row, 0)).center()
        click = (table.viewport(), Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, cell)
        timed(f"dock: {name} click to local map", QTest.mouseClick, *click)
    viewer.close()


def timings(result, squidpy, sizes):
    with TemporaryDirectory() as name:
        folder, columns = Path(name), {}
        if result is None:
            result = folder / "breast.h5ad"
            measure([*PATHLENS, "domains", TASKS[0].folder, "-k", "20", "-o", result])
        adata = pathlens.read_section(result)
        functions(adata)  # imports
        show("Global Moran's I, 999 permutations", peers(adata, folder, squidpy), 2)
        for size in sizes:
            if size == 10:
                adata, result = tenfold(adata), folder / "tenfold.h5ad"
                adata.write_h5ad(result)
            column = functions(adata)
            ran = measure([*PATHLENS, "stats", result, "-o", folder / f"out{size}"])
            column |= {"pathlens stats": ran["seconds"], "pathlens stats, GB": ran["GB"]}
            command = [sys.executable, __file__, "--dock", "--result", result]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            lines = (line.split("\t") for line in printed.splitlines())
            columns[f"{adata.n_obs:,} spots"] = column | {what: float(took) for what, took in lines}
    table = pd.DataFrame(columns)
    show("Seconds", table.assign(growth=table.iloc[:, -1] / table.iloc[:, 0]), 2)


def accuracy():
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "stats"))
    from fields import kinds, rates

    rows = {}
    for task in TASKS:
        study = Study(pathlens.read_section(task.folder), task.labels)
        xy = study.xy / study.pitch
        found = 100 * rates(xy, study.codes, dict(kinds(xy, 300, seed=2)), step=1)
        rows[task.name] = pd.concat([found.iloc[:, :3].max(), found.iloc[:, 3:].mean()])
    title = "Per cent below 0.05: the worst kind of unrelated field, and a step of 1 SD in any kind"
    show(title, pd.DataFrame(rows).T, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--result", type=Path, help="a saved result, instead of fitting one")
    parser.add_argument("--squidpy", metavar="PYTHON", help="a Python that has squidpy")
    parser.add_argument("--usual", action="store_true", help="leave out the tenfold size")
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--dock", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.accuracy:
        accuracy()
    elif given.dock:
        dock(given.result)
    else:
        timings(given.result, given.squidpy, (1,) if given.usual else (1, 10))
