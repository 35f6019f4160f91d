"""The report's account of how the result was made."""

import re
from typing import Any

import numpy as np

from pathlens import __version__
from pathlens.annotations.extension import is_applied
from pathlens.domains.settings import NOT_REPRODUCED
from pathlens.export.contents import Contents, plain_entries, without_paths
from pathlens.pathways.collection import public_name
from pathlens.section.geometry import UNCERTAIN_SIZE_NOTES
from pathlens.section.stored import keys_of_hierarchy, why_no_pathways
from pathlens.utils import keys

_WARNINGS = (*UNCERTAIN_SIZE_NOTES, NOT_REPRODUCED)
_MATCHED = (
    r"[\d,]+ of the section's (?:[\d,]+ )?genes matched [\d,]+(?: of the [\d,]+)? pathways in "
)
# An analysis's notes can name the user's files and folders, so only these kinds are quoted.
_NAMELESS = re.compile(
    rf"{_MATCHED}.*\."
    r"|.*[Tt]he domains come from expression.*"
    r"|The ([\d,]+ (?:bins|spots or cells)|tiles) were pooled into .*"
    r"|The stain check was overruled: .*"
    r"|This section has thin layers, .*|Single spots or cells say little .*"
    r"|[\d,]+ of the [\d,]+ spots (have no counts, and no domain|lie outside the image)\."
)
_CARDS = (
    "A card's identity is the cell type whose marker genes are most abundant in the region and "
    "most enriched over the section. The marker sets are model-labelled, and cannot tell a lesion "
    "from normal tissue. A gene's fold change is its share of the region's counts over its share "
    "in the rest of the section. A pathway is listed where several of its genes rise together, "
    "apart from those that an earlier pathway has claimed, and the spots' own counts bear that out."
)


def methods(contents: Contents, has_cards: bool) -> dict[str, Any]:
    record, settings = contents.record, contents.settings
    encoder = plain_entries(record.get(keys.ENCODER, {}))
    notes = map(_without_collection, (*record.get(keys.NOTES, ()), *contents.info.notes))
    remarks = [note for note in notes if note in _WARNINGS or _NAMELESS.fullmatch(note)]
    if contents.info.missing_image:
        remarks.append("The full image was not at hand, so a reduced copy is shown.")
    return {
        "methods": " ".join(_sentences(contents, settings, encoder)),
        "card_methods": _CARDS if has_cards and not contents.info.is_slide else "",
        "settings": settings | {f"encoder {name}": value for name, value in encoder.items()},
        "versions": {"napari-pathlens": __version__} | plain_entries(record.get(keys.VERSIONS, {})),
        "remarks": remarks,
    }


def _without_collection(note: str) -> str:
    """Earlier versions named a user's collection after its file."""
    found = re.fullmatch(rf"(?s)({_MATCHED})(.*)\.", str(note))
    return f"{found[1]}{public_name(found[2])}." if found else str(note)


def _sentences(contents: Contents, settings: dict[str, Any], encoder: dict[str, Any]) -> list[str]:
    adata, info, noun = contents.adata, contents.info, contents.noun
    said = [
        f"This report was made with napari-pathlens {__version__}. A pixel of the original image "
        f"is {info.microns_per_pixel:.4g} µm wide."
    ]
    if encoder:
        said.append(
            f"The tissue was cut into tiles of {info.pitch_um:.4g} µm, each described by "
            f"{adata.n_vars:,} features of the image encoder {encoder.get('name', 'named below')}."
        )
    if keys.ATTENTION in adata.obsm:
        said.append(
            f"Expression in {adata.n_obs:,} {noun}s was encoded over "
            f"{adata.obsm[keys.ATTENTION].shape[1]:,} pathway graphs by contrastive learning "
            "without labels, after PathCLAST (Noh et al., bioRxiv 2025), with the settings below, "
            "and clustered into domains. "
            f"Moran's I takes touching {noun}s as neighbours; "
            "hot and cold spots are those of local Moran's I at a false discovery rate of 5%."
        )
        if settings.get("denoise_attention", settings.get("recipe") == "default"):
            said.append(
                f"Attention is smoothed over nearby {noun}s; "
                f"Moran's I uses each {noun}'s own counts."
            )
    elif why_not := why_no_pathways(adata):
        said.append(
            f"{why_not} Expression in {adata.n_obs:,} {noun}s was reduced to its spatial principal "
            "components and clustered into domains without labels; no network was trained."
        )
    elif info.is_slide and keys.DOMAIN in contents.labellings:
        said.append("Morphology domains are clusters of the tiles' features, found without labels.")
    if keys.DOMAIN in keys_of_hierarchy(adata) and keys.DOMAIN in contents.labellings:
        said.append("The domains are one cut of a hierarchy, so fewer domains are unions of more.")
        if not info.is_slide:
            said.append(
                "Where the cards' marker genes show plainly what tissue a region is, they guide "
                "which regions are joined."
            )
    if keys.DOMAIN in contents.labellings and keys.EDITED_DOMAIN in adata.obs:
        edited = adata.obs[keys.EDITED_DOMAIN].count()
        said.append(f"In review, the domain of {edited:,} {noun}s was named or changed.")
    if contents.regions and adata.n_obs:
        said.append(f"A {noun} belongs to the last drawing that holds its centre.")
    if extended := contents.labellings.get(keys.PREDICTED):
        by = "a saved classifier" if is_applied(adata) else "a model from the annotations"
        said.append(f"Extended annotations are inferred by {by}.")
        if extended.fine:
            said.append(
                "They are mapped and measured in squares of "
                f"{info.pitch_um / extended.fine.grid.across:.0f} µm, without the glass around the "
                "tissue, and their shares are of that area."
            )
    if len(model := keys.subtype_record(adata).get("model", ())):
        said += ["The subtype model:", *map(without_paths, np.atleast_1d(model))]
    if contents.labellings:
        said.append(f"Areas count each {noun} as its whole cell of the array.")
    return said
