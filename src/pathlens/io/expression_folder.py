"""The files of a folder that holds one of expression for each sample, as from the GDC or GEO."""

import re
from collections import Counter
from pathlib import Path

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import plain_name
from pathlens.utils.tables import read_table

_TABLE = re.compile(r"(?!\.).*\.(csv|tsv|txt|tab|counts?|results|sf)")
_PAPERWORK = re.compile(
    r"(gdc_(sample_sheet|manifest)|manifest|annotations|readme|filelist|gpl\d).*"
)
# What pipelines call their tables of genes, whichever other files they leave beside them.
_OF_GENES = re.compile(
    r"(?i)[._-]?(rna_seq\.(augmented_)?star_gene_counts\.tsv|genes\.results|quant\.genes\.sf"
    r"|ReadsPerGene\.out\.tab)$"
)
_SHEET = {"file": ("file name",), "sample": ("sample id",)}


def sample_name(path: Path) -> str:
    """For a file of one sample: its GEO accession, or its name without the pipeline's ending."""
    if accession := re.match(r"GSM\d+", path.name):
        return accession[0]
    name = re.sub(r"(?i)\.gz$", "", path.name)
    stem = _OF_GENES.sub("", name) if _OF_GENES.search(name) else Path(name).stem
    return stem or path.absolute().parent.name


def sample_files(folder: Path) -> dict[Path, str]:
    """The tables in `folder` and its own folders, each with a name for its sample."""
    found = sorted(file for file in (*folder.glob("*"), *folder.glob("[!.]*/*")) if file.is_file())
    tables = [
        file
        for file in found
        if _TABLE.fullmatch(plain_name(file)) and not _PAPERWORK.fullmatch(plain_name(file))
    ]
    tables = (
        [file for file in tables if _OF_GENES.search(plain_name(file))]
        or [file for file in tables if file.name.startswith("GSM")]
        or tables
    )
    if not tables:
        raise PathlensError(
            f"{folder.name} holds no expression tables. Choose a table, or the unpacked folder "
            "with a file for each sample."
        )
    listed: dict[str, str] = {}
    for sheet in (file for file in found if file.name.startswith("gdc_sample_sheet")):
        rows = read_table(sheet, _SHEET)
        listed |= zip(rows["file"].str.removesuffix(".gz"), rows["sample"], strict=True)
    names = {
        file: listed.get(file.name.removesuffix(".gz")) or sample_name(file) for file in tables
    }
    counts = Counter(names.values())
    # Two runs of one sample, or files of one name, are told apart by their folders.
    return {
        file: name if counts[name] == 1 else f"{name} {file.parent.name}"
        for file, name in names.items()
    }
