"""What a result has to export, gathered in the same way for every format."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pathlens.annotations.labellings import OUT_OF_DATE, TITLES, labelling
from pathlens.annotations.raster import DrawingsRaster
from pathlens.annotations.record import entries
from pathlens.annotations.regions import regions
from pathlens.annotations.subtype_call import current_call, describe_call
from pathlens.io.results import check_not_input
from pathlens.pathways.gene_search import GeneSearch
from pathlens.plots.values import LogExpression, gene_map, pathway_map, share_map
from pathlens.section.counts import counts
from pathlens.section.footprints import Footprints, footprints_of
from pathlens.section.image_frames import ImageFrame, image_frame, image_frames
from pathlens.section.info import section_info
from pathlens.section.labelling import Labelling
from pathlens.section.measures import spot_mm2
from pathlens.section.spot_map import SpotMap
from pathlens.section.stored import domain_keys, why_no_pathways
from pathlens.subtype.signatures import GIVEN_GENES, MOFFITT
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress
from pathlens.utils.text import quotes_path

Choice = str | Labelling | SpotMap
Views = dict[str, Labelling | SpotMap | DrawingsRaster | None]
"""By name. None is the image alone."""

DRAWINGS, IMAGE, RULERS = "drawings", "image", "rulers"
SHARES = (keys.CONFIDENCE, keys.PREDICTED_CONFIDENCE, keys.BASAL)
_CLUSTERING = ("context", "finer", "merged_share", "mixtures", "programmes", "refinement")

# Earlier versions called a user's gene sets by their file's name.
_GENE_SETS = re.compile(
    rf"(?s)(?<=From RNA, by )(?!{re.escape(MOFFITT.title)}: \d).*(?=: \d+ of the \d+ )"
)


class Contents:
    def __init__(self, adata: AnnData) -> None:
        self.adata, self.info = adata, section_info(adata)
        self.record: dict[str, Any] = keys.root(adata)
        self.noun = "tile" if self.info.is_slide else "bin" if self.info.squares else "spot"
        self.regions = regions(adata)
        self.class_notes = {name: entry.note for name, entry in entries(adata, "classes").items()}
        columns = dict.fromkeys((*TITLES, *domain_keys(adata)))
        stored = {key: labelling(adata, key) for key in columns if key in adata.obs}
        self.labellings = {k: shown for k, shown in stored.items() if shown.sizes.any()}
        self.shares = {k: share_map(adata, k) for k in SHARES if k in adata.obs and adata.n_obs}

    @cached_property
    def cells(self) -> Footprints:
        return footprints_of(self.adata)

    @cached_property
    def spot_mm2(self) -> float:
        return spot_mm2(self.adata)

    @cached_property
    def _genes(self) -> GeneSearch:
        return GeneSearch(self.adata.var.iloc[: 0 if self.info.is_slide else None])

    @cached_property
    def views(self) -> Views:
        """All the labels, drawings and probabilities that are stored."""
        drawn = {DRAWINGS: DrawingsRaster(self.regions)} if self.regions else {}
        return {**self.labellings, **drawn, **self.shares}

    @cached_property
    def titled(self) -> dict[str, str]:
        """The names of the stored labels and probabilities, by their titles."""
        titled = {shown.title: key for key, shown in (self.labellings | self.shares).items()}
        return titled | {OUT_OF_DATE: keys.PREDICTED}

    @property
    def main(self) -> str:
        """The view that tells most."""
        first = (keys.BASAL, keys.DOMAIN) if self.info.is_slide else (keys.DOMAIN, keys.BASAL)
        order = (*first, keys.PREDICTED, keys.ANNOTATION, *self.labellings, DRAWINGS)
        return next((key for key in order if key in self.views), IMAGE)

    @cached_property
    def call(self) -> keys.SubtypeRecord:
        """The subtype's, as it stands."""
        return current_call(self.adata, self.labellings)[0]

    @property
    def subtype(self) -> str:
        """The call, with the sentences that must stand beside it; empty if there is none."""
        if not self.call:
            return ""
        return without_paths(f"{describe_call(self.call)} {self.greying}".rstrip())

    @property
    def greying(self) -> str:
        """A sentence in place of a legend, if the subtype's map is greyed anywhere."""
        greyed = keys.BASAL in self.shares and self.shares[keys.BASAL].greyed is not None
        return "Grey is outside the marked tumour." if greyed else ""

    @property
    def settings(self) -> dict[str, Any]:
        """Those that shaped the result. The pathway model's are stored even if it is unused."""
        stored = self.record.get(keys.SETTINGS, {})
        if self.info.is_slide or why_no_pathways(self.adata):
            stored = {name: value for name, value in stored.items() if name in _CLUSTERING}
        return plain_entries(stored | {keys.SEED: self.record.get(keys.SEED)})

    def choose(self, show: Choice | Sequence[Choice]) -> Views:
        chosen = [show] if isinstance(show, Choice) else show
        if not chosen:
            raise PathlensError("Nothing was chosen to show. Choose something, such as domain.")
        for one in chosen:
            if not isinstance(one, str) and len(one.values) != self.adata.n_obs:
                raise PathlensError(f"{one.title} is of other {self.noun}s. Show it again.")
        return dict(self._find(one) if isinstance(one, str) else (one.title, one) for one in chosen)

    def frame(self, for_image: str | None, progress: Progress) -> ImageFrame:
        """The image whose pixels an export is in. The person is told, if there are several."""
        frame = image_frame(self.adata, for_image)
        if len(image_frames(self.adata)) > 1:
            note = f"The export lines up with the {frame.description}."
            progress.report("Preparing the export", note=note)
        return frame

    def check_not_source(self, path: Path) -> None:
        check_not_input(path, (), self.adata)
        image = keys.section_record(self.adata).get("image_path")
        if image and Path(image).resolve().is_relative_to(path.resolve()):
            raise PathlensError(f"{path.name} holds the section's own image. Choose another name.")

    def need_rows(self, purpose: str) -> None:
        if not self.adata.n_obs:
            raise PathlensError(
                f"This slide has no tiles yet, and {purpose} lists tiles. Cut it into tiles first, "
                "or export its drawings as .geojson."
            )

    def _find(self, name: str) -> tuple[str, Labelling | SpotMap | DrawingsRaster | None]:
        word = name.strip().casefold()
        stored = {key.casefold(): key for key in (*self.views, IMAGE, RULERS)}
        if key := stored.get(word) or stored.get(word.removesuffix("s")):
            return key, self.views.get(key)
        if keys.ATTENTION in self.adata.obsm:
            kind, wanted = re.fullmatch(r"(?s)(?:(activity|attention):\s*)?(.*)", word).groups()  # type: ignore[union-attr]
            for pathway, title in self.record[keys.PATHWAYS]["name"].items():
                if wanted in (pathway.casefold(), title.casefold()):
                    key = keys.ACTIVITY if kind == "activity" else keys.ATTENTION
                    return (shown := pathway_map(self.adata, key, pathway)).title, shown
        genes, missing = self._genes.find(name)
        # "TNF signalling" is a pathway that is not here, and no list of genes.
        if genes and not (missing and re.fullmatch(r"[^,;\t\n]* [^,;\t\n]*", word)):
            shown = gene_map(LogExpression(counts(self.adata)), self._genes, name)
            one = len(genes) == 1 and not missing
            return self._genes.symbols[min(genes)] if one else shown.title, shown
        others = "" if self.info.is_slide else ", or name a gene"
        others += " or a pathway" if keys.ATTENTION in self.adata.obsm else ""
        raise PathlensError(
            f"This result has no '{name}' to show. "
            f"Choose from: {', '.join([*self.views, IMAGE])}{others}."
        )


def without_paths(text: str) -> str:
    """Our own sentences, less file names and those that quote a path. Never for users' notes."""
    text = _GENE_SETS.sub(GIVEN_GENES, str(text))
    sentences = re.split(r"(?<=[a-z)]{3}[.!?])\s+|\n", text)
    return " ".join(sentence for sentence in sentences if not quotes_path(sentence))


def plain_entries(record: dict[str, Any]) -> dict[str, Any]:
    """Those of a record's entries that are numbers, or words without a folder in them."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in record.items()
        if pd.api.types.is_scalar(value)
        and value is not None
        and not re.search(r"[\\/]", str(value))
    }
