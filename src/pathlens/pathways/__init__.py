"""Pathway collections, gene names, and the match between them and a section."""

from pathlens.pathways.collection import Collection
from pathlens.pathways.genes import canonical_names
from pathlens.pathways.kegg import KEGG_TERMS, KeggTermsNeeded
from pathlens.pathways.matching import Match, match_pathways
from pathlens.pathways.sources import load_pathways

__all__ = [
    "KEGG_TERMS",
    "Collection",
    "KeggTermsNeeded",
    "Match",
    "canonical_names",
    "load_pathways",
    "match_pathways",
]
