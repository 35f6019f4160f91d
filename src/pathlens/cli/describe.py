"""`pathlens describe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pathlens
from pathlens.cli.app import By, DrawnOn, LabelColumn, Overwrite, app
from pathlens.utils.errors import PathlensError
from pathlens.utils.process import import_plain_anndata


@app.command()
def describe(
    result: Annotated[
        Path,
        Argument(
            metavar="RESULT.h5ad",
            help="A result of `pathlens domains`. With --labels or --by, any section.",
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT.csv", help="A row for each group and pathway.")
    ],
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="Barcodes and labels, or drawn regions: the groups."),
    ] = None,
    label_column: LabelColumn = None,
    drawn_on: DrawnOn = None,
    by: By = None,
    overwrite: Overwrite = False,
) -> None:
    """Suggest what each domain is, and list its marker genes and pathways."""
    import_plain_anndata()
    from pathlens.cli.terminal import terminal_progress
    from pathlens.utils.atomic import check_outputs

    output, labels = output.expanduser(), labels and labels.expanduser()
    if output.suffix.lower() != ".csv":
        raise PathlensError(f"The table is saved as CSV. Choose a name such as {output.stem}.csv.")
    check_outputs([output], overwrite, result.expanduser(), labels)

    from pathlens.io.annotation_import import importable_columns, read_spot_labels
    from pathlens.io.labels import check_label_column
    from pathlens.io.results import check_not_input
    from pathlens.stats.cards.table import card_table
    from pathlens.stats.data import Groups, StatsData
    from pathlens.stats.evidence import no_structure
    from pathlens.utils import keys
    from pathlens.utils.tables import write_table
    from pathlens.utils.text import format_count

    check_label_column(label_column, labels)
    with terminal_progress() as progress:
        adata = pathlens.read_section(result, progress=progress)
        check_not_input(output, (), adata)
        groups: Groups = by or keys.DOMAIN
        if labels is not None:
            if by in adata.obs and by not in importable_columns(labels):
                progress.report("Reading the labels", note=f"--by {by} takes the labels' place.")
            else:
                groups = read_spot_labels(labels, adata, label_column or by, drawn_on, progress)
        data = StatsData(adata, groups, progress=progress)
        table = card_table(data)
    check_outputs([output], overwrite)  # another run may have written here meanwhile
    write_table(table, output)
    if warning := no_structure(data):
        print(warning)
    described = format_count(len(data.groups.names), "group")
    print(f"Described {described} of {data.groups.title}. Saved to {output}.")
