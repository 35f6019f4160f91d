"""Saves all of the statistics as CSV tables and figures."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
from anndata import AnnData

from pathlens.io.annotation_import import has_regions, read_spot_labels
from pathlens.io.labels import check_label_column
from pathlens.plots.saving import FORMATS, save_figure
from pathlens.plots.stats.views import ANALYSES, evaluation, spatial
from pathlens.plots.stats.views.view import Content, View, about_tests
from pathlens.stats.cards.table import card_table
from pathlens.stats.data import Groups, NotApplicable, StatsData
from pathlens.stats.evaluation import agreement, embedding_umap
from pathlens.stats.evidence import no_structure
from pathlens.stats.subdomains import subdomains
from pathlens.utils import keys
from pathlens.utils.atomic import atomic_directory, check_outputs
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath
from pathlens.utils.progress import Progress
from pathlens.utils.tables import write_table

README, CARDS, SPOTS = "README.txt", "cards.csv", "spot_subdomains.csv"
_ABOUT_CARDS = "cards: Each group's suggested identity, marker genes and pathways."
_OWN_COUNTS = "Moran's I and crosstalk are measured on each spot's own counts, with no smoothing."
_VIEWS = [view for views in ANALYSES.values() for view in views]
_FILES = [README, CARDS, SPOTS]
_FILES += [view.name + end for view in _VIEWS for end in (".csv", *FORMATS)]


def check_folder(folder: Path, overwrite: bool, labels: Path | None = None) -> None:
    """Make the refusals of `write_statistics` before any work is done."""
    if folder.exists() and not folder.is_dir():
        raise PathlensError(f"{folder} is a file. Choose a folder for the tables and figures.")
    check_outputs((folder / name for name in _FILES), overwrite, labels)


def write_statistics(
    adata: AnnData,
    folder: StrPath,
    *,
    by: Groups | None = None,
    labels: StrPath | pd.Series | None = None,
    label_column: str | None = None,
    drawn_on: str | None = None,
    values: str = "attention",
    local: str | None = None,
    inflation: float | None = None,
    figures: str = "png",
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[str]:
    """Save every table of the statistics as CSV, with its figure and a `README.txt`.

    A failure leaves earlier files whole.

    Parameters
    ----------
    adata
        An analysed section or slide. It is not changed.
    folder
        Made if need be.
    by
        The groups: a column of `obs`, or a series by barcode. By default, `labels` if they are
        given, and otherwise the domains.
    labels
        A file of labels or of regions, or a series by barcode. The domains, or the groups of `by`,
        are evaluated against them.
    label_column
        The column to take from a file of labels.
    drawn_on
        The image that regions were drawn on, as for `import_annotations`.
    values
        What is analysed of each pathway: `"attention"` or `"activity"`.
    local
        The pathway or gene of the local Moran's I maps. By default, the most clustered pathway.
    inflation
        Of the Markov clustering that finds sub-domains. Higher gives smaller ones.
    figures
        Their format: `"png"`, `"svg"` or `"pdf"`.
    seed
        Of the permutations and the layouts.
    overwrite
        Replace the files of an earlier run.
    progress
        Hears of the work, and can cancel it.

    Returns
    -------
    list[str]
        The notes that go with the tables, including why any that do not apply were left out.

    Raises
    ------
    PathlensError
        If one of the files exists without `overwrite`, or is the file of labels.
    """
    folder, suffix = Path(folder).expanduser(), f".{figures.lower().lstrip('.')}"
    if suffix not in FORMATS:
        raise PathlensError(f"Figures are saved as png, svg or pdf, not {figures}.")
    check_label_column(label_column, labels)
    source = None if labels is None or isinstance(labels, pd.Series) else Path(labels).expanduser()
    check_folder(folder, overwrite, source)
    given, notes = labels if isinstance(labels, pd.Series) else None, []
    if source is not None:
        given = read_spot_labels(source, adata, label_column, drawn_on, progress or Progress())
        taken = "regions" if has_regions(source) else f"column {given.name}"
        notes.append(f"The labels are the {taken} of the given file.")
    groups = next(choice for choice in (by, given, keys.DOMAIN) if choice is not None)
    reference = None if by is None else given
    data = StatsData(
        adata,
        groups,
        values,
        reference=reference,
        inflation=inflation,
        seed=seed,
        progress=progress,
    )
    notes.insert(0, no_structure(data))
    notes.append(f"The groups are {data.groups.title} ({len(data.groups.names)}).")
    if data.has_pathways:
        notes += [f"The values are {values}.", _OWN_COUNTS, about_tests(data)]
    if data.bins.factor > 1:
        notes.append(f"The {len(data.xy):,} squares of pooled bins were analysed, not each bin.")
    parts = data.by_spot(subdomains(data))

    with atomic_directory(folder, _FILES) as scratch:
        lines = []
        with suppress(NotApplicable):  # the views say why
            write_table(card_table(data), scratch / CARDS)
            lines.append(_ABOUT_CARDS)
        for view, content in _contents(data, local, notes):
            lines.append(f"{view.name}: {view.title}. {view.meaning} {content.caution}".strip())
            if view is not spatial.local_values:  # the hot spots' table has its values
                write_table(content.table, scratch / f"{view.name}.csv")
            if content.plot is not None and view is not spatial.edge_genes:  # as `ranking` draws it
                path = scratch / (view.name + suffix)
                save_figure(path, content.plot, *content.arguments, inches=view.inches)
        table = pd.DataFrame({"barcode": adata.obs_names, "subdomain": parts.values})
        write_table(table, scratch / SPOTS)
        with suppress(NotApplicable):
            found = agreement(data)
            notes.append(
                "{} against {}: ARI {:.3f}, NMI {:.3f}.".format(*found.titles, found.ari, found.nmi)
            )
        notes = list(dict.fromkeys(filter(None, notes)))
        (scratch / README).write_text("\n".join([*notes, "", *lines, ""]), "utf-8")
        check_folder(folder, overwrite, source)  # another run may have written here meanwhile
    return notes


def _contents(
    data: StatsData, local: str | None, notes: list[str]
) -> Iterator[tuple[View, Content]]:
    """The views that apply. `notes` gets the reasons why others do not."""
    from pathlens.stats.local_moran import local_moran

    found = None if local is None else local_moran(data, local)
    with ThreadPoolExecutor(1) as beside:
        layout = beside.submit(embedding_umap, data)  # on another core meanwhile
        for view in _VIEWS:
            try:
                if view is evaluation.spot_layout:
                    layout.result()
                is_local = view in (spatial.hot_spots, spatial.local_values)
                yield view, view.make(data, found) if is_local else view.make(data)
            except NotApplicable as reason:
                notes.append(str(reason))
