"""`pathlens subtype label` and `pathlens subtype screen`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pathlens.cli.app import Overwrite, Seed, subtype
from pathlens.utils.atomic import check_outputs
from pathlens.utils.errors import PathlensError

BulkTable = Annotated[
    Path,
    Argument(
        help="Bulk RNA as genes x samples or the reverse (CSV, TSV or .xlsx), or a folder with a "
        "file for each sample."
    ),
]


@subtype.command()
def label(
    expression: BulkTable,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT.csv", help="The labels.")],
    signature: Annotated[
        Path | None,
        Option(metavar="FILE", help="Two gene sets in place of Moffitt's: columns gene and set."),
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the scores: .png, .svg or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Label each sample basal-like or classical, from bulk RNA."""
    from pathlens.cli.terminal import terminal_progress
    from pathlens.subtype.bulk_labels import label_cohort
    from pathlens.subtype.signatures import MOFFITT, read_signature
    from pathlens.utils.tables import write_table

    if output.suffix.lower() != ".csv":
        raise PathlensError(f"Labels are saved as a file ending in .csv, which {output} is not.")
    check_outputs([output, *filter(None, [figure])], overwrite, expression, signature)
    genes = read_signature(signature) if signature else MOFFITT
    with terminal_progress() as progress:
        labels = label_cohort(expression, signature=genes, progress=progress)
    if figure:
        from pathlens.plots.saving import save_figure
        from pathlens.plots.subtype_rna import draw_labels

        save_figure(figure, draw_labels, labels)
    write_table(labels, output)
    print(*labels.attrs["notes"], f"Saved to {output}.", sep="\n")


@subtype.command()
def screen(
    expression: BulkTable,
    labels: Annotated[Path, Option(metavar="FILE", help="A table of samples and their classes.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The module's folder.")],
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="Which column, if several could be the labels.")
    ] = None,
    pool: Annotated[
        Path | None, Option(metavar="FILE", help="Screen only the genes in this list.")
    ] = None,
    gene_sets: Annotated[
        Path | None,
        Option(metavar="FILE.gmt", help="Sets for enrichment, such as GO. [default: core]"),
    ] = None,
    draws: Annotated[int, Option(metavar="N", help="Draws in each of stages 2 and 3.")] = 3000,
    folds: Annotated[int, Option(metavar="N", help="Folds of the cross-validation.")] = 5,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Search for a gene module that separates two classes."""
    from pathlens.cli.terminal import terminal_progress
    from pathlens.export.screening import FILES, write_screening
    from pathlens.subtype.screening import screen_genes

    outputs = [output / name for name in FILES]
    check_outputs(outputs, overwrite, expression, labels, pool, gene_sets)
    with terminal_progress() as progress:
        screening = screen_genes(
            expression,
            labels,
            label_column=label_column,
            pool=pool,
            gene_sets=gene_sets,
            draws=draws,
            folds=folds,
            seed=seed,
            progress=progress,
        )
        write_screening(screening, output, overwrite=overwrite, progress=progress)
    print(screening.summary, f"Saved to {output}.", sep="\n")
