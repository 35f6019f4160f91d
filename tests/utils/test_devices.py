"""The choice of a device, on pretended GPUs."""

import pytest
import torch
from made_up.gpus import NO_KERNEL, pretend

from pathlens import PathlensError, Progress
from pathlens.cli import checks
from pathlens.histology.embedding import ready_network
from pathlens.subtype.slide_features import step_progress
from pathlens.utils.devices import CPU, device_fault, on_device, pick_device


@pytest.mark.parametrize(
    ("cards", "mps", "expected", "words"),
    [
        ([NO_KERNEL], False, "cpu", "not built for Tesla V100. The CPU is used"),
        ([NO_KERNEL, None], False, "cuda:1", "not built for Tesla V100. cuda:1 is used"),
        (["CUDA error: out of memory"], False, "cpu", "Other programs have taken Tesla V100"),
        (["CUDA error: unknown error\nSee more"], False, "cpu", "(CUDA error: unknown error)."),
        ([], "Metal failed", "cpu", "cannot compute on Apple's GPU (Metal failed)"),
    ],
)
def test_auto_passes_over_a_gpu_that_fails_and_says_why(monkeypatch, cards, mps, expected, words):
    pretend(monkeypatch, *cards, mps=mps)
    told = []
    assert pick_device("auto", told.append) == torch.device(expected)
    assert len(told) == 1 and words in told[0]


def test_nothing_is_said_of_a_gpu_that_was_not_needed(monkeypatch):
    pretend(monkeypatch, None, NO_KERNEL)
    assert pick_device("auto", pytest.fail) == torch.device("cuda")
    pretend(monkeypatch, NO_KERNEL)
    assert pick_device("cpu", pytest.fail) == CPU


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cuda", "not built for Tesla V100.*pytorch.org.*auto or cpu"),
        ("cuda:0", "not built for Tesla V100"),
        ("cuda:1", "finds no cuda:1 device"),
        ("mps", "cannot compute on Apple's GPU.*update macOS"),
        ("auto:0", "There is no device"),
        ("cuda:²", "There is no device"),
    ],
)
def test_a_device_that_is_named_is_not_replaced(monkeypatch, name, words):
    pretend(monkeypatch, NO_KERNEL, mps="Metal failed")
    with pytest.raises(PathlensError, match=words):
        pick_device(name)


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="it needs a device that is missing")
def test_the_kernel_is_really_tried():
    assert "cannot compute on Apple's GPU" in device_fault(torch.device("mps")).cause


def test_the_cpu_does_what_mps_has_no_operation_for(monkeypatch):
    def model(device):
        if device != CPU:
            raise NotImplementedError("no such operator")
        return "result"

    pretend(monkeypatch, mps=None)
    told = []
    assert on_device("auto", model, told.append) == "result" and "so the CPU did" in told[0]
    with pytest.raises(PathlensError, match=r"could not run the model \(no such operator\)"):
        on_device("mps", model, told.append)
    pretend(monkeypatch, None)
    with pytest.raises(NotImplementedError):
        on_device("auto", model, told.append)


def test_a_run_over_many_slides_is_warned_once(monkeypatch):
    pretend(monkeypatch, NO_KERNEL)
    progress = Progress((updates := []).append)
    for slide in range(3):
        pick_device("auto", step_progress(progress, "Encoding", slide, 3).warn)
    assert [(u.stage, u.warning) for u in updates if u.note] == [("Encoding", True)]


@pytest.mark.parametrize(
    ("cards", "found", "fix"),
    [
        ([None], "A100 (40 GB)", False),
        ([NO_KERNEL], "none that works, so the CPU is used. PyTorch", True),
        ([NO_KERNEL, None], "A100 (40 GB). PyTorch", True),
    ],
)
def test_the_doctor_tries_each_gpu(monkeypatch, cards, found, fix):
    pretend(monkeypatch, *cards)
    finding = next(checks.check_setup())
    assert finding.found.startswith(found) and not finding.serious
    assert ("Tesla V100" in finding.found) == ("pytorch.org" in finding.fix) == fix


def test_an_encoder_falls_back_and_says_so_in_every_run(monkeypatch):
    pretend(monkeypatch, NO_KERNEL)
    for _ in range(2):  # the second finds the network loaded
        progress = Progress((updates := []).append)
        assert ready_network("texture", "auto", progress).device == CPU
        assert updates[-1].warning and "The CPU is used" in updates[-1].note
