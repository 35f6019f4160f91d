"""`pathlens demo` and `pathlens view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pathlens
from pathlens.cli.app import SECTION_HELP, Image, Overwrite, Sample, app
from pathlens.errors import PathlensError


@app.command()
def demo(
    no_gui: Annotated[bool, Option("--no-gui", help="Analyse it without a window.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.h5ad", help="Save it; needs --no-gui.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Open the shipped breast cancer section in napari and find its domains."""
    if not no_gui:
        if output is not None:
            raise PathlensError("Add --no-gui to save to a file, or use Save result in the dock.")
        from pathlens.gui.app import launch

        launch(demo=True)
        return
    from pathlens.cli.domains import finish
    from pathlens.cli.terminal import terminal_progress
    from pathlens.io import check_output

    if output is not None:
        check_output(output, overwrite)
    with terminal_progress() as progress:
        adata = pathlens.read_demo()
        pathlens.find_domains(adata, progress=progress)
        summary = finish(adata, output, overwrite, progress)
    print(summary)


@app.command()
def view(
    path: Annotated[Path, Argument(help=SECTION_HELP)], image: Image = None, sample: Sample = None
) -> None:
    """Open a section or a saved result in napari."""
    from pathlens.gui.app import launch

    launch(path, image=image, sample=sample)
