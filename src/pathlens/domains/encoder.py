"""The graph branch: from a batch of spots to pathway embeddings, attention and one embedding."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from pathlens.domains.expression import Genes
from pathlens.domains.layers import Convolutions, Set2Set
from pathlens.domains.settings import Settings
from pathlens.domains.topology import Topology

WIDTH = 32
_PRIOR_GENES = 1.0  # a pathway with little evidence is drawn towards no change


class PathwayEncoder(nn.Module):
    """Encodes each pathway's graph, and sums the pathways by their attention."""

    def __init__(self, settings: Settings, n_genes: int, n_pathways: int) -> None:
        super().__init__()
        self.settings = settings
        self.convolutions = Convolutions(settings, n_genes)
        pooled = settings.second_layer or settings.first_layer
        self.pool = Set2Set(pooled) if settings.pooling == "set2set" else None
        pooled *= 1 if self.pool is None else 2
        self.readout = nn.Linear(pooled, WIDTH)
        self.by_pathway = None
        if settings.gene_identity:
            self.by_pathway = nn.Parameter(torch.zeros(n_pathways, pooled, WIDTH))
        if settings.attention == "free":
            self.score = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 1))
        elif settings.attention == "anchored":
            self.relevance = nn.Parameter(torch.zeros(n_genes))

    def forward(self, genes: Genes, graph: Topology) -> tuple[Tensor, Tensor]:
        """The embedding (spots, 32) and the attention (spots, pathways)."""
        pathways, attention = self.parts(genes, graph)
        return (pathways * attention[..., None]).sum(0), attention.T

    def parts(self, genes: Genes, graph: Topology) -> tuple[Tensor, Tensor]:
        """Pathway embeddings (pathways, spots, 32) and attention (pathways, spots)."""
        nodes = genes.z.T.contiguous().index_select(0, graph.gene)
        x = self.convolutions(nodes, graph)
        if self.pool is None:
            x = (graph.pathway_sum @ x) / graph.sizes.clamp_min(1)[:, None, None]
        else:
            x = self.pool(x, graph)
        if self.by_pathway is None:
            pathways = self.readout(x)
        else:
            pathways = torch.baddbmm(self.readout.bias, x, self.by_pathway + self.readout.weight.T)
        score = self._score(pathways, nodes, genes, graph)
        return pathways, score.masked_fill((graph.sizes == 0)[:, None], -1e4).softmax(0)

    def gene_weights(self) -> Tensor:
        """How much each gene counts in anchored attention: from 0 to 2, and 1 at the start."""
        return 2 * self.relevance.sigmoid()

    def _score(self, pathways: Tensor, nodes: Tensor, genes: Genes, graph: Topology) -> Tensor:
        if self.settings.attention == "free":
            return self.score(pathways)[..., 0]
        if self.settings.attention == "uniform":
            return nodes.new_zeros(pathways.shape[:2])
        # The pathway's log fold change, with learned weights for its genes. They are positive,
        # so attention has the same sign in every run: it rises when the pathway's genes do.
        weight = self.gene_weights()
        change = (weight * genes.spread).index_select(0, graph.gene)[:, None] * nodes
        evidence = graph.pathway_sum @ (weight * genes.response).index_select(0, graph.gene)
        return (graph.pathway_sum @ change) / (evidence[:, None] + _PRIOR_GENES)
