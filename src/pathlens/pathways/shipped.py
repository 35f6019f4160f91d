"""The tables inside the package, which scripts/build_pathways.py writes."""

from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parents[1] / "data"
GENES = {"human": "genes_human.tsv.gz", "mouse": "genes_mouse.tsv.gz"}
PATHWAYS = "wikipathways.tsv"
EDGES = "wikipathways_edges.tsv.gz"


def read_shipped(name: str) -> pd.DataFrame:
    """Read one shipped table as text, with empty cells as empty strings."""
    return pd.read_csv(FOLDER / name, sep="\t", dtype=str, na_filter=False)
