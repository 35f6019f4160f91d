"""GPUs that PyTorch lists. They stand in for real ones only as far as the first kernel."""

from types import SimpleNamespace

import torch

NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "CUDA kernel errors might be asynchronously reported at some other API call."
)


def pretend(monkeypatch, *cards, mps=False):
    """Each card is None if it works, or the error of its first kernel. So is `mps`, if any."""

    def kernel(device):
        if error := mps if device.type == "mps" else cards[device.index or 0]:
            raise RuntimeError(error)

    monkeypatch.setattr("pathlens.utils.devices._try_kernel", kernel)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps is not False)
    for name, value in {
        "is_available": lambda: bool(cards),
        "device_count": lambda: len(cards),
        "get_device_name": lambda device: "Tesla V100" if cards[device.index or 0] else "A100",
        "get_device_properties": lambda _: SimpleNamespace(total_memory=40e9),
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
