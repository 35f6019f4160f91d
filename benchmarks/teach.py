"""Extending annotations and comparing regions.

python benchmarks/teach.py accuracy RESULTS   # RESULTS/<section>.h5ad are made if missing
xvfb-run python benchmarks/teach.py speed RESULTS
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from anndata import concat
from common import PATHLENS, TASKS, measure, show, with_means
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, recall_score, roc_auc_score

import pathlens
from pathlens.io.frame import spots_um
from pathlens.review.annotations import label_spots
from pathlens.review.compare import compare_regions
from pathlens.review.extend import extend_annotations
from pathlens.review.extend_doubt import confidence, most_useful
from pathlens.review.extend_model import Spread
from pathlens.review.extend_tissue import Tissue

SEEDS = range(5000, 5020)  # none of these draws was used to fit or choose anything
QUIET = pathlens.Progress()


def result_of(task, folder):
    path = folder / f"{task.section}.h5ad"
    if not path.exists():
        pathlens.find_domains(adata := pathlens.read_section(task.folder))
        pathlens.write_result(adata, path)
    return pathlens.read_section(path)


def scattered(truth, seed, each=10):
    rng, marks = np.random.default_rng(seed), np.full(len(truth), -1)
    for code in range(truth.max() + 1):
        marks[rng.permutation(np.flatnonzero(truth == code))[:each]] = code
    return marks


def drawn(truth, seed, xy):
    """One to three discs in each class, of 0.2 to 0.7 mm radius, cut to the class's borders."""
    rng, marks = np.random.default_rng(seed), np.full(len(truth), -1)
    for code in range(truth.max() + 1):
        for centre in rng.choice(xy[truth == code], rng.integers(1, 4)):
            marks[(truth == code) & (np.hypot(*(xy - centre).T) < rng.uniform(200, 700))] = code
    return marks


def scores(tissue, truth, marks):
    rest = (truth >= 0) & (marks < 0)
    spread = Spread(tissue, marks, QUIET)
    found, sure = spread.scores.argmax(axis=1)[rest], confidence(spread)[rest]
    plain = LogisticRegression(max_iter=500).fit(4 * tissue.own[marks >= 0], marks[marks >= 0])
    right = found == truth[rest]
    return {
        "ARI": adjusted_rand_score(truth[rest], found),
        "ARI, regression": adjusted_rand_score(truth[rest], plain.predict(4 * tissue.own[rest])),
        "recall": recall_score(truth[rest], found, labels=np.unique(truth[rest]), average="macro"),
        "right": right.mean(),
        "confidence": sure.mean(),
        "AUC of confidence": roc_auc_score(right, sure),
    }


def after_asking(tissue, truth, seed, guided, more=15):
    """From three marks a class, add more one at a time. Marked spots are not scored."""
    marks, rng = scattered(truth, seed, 3), np.random.default_rng(seed)
    for _ in range(more):
        asked = rng.permutation(np.flatnonzero(marks < 0))
        if guided:
            asked = [*most_useful(Spread(tissue, marks, QUIET), 5), *asked]
        spot = next(spot for spot in asked if truth[spot] >= 0)
        marks[spot] = truth[spot]
    return scores(tissue, truth, marks)["ARI"]


def accuracy(folder):
    rows = {}
    for task in TASKS:
        adata = result_of(task, folder)
        truth = pd.Categorical(task.labels.reindex(adata.obs_names)).codes.astype(int)
        tissue, xy = Tissue.of(adata, QUIET), spots_um(adata)
        del adata.obsm["X_pathlens"]
        few = SEEDS[:10]
        ways = {
            "ten a class": (tissue, [scattered(truth, seed) for seed in SEEDS]),
            "ten, no domains": (Tissue.of(adata, QUIET), [scattered(truth, s) for s in few]),
            "two a class": (tissue, [scattered(truth, seed, 2) for seed in few]),
            "drawn": (tissue, [drawn(truth, seed, xy) for seed in few]),
        }
        rows[task.name] = row = {}
        for way, (known, draws) in ways.items():
            table = pd.DataFrame([scores(known, truth, marks) for marks in draws])
            row |= {(way, name): value for name, value in table.mean().items()}
            row[way, "SD of ARI"] = table["ARI"].std()
        for guided in (False, True):
            found = [after_asking(tissue, truth, seed, guided) for seed in SEEDS[:6]]
            row["15 more marks", "ARI, as asked" if guided else "ARI, at random"] = np.mean(found)
    show("Extension", with_means(pd.DataFrame(rows)))


def enlarged(adata, times):
    """Copies side by side."""
    parts = [adata.copy() for _ in range(times)]
    for at, part in enumerate(parts):
        part.obsm["spatial"] = adata.obsm["spatial"] + (at * np.ptp(adata.obsm["spatial"]), 0)
    return concat(parts, index_unique="-", uns_merge="first")


def timed(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def in_dock(path):
    import napari

    from pathlens.gui import REVIEW
    from pathlens.gui.dock import open_dock
    from pathlens.gui.request import Request

    viewer = napari.Viewer()
    dock = open_dock(viewer, REVIEW)
    dock.workspace.opener.open(Request(path))
    dock.workspace.opener.wait()
    for name in ("Teach", "Compare"):
        page = dock.open_page(name)
        while not page.run.isEnabled():
            napari.qt.get_qapp().processEvents()
        yield timed(lambda page=page: (page.run.click(), page.runner.wait()))
    dock.workspace.current.unsaved = False
    viewer.close()


def speed(folder, sizes=(1, 10)):
    task, rows = TASKS[1], {}
    for times in sizes:
        adata = result_of(task, folder)
        truth = pd.Categorical(task.labels.reindex(adata.obs_names))
        marks = pd.Categorical.from_codes(scattered(truth.codes, 0), truth.categories)
        adata = enlarged(adata, times) if times > 1 else adata
        label_spots(adata, pd.Series(marks).reindex(range(adata.n_obs)))
        first = truth.categories[0]
        with TemporaryDirectory() as name:
            pathlens.write_result(adata, path := Path(name) / "in.h5ad")
            commands = (
                [*PATHLENS, "extend", path, "-o", path.with_name("out.h5ad")],
                [*PATHLENS, "compare", path, first, "-o", name],
            )
            rows[f"{adata.n_obs:,} spots"] = pd.DataFrame(
                {
                    "function": [
                        timed(lambda adata=adata: extend_annotations(adata)),
                        timed(lambda adata=adata, first=first: compare_regions(adata, first)),
                    ],
                    "command": [measure(command)["seconds"] for command in commands],
                    "dock": list(in_dock(path)),
                },
                ["extend", "compare"],
            ).stack()
    table = pd.DataFrame(rows)
    show("Seconds", table.assign(ratio=table.iloc[:, -1] / table.iloc[:, 0]))


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed}[sys.argv[1]](Path(sys.argv[2]))
