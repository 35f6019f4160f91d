"""Times every export through the function, the command and the dock.

    xvfb-run -a python benchmarks/exports.py RESULT.h5ad   # a result as it is, and ten times it
    python benchmarks/exports.py RESULT.h5ad --large       # 500,000 bins and 200,000 tiles

Seconds are wall time, or with --cpu the process's own (functions only).
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd
from common import PATHLENS, measure, show
from scipy.ndimage import gaussian_filter

import pathlens
from pathlens.io.exports import FORMATS, export_result
from pathlens.io.slides import read_slide, with_tiles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for its made-up data


def named(folder, kind):
    return folder / f"{kind}{FORMATS[kind].suffixes[0]}"


def tenfold(adata):
    """Ten copies side by side, on the one image."""
    copies = [adata.copy() for _ in range(10)]
    size = 1.05 * np.ptp(adata.obsm["spatial"], axis=0)
    for number, copy in enumerate(copies):
        copy.obsm["spatial"] = adata.obsm["spatial"] + size * divmod(number, 5)
    large = anndata.concat(copies, index_unique="_")
    large.uns = adata.uns
    return large


def with_made_up_maps(adata):
    """Twelve domains in patches with ragged edges, and a confidence for each bin or tile."""
    rng, cells = np.random.default_rng(0), adata.obs[["array_row", "array_col"]].to_numpy()
    noise = rng.normal(size=(12, *cells.max(axis=0) + 1)).astype(np.float32)
    fields = (gaussian_filter(noise, (0, 12, 12)) + 0.002 * noise)[:, cells[:, 0], cells[:, 1]]
    adata.obs["domain"] = pd.Categorical.from_codes(fields.argmax(0), list("ABCDEFGHIJKL"))
    adata.obs["domain_confidence"] = rng.random(adata.n_obs)
    return adata


def bins(rows, columns):
    import synthetic

    adata = synthetic.visium_hd(rows, columns, 3, microns_per_pixel=0.27)
    return with_made_up_maps(adata)


def tiles(folder, rows, columns):
    from slides import write_huge_slide

    shape = (80_000, 100_000)
    path = write_huge_slide(folder / "slide.tif", shape, (0, shape[0], 0, shape[1]))
    cells = np.mgrid[:columns, :rows].reshape(2, -1).T
    return with_made_up_maps(with_tiles(read_slide(path), (cells + 0.5) * 200, cells, 100))


def by_function(adata, folder, clock):
    seconds = {}
    for kind in FORMATS:
        start = clock()
        export_result(adata, named(folder, kind), loupe=kind == "loupe", overwrite=True)
        seconds[kind] = clock() - start
    return seconds


def by_command(result, folder):
    command = [*PATHLENS, "export", result, "--overwrite", "-o"]
    return {
        kind: measure([*command, named(folder, kind), *["--loupe"] * (kind == "loupe")])["seconds"]
        for kind in FORMATS
    }


def by_dock(result, folder):
    import napari
    from qtpy.QtCore import QTimer

    from pathlens.gui import REVIEW, dialogs
    from pathlens.gui.dock import open_dock
    from pathlens.gui.request import Request

    viewer = napari.Viewer()
    dock = open_dock(viewer, REVIEW)
    dock.workspace.opener.open(Request(result))
    dock.workspace.opener.wait()
    page, seconds, stalls, ticks = dock.open_page("Export"), {}, {}, []
    (timer := QTimer()).timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(5)
    dialogs.ask_where = lambda *_: (named(folder, page.kind), True)
    for kind in FORMATS:
        page.formats[kind].click()
        napari.qt.get_qapp().processEvents()
        ticks[:] = [time.perf_counter()]
        page.run.click()
        page.runner.wait()
        seconds[kind] = time.perf_counter() - ticks[0]
        stalls[kind] = np.diff([*ticks, time.perf_counter()]).max()
        if not page.message.text.text().startswith("Exported"):
            raise RuntimeError(page.message.text.text())
    viewer.close()
    return seconds, stalls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    adata, rows = pathlens.read_section(options.result), {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        by_function(adata, folder, clock)  # imports are timed with the command
        if options.large:
            rows["50,000 bins"] = by_function(bins(200, 250), folder, clock)
            rows["500,000 bins"] = by_function(bins(625, 800), folder, clock)
            rows["20,000 tiles"] = by_function(tiles(folder, 125, 160), folder, clock)
            rows["200,000 tiles"] = by_function(tiles(folder, 400, 500), folder, clock)
        else:
            rows["function"] = by_function(adata, folder, clock)
            rows["function, ten times"] = by_function(tenfold(adata), folder, clock)
        if not (options.large or options.cpu):
            rows["command"] = by_command(options.result, folder)
            rows["dock"], rows["dock, longest stall"] = by_dock(options.result, folder)
    show("Seconds for each export", pd.DataFrame(rows).T, 2)


if __name__ == "__main__":
    main()
