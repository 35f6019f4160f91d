"""Adam and AdamW, without the compiler that torch's optimiser classes load."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

_PARTS = ("mean", "square", "steps")


class Adam:
    """Holds the state for torch's own fused Adam step, with a learning rate for each parameter.

    `torch.optim.AdamW` imports torch._dynamo and sympy, which takes longer than a default training.
    torch's classes also start CUDA for a model on the CPU, which fails where the GPU is unusable.
    """

    def __init__(
        self, network: nn.Module, rates: dict[str, float], weight_decay: float, *, decoupled: bool
    ) -> None:
        """With `decoupled` weight decay, it is AdamW."""
        self._weight_decay, self._decoupled = weight_decay, decoupled
        self._groups: dict[float, dict[str, Tensor]] = {}
        self.state: dict[str, Tensor] = {}
        """Each parameter's two moments and its count of steps. They change only in place."""
        for name, value in network.named_parameters():
            self._groups.setdefault(rates[name], {})[name] = value
            steps = torch.zeros((), dtype=torch.float32, device=value.device)
            zeros = torch.zeros_like(value), torch.zeros_like(value), steps
            self.state |= {f"{part}/{name}": x for part, x in zip(_PARTS, zeros, strict=True)}

    @torch.no_grad()
    def step(self) -> None:
        """Move the parameters that have a gradient."""
        for rate, group in self._groups.items():
            gradients = {name: x.grad for name, x in group.items() if x.grad is not None}
            means, squares, steps = (
                [self.state[f"{part}/{name}"] for name in gradients] for part in _PARTS
            )
            adam(
                [group[name] for name in gradients],
                list(gradients.values()),
                means,
                squares,
                [],
                steps,
                capturable=any(count.is_cuda for count in steps),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self._weight_decay,
                decoupled_weight_decay=self._decoupled,
                eps=1e-8,
                maximize=False,
            )
