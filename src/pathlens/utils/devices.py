"""Where the model runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch.nn.functional import adaptive_avg_pool2d

from pathlens.utils.errors import PathlensError, out_of_memory
from pathlens.utils.limits import DEVICES
from pathlens.utils.progress import Progress

T = TypeVar("T")
Tell = Callable[[str], object]
"""Takes a sentence for the user."""

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Fault:
    """Why a GPU that PyTorch lists cannot be used. Both parts are whole sentences."""

    cause: str
    remedy: str


def list_devices(name: str) -> list[torch.device]:
    """The devices that a name may mean, best first. None of them is started."""
    kind, _, number = name.partition(":")
    if name != "auto" and (kind not in DEVICES[1:] or not (number or "0").isdecimal()):
        raise PathlensError(f"There is no device '{name}'. Choose one of {', '.join(DEVICES)}.")
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": cards, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if name != "auto" and int(number or 0) >= counts[kind]:
        raise PathlensError(f"PyTorch finds no {name} device on this computer. Use auto or cpu.")
    if number:
        return [torch.device(kind, int(number))]
    # Without a number, the first is the one that the caller's script has made current.
    return [
        torch.device(each, index) if index else torch.device(each)
        for each in (counts if name == "auto" else [kind])
        for index in range(counts[each])
    ]


def device_fault(device: torch.device) -> Fault | None:
    """Try one kernel, as PyTorch also lists GPUs that it has none for."""
    try:
        if device.type != "cpu":
            _try_kernel(device)
    except Exception as error:  # a failed start of CUDA has classes of its own
        return _explain(device, error)
    return None


def pick_device(name: str, tell: Tell | None = None) -> torch.device:
    """The named device; "auto" is the first that works of CUDA, MPS and the CPU.

    `tell` hears of a GPU that was passed over.
    """
    first = None
    for device in list_devices(name):
        if fault := device_fault(device):
            first = first or fault
            continue
        if first and tell:
            instead = "The CPU is used, which is slower" if device == CPU else f"{device} is used"
            tell(f"{first.cause} {instead}. {first.remedy}")
        return device
    assert first is not None
    raise PathlensError(f"{first.cause} {first.remedy} Or choose the device auto or cpu.")


def on_device(name: str, run: Callable[[torch.device], T], tell: Tell) -> T:
    """Run a model on the named device. With "auto", the CPU does what Apple's GPU cannot."""
    device = pick_device(name, tell)
    try:
        return run(device)
    except (RuntimeError, TypeError) as error:  # the second is for float64
        # Which operations MPS has depends on the versions of macOS and PyTorch.
        if device.type != "mps":
            raise
        if name != "auto":
            raise PathlensError(
                f"This Mac's GPU could not run the model ({_first_line(error)}). Choose the device "
                "auto or cpu."
            ) from error
    tell("This Mac's GPU could not run the model, so the CPU did.")
    return run(CPU)


def adaptive_pool(images: torch.Tensor, side: int) -> torch.Tensor:
    """Average to `side` pixels each way. MPS can do that only where the sizes divide."""
    if images.is_mps and any(size % side for size in images.shape[-2:]):
        return adaptive_avg_pool2d(images.cpu(), side).to(images.device)
    return adaptive_avg_pool2d(images, side)


def device_name(device: torch.device) -> str:
    """What its maker calls a GPU."""
    if device.type == "mps":
        return "Apple's GPU"
    try:
        return torch.cuda.get_device_name(device)
    except Exception:  # CUDA did not start
        return "the GPU"


def _try_kernel(device: torch.device) -> None:
    torch.ones(2, device=device).sum().item()  # CUDA reports a failure only when it is waited for


def _explain(device: torch.device, error: Exception) -> Fault:
    name = device_name(device)
    if "no kernel image" in str(error):
        return Fault(
            f"PyTorch {torch.__version__} was not built for {name}.",
            "To use that GPU, install a build that supports it from pytorch.org/get-started.",
        )
    if out_of_memory(error) or "busy" in str(error):
        return Fault(
            f"Other programs have taken {name} or all its memory.", "To use it, close them."
        )
    driver = "macOS" if device.type == "mps" else "its driver"
    return Fault(
        f"PyTorch cannot compute on {name} ({_first_line(error)}).",
        f"To use it, update {driver} and PyTorch.",
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")


def within_memory(run: Callable[[int], T], batch_size: int, progress: Progress) -> T:
    """Run `run(batch_size)`, halving the batch for as long as memory runs out."""
    while True:
        try:
            return run(batch_size)
        except RuntimeError as error:
            if not out_of_memory(error) or batch_size < 4:
                raise
        batch_size //= 2
        torch.cuda.empty_cache()
        note = f"Memory ran out, so the batch was cut to {batch_size} spots."
        progress.report("Freeing memory", note=note)
