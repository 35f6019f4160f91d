"""The command that the others belong to, and the options that they share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import pathlens

app = typer.Typer(
    help="Spatial domains, pathways and pancreatic cancer subtype, on sections and slides.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
subtype = typer.Typer(
    help="Pancreatic cancer subtype, from RNA and from H&E.", no_args_is_help=True
)
app.add_typer(subtype, name="subtype")

SECTION_HELP = "A Space Ranger or GEO folder or archive, a legacy ST table, .h5ad or Zarr."
Image = Annotated[Path | None, Option(metavar="FILE", help="The full-resolution H&E image.")]
Sample = Annotated[
    str | None, Option(metavar="NAME", help="Which of several samples, or Visium HD bin sizes.")
]
Mpp = Annotated[
    float | None, Option(metavar="X", help="Microns per full-resolution pixel, if not measured.")
]
SwapAxes = Annotated[
    bool | None,
    Option(
        "--swap-axes/--no-swap-axes",
        help="Exchange the spots' x and y, or keep them. [default: as the image shows]",
        show_default=False,
    ),
]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda, cuda:1 or mps.")]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same result.")]
By = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The groups: domain, annotation or another column of the result. "
        "[default: the labels, or else domain]",
    ),
]
LabelColumn = Annotated[
    str | None, Option(metavar="NAME", help="Which column of labels. [default: the first]")
]
DrawnOn = Annotated[
    str | None,
    Option(
        metavar="full|hires|lowres",
        help="The image that regions were drawn on, if they fit several and the file does not say.",
    ),
]
Tumour = Annotated[
    list[str] | None,
    Option(
        metavar="CLASS",
        help="A class or domain that is tumour. Can be repeated. [default: those named so]",
    ),
]
StainCheck = Annotated[
    bool,
    Option(
        "--stain-check/--no-stain-check",
        help="Refuse an image whose colours are not those of H&E, or take it for H&E all the same.",
    ),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace earlier output. A result's edits are kept.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pathlens {pathlens.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
