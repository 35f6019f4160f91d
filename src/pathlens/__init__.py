"""Spatial domains and pathway attention for spatial transcriptomics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlens.domains.analysis import find_domains as find_domains
    from pathlens.domains.analysis import recut_domains as recut_domains
    from pathlens.domains.settings import Settings as Settings
    from pathlens.errors import PathlensError as PathlensError
    from pathlens.io import read_demo as read_demo
    from pathlens.io import read_section as read_section
    from pathlens.io import write_result as write_result
    from pathlens.pathways import load_pathways as load_pathways
    from pathlens.progress import Progress as Progress

__version__ = "0.1.0"

# Resolved on first use, so that importing the package loads nothing heavy.
_HOMES = {
    "PathlensError": "errors",
    "Progress": "progress",
    "Settings": "domains.settings",
    "find_domains": "domains.analysis",
    "load_pathways": "pathways",
    "read_demo": "io",
    "read_section": "io",
    "recut_domains": "domains.analysis",
    "write_result": "io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pathlens' has no attribute {name!r}")
    return getattr(import_module(f"pathlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
