"""The graph branch: from a batch of spots to pathway embeddings, attention and one embedding."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv, Set2Set

from pathlens.domains.expression import Genes
from pathlens.domains.settings import Settings
from pathlens.domains.topology import Topology

WIDTH = 32
_PRIOR_GENES = 1.0  # a pathway with little evidence is drawn towards no change


class GraphLayer(nn.Module):
    """One round of messages, then batch norm and ReLU, over (nodes, spots, channels)."""

    def __init__(self, n_in: int, n_out: int, settings: Settings, n_genes: int = 0) -> None:
        super().__init__()
        self.kind = settings.convolution
        self.conv = SAGEConv(n_in, n_out, root_weight=self.kind == "sage")
        self.norm = nn.BatchNorm1d(n_out) if settings.batch_norm else None
        terms = 2 if self.kind == "sage" else 1
        self.by_gene = nn.Parameter(torch.zeros(n_genes, terms, n_out)) if n_genes else None

    def forward(self, x: Tensor, graph: Topology) -> Tensor:
        weights = [self.conv.lin_l.weight]
        if self.kind == "sage":
            weights.append(self.conv.lin_r.weight)
        if x.shape[2] > self.conv.out_channels:
            # Aggregation is linear, so it can follow the weights, where there are fewer channels.
            out = self._aggregate(x @ weights[0].T, graph) + self.conv.lin_l.bias
            out = out + x @ weights[1].T if self.kind == "sage" else out
        else:
            terms = torch.cat([self._aggregate(x, graph), x][: len(weights)], dim=2)
            weight = torch.cat(weights, dim=1)
            if self.by_gene is None:
                out = nn.functional.linear(terms, weight, self.conv.lin_l.bias)
            else:
                by_node = self.by_gene.index_select(0, graph.gene) + weight.T
                out = torch.baddbmm(self.conv.lin_l.bias, terms, by_node)
        if self.norm is not None:
            out = self.norm(out.flatten(0, 1)).view_as(out)
        return out.relu_()

    def _aggregate(self, x: Tensor, graph: Topology) -> Tensor:
        if self.kind == "none":
            return x
        return (graph.neighbour_mean if self.kind == "sage" else graph.symmetric_mean) @ x


class SharedSet2Set(Set2Set):
    """Set2Set for every pathway of every spot at once."""

    def forward(self, x: Tensor, graph: Topology) -> Tensor:
        n_spots, width = x.shape[1:]
        state = x.new_zeros(graph.n_pathways, n_spots, 2 * width)
        hidden = None
        nodes = graph.pathway[:, None].expand(-1, n_spots)
        absent = (graph.present == 0)[:, None]
        for _ in range(self.processing_steps):
            with torch.autocast(x.device.type, enabled=False):
                query, hidden = self.lstm(state.view(1, -1, 2 * width).to(self._dtype), hidden)
            query = query.view(-1, n_spots, width).to(x.dtype)
            score = (x * (graph.from_pathways @ query)).sum(2).masked_fill(absent, -1e4)
            peak = score.new_full((graph.n_pathways, n_spots), -1e4)
            peak = peak.scatter_reduce(0, nodes, score.detach(), "amax")
            share = (score - peak[graph.pathway]).clamp_min(-50).exp()
            total = (graph.pathway_sum @ share).clamp_min(1e-9)
            read = graph.pathway_sum @ (x * share[..., None].to(x.dtype)) / total[..., None]
            state = torch.cat([query, read], dim=2)
        return state

    @property
    def _dtype(self) -> torch.dtype:
        return self.lstm.weight_ih_l0.dtype


class PathwayEncoder(nn.Module):
    """Encodes each pathway's graph, and sums the pathways by their attention."""

    def __init__(self, settings: Settings, n_genes: int, n_pathways: int) -> None:
        super().__init__()
        self.settings = settings
        own = n_genes if settings.gene_identity else 0
        self.layers = nn.ModuleList(
            GraphLayer(n_in, n_out, settings, 0 if i else own)
            for i, (n_in, n_out) in enumerate(pairwise((1, *settings.channels)))
        )
        pooled = settings.channels[-1]
        self.pool = SharedSet2Set(pooled, 3) if settings.pooling == "set2set" else None
        pooled *= 1 if self.pool is None else 2
        self.readout = nn.Linear(pooled, WIDTH)
        self.by_pathway = nn.Parameter(torch.zeros(n_pathways, pooled, WIDTH)) if own else None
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
        x = nodes[..., None]
        for i, layer in enumerate(self.layers):
            x = layer(
                nn.functional.dropout(x, self.settings.dropout, self.training) if i else x, graph
            )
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

    def _score(self, pathways: Tensor, nodes: Tensor, genes: Genes, graph: Topology) -> Tensor:
        if self.settings.attention == "free":
            return self.score(pathways)[..., 0]
        if self.settings.attention == "uniform":
            return nodes.new_zeros(pathways.shape[:2])
        # The pathway's log fold change, with learned weights for its genes. They are positive,
        # so attention has the same sign in every run: it rises when the pathway's genes do.
        weight = 2 * self.relevance.sigmoid()
        change = (weight * genes.spread).index_select(0, graph.gene)[:, None] * nodes
        evidence = graph.pathway_sum @ (weight * genes.response).index_select(0, graph.gene)
        return (graph.pathway_sum @ change) / (evidence[:, None] + _PRIOR_GENES)
