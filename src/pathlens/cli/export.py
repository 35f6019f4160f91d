"""`pathlens export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pathlens
from pathlens.cli.app import Image, Overwrite, app
from pathlens.utils.errors import PathlensError
from pathlens.utils.text import section_name


@app.command()
def export(
    results: Annotated[
        list[Path],
        Argument(metavar="RESULT.h5ad...", help="A saved result, or those of one case."),
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Ends in .html, .geojson, .csv, .png, .svg, .pdf, .ome.tif or .zarr. "
            "A case gives one .html report, or a .csv of areas.",
        ),
    ],
    show: Annotated[
        list[str] | None,
        Option(
            metavar="WHAT",
            help="domain, annotation, annotation_predicted, drawings, domain_confidence, "
            "annotation_confidence, basal_probability, image, rulers, a gene, a pathway, or "
            "activity:PATHWAY. Can be repeated.",
        ),
    ] = None,
    loupe: Annotated[bool, Option("--loupe", help="Write the .csv as Loupe's categories.")] = False,
    areas: Annotated[
        bool, Option("--areas", help="Write the .csv as the areas by class, as for a case.")
    ] = False,
    names: Annotated[
        list[str] | None,
        Option(
            "--name",
            metavar="TEXT",
            help="What a section of a case is called; once for each. [default: Section 1, ...]",
        ),
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="Of a figure or a report.")] = None,
    opacity: Annotated[
        float | None, Option(metavar="X", help="Of the overlay, from 0 to 1. [default: 0.65]")
    ] = None,
    outline: Annotated[
        bool, Option("--outline", help="Outline a figure's regions, and leave them unfilled.")
    ] = False,
    field: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="X Y W H", help="The part that a figure shows, in the original's pixels."),
    ] = None,
    side_by_side: Annotated[
        bool, Option("--side-by-side", help="Put the bare H&E beside a figure.")
    ] = False,
    downsample: Annotated[
        float | None,
        Option(metavar="X", help="An .ome.tif's pixel, in the original's or --for-image's."),
    ] = None,
    for_image: Annotated[
        str | None,
        Option(
            metavar="full|hires|lowres",
            help="The image that a .geojson or .ome.tif lines up with. [default: the attached "
            "image, or else hires, or else lowres]",
        ),
    ] = None,
    image: Image = None,
    overwrite: Overwrite = False,
) -> None:
    """Export a result or a case for QuPath, Loupe, SpatialData, a paper or a colleague."""
    from pathlens.cli.terminal import terminal_progress
    from pathlens.export.case import check_case, export_case
    from pathlens.export.formats import check_export, export_result, format_of

    shared: dict[str, Any] = {"show": show or None, "title": title, "opacity": opacity}
    shared |= {"overwrite": overwrite}
    options: dict[str, Any] = shared | {
        "loupe": loupe,
        "downsample": downsample,
        "outline": outline,
    }
    options |= {"field": field, "side_by_side": side_by_side, "for_image": for_image}
    is_case = len(results) > 1 or areas or bool(names)
    (check_case if is_case else check_export)(output.expanduser(), **options)
    if areas and format_of(output) != "csv":
        raise PathlensError(f"The areas are a .csv file, which {output.name} is not. Rename it.")
    if image and len(results) > 1:
        raise PathlensError("--image is of one section. Leave it out for a case.")

    from pathlens.annotations.shared_names import share_among
    from pathlens.io.results import check_not_input

    check_not_input(output.expanduser(), [*results, image])
    with terminal_progress() as progress:
        read = [pathlens.read_section(path, image=image, progress=progress) for path in results]
        if is_case:
            share_among(read)  # they may lie in several folders
            export_case(read, output, names=names or None, progress=progress, **shared)
        else:
            export_result(read[0], output, progress=progress, **options)
    print(f"Exported to {output}.")
    if len(results) > 1 and not names:
        for place, path in enumerate(results):
            print(f"{section_name(place)} is {path}.")
