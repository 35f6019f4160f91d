"""Only brightfield H&E is tiled and scored, unless a person overrules the check."""

from anndata import AnnData

from pathlens.section.info import HIRES_SIDE, describe, open_image, section_info
from pathlens.section.stain import why_not_h_and_e
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError

_REFUSAL = "{} can be viewed, but tiles and scores need brightfield H&E, and {}."
_REMEDY = " If it is H&E, overrule the stain check (--no-stain-check)."
_OVERRULED = "The stain check was overruled: this image is taken for H&E, although {}."


class NotHAndE(PathlensError):
    """An image failed the stain check. `finding` is the message without the command's remedy."""

    @property
    def finding(self) -> str:
        return str(self).removesuffix(_REMEDY)


def is_h_and_e(adata: AnnData) -> bool:
    """Tell whether the image is brightfield H&E, as tiles and scores need.

    The test is by colour, so another pink or violet stain can pass it.

    Parameters
    ----------
    adata
        A slide, which was judged when it was opened, or a section.

    Returns
    -------
    bool
        False also for a section without an image. True after `overrule_stain_check`.
    """
    try:
        check_h_and_e(adata)
    except PathlensError:
        return False
    return True


def overrule_stain_check(adata: AnnData) -> None:
    """Take an image for H&E whatever its colours, so that it can be tiled and scored.

    The choice is kept in results and feature files, and their notes tell of it. Pen is known by its
    colours too, so it is not left out of such a slide's tiles. An image that passes the check is
    not affected.

    Parameters
    ----------
    adata
        A slide or a section. It is changed in place.

    Notes
    -----
    Sets `uns["pathlens"]["section"]["stain_overruled"]`.
    """
    record = keys.section_record(adata)
    if record.get("rough_preview") or (not record.get("stain_overruled") and _failure(adata)):
        record = record if "name" in record else describe(adata)
        keys.update_root(adata, {keys.SECTION: record | {"stain_overruled": True}})
        note_stain(adata)


def is_overruled(adata: AnnData) -> bool:
    """Whether the image is used although it failed the check."""
    return bool(keys.section_record(adata).get("stain_overruled") and _failure(adata))


def check_h_and_e(adata: AnnData) -> None:
    """Refuse an image that is not brightfield H&E, with the reason."""
    info = section_info(adata)
    if not info.is_slide and open_image(adata) is None:
        raise PathlensError(_REFUSAL.format(info.name, "it has no image"))
    if not keys.section_record(adata).get("stain_overruled") and (reason := _failure(adata)):
        raise NotHAndE(_REFUSAL.format(info.name, reason) + _REMEDY)


def note_stain(adata: AnnData) -> None:
    """Tell of a failed check in the notes. A section's outlast the notes on its image."""
    record, reason = keys.section_record(adata), _failure(adata)
    overruled = record.get("stain_overruled")
    note = _OVERRULED.format(reason) if overruled else _REFUSAL.format(record["name"], reason)
    if record["platform"] == "slide":
        record["image_notes"] = [note] if reason else []
    elif reason:
        record["notes"] = [*record["notes"], note]


def _failure(adata: AnnData) -> str:
    """Why the image's colours are not those of H&E; empty if they are, or there is no image."""
    if (record := keys.section_record(adata)).get("platform") == "slide":
        return str(record["not_h_and_e"])
    image = open_image(adata)
    return why_not_h_and_e(image.overview(HIRES_SIDE // 2)[0]) if image else ""
