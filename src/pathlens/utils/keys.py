"""Every key that pathlens stores in an AnnData. Nested ones are the fields of the records."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, TypedDict

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from anndata import AnnData

FORMAT_VERSION: Final = 6

# obs
DOMAIN: Final = "domain"
CONFIDENCE: Final = "domain_confidence"
SUBDOMAIN: Final = "subdomain"
EDITED_DOMAIN: Final = "domain_edited"  # only where a person changed the model's domain
EDITED_FROM: Final = "domain_when_edited"  # the model's domains at the last edit
MOVED_TO: Final = "domain_moved_to"  # for spots moved by hand: the model's domain, or "own"
REVIEWED_DOMAIN: Final = "domain_reviewed"  # the domains with the edits; written on saving
ANNOTATION: Final = "annotation"
PREDICTED: Final = "annotation_predicted"
PREDICTED_CONFIDENCE: Final = "annotation_confidence"
BASAL: Final = "basal_probability"
TYPICAL: Final = "tile_typical"  # whether a tile is like those that the subtype model learned from
TUMOUR: Final = "in_tumour"  # the spots that the subtype was called in, unless that is all
ARRAY_ROW: Final = "array_row"
ARRAY_COL: Final = "array_col"
IN_TISSUE: Final = "in_tissue"

# var
GENE_IDS: Final = "gene_ids"

# layers
ORIGINAL: Final = "original"  # an .h5ad's X where it was not counts; suffix of clashing keys

# obsm
SPATIAL: Final = "spatial"
EMBEDDING: Final = "X_pathlens"
SUPPORT: Final = "domain_support"  # for each of the hierarchy's finest domains
ATTENTION: Final = "pathway_attention"
ACTIVITY: Final = "pathway_activity"
LATENTS: Final = "gene_latents"
CLASS_MAP: Final = "annotation_map"  # each subtile's extended class, from 1; 0 is glass
LEADS: Final = "annotation_map_lead"  # how far that class leads the next

# uns
IMAGES: Final = "spatial"  # images and scale factors, laid out as scanpy expects
ROOT: Final = "pathlens"

# uns[ROOT]
VERSION: Final = "format_version"
SECTION: Final = "section"
CHECKSUMS: Final = "input_checksums"
SETTINGS: Final = "settings"
SEED: Final = "seed"
VERSIONS: Final = "versions"
PATHWAYS: Final = "pathways"  # data frame by id: the collection's table, n_genes, n_matched
PATHWAY_EDGES: Final = "pathway_edges"  # data frame: pathway, source, target (in var_names)
PATHWAY_GENES: Final = "pathway_genes"  # data frame: pathway, gene (in var_names)
LOSS: Final = "loss"
NOTES: Final = "notes"  # sentences about the analysis, for the user
SUGGESTED_DOMAINS: Final = "suggested_domains"
HIERARCHY: Final = "hierarchy"  # parents, sizes, colours, spots, keys, count and joint_fit
SCALE: Final = "scale"  # of smoothing: neighbours, strength
STRUCTURED: Final = "structured"  # whether the tissue has spatial structure beyond its depth
STRUCTURE_EVIDENCE: Final = "structure_evidence"  # from 0 to 1; a factor of the confidence
POOLING: Final = "pooled_bins"  # the side, in bins, of the squares that were analysed
DOMAIN_KEYS: Final = "domain_keys"  # the columns that hold domains, unless that is only "domain"
SUBDOMAINS_OF: Final = "subdomains_of"  # the column that was split, or "" for other labels
ENCODER: Final = "encoder"  # what made a slide's tile features
SUBTYPE: Final = "subtype"  # the call, and what it rests on
REVIEW: Final = "review"  # a person's drawings, classes and notes, and what they kept
EDIT_HISTORY: Final = "edit_history"  # digests of the edits as they were opened and saved
EXTENSION: Final = "extension"  # which marks were extended, and where to mark next


class SectionRecord(TypedDict, total=False):
    """`SECTION`: the fields of `SectionInfo`, and which image to use."""

    name: str
    platform: str
    microns_per_pixel: float
    pitch_um: float
    spot_um: float
    notes: list[str]
    offset_x: float
    offset_y: float
    axes_swapped: bool  # whether x and y were exchanged, from how the source has them
    part_of: str  # the fingerprint of the file of several sections that it came from
    preview: str  # which stored image is shown without the full one
    rough_preview: bool
    not_h_and_e: str  # why not
    stain_overruled: bool  # a person said that it is H&E all the same
    in_regions: bool  # whether tiles were cut only inside some outlines
    image_notes: list[str]
    image_path: str
    image_bytes: int
    image_checksum: str
    image_scale: float
    image_height: int
    image_width: int


class EncoderRecord(TypedDict, total=False):
    """`ENCODER`. Empty text or 0 stands for unknown."""

    name: str
    pooling: str
    width: int
    weights: str  # their digest
    pixels: int
    tile: str
    own_tile: str  # as an imported file gives it
    tile_um: float
    seen_mpp: float
    columns: list[str]  # of a table that stands in for image features


class SubtypeRecord(TypedDict, total=False):
    """`SUBTYPE`, from RNA or from H&E."""

    source: str
    call: str
    summary: str
    method: str  # the summary's last sentences, which do not depend on the tumour
    doubt: str  # why the tissue may not be PDAC at all
    tissue: str  # what the call is made in: "tumour" or "all"
    tumour: list[str]  # the classes and domains that were chosen, in place of those named so
    names: list[str]
    probability: float
    n_scored: int
    genes: list[str]
    low: float
    high: float
    threshold: float
    reasons: list[str]
    practice: bool
    model: list[str]


class NamesRecord(TypedDict, total=False):
    """The names, colours and notes of domains, by their place in the hierarchy."""

    hierarchy: str  # its digest
    count: int  # of the domains at the last edit
    versions: pd.DataFrame  # node, field, value, stated, edits


class ReviewRecord(TypedDict, total=False):
    """`REVIEW`."""

    classes: pd.DataFrame  # name, colour, note
    domains: pd.DataFrame  # name, colour, note
    domain_names: NamesRecord
    marks: pd.DataFrame  # id, class, note, source, wkb, n_spots
    spots: np.ndarray  # the (x, y) of the marks that are not drawings
    checksum: Any  # of the labels that the marks gave
    set_aside: pd.DataFrame  # edits of tiles that a new tiling does not cover
    summary: str  # with which the report opens
    kept: pd.DataFrame  # comparisons and fields of view: id, kind, caption, details (JSON)
    pictures: dict[str, np.ndarray]  # their image files' bytes, by id and number
    rulers: np.ndarray  # rulers x 2 ends x (x, y)


class HistoryRecord(TypedDict, total=False):
    """`EDIT_HISTORY`."""

    revisions: np.ndarray
    seen: np.ndarray
    given: np.ndarray


class ExtensionRecord(TypedDict, total=False):
    """`EXTENSION`."""

    marks: Any  # their checksum
    next: list[str] | np.ndarray  # the names of the spots that are most worth marking
    classes: list[str] | np.ndarray  # those of `CLASS_MAP`
    drawings: Any  # their checksum, as they teach subtiles even where they mark no tile
    classifier: dict[str, Any]  # a saved one that was applied: names, colours and weights
    whole_tiles: bool  # as the person chose
    note: str  # why a slide was extended by whole tiles, if they did not


def root(adata: AnnData) -> dict[str, Any]:
    """`uns[ROOT]`. Like the records below, it is empty if nothing is stored."""
    return adata.uns.get(ROOT, {})


def update_root(adata: AnnData, entries: dict[str, Any]) -> None:
    """Replace entries of `uns[ROOT]`, leaving the earlier one whole for whoever holds it."""
    adata.uns[ROOT] = {**root(adata), **entries}


def section_record(adata: AnnData) -> SectionRecord:
    return root(adata).get(SECTION, {})


def subtype_record(adata: AnnData) -> SubtypeRecord:
    return root(adata).get(SUBTYPE, {})


def colours(key: str) -> str:
    """Where in `uns` the colours of a categorical column are, as scanpy expects."""
    return f"{key}_colors"


def confidence(key: str) -> str:
    """The column of `obs` with the confidence in the domains of the column `key`."""
    return f"{key}_confidence"
