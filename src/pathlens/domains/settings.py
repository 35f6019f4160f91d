"""The settings of the one model, and its presets."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, get_args, get_origin

from pathlens.errors import PathlensError

DEVICES = ("auto", "cpu", "cuda", "mps")
MAX_DOMAINS = 60
MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class Settings:
    """Everything that shapes a fit. Vary a preset with `dataclasses.replace`."""

    depth_correction: bool = True
    """Remove the bias that a spot's depth leaves in log counts."""
    smoothing: float = 0.5
    """The neighbours' share in what the trained model sees of a spot."""
    programmes: int = 15
    """Components of the spatially patterned genes, in or outside pathways, that are clustered."""

    convolution: Literal["sage", "gcn", "none"] = "sage"
    channels: tuple[int, ...] = (4,)
    """The width of each graph layer."""
    gene_identity: bool = True
    """Each gene has weights of its own in the first layer."""
    batch_norm: bool = False
    dropout: float = 0.5
    """Between graph layers."""
    pooling: Literal["mean", "set2set"] = "mean"
    attention: Literal["anchored", "free", "uniform"] = "anchored"
    """`anchored` rises with a pathway's genes; `free` is the published linear score."""

    backbone: Literal["frozen", "tuned"] = "frozen"
    pretrained: bool = True
    image_check: bool = True
    """Leave out an image that is too coarse or that does not predict expression."""
    image_weight: float = 0.5

    neighbour_pairs: bool = True
    """A spot's second view is one of its neighbours."""
    temperature: float = 0.2
    graph_loss: float = 1.0
    image_loss: float = 0.2
    cross_loss: float = 0.3
    epochs: int = 8
    epoch_spots: int = 2048
    """Spots drawn in an epoch; 0 for each spot once."""
    batch_size: int = 128
    learning_rate: float = 1e-2
    weight_decay: float = 1e-4

    fusion: Literal["join", "sum"] = "join"
    """Whether the graph and image embeddings stand side by side or are added."""
    mixtures: int = 32
    """How many mixtures vote on the domains."""
    spatial_prior: float = 2.0
    """How strongly a mixture expects a spot to share its neighbours' domain."""
    refinement: Literal["soft", "vote"] = "soft"

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Settings as a result or a model's card holds them."""
        values: dict[str, Any] = {**stored, "channels": tuple(map(int, stored["channels"]))}
        return cls(**values)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in get_args(field.type):
                choices = ", ".join(get_args(field.type))
                raise PathlensError(f"The setting {field.name} is one of {choices}, not {value}.")
            least = {"epochs": 1, "mixtures": 1, "batch_size": 2}.get(field.name, 0)
            if field.type in (int, float) and not value >= least:
                raise PathlensError(f"The setting {field.name} must be at least {least}.")


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        depth_correction=False,
        smoothing=0.0,
        programmes=0,
        channels=(128, 32),
        gene_identity=False,
        batch_norm=True,
        pooling="set2set",
        attention="free",
        backbone="tuned",
        image_check=False,
        image_weight=0.1,
        neighbour_pairs=False,
        temperature=1.0,
        graph_loss=0.3,
        cross_loss=1.0,
        epochs=150,
        epoch_spots=0,
        batch_size=32,
        learning_rate=7e-4,
        fusion="sum",
        mixtures=1,
        spatial_prior=0.0,
        refinement="vote",
    ),
}


def choose_settings(preset: str | Settings, epochs: int | None, seed: int) -> Settings:
    """Check what the user asked for, and return the settings to fit with."""
    if not 0 <= seed <= MAX_SEED:
        raise PathlensError(f"The seed must be from 0 to {MAX_SEED:,}, not {seed}.")
    if isinstance(preset, str) and preset not in PRESETS:
        raise PathlensError(f"There is no preset '{preset}'. Choose {' or '.join(PRESETS)}.")
    settings = PRESETS[preset] if isinstance(preset, str) else preset
    return settings if epochs is None else replace(settings, epochs=epochs)
