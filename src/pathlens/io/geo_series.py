"""What a GEO series matrix says besides its values: of its samples, and of its probes."""

import re
from pathlib import Path

import pandas as pd

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import plain_name, read_text
from pathlens.utils.tables import read_table, split_rows

_SAMPLE_LINE = re.compile(r'^"?!Sample_.*', re.MULTILINE)
_PLATFORM_COLUMNS = {
    "id": (),
    "gene": ("gene symbol", "symbol", "ilmn gene", "gene assignment", "entrez gene id", "orf"),
}


def series_samples(path: Path) -> pd.DataFrame | None:
    """Each sample's accession, platform, title and characteristics; None for another file."""
    if not plain_name(path).endswith((".txt", ".tsv")):
        return None
    rows = [cells for _, cells in split_rows(_SAMPLE_LINE.findall(read_text(path)), "\t")]
    fields = {key.removeprefix("!Sample_"): cells for key, *cells in rows}
    if "geo_accession" not in fields:
        return None
    names = {"geo_accession": "sample", "platform_id": "platform", "title": "title"}
    columns = {name: dict(enumerate(fields.get(key, ()))) for key, name in names.items()}
    for key, *cells in rows:
        # A characteristic need not be on the same line for each sample.
        for at, cell in enumerate(cells if key.startswith("!Sample_characteristics") else ()):
            name, colon, value = cell.partition(":")
            if colon and name not in names.values():
                columns.setdefault(name.strip(), {})[at] = value.strip()
    return pd.DataFrame(columns, dtype=object).fillna("")


def probe_genes(path: Path, platform: str, probes: pd.Index) -> pd.Index:
    """Each probe's gene, or "", from the platform's table beside the series matrix `path`."""
    named = re.compile(rf"{re.escape(platform.lower())}\D.*")
    files = [file for file in sorted(path.parent.iterdir()) if named.fullmatch(plain_name(file))]
    if not files:
        raise PathlensError(
            f"{path.name} names probes, such as {probes[0]}, and no genes. Download the table of "
            f"its platform {platform} from GEO, and put it in the same folder under a name that "
            f"starts with {platform}."
        )
    table = read_table(files[0], _PLATFORM_COLUMNS).drop_duplicates("id").set_index("id")
    genes = table["gene"].reindex(probes, fill_value="")
    # Affymetrix writes "accession // symbol // ...", and "///" between the genes of one probe.
    assigned = genes.str.extract(r"^\S+ // (\S+)", expand=False)
    genes = assigned.fillna(genes.mask(genes.str.contains("///") | genes.eq("---"), ""))
    if not genes.any():
        raise PathlensError(
            f"{files[0].name} gives no gene for the probes of {path.name}. Download the table of "
            f"{platform} again."
        )
    return pd.Index(genes.to_numpy())
