"""What each refusal of Hugging Face reads as, against a hub on loopback."""

import errno
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import file_download

from pathlens import PathlensError, SubtypeModel
from pathlens.histology.backbone import imagenet_weights
from pathlens.histology.encoders import ENCODERS
from pathlens.histology.network import load_network
from pathlens.utils.devices import CPU

TOKEN = "hf_madeup"
FETCHES = {
    "run without the image": imagenet_weights,
    "--weights": lambda: load_network(ENCODERS["uni"], CPU),
    "is not a folder here": lambda: SubtypeModel.load("lab/pdac"),
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """After `passed` good answers, it gives the `status`, `code` and `message` that are set."""
    answer = SimpleNamespace(status=200, code="", message="", passed=0)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            answer.passed -= 1
            self.send_response(answer.status if answer.passed < 0 else 200)
            headers = {"X-Error-Code": answer.code, "X-Error-Message": answer.message}
            headers |= {"X-Repo-Commit": "a" * 40, "ETag": '"a"', "Content-Length": "1"}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"0")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        # Before version 1, the client keeps a copy of it.
        monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield answer
        server.shutdown()


def check_each_says(words):
    for way_out, fetch in FETCHES.items():
        with pytest.raises(PathlensError, match=words) as raised:
            fetch()
        said = str(raised.value)
        assert way_out in said and "internet" not in said and TOKEN not in said


@pytest.mark.parametrize(
    ("status", "code", "message", "signed_in", "words"),
    [
        (401, "GatedRepo", "", False, "is gated. Ask for access at huggingface.co/.*HF_TOKEN"),
        (401, "GatedRepo", "", True, "did not accept this computer's token"),
        (401, "", "Invalid credentials in Authorization header", True, "may have expired"),
        (401, "", "User Access Token is expired", True, "may have expired"),
        (401, "RepoNotFound", "", False, "There is no model at"),
        (403, "GatedRepo", "", True, "is gated, and your account has no access yet"),
        (403, "", "", True, "is forbidden.*read gated models"),
        (404, "RepoNotFound", "", True, "There is no model at"),
        (429, "", "", False, "too many requests.*Try again in five minutes"),
        (503, "", "", False, r"out of order \(503\). Try again later"),
    ],
)
def test_each_refusal_has_its_remedy(hub, monkeypatch, status, code, message, signed_in, words):
    hub.status, hub.code, hub.message = status, code, message
    if signed_in:
        monkeypatch.setenv("HF_TOKEN", TOKEN)
    check_each_says(words)


def test_a_model_without_weights_says_so(hub):
    hub.status, hub.code = 404, "EntryNotFound"
    with pytest.raises(PathlensError, match=r"has no model\.safetensors"):
        FETCHES["--weights"]()


@pytest.mark.parametrize("passed", [1, 2])
def test_a_refusal_part_way_is_not_blamed_on_the_connection(hub, passed):
    hub.status, hub.passed = 403, passed
    with pytest.raises(PathlensError, match="is forbidden"):
        imagenet_weights()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "too full.*HF_HOME"),
        (RuntimeError("IO Error: Disk quota exceeded (os error 122)"), "too full"),
        (ssl.SSLCertVerificationError(), "certificate of huggingface.co is not trusted"),
    ],
)
def test_a_download_that_fails_here_names_the_cause(hub, monkeypatch, error, words):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(file_download, "http_get", fail)
    check_each_says(words)


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "hub").touch()
    check_each_says("cannot be stored in .*hub. Set HF_HOME")
