"""The graph-constrained network of Leyva et al., as a small ensemble that trains in one pass."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class Ensemble(nn.Module):
    """Tile features, two hidden layers, one latent for each gene, and a linear classifier.

    Each member has its own slice of every weight. They start alike, so that their latents can be
    averaged. The last two layers are linear: a slide's score is the mean of its tiles' scores.
    """

    centre: Tensor
    spread: Tensor
    smoother: Tensor

    def __init__(self, members: int, n_features: int, hidden: int, n_genes: int) -> None:
        super().__init__()
        self.members = members
        self.register_buffer("centre", torch.zeros(n_features))
        self.register_buffer("spread", torch.ones(n_features))
        self.register_buffer("smoother", torch.eye(n_genes))
        shapes = list(pairwise((n_features, hidden, hidden, n_genes, 1)))
        self.weights = nn.ParameterList(torch.zeros(members, *shape) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(members, 1, out) for _, out in shapes)

    @torch.no_grad()
    def start(self, tiles: Tensor, penalty: Tensor, generator: torch.Generator) -> None:
        """Scale the features as these tiles are scaled, and draw the first weights."""
        self.centre, spread = tiles.mean(0), tiles.std(0)
        self.spread = torch.where(spread > 1e-6 * self.centre.abs().clamp_min(1e-6), spread, 1)
        for weight in self.weights:
            weight[:] = torch.randn(weight.shape[1:], generator=generator) / weight.shape[1] ** 0.5
        self.weights[2] *= 0.1
        self.weights[3] += len(penalty) ** -0.5  # so that what the genes share points to class one
        # An invertible map changes neither the models that can be learned nor their loss. Without
        # it, the penalty's steep directions take all of Adam's steps and the labels get none.
        self.smoother[:] = torch.linalg.inv(torch.eye(len(penalty)) + penalty)

    @torch.no_grad()
    def straighten(self, tiles: Tensor) -> None:
        """Start as a nearly linear model, with most ReLUs open on these tiles and scores of 0.

        From a few dozen rows, a network that starts bent learns less than logistic regression.
        """
        self.biases[0].fill_(1)
        first = self._layer(0, self.standardised(tiles).expand(self.members, -1, -1)).relu_()
        self.biases[1].copy_(1 - first.mean(1, keepdim=True) @ self.weights[1])
        self.weights[2].zero_()

    def member(self, number: int) -> "Ensemble":
        """One member, as an ensemble of its own."""
        _, n_features, hidden = self.weights[0].shape
        alone = Ensemble(1, n_features, hidden, self.weights[3].shape[1]).to(self.centre.device)
        state = self.state_dict().items()
        alone.load_state_dict({k: v[[number]] if v.ndim == 3 else v for k, v in state})
        return alone

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.centre) / self.spread

    def hidden(self, features: Tensor) -> Tensor:
        """From (members, tiles, features), or (tiles, features) for all members alike."""
        # A feature that is nearly always zero must not outweigh the rest where it is not.
        x = self.standardised(features).clamp_(-10, 10).expand(self.members, -1, -1)
        return self._layer(1, self._layer(0, x).relu_()).relu_()

    def head(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Scores (members, rows) and latents (members, rows, genes)."""
        latents = self._layer(2, hidden) @ self.smoother
        return self._layer(3, latents)[..., 0], latents

    def forward(self, bags: Tensor) -> tuple[Tensor, Tensor]:
        """Scores and latents of (members, bags, tiles, features), or of bags that all share."""
        hidden = self.hidden(bags.flatten(-3, -2))
        return self.head(hidden.unflatten(1, bags.shape[-3:-1]).mean(2))

    def _layer(self, number: int, x: Tensor) -> Tensor:
        return torch.baddbmm(self.biases[number], x, self.weights[number])
