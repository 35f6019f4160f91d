"""`pathlens batch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pathlens
from pathlens.cli.app import Device, Seed, StainCheck, Tumour, app
from pathlens.utils.errors import PathlensError


@app.command()
def batch(
    cohort: Annotated[Path, Argument(help="A table of sections or slides, or a folder of them.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the results and summary.csv.")
    ],
    task: Annotated[
        str,
        Option(
            metavar="domains|embed|extend|subtype",
            help="[default: domains for a section, embed for a slide]",
            show_default=False,
        ),
    ] = "auto",
    n_domains: Annotated[
        int | None, Option("--domains", "-k", metavar="N", help="How many. [default: suggested]")
    ] = None,
    together: Annotated[
        bool, Option("--together", help="Fit the sections together, so that they share domains.")
    ] = False,
    samples: Annotated[
        list[str] | None,
        Option("--sample", metavar="NAME", help="Analyse only this one. Can be repeated."),
    ] = None,
    pathways: Annotated[
        str, Option(metavar="NAME_OR_PATH", help="As for pathlens domains.")
    ] = "core",
    seed: Seed = 0,
    model: Annotated[
        str | None, Option(metavar="DIR_OR_HUB_ID", help="A saved model of domains or of subtype.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="As for pathlens embed.")] = None,
    classifier: Annotated[
        str | None, Option(metavar="DIR", help="A saved classifier, to map each slide with.")
    ] = None,
    tumour: Tumour = None,
    stain_check: StainCheck = True,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler. [default: this machine]")
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="Samples at a time on this machine. [default: what fits]"),
    ] = None,
    threads: Annotated[
        int | None, Option(metavar="N", help="For each sample. [default: the cores, up to 4]")
    ] = None,
    device: Device = "auto",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Also renew edited results. The edits are kept.")
    ] = False,
) -> None:
    """Analyse a table of sections or slides, here or on a Dask cluster."""
    from pathlens.cli.terminal import terminal_progress
    from pathlens.cohort.batch import SUMMARY

    plan = pathlens.Plan(
        task, n_domains, together, pathways, seed, model, encoder, tuple(tumour or ()), classifier
    )
    with terminal_progress() as progress:
        summary = pathlens.run_batch(
            cohort,
            output,
            plan,
            samples=samples or None,
            scheduler=scheduler,
            workers=workers,
            threads=threads,
            stain_check=stain_check,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    counts = summary["state"][summary["sample"].isin(samples or summary["sample"])].value_counts()
    tally = ", ".join(f"{count} {state}" for state, count in counts.items())
    if "failed" in counts:
        raise PathlensError(f"{tally}. {output / SUMMARY} gives the cause of each failure.")
    print(f"{tally}. See {output / SUMMARY}.")
