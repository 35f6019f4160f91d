"""`pathlens demo` and `pathlens view`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import pathlens
from pathlens.cli.app import SECTION_HELP, Image, Mpp, Overwrite, Sample, SwapAxes, app
from pathlens.cli.saving import save
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError

if TYPE_CHECKING:
    from pathlens.utils.progress import Progress


@app.command()
def demo(
    subtype: Annotated[
        bool, Option("--subtype", help="Train a subtype model on a practice cohort, and apply it.")
    ] = False,
    no_gui: Annotated[bool, Option("--no-gui", help="Analyse it without a window.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.h5ad", help="Save it; needs --no-gui.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Open the shipped breast cancer section in napari and find its domains, or try subtyping."""
    if not no_gui:
        if output is not None:
            raise PathlensError("Add --no-gui to save to a file, or use Save result in the dock.")
        from pathlens.gui.app import launch

        launch(demo=not subtype, practice=subtype)
        return
    from pathlens.cli.domains import finish
    from pathlens.cli.terminal import terminal_progress
    from pathlens.io import check_output

    if output is not None:
        check_output(output, overwrite)
    with terminal_progress() as progress:
        if subtype:
            summary = _practise(output, overwrite, progress)
        else:
            adata = pathlens.read_demo()
            pathlens.find_domains(adata, progress=progress)
            summary = finish(adata, output, overwrite, progress)
    print(summary)


def _practise(output: Path | None, overwrite: bool, progress: "Progress") -> str:
    from pathlens.subtype.practice import run_practice

    adata, _ = run_practice(progress=progress)
    summary = keys.subtype_record(adata)["summary"]
    if output is None:
        return summary
    save(adata, output, overwrite, progress)
    return f"{summary} Saved to {output}."


@app.command()
def view(
    path: Annotated[Path | None, Argument(help=f"{SECTION_HELP} Or a slide.")] = None,
    image: Image = None,
    sample: Sample = None,
    mpp: Mpp = None,
    swap_axes: SwapAxes = None,
) -> None:
    """Open a section, a slide or a saved result in napari; with no path, an empty window."""
    if path is None and (image or sample or mpp or swap_axes):
        raise PathlensError(
            "--image, --sample, --mpp and --swap-axes describe a section. Give its path too."
        )
    from pathlens.gui.app import launch

    launch(path, image=image, sample=sample, microns_per_pixel=mpp, swap_axes=swap_axes)
