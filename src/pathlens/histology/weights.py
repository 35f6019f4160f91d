"""Fetch and read network weights. Only their first use touches the network."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors
from pathlens.utils.hub import explain_hub_error

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")

T = TypeVar("T")


class NotFetched(PathlensError):
    """A file of a model could not be downloaded. Its argument has no full stop at the end."""

    def __str__(self) -> str:
        return f"{super().__str__()}. Or give a copy of the weights (--weights)."


def cached_file(repository: str, *names: str) -> Path | None:
    """The first of the named files that has been downloaded already."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(repository, name) for name in names)
    return next((Path(file) for file in found if isinstance(file, str)), None)


def download(repository: str, name: str) -> Path:
    """Fetch one file. Offline, `hf_hub_download` alone would try for half a minute, and aloud."""
    import huggingface_hub as hub

    remote_size(repository, name)
    return Path(hub.hf_hub_download(repository, name))


def remote_size(repository: str, name: str) -> int:
    """Ask for a file's size, which takes the same access as fetching it."""
    import huggingface_hub as hub

    return hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0


def hub_file(repository: str, *names: str) -> Path:
    """The first of the named files that a Hugging Face repository has."""
    return ask_hub(download, repository, *names)


def ask_hub(ask: Callable[[str, str], T], repository: str, *names: str) -> Path | T:
    """The first of the named files if it is here already, or else what `ask` gives for it."""
    from huggingface_hub import errors

    try:
        if cached := cached_file(repository, *names):
            return cached
        for name in names:
            try:
                return ask(repository, name)
            except errors.EntryNotFoundError as error:
                if isinstance(error, errors.LocalEntryNotFoundError):
                    raise
    except Exception as error:  # the hub's client and its transports share no base class
        gated = isinstance(error, errors.GatedRepoError)
        instead = ". Until then, densenet121 is open" if gated else ""
        raise NotFetched(explain_hub_error(error, repository) + instead) from error
    raise NotFetched(
        f"huggingface.co/{repository} has no {names[0]}. Choose a model that was saved by timm"
    )


def local_file(place: Path) -> Path:
    """The weights at a place, which may be their folder."""
    files = [place / name for name in WEIGHT_FILES] if place.is_dir() else [place]
    if found := next((file for file in files if file.is_file()), None):
        return found
    raise PathlensError(f"There are no weights at {place}. Give a .safetensors, .bin or .pth file.")


def read_weights(path: Path) -> dict[str, Tensor]:
    """Tensors by name. A PyTorch file that holds anything else is refused, never unpickled."""
    with translate_read_errors(path, "weights"), path.open("rb") as file:
        file.read(1)  # a file that is locked or forbidden is not damaged
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        stored = torch.load(path, "cpu", weights_only=True)
        stored = stored.get("state_dict", stored.get("model", stored))
        return {key.removeprefix("module."): value.detach() for key, value in stored.items()}
    except Exception as error:  # torch raises whatever the bytes lead it to
        raise PathlensError(
            f"The weights in {path.resolve()} are damaged, or hold more than tensors. Delete the "
            "file and fetch it again, as safetensors if there is a choice."
        ) from error
