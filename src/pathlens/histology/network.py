"""Build an encoder's network and run it quickly. Needs only torch, timm and numpy."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from pathlens.histology.encoders import ENCODERS, Encoder
from pathlens.histology.stages import Reduction, Stages
from pathlens.histology.texture import Texture, texture_map
from pathlens.histology.weights import (
    WEIGHT_FILES,
    ask_hub,
    hub_file,
    local_file,
    read_weights,
    remote_size,
)
from pathlens.utils.errors import PathlensError, out_of_memory
from pathlens.utils.seeding import Seeded

MOST_ERROR = 0.03
"""The relative error that 16-bit arithmetic may leave in a tile's features."""
_GPU_BATCH = 128
_PROBED = 7  # subtiles across the probe
_NOT_SHAPE = ("pretrained", "checkpoint_path", "pretrained_cfg", "pretrained_cfg_overlay")


class EncoderNetwork:
    """A loaded encoder on a device: uint8 tiles in, float32 features out."""

    def __init__(self, encoder: Encoder, model: nn.Module, device: torch.device) -> None:
        self.encoder, self.device = encoder, device
        self.weights = _digest(model.state_dict())
        """Tells one set of weights from another, whatever file they came in."""
        self.model = model.float().eval().requires_grad_(False)
        self.model.to(device).to(memory_format=torch.channels_last)
        self._mean, self._std = (
            255 * torch.tensor(values, dtype=torch.float32, device=device).view(3, 1, 1)
            for values in (encoder.mean, encoder.std)
        )
        # On a CPU, a batch whose maps stay in the processor's cache is the quickest.
        on_cpu = 2 * torch.get_num_threads() * max(1, 224 // encoder.pixels) ** 2
        self.batch = min(2 * on_cpu, 256) if device.type == "cpu" else _GPU_BATCH
        self.precision: torch.dtype | None = None
        self._stages = Stages(self.model)
        probe = _probe(encoder.pixels)
        exact = self(probe)
        self.width = exact.shape[1]
        self.precision = None if isinstance(model, Texture) else _quick_precision(device)
        if self.precision and not _error(self(probe), exact) <= MOST_ERROR:
            self.precision = None
        if device.type == "mps":  # it may lack an operation, which must show before the slide
            self.encode(probe, _PROBED)

    def __call__(self, tiles: np.ndarray) -> np.ndarray:
        """From (tiles, rows, columns, 3) to (tiles, features)."""
        return self.encode(tiles, 0)[0]

    def encode(self, tiles: np.ndarray, across: int) -> tuple[np.ndarray, np.ndarray]:
        """The features, and a map of (tiles, `across`, `across`, channels) from the same pass."""
        try:
            found = self._run(tiles, self.precision, across)
            if self.precision and not all(np.isfinite(part).all() for part in found):
                found = self._run(tiles, None, across)  # float16 overflowed
            return found
        except RuntimeError as error:
            if not out_of_memory(error) or len(tiles) < 2:
                raise
        halves = zip(*(self.encode(half, across) for half in np.array_split(tiles, 2)), strict=True)
        features, maps = map(np.concatenate, halves)
        return features, maps

    @cached_property
    def _reduction(self) -> Reduction:
        probe = torch.from_numpy(_probe(self.encoder.pixels)).to(self.device).permute(0, 3, 1, 2)
        with self._stages.taken(_PROBED) as stages:
            self.model((probe - self._mean) / self._std)
        return Reduction(stages)

    @torch.inference_mode()
    def _run(
        self, tiles: np.ndarray, precision: torch.dtype | None, across: int
    ) -> tuple[np.ndarray, np.ndarray]:
        pixels = torch.from_numpy(tiles).to(self.device).permute(0, 3, 1, 2)
        with (
            torch.autocast(self.device.type, precision, enabled=precision is not None),
            self._stages.taken(across) as stages,
        ):
            output = self.model((pixels - self._mean).div_(self._std))
        maps = torch.empty(len(tiles), 0, 0, 0)
        if across:
            maps = torch.cat([texture_map(pixels / 255, across), *self._reduction(stages)], 3)
        if self.encoder.pooling == "class+mean":
            patches = output[:, self.model.num_prefix_tokens :]
            output = torch.cat([output[:, 0], patches.mean(1)], 1)
        elif output.ndim == 3:
            output = output[:, 0]
        return output.float().cpu().numpy(), maps.cpu().numpy()


def load_network(encoder: Encoder, device: torch.device) -> EncoderNetwork:
    """Fetch an encoder's weights if need be, and make it ready."""
    if encoder.architecture == "texture":
        return EncoderNetwork(encoder, Texture(), device)
    encoder = _completed(encoder)
    local = encoder.weights
    file = local_file(local) if local else hub_file(encoder.repository, *WEIGHT_FILES)
    weights = read_weights(file)
    model = None
    if encoder.gated:  # to draw a billion random weights first would take a minute
        with suppress(RuntimeError), torch.device("meta"):  # older timm cannot
            model = build(encoder)
    model = build(encoder) if model is None else model
    _load(model, weights, f"The weights in {file.name} do not fit {encoder.title}")
    del weights
    return EncoderNetwork(encoder, model, device)


def weights_size(encoder: Encoder) -> tuple[int, bool]:
    """Check access to the weights without fetching them: their bytes, and whether they are here."""
    if encoder.architecture == "texture":
        return 0, True
    encoder = _completed(encoder)
    local = encoder.weights
    found = local_file(local) if local else ask_hub(remote_size, encoder.repository, *WEIGHT_FILES)
    return (found.stat().st_size, True) if isinstance(found, Path) else (found, False)


def build(encoder: Encoder) -> nn.Module:
    """The network without its classifier, and with random weights."""
    import timm

    arguments: dict[str, Any] = dict(encoder.arguments, num_classes=0)
    if isinstance(layer := arguments.get("mlp_layer"), str):
        arguments["mlp_layer"] = getattr(timm.layers, layer)
    with Seeded(0):
        return timm.create_model(encoder.architecture, **arguments)


def _completed(encoder: Encoder) -> Encoder:
    """Fill in, from timm's registry or a config.json, what the table has for its own rows."""
    import timm

    if encoder.mean is not None:
        return encoder
    try:
        if encoder.architecture:
            settings = vars(timm.get_pretrained_cfg(encoder.architecture, False))
            name = f"{settings['architecture']}.{settings['tag']}".removesuffix(".None")
            encoder = replace(encoder, name=name, repository=settings["hf_hub_id"] or "")
        else:
            config = _config(encoder)
            settings = config.get("pretrained_cfg", config)
            architecture, arguments = config["architecture"], config.get("model_args", {})
            timm.get_pretrained_cfg(architecture, False)
            # A folder's name is the user's own, and may differ between two copies.
            name = encoder.name if encoder.repository else architecture
            shaping = {key: value for key, value in arguments.items() if key not in _NOT_SHAPE}
            encoder = replace(encoder, name=name, architecture=architecture, arguments=shaping)
        encoder = replace(encoder, mean=tuple(settings["mean"]), std=tuple(settings["std"]))
    except (RuntimeError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise PathlensError(
            f"There is no encoder '{encoder.title}'. Choose {', '.join(ENCODERS)}, a timm name "
            "such as resnet50.a1_in1k, hf-hub:OWNER/NAME, or a folder that timm saved."
        ) from error
    if not encoder.repository and not encoder.weights:
        raise PathlensError(f"timm has no weights for {encoder.title}. Give some (--weights).")
    if settings.get("fixed_input_size"):
        side = settings["input_size"][-1]
        # DINOv2 is published at 518 pixels, and used at 224 with its positions interpolated.
        if "dinov2" in encoder.architecture:
            arguments = {"img_size": side, **encoder.arguments, "dynamic_img_size": True}
            return replace(encoder, arguments=arguments)
        return replace(encoder, pixels=side)
    return encoder


def _config(encoder: Encoder) -> dict[str, Any]:
    if encoder.weights and not encoder.repository:
        file = local_file(encoder.weights).with_name("config.json")
        if not file.is_file():
            raise PathlensError(
                f"{encoder.title} has no config.json to say what network it is. Name the network "
                "as the encoder, and give this file as its weights (--weights)."
            )
    else:
        file = hub_file(encoder.repository, "config.json")
    return json.loads(file.read_bytes())


def _load(model: nn.Module, weights: Mapping[str, Tensor], complaint: str) -> None:
    """Every tensor must find its place, bar the classifier's, or features would be wrong."""
    remedy = "Name the encoder that they belong to."
    try:
        missing, spare = model.load_state_dict(weights, strict=False, assign=True)
    except RuntimeError as error:
        raise PathlensError(f"{complaint}: their shapes differ. {remedy}") from error
    heads = vars(model)["pretrained_cfg"].get("classifier") or "head"
    heads = [heads] if isinstance(heads, str) else heads
    ignored = (*(f"{head}." for head in heads), "mask_token")
    odd = [key for key in (*missing, *spare) if not key.startswith(ignored)]
    if odd := [key for key in odd if not key.endswith("num_batches_tracked")]:
        raise PathlensError(f"{complaint}: only one of them has {odd[0]}. {remedy}")


def _quick_precision(device: torch.device) -> torch.dtype | None:
    if device.type == "cuda":
        return torch.float16
    # Without these instructions bfloat16 is emulated, and slower than float32.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else None


def _probe(side: int) -> np.ndarray:
    """One fixed tile of pink and purple blotches, so that a choice of precision is repeatable."""
    noise = torch.rand(1, 1, side // 6, side // 6, generator=torch.Generator().manual_seed(0))
    shade = interpolate(noise, side, mode="bilinear").permute(0, 2, 3, 1)
    return (torch.tensor([240, 220, 235]) - shade * torch.tensor([130, 170, 90])).byte().numpy()


def _error(rough: np.ndarray, exact: np.ndarray) -> float:
    return float(np.linalg.norm(rough - exact) / (np.linalg.norm(exact) + 1e-12))


def _digest(weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        if weights[name].is_floating_point():
            digest.update(weights[name].float().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]
