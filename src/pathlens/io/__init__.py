"""Read sections, images and tables, and write results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlens.io.demo import read_demo as read_demo
    from pathlens.io.discover import SeveralSamples as SeveralSamples
    from pathlens.io.discover import looks_like_section as looks_like_section
    from pathlens.io.expression import counts as counts
    from pathlens.io.info import SectionInfo as SectionInfo
    from pathlens.io.info import open_image as open_image
    from pathlens.io.info import section_info as section_info
    from pathlens.io.pyramid import Pyramid as Pyramid
    from pathlens.io.results import check_output as check_output
    from pathlens.io.results import write_result as write_result
    from pathlens.io.section import read_section as read_section

# Resolved on first use, so that napari can ask `looks_like_section` without loading the rest.
_HOMES = {
    "Pyramid": "pyramid",
    "SectionInfo": "info",
    "SeveralSamples": "discover",
    "check_output": "results",
    "counts": "expression",
    "looks_like_section": "discover",
    "open_image": "info",
    "read_demo": "demo",
    "read_section": "section",
    "section_info": "info",
    "write_result": "results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
