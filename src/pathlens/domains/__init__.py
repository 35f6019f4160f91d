"""The pathway-graph contrastive model (PathCLAST), and the domains found with it."""

import os

# Without huge pages, Linux spends longer mapping each step's large tensors than torch spends
# filling them. Torch reads this once, at its first allocation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Threads that spin for long while they wait make training several times slower beside other work.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
