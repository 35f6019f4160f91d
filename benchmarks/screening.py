"""Seconds to label and screen a cohort and to score spots, at the usual size and ten times that.

The dock needs a display: on a server, run this under xvfb-run. A number after the script's name
replaces the 3,000 draws.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import anndata
import gseapy
import napari
import networkx as nx
import numpy as np
import pandas as pd
from common import DATA, PATHLENS, TASKS, measure, show
from qtpy.QtWidgets import QFileDialog

import pathlens
from pathlens.gui.subtype.rna_panel import RnaPanel
from pathlens.gui.workspace import Workspace
from pathlens.subtype.communities import find_communities
from pathlens.subtype.labelling import label_cohort
from pathlens.subtype.screening import screen_genes
from pathlens.subtype.signatures import MOFFITT
from pathlens.subtype.spots import score_spots

COHORT = DATA / "pdac/tcga_paad_bulk"
USUAL, LABELS = COHORT / "expression_rsem_3018genes.tsv.gz", COHORT / "labels.tsv"
DRAWS = int(sys.argv[1]) if len(sys.argv) > 1 else 3000


def timed(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def ten_times(path):
    """Ten times the genes, as a whole transcriptome has."""
    table, rng = pd.read_table(USUAL, index_col=0), np.random.default_rng(0)
    noisy = [table * rng.lognormal(0, 0.5, table.shape) for _ in range(9)]
    more = [part.add_suffix(f"_copy{at}", axis=0) for at, part in enumerate(noisy)]
    pd.concat([table, *more]).round(3).to_csv(path, sep="\t")
    return path


def cohort(path, out, panel):
    def in_dock(button):
        with patch.object(QFileDialog, "getSaveFileName", return_value=(str(out / "dock"), "")):
            button.click()
        panel.runner.wait()
        if panel.message.objectName() == "error":
            raise RuntimeError(panel.message.text.text())

    def peer():
        sets = {"basal": list(MOFFITT.basal), "classical": list(MOFFITT.classical)}
        gseapy.ssgsea(pd.read_table(path, index_col=0), sets, min_size=3, outdir=None)

    command = [*PATHLENS, "subtype"]
    options = ["--labels", LABELS, "--label-column", "moffitt", "--draws", DRAWS]
    panel.expression.line.setText(str(path))
    return {
        "label: function": timed(lambda: label_cohort(path)),
        "label: pandas and gseapy": timed(peer),
        "label: command": measure([*command, "label", path, "-o", out / "labels.csv"])["seconds"],
        "label: dock": timed(lambda: in_dock(panel.run_label)),
        "screen: function": timed(lambda: screen_genes(path, LABELS, draws=DRAWS)),
        "screen: command": measure([*command, "screen", path, *options, "-o", out / "cli"])[
            "seconds"
        ],
        "screen: dock": timed(lambda: in_dock(panel.run_screen)),
    }


def communities():
    table = pd.read_table(USUAL, index_col=0).sample(200, random_state=0)
    weights = table.T.corr("spearman").to_numpy() - np.eye(200)
    weights *= weights >= 0.3
    graph = nx.from_numpy_array(weights)
    find_communities(weights)
    theirs = timed(lambda: nx.community.greedy_modularity_communities(graph, "weight"))
    return {
        "1,000 community searches": timed(lambda: [find_communities(weights) for _ in range(1000)]),
        "1,000 community searches: networkx, from one": 1000 * theirs,
    }


def spots(copies):
    one = pathlens.read_section(TASKS[-1].folder)
    adata = anndata.concat([one] * 10 * copies, index_unique="-")
    del adata.obsm["spatial"]
    return {"score_spots, from 4,280 spots": timed(lambda: score_spots(adata))}


if __name__ == "__main__":
    panel = RnaPanel(Workspace.of(napari.Viewer()))
    panel.labels.line.setText(str(LABELS))
    panel.draws.setValue(DRAWS)
    label_cohort(USUAL)  # loads the gene names
    searches = communities()
    with TemporaryDirectory() as name:
        folder = Path(name)
        usual = cohort(USUAL, folder / "usual", panel) | spots(1) | searches
        large = cohort(ten_times(folder / "large.tsv"), folder / "large", panel) | spots(10)
    show("Seconds", pd.DataFrame({"usual": usual, "ten times": large}))
