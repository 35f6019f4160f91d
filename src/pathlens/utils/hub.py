"""Why Hugging Face gave no file, and what to do about it."""

import errno
import ssl
from collections.abc import Iterator
from typing import Any

_SIGN_IN = "'hf auth login' or HF_TOKEN"
_DISK_FULL = ("No space left on device", "Disk quota exceeded", "not enough space on the disk")
_NOT_WRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR)


def explain_hub_error(error: Exception, repository: str) -> str:
    """The cause and then the remedy, with no full stop, so that the caller can add another way."""
    from huggingface_hub import constants, errors

    chain = list(_causes(error))
    if any(words in str(each) for each in chain for words in _DISK_FULL):  # Xet's have no errno
        return (
            f"The disk of {constants.HF_HUB_CACHE} is too full for {repository}. Free some space, "
            "or set HF_HOME to a folder on another disk"
        )
    for each in chain:
        if (response := getattr(each, "response", None)) is not None:
            return _refusal(each, response, repository)
        if isinstance(each, errors.HFValidationError):
            return f"'{repository}' cannot be a model on Hugging Face. Name it as OWNER/NAME"
        if isinstance(each, errors.OfflineModeIsEnabled):
            return f"{repository} is not on this computer, and HF_HUB_OFFLINE is set. Unset it once"
        if isinstance(each, ssl.SSLCertVerificationError):
            return (
                "The certificate of huggingface.co is not trusted here, as on a network that "
                "inspects traffic. Ask IT support to install the network's certificate"
            )
        # A firewall can deny permission too, but names no file.
        if isinstance(each, OSError) and each.filename and each.errno in _NOT_WRITABLE:
            return (
                f"{repository} cannot be stored in {constants.HF_HUB_CACHE}. Set HF_HOME to a "
                "folder that you can write to"
            )
    return f"huggingface.co did not answer for {repository}. Connect to the internet once"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The client wraps most refusals in an error that blames the connection."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _refusal(error: BaseException, response: Any, repository: str) -> str:
    from huggingface_hub import errors

    status, page = response.status_code, f"huggingface.co/{repository}"
    missing = isinstance(error, errors.RepositoryNotFoundError)
    # With a good token, a model that is gated gives 403, and one that is private or missing 404.
    if status == 401 and (not missing or "authorization" in response.request.headers):
        return (
            "Hugging Face did not accept this computer's token (401), which may have expired. "
            f"Make a new one at huggingface.co/settings/tokens and sign in with {_SIGN_IN}"
        )
    if isinstance(error, errors.GatedRepoError):
        if status == 403:
            return (
                f"{repository} is gated, and your account has no access yet (403). Ask for access "
                f"at {page} and wait for the approval"
            )
        return (
            f"{repository} is gated. Ask for access at {page}, wait for the approval, and sign in "
            f"with {_SIGN_IN}"
        )
    if missing or status == 404:
        return (
            f"There is no model at {page}, or it is private. Check the name; if it is private, "
            f"sign in with {_SIGN_IN}"
        )
    if status == 403:
        return (
            f"Access to {page} is forbidden (403), to your token or from this network. Let the "
            "token read gated models at huggingface.co/settings/tokens, or ask IT support to "
            "allow the site"
        )
    if status == 429:
        return (
            "Hugging Face has had too many requests from your account or network (429). Try again "
            f"in five minutes, or sign in with {_SIGN_IN} for a limit of your own"
        )
    if status >= 500:
        return f"Hugging Face, or a proxy on the way, is out of order ({status}). Try again later"
    return f"The request for {page} was refused ({status}). Ask IT support about the proxy"
