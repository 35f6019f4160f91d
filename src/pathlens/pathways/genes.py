"""From the many ways of writing a human or mouse gene to its current HGNC symbol."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathlens import keys
from pathlens.pathways import shipped

_GENOME = re.compile(r"(?:(?P<human>GRCH\d\d|HG\d\d)|GRCM\d\d|MM\d\d?)(?:[.-][\w.-]*?)?_+(?=[^_])")
_ENSEMBL = re.compile(r"ENS(?P<mouse>MUS)?G\d{11}")
_DATE = re.compile(r"0?(\d\d?)[- ](MAR|SEP|DEC)T?|(MAR|SEP|DEC)T?[- ]0?(\d\d?)")
_DATE_STEMS = {"MAR": "MARCH", "SEP": "SEPT", "DEC": "DEC"}
# 1-Mar and 2-Mar are also what Excel makes of MARC1 and MARC2.
_ODD_DATES = {"MARCH1": "", "MARCH2": "", "SEPT15": "SEP15"}
# An id that was withdrawn, and that Moffitt's list still uses.
_WITHDRAWN = {"LOC400573": "TMEM238L"}
_FROM_R = re.compile(r"^X(?=\d)")
_REPEAT = re.compile(r"(.+)-[1-9]")


class Evidence(IntEnum):
    """How a gene was recognised, strongest first."""

    ID = 0
    CURRENT = 1
    PREVIOUS = 2
    ALIAS = 3
    REPEAT = 4


class Hit(NamedTuple):
    evidence: Evidence
    symbol: str


class GeneIndex:
    """One species' names, in capitals, and ids, each leading to a human symbol.

    The shipped tables already lack ambiguous names and those that are another gene's symbol.
    """

    def __init__(self, species: str) -> None:
        table = shipped.read_shipped(shipped.GENES[species])
        symbols = table["symbol"].tolist()
        human = table["ortholog"].tolist() if species == "mouse" else symbols

        def lookup(column: str) -> dict[str, str]:
            cells = zip(table[column].tolist(), human, strict=True)
            return {name: gene for cell, gene in cells for name in cell.split()}

        self.symbols = frozenset(symbols)
        self.current = dict(zip(map(str.upper, symbols), human, strict=True))
        self.previous = lookup("previous") | _WITHDRAWN
        self.aliases = lookup("aliases")
        self.ensembl = lookup("ensembl")
        self.entrez = lookup("entrez")
        self.uniprot = lookup("uniprot")

    def exact(self, name: str) -> Hit | None:
        """Look up a name in capitals as it stands."""
        if name in self.current:
            return Hit(Evidence.CURRENT, self.current[name])
        if name in self.previous:
            return Hit(Evidence.PREVIOUS, self.previous[name])
        if name in self.aliases:
            return Hit(Evidence.ALIAS, self.aliases[name])
        return None

    def find(self, name: str) -> Hit | None:
        """Look up a name in capitals that R, Excel or anndata may have changed."""
        if hit := self.exact(name):
            return hit
        name = _FROM_R.sub("", name).replace(".", "-")
        if date := _DATE.fullmatch(name):
            name = _DATE_STEMS[date[2] or date[3]] + (date[1] or date[4])
            name = _ODD_DATES.get(name, name)
        if hit := self.exact(name):
            return hit
        if (repeat := _REPEAT.fullmatch(name)) and repeat[1] in self.current:
            return Hit(Evidence.REPEAT, self.current[repeat[1]])
        return None


@cache
def gene_index(species: str) -> GeneIndex:
    """Return the index of "human" or "mouse"."""
    return GeneIndex(species)


def from_ensembl(text: str) -> str | None:
    """Return the human symbol for the Ensembl gene id in `text`, whatever its version or prefix."""
    found = _ENSEMBL.search(text.upper())
    if found is None:
        return None
    return gene_index("mouse" if found["mouse"] else "human").ensembl.get(found[0])


def pathway_genes(names: Iterable[str]) -> dict[str, str]:
    """Map the genes of a pathway file, where numbers are Entrez ids, to canonical names."""
    distinct = sorted(set(names))
    entrez = gene_index("human").entrez
    hits = _recognise(distinct, [""] * len(distinct))
    return {
        name: hit.symbol if hit else entrez.get(name, name)
        for name, (hit, _) in zip(distinct, hits, strict=True)
    }


def canonical_names(var: pd.DataFrame) -> np.ndarray:
    """Give each of a section's genes a unique name that does not depend on how it was written.

    That is its current HGNC symbol, or its human ortholog's, or else the gene's own name. Where
    several rows are the same gene, the one with the strongest evidence gets the symbol.
    """
    names = [str(name) for name in var.index.tolist()]
    ids = [str(id_) for id_ in var[keys.GENE_IDS].tolist()] if keys.GENE_IDS in var else names
    claims = sorted(
        # Human before mouse in a xenograft; then by name, so that row order does not matter.
        (species != "human", hit.evidence, names[row].upper() != hit.symbol, names[row], row, hit)
        for row, (hit, species) in enumerate(_recognise(names, ids))
        if hit
    )
    result = [""] * len(names)
    taken: set[str] = set()
    for *_, row, hit in claims:
        if hit.symbol not in taken:
            taken.add(hit.symbol)
            result[row] = hit.symbol

    # An own name must not pass for a human gene that this row is not.
    taken |= gene_index("human").symbols
    repeats: dict[str, int] = {}
    for row, name in enumerate(names):
        if not result[row]:
            unique = name
            while unique in taken:
                repeats[name] = repeats.get(name, 0) + 1
                unique = f"{name}-{repeats[name]}"
            taken.add(unique)
            result[row] = unique
    return np.array(result, dtype=object)


def _recognise(names: list[str], ids: list[str]) -> list[tuple[Hit | None, str]]:
    """Return what each gene was recognised as, and its species."""
    usual = ""
    found: list[tuple[Hit | None, str]] = []
    for written, id_ in zip(names, ids, strict=True):
        name, species, symbol = written.strip().upper(), "", None
        if genome := _GENOME.match(name):
            name, species = name[genome.end() :], "human" if genome["human"] else "mouse"
        if ensembl := _ENSEMBL.search(f"{id_.upper()} {name}"):
            species, symbol = "mouse" if ensembl["mouse"] else "human", from_ensembl(ensembl[0])
        if not species:
            species = usual = usual or _species(names)
        hit = Hit(Evidence.ID, symbol) if symbol else gene_index(species).find(name)
        found.append((hit, species))
    return found


def _species(names: list[str]) -> str:
    """Choose the species with more of these symbols; letter case only breaks a tie."""
    capitals = {name.strip().upper() for name in names}

    def support(species: str) -> tuple[int, int]:
        index = gene_index(species)
        return len(capitals & index.current.keys()), len(index.symbols.intersection(names))

    return max(("human", "mouse"), key=support)
