"""`pathlens stats`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pathlens
from pathlens.cli.app import By, DrawnOn, LabelColumn, Overwrite, Seed, app
from pathlens.utils.process import import_plain_anndata


@app.command()
def stats(
    result: Annotated[Path, Argument(help="A result of `pathlens domains`, an .h5ad file.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder for the tables and figures.")
    ],
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Barcodes and labels, or drawn regions: the groups, against which the domains "
            "are evaluated.",
        ),
    ] = None,
    label_column: LabelColumn = None,
    drawn_on: DrawnOn = None,
    by: By = None,
    values: Annotated[
        str, Option(metavar="attention|activity", help="The scores that are compared by group.")
    ] = "attention",
    local: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The pathway or gene of the local maps. [default: the most clustered pathway]",
        ),
    ] = None,
    inflation: Annotated[
        float | None, Option(metavar="X", help="Higher gives smaller sub-domains. [default: 1.3]")
    ] = None,
    figures: Annotated[str, Option(metavar="png|svg|pdf", help="The figures' format.")] = "png",
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Test pathways by domain, and measure their variation, Moran's I and crosstalk."""
    import_plain_anndata()
    from pathlens.cli.terminal import terminal_progress
    from pathlens.export.statistics import check_folder, write_statistics

    check_folder(output.expanduser(), overwrite, labels)
    with terminal_progress() as progress:
        notes = write_statistics(
            pathlens.read_section(result, progress=progress),
            output,
            by=by,
            labels=labels,
            label_column=label_column,
            drawn_on=drawn_on,
            values=values.lower(),
            local=local,
            inflation=inflation,
            figures=figures,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(*notes, f"Saved to {output}.", sep="\n")
