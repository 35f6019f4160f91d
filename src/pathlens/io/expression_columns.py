"""What the columns of an expression table are: names of genes, facts about them, or measures."""

import re
from collections.abc import Sequence

from pathlens.utils.tables import plain_word

_ID = re.compile(
    r"entrez.*|(ncbi)?geneid|(gene|hgnc|hugo)?symbol|gene(name|s)?|externalgenename|ensembl.*"
)
_FACT = re.compile(
    r"(gene|transcript|tx|exons?|exonic|eff|effective)?"
    r"(chr(om(osome)?)?(name|loc)?|(start|end|stop)(pos(ition)?)?|strand|length(bp)?|width)"
    r"|(gene)?(description|(bio)?type|title|synonyms|alias(es)?)|seqnames?|locus|(cyto)?band"
    r"|(percent(age)?)?(gene)?gccontent|taxid|hgncid|chracc|go(function|process|component)(id)?"
    # Of DESeq2, edgeR and limma, and of Illumina's arrays.
    r"|basemean|log2?(fc|foldchange)|foldchange|lfcse|logcpm|aveexpr|(adj)?[pq]val(ue)?|padj|fdr"
    r"|.*detectionpval(ue)?\d*"
)
# Names that are samples', unless the same tool's other column is there.
_BESIDE = {"stat": "baseMean", "t": "AveExpr", "B": "AveExpr", "F": "logCPM", "LR": "logCPM"}
# Of STAR, RSEM, Salmon, kallisto and StringTie. The first are the most alike between genes.
_MEASURES = (
    *("tpm_unstranded", "tpm", "fpkm_unstranded", "fpkm", "rpkm", "fpkm_uq_unstranded", "cpm"),
    *("unstranded", "expected_count", "est_counts", "numreads", "raw_counts", "raw_count"),
    *("read_counts", "read_count", "counts", "count", "stranded_first", "stranded_second"),
    "coverage",
)
_SPELLINGS = [measure.replace("_", "[ ._]?") for measure in _MEASURES]
_MEASURED = re.compile(
    rf"(?i)(?:(?P<stem>.*?)[ ._:-]+)??(?P<last>{'|'.join(_SPELLINGS)})"
    rf"|(?P<first>{'|'.join(_SPELLINGS)})[ ._:-]+(?P<tail>.+)"
)
_RANKS = {plain_word(measure): rank for rank, measure in enumerate(_MEASURES)}


def id_columns(header: Sequence[str]) -> list[int]:
    """Those that are named as symbols or ids of genes."""
    return [at for at, name in enumerate(header) if _ID.fullmatch(plain_word(name))]


def fact_columns(header: Sequence[str]) -> list[int]:
    """Those that are named as a gene's place, length, description or test result."""
    return [
        at
        for at, name in enumerate(header)
        if _FACT.fullmatch(plain_word(name)) or (name in _BESIDE and _BESIDE[name] in header)
    ]


def one_measure(columns: Sequence[str], alone: str) -> tuple[dict[int, str], str]:
    """A column for each sample, with the sample's name; and the measure, if one had to be chosen.

    Columns such as A_count and A_fpkm are one sample. So are columns that only name their
    measures, and that sample is called `alone`.
    """
    kept, measures = {}, dict[str, dict[int, str]]()
    for at, column in enumerate(columns):
        if found := _MEASURED.fullmatch(column):
            measure = (found["last"] or found["first"]).lower()
            measures.setdefault(measure, {})[at] = found["stem"] or found["tail"] or ""
        else:
            kept[at] = column
    stems = [stem for samples in measures.values() for stem in samples.values()]
    several = len(measures) > 1 and len(set(stems)) < len(stems)
    if not several and (kept or stems != [""]):
        return dict(enumerate(columns)), ""
    best = min(measures, key=lambda measure: (-len(measures[measure]), _RANKS[plain_word(measure)]))
    # Whatever else stands among these columns is in other units.
    return {at: stem or alone for at, stem in measures[best].items()}, best
