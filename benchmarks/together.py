"""ARI of the two DLPFC sections fitted together, against each fitted alone."""

import pandas as pd
from common import TASKS, show
from sklearn.metrics import adjusted_rand_score

import pathlens

CORTEX = TASKS[2:4]


def pooled(sections):
    pairs = [
        task.labels.align(adata.obs["domain"].astype(str), join="inner")
        for task, adata in zip(CORTEX, sections, strict=True)
    ]
    return adjusted_rand_score(*map(pd.concat, zip(*pairs, strict=True)))


def scores(seed):
    sections = [pathlens.read_section(task.folder) for task in CORTEX]
    alone = []
    for task, adata in zip(CORTEX, sections, strict=True):
        pathlens.find_domains(adata, task.k, seed=seed)
        alone.append(task.score(adata.obs["domain"])["ARI"])
    pathlens.find_domains(sections, CORTEX[0].k, seed=seed)
    return {"alone, mean": sum(alone) / 2, "together, pooled": pooled(sections)}


if __name__ == "__main__":
    table = pd.DataFrame({f"seed {seed}": scores(seed) for seed in range(3)})
    show("ARI", table.assign(mean=table.mean(axis=1)))
