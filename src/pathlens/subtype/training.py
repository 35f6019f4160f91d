"""The training loop. It needs only torch and numpy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from pathlens.subtype.network import Ensemble
from pathlens.utils.optimiser import Adam

Split = tuple[np.ndarray, np.ndarray]
"""The bags to learn from, and those that are held out."""
_AT_ONCE = 4096  # tiles in one pass without gradients
_SAMPLE = 8192  # tiles that stand for a training set
_TEMPERATURES = (1, 2, 4, 8)


@dataclass(frozen=True)
class SubtypeSettings:
    """The H&E subtype model's network, and how it is trained and measured.

    Parameters
    ----------
    hidden
        The width of each of the two hidden layers.
    graph_weight
        The weight of the graph loss gᵀLg beside the cross-entropy.
    epochs
        The most that are trained. The one with the best validation loss is kept.
    patience
        Training stops after this many epochs without a better validation loss.
    learning_rate
        Adam's.
    weight_decay
        Adam's.
    steps_per_epoch
        The fewest steps in an epoch. Batches grow with the training set, up to 256 slides or
        spots, and then the steps do.
    tiles_per_step
        Drawn afresh from each slide at each step.
    folds
        Of the cross-validation that measures the model.
    members
        The folds inside each training fold. Each validates one member of the ensemble.
    """

    hidden: int = 256
    graph_weight: float = 1.0
    epochs: int = 30
    patience: int = 8
    learning_rate: float = 3e-4
    weight_decay: float = 1e-4
    steps_per_epoch: int = 8
    tiles_per_step: int = 32
    folds: int = 5
    members: int = 3


@dataclass(frozen=True, eq=False)
class Bags:
    """Labelled sets of tiles: slides, or single patches of a section."""

    tiles: Tensor
    """All tiles' features, bag after bag."""
    sizes: np.ndarray
    targets: np.ndarray
    """The probability of the first class: 0 or 1 for a slide."""
    weights: np.ndarray
    """A patient's slides share a weight of 1."""

    @property
    def labels(self) -> np.ndarray:
        return self.targets > 0.5

    @property
    def single(self) -> bool:
        """Whether every bag is one tile."""
        return len(self.tiles) == len(self.sizes)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def averaged(self) -> Bags:
        """Each bag as one tile, the mean of its own."""
        if self.single:
            return self
        means = torch.stack([bag.mean(0) for bag in self.tiles.split(self.sizes.tolist())])
        return replace(self, tiles=means, sizes=np.ones_like(self.sizes))

    def places(self, bags: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Where `count` tiles of each bag are, spread evenly over it from a random start."""
        count = min(count, self.sizes.max())
        steps = (np.arange(count) + random.random((*bags.shape, 1))) / count
        return self.starts[bags][..., None] + (steps * self.sizes[bags][..., None]).astype(int)

    def sample(self, bags: np.ndarray) -> Tensor:
        """A bounded number of tiles from these bags, on the CPU."""
        bags = bags[:: math.ceil(len(bags) / _SAMPLE)]
        places = self.places(bags, _SAMPLE // len(bags), np.random.default_rng(0))
        return self.tiles[np.unique(places)].cpu()

    def balanced(self, bags: np.ndarray) -> np.ndarray:
        """Weights that sum to 1, and to the same in both classes."""
        weights, labels = self.weights[bags], self.labels[bags].astype(int)
        weights = weights / np.bincount(labels, weights)[labels]
        return weights / weights.sum()


def fit(
    bags: Bags,
    splits: Sequence[Split],
    laplacian: np.ndarray,
    settings: SubtypeSettings,
    seed: int,
    on_epoch: Callable[[int, float], None],
) -> Ensemble:
    """Train one member on each split, and keep the epoch with the best validation loss.

    The loss is cross-entropy plus `graph_weight` times gᵀLg, where g is a bag's mean latents.
    No bag outside the splits is read.
    """
    device, random = bags.tiles.device, np.random.default_rng(seed)
    known = np.concatenate([held for _, held in splits])
    network = Ensemble(len(splits), bags.tiles.shape[1], settings.hidden, len(laplacian))
    penalty = torch.tensor(settings.graph_weight * laplacian, dtype=torch.float32)
    sample = bags.sample(known)
    network.start(sample, penalty, torch.Generator().manual_seed(seed))
    if bags.single:  # to pick a few telling tiles out of a slide, it has to start bent
        network.straighten(sample)
    network.to(device)
    rates = {name: settings.learning_rate for name, _ in network.named_parameters()}
    optimiser = Adam(network, rates, settings.weight_decay, decoupled=False)

    def tensor(values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    penalty, targets = penalty.to(device), tensor(bags.targets)
    size = max(len(train) for train, _ in splits)
    batch = int(np.clip(size / settings.steps_per_epoch, 32 if bags.single else 4, 256))
    shape = (max(settings.steps_per_epoch, size // batch), batch)
    held, weights = _side_by_side([held for _, held in splits], bags)
    validation = bags.places(held, 2 * settings.tiles_per_step, random)
    best, best_epoch, state = math.inf, 0, {}
    for epoch in range(settings.epochs):
        drawn = np.stack([random.choice(own, shape, p=bags.balanced(own)) for own, _ in splits], 1)
        places = torch.as_tensor(bags.places(drawn, settings.tiles_per_step, random), device=device)
        for place, target in zip(places, targets[drawn], strict=True):
            scores, latents = network(bags.tiles[place])
            roughness = ((latents @ penalty) * latents).sum(-1).mean()
            network.zero_grad()
            (len(splits) * (cross_entropy(scores, target) + roughness)).backward()
            optimiser.step()
        with torch.no_grad():
            parts = np.array_split(validation, math.ceil(validation[0].size / _AT_ONCE), axis=1)
            scores = torch.cat([network(bags.tiles[part])[0] for part in parts], 1)
            # Calibration will undo overconfidence, so that alone is no reason to stop.
            loss = min(
                cross_entropy(scores / heat, targets[held], tensor(weights), reduction="sum").item()
                for heat in _TEMPERATURES
            )
        on_epoch(epoch, loss)
        if loss < best:
            best, best_epoch = loss, epoch
            state = {name: value.clone() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= settings.patience:
            break
    network.load_state_dict(state)
    return network.requires_grad_(False)


def _side_by_side(held: list[np.ndarray], bags: Bags) -> tuple[np.ndarray, np.ndarray]:
    """Members x bags, padded with weights of zero. The classes are balanced over all members."""
    weight = np.zeros(len(bags.sizes))
    weight[np.concatenate(held)] = bags.balanced(np.concatenate(held))
    width = max(map(len, held))
    padded = np.stack([np.resize(own, width) for own in held])
    return padded, weight[padded] * (np.arange(width) < np.array([[len(own)] for own in held]))


@torch.no_grad()
def score_bags(network: Ensemble, bags: Bags, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From all their tiles: scores (members, bags), and the members' mean latents (bags, genes)."""
    scores, latents, starts = [], [], bags.starts
    for part in np.array_split(rows, min(len(rows), bags.sizes[rows].sum() // _AT_ONCE + 1)):
        sizes = bags.sizes[part]
        firsts = np.cumsum(sizes) - sizes
        places = np.repeat(starts[part] - firsts, sizes) + np.arange(sizes.sum())
        score, latent = network.head(network.hidden(bags.tiles[places]))
        scores.append(np.add.reduceat(score.cpu().numpy(), firsts, axis=1) / sizes)
        latents.append(np.add.reduceat(latent.mean(0).cpu().numpy(), firsts) / sizes[:, None])
    return np.concatenate(scores, axis=1), np.concatenate(latents)
