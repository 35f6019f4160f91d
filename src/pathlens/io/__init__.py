"""Read sections, images and tables, and write results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlens.io.demo import read_demo as read_demo
    from pathlens.io.discover import SeveralSamples as SeveralSamples
    from pathlens.io.discover import looks_like_features as looks_like_features
    from pathlens.io.discover import looks_like_section as looks_like_section
    from pathlens.io.discover import looks_like_slide as looks_like_slide
    from pathlens.io.expression import counts as counts
    from pathlens.io.features import read_features as read_features
    from pathlens.io.features import write_features as write_features
    from pathlens.io.info import SectionInfo as SectionInfo
    from pathlens.io.info import open_image as open_image
    from pathlens.io.info import section_info as section_info
    from pathlens.io.pyramid import Pyramid as Pyramid
    from pathlens.io.results import check_output as check_output
    from pathlens.io.results import write_result as write_result
    from pathlens.io.section import read_section as read_section
    from pathlens.io.slides import is_h_and_e as is_h_and_e
    from pathlens.io.slides import read_slide as read_slide

# Resolved on first use, so that napari can ask `looks_like_section` without loading the rest.
_HOMES = {
    "Pyramid": "pyramid",
    "SectionInfo": "info",
    "SeveralSamples": "discover",
    "check_output": "results",
    "counts": "expression",
    "is_h_and_e": "slides",
    "looks_like_features": "discover",
    "looks_like_section": "discover",
    "looks_like_slide": "discover",
    "open_image": "info",
    "read_demo": "demo",
    "read_features": "features",
    "read_section": "section",
    "read_slide": "slides",
    "section_info": "info",
    "write_features": "features",
    "write_result": "results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
