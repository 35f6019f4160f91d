"""DenseNet-121: its weights, the pixels that it takes, and the whole of it for fine-tuning."""

import torch
from torch import Tensor, nn

from pathlens.histology.weights import NotFetched, hub_file, read_weights
from pathlens.utils.errors import PathlensError

NAME = "densenet121.tv_in1k"
WHOLE_CHANNELS = 1024
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def as_pixels(patches: Tensor) -> Tensor:
    """From uint8 (images, rows, columns, 3) to (images, 3, rows, columns) between 0 and 1."""
    return patches.permute(0, 3, 1, 2) / 255


def scaled(pixels: Tensor) -> Tensor:
    """From pixels between 0 and 1 to ImageNet's scale. No constant is copied to the device."""
    channels = zip(pixels.unbind(1), _MEAN, _STD, strict=True)
    return torch.stack([(x - mean) / std for x, mean, std in channels], dim=3).permute(0, 3, 1, 2)


def imagenet_weights() -> dict[str, Tensor]:
    """The pretrained weights. Only their first use touches the network."""
    try:
        return read_weights(hub_file(f"timm/{NAME}", "model.safetensors"))
    except NotFetched as error:
        raise PathlensError(
            "The image network's weights (DenseNet-121, 32 MB) could not be fetched. "
            f"{error.args[0]}, or run without the image."
        ) from error


class DenseNet(nn.Module):
    """Pixels from 0 to 1 in, pooled features out."""

    def __init__(self) -> None:
        import timm  # takes seconds, and the default preset does without it

        super().__init__()
        model = timm.create_model(NAME, num_classes=0)
        self.features = model.get_submodule("features").to(memory_format=torch.channels_last)

    def load_imagenet(self) -> None:
        weights = imagenet_weights()
        self.load_state_dict({k: v for k, v in weights.items() if k.startswith("features.")})

    def forward(self, pixels: Tensor) -> Tensor:
        return self.features(scaled(pixels)).mean((2, 3))
