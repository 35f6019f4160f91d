"""Labelling and the screening's community search, beside gseapy and networkx."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gseapy
import networkx as nx
import numpy as np
import pandas as pd
from common import seconds, show
from inputs import write_bulk

from pathlens import label_cohort
from pathlens.subtype.communities import find_communities
from pathlens.subtype.signatures import MOFFITT


def with_gseapy(path):
    sets = {"basal": list(MOFFITT.basal), "classical": list(MOFFITT.classical)}
    gseapy.ssgsea(pd.read_table(path, index_col=0), sets, min_size=3, outdir=None)


def community_search(path):
    table = pd.read_table(path, index_col=0).sample(200, random_state=0)
    weights = table.T.corr("spearman").to_numpy() - np.eye(200)
    weights *= weights >= 0.3
    find_communities(weights)  # compiles
    ours = seconds(lambda: [find_communities(weights) for _ in range(1000)]) / 1000
    graph = nx.from_numpy_array(weights)
    return ours, seconds(nx.community.greedy_modularity_communities, graph, "weight")


if __name__ == "__main__":
    rows = {}
    with TemporaryDirectory() as name:
        for times in (10, 1):
            write_bulk(path := Path(name) / f"{times}.tsv", times)
            label_cohort(path)  # loads the gene names
            rows[f"label, {3018 * times:,} genes"] = [
                seconds(work, path) for work in (label_cohort, with_gseapy)
            ]
        rows["communities of 200 genes"] = community_search(path)
    table = pd.DataFrame(rows, ["pathlens", "peer"]).T
    show("Seconds", table.assign(ratio=table["peer"] / table["pathlens"]), 4)
