"""From an embedding to domains: mixtures, their consensus, and spatial refinement."""

from __future__ import annotations

import math

import numpy as np
import torch
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import one_hot

from pathlens.domains import mixture
from pathlens.domains.neighbours import Neighbours
from pathlens.domains.settings import Settings
from pathlens.progress import Progress

_LANDMARKS = 2000


def cluster(
    embedding: Tensor,
    neighbours: Neighbours,
    k: int,
    settings: Settings,
    seed: int,
    progress: Progress,
) -> Tensor:
    x = embedding - embedding.mean(0)
    generator = torch.Generator().manual_seed(seed)
    fine = min(math.ceil(1.5 * k), len(x))
    members = mixture.kmeans(x, fine, settings.mixtures, generator)
    members = mixture.fit(x, members, neighbours, settings.spatial_prior, 20, progress)
    support = _consensus(members, k)
    return neighbours.blend(neighbours.blend(one_hot(support.argmax(1), k).float(), 6 / 7), 6 / 7)


def _consensus(members: Tensor, k: int) -> Tensor:
    votes = members.flatten(1)
    landmarks = votes[np.linspace(0, len(votes) - 1, min(len(votes), _LANDMARKS)).astype(int)]
    apart = (1 - landmarks @ landmarks.T / members.shape[1]).clamp_min(0).numpy()
    groups = cut_tree(linkage(squareform(apart, checks=False), "average"), k)[:, 0]
    hard = one_hot(torch.from_numpy(groups), k).float()
    return votes @ (landmarks.T @ hard / hard.sum(0))


def suggest_domains(embedding: Tensor, neighbours: Neighbours) -> int:
    return 7
