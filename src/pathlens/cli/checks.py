"""Checks what this computer needs for pathlens, and says how to fix what is missing."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from pathlens.utils.errors import PathlensError, explain

_LEAST_FREE = 2e9
_PROBE_TIMEOUT_S = 120


@dataclass(frozen=True)
class Finding:
    """The result of one check of `check_setup`.

    Attributes
    ----------
    topic
        "GPU", "OpenGL", "OpenSlide", "Weights" or "Cache".
    found
        What was found.
    fix
        What to do about it. Empty where all is well.
    serious
        Whether something will not work, rather than just be slower or need a download.
    """

    topic: str
    found: str
    fix: str = ""
    serious: bool = False


def check_setup() -> Iterator[Finding]:
    """Check this computer's setup, as `pathlens doctor` does. Nothing is downloaded.

    Yields
    ------
    Finding
        One each for the GPU, OpenGL, OpenSlide, the cached weights and the cache.
    """
    checks = {
        "GPU": (_gpu, "pip install --force-reinstall torch torchvision"),
        "OpenGL": (_opengl, 'pip install --force-reinstall "napari[pyqt6]"'),
        "OpenSlide": (_openslide, "pip install --force-reinstall openslide-python openslide-bin"),
        "Weights": (_weights, "pip install --force-reinstall huggingface-hub"),
        "Cache": (_cache, "Set PATHLENS_CACHE to a folder that you can write to."),
    }
    for topic, (check, fix) in checks.items():
        try:
            yield Finding(topic, *check())
        except Exception as error:  # a broken library can raise anything
            known = isinstance(error, PathlensError | OSError)
            yield Finding(topic, explain(error) if known else f"{error}", fix, serious=True)


def _gpu() -> tuple[str, str, bool]:
    import torch

    from pathlens.utils.devices import device_fault, device_name, list_devices

    working, faults = [], []
    for gpu in list_devices("auto")[:-1]:
        if fault := device_fault(gpu):
            faults.append(fault)
        elif gpu.type == "cuda":
            memory = torch.cuda.get_device_properties(gpu).total_memory
            working.append(f"{device_name(gpu)} ({memory / 1e9:.0f} GB)")
        else:
            working.append(device_name(gpu))
    if faults:
        causes = " ".join(dict.fromkeys(fault.cause for fault in faults))
        used = ", ".join(working) or "none that works, so the CPU is used"
        return f"{used}. {causes}", faults[0].remedy, False
    if working:
        return ", ".join(working), "", False
    if not shutil.which("nvidia-smi"):
        return f"none, so PyTorch {torch.__version__} uses the CPU", "", False
    fix = (
        f"Update the NVIDIA driver to one for CUDA {torch.version.cuda}."
        if torch.version.cuda
        else "Install PyTorch's CUDA build: see pytorch.org/get-started."
    )
    found = f"an NVIDIA driver is installed, but PyTorch {torch.__version__} cannot use it"
    return found, fix, False


def _opengl() -> tuple[str, str, bool]:
    # In a process of its own, as Qt aborts when a system library is missing.
    probe = [sys.executable, "-m", "pathlens.gui.probe"]
    ran = subprocess.run(probe, capture_output=True, text=True, timeout=_PROBE_TIMEOUT_S)
    output = ran.stdout.strip()
    if ran.returncode == 0:
        slow = any(name in output for name in ("llvmpipe", "softpipe", "GDI Generic"))
        fix = "Drawing is slow without a graphics driver. Install one." if slow else ""
        return output, fix, False
    if output:
        return "no window can open; the commands need none", output, False
    cause = next(iter(ran.stderr.strip().splitlines()), "Qt stopped without a message")
    fix = (
        "Install your graphics driver and Qt's system libraries. On Debian or Ubuntu: sudo apt-get "
        "install --no-install-recommends libgl1 libegl1 libgl1-mesa-dri libxcb-cursor0 "
        "libxkbcommon-x11-0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
    )
    return cause, fix, True


def _openslide() -> tuple[str, str, bool]:
    import openslide

    return f"version {openslide.__library_version__}", "", False


def _weights() -> tuple[str, str, bool]:
    from pathlens.histology.encoders import DEFAULT_ENCODER, ENCODERS
    from pathlens.histology.weights import WEIGHT_FILES, cached_file

    kept = {
        name: encoder.title
        for name, encoder in ENCODERS.items()
        if encoder.repository and cached_file(encoder.repository, *WEIGHT_FILES)
    }
    default = ENCODERS[DEFAULT_ENCODER]
    fix = (
        f"{default.title} is downloaded on first use. To work offline later, run now: "
        f"hf download {default.repository} {WEIGHT_FILES[0]}"
    )
    found = f"cached: {', '.join(kept.values())}" if kept else "none cached"
    return found, "" if DEFAULT_ENCODER in kept else fix, False


def _cache() -> tuple[str, str, bool]:
    from pathlens.utils.atomic import check_writable
    from pathlens.utils.cache import cache_dir

    check_writable(folder := cache_dir(""))
    free = shutil.disk_usage(folder).free
    fix = "Free some space, or set PATHLENS_CACHE to a folder on another disk."
    return f"{folder}, with {free / 1e9:.0f} GB free", fix if free < _LEAST_FREE else "", False
