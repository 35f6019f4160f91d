"""`pathlens extend` and `pathlens compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pathlens
from pathlens.cli.app import Device, DrawnOn, Overwrite, StainCheck, app
from pathlens.cli.saving import save, take_edits
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.process import import_plain_anndata

Result = Annotated[Path, Argument(help="A saved result of a section or a slide, or a section.")]
Labels = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Annotations to lay over the result's own: a table of barcodes and labels, "
        "GeoJSON, or the XML of ImageScope or ASAP.",
    ),
]
Column = Annotated[
    str | None, Option(metavar="NAME", help="The table's column. [default: the first labels]")
]


@app.command()
def extend(
    result: Annotated[Path, Argument(help="A saved result, a section, a slide or its features.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT.h5ad", help="The result.")],
    labels: Labels = None,
    label_column: Column = None,
    drawn_on: DrawnOn = None,
    whole_tiles: Annotated[
        bool, Option("--whole-tiles", help="Map a slide's broad regions, and not its glands.")
    ] = False,
    save_classifier: Annotated[
        Path | None, Option(metavar="DIR", help="Also save what a slide's annotations teach.")
    ] = None,
    classifier: Annotated[
        Path | None, Option(metavar="DIR", help="Map a slide with a saved classifier instead.")
    ] = None,
    mpp: Annotated[
        float | None, Option(metavar="X", help="Microns per pixel, in place of the file's.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="As for pathlens embed.")] = None,
    weights: Annotated[Path | None, Option(metavar="FILE", help="As for pathlens embed.")] = None,
    stain_check: StainCheck = True,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Spread a few annotations over the whole tissue, or apply a saved classifier to a slide."""
    import_plain_anndata()
    from pathlens.cli.terminal import terminal_progress
    from pathlens.histology.encoders import DEFAULT_ENCODER, find_encoder
    from pathlens.io import check_output
    from pathlens.io.annotation_import import import_given
    from pathlens.propagation.extend import describe_extension
    from pathlens.propagation.transfer import read_any

    check_output(output, overwrite, inputs=[result, labels])
    if sum(map(bool, (classifier, save_classifier, whole_tiles))) > 1:
        raise PathlensError("Give only one of --classifier, --save-classifier and --whole-tiles.")
    if save_classifier:
        from pathlens.utils.model_folder import check_model_folder

        check_model_folder(save_classifier, overwrite)
    saved = pathlens.TissueClassifier.load(classifier) if classifier else None
    name = encoder or (saved.encoder["name"] if saved else DEFAULT_ENCODER)
    network = find_encoder(name, weights)
    with terminal_progress() as progress:
        options: dict[str, Any] = {"encoder": network, "device": device, "progress": progress}
        adata = read_any(result, None, mpp, progress)
        if not stain_check:
            pathlens.overrule_stain_check(adata)
        import_given(adata, labels, label_column, progress, drawn_on)
        take_edits(adata, output, progress)
        if saved:
            adata = pathlens.apply_classifier(adata, saved, **options)
        else:
            if not adata.n_obs and keys.REVIEW in keys.root(adata):
                adata = pathlens.embed_slide(adata, **options)
            pathlens.extend_annotations(adata, whole_tiles=whole_tiles, progress=progress)
        if save_classifier:
            options["encoder"] = network if encoder or weights else None
            pathlens.teach_classifier(adata, **options).save(save_classifier, overwrite=overwrite)
        save(adata, output, overwrite, progress)
    also = f", and the classifier to {save_classifier}" if save_classifier else ""
    print(f"{describe_extension(adata)} Saved to {output}{also}.")


@app.command()
def compare(
    result: Result,
    first: Annotated[
        str,
        Argument(
            help="A class or a domain: NAME, annotation:NAME, extended:NAME, domain:NAME or "
            "'drawing:NAME, region N'."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Tables and a figure.")],
    second: Annotated[str | None, Argument(help="Another region. [default: the rest]")] = None,
    labels: Labels = None,
    label_column: Column = None,
    drawn_on: DrawnOn = None,
    figure: Annotated[str, Option(metavar="png|svg|pdf", help="The figure's format.")] = "png",
    overwrite: Overwrite = False,
) -> None:
    """Compare two regions: pathways, genes, area, domains and subtype."""
    import_plain_anndata()
    from pathlens.cli.terminal import terminal_progress
    from pathlens.export.comparison import check_folder, write_comparison
    from pathlens.io.annotation_import import import_given
    from pathlens.stats.compare import compare_regions
    from pathlens.utils.text import format_area

    check_folder(output, figure, overwrite, [result, labels])
    with terminal_progress() as progress:
        adata = pathlens.read_section(result, progress=progress)
        import_given(adata, labels, label_column, progress, drawn_on)
        comparison = compare_regions(adata, first, second, progress=progress)
        write_comparison(comparison, output, figure=figure, overwrite=overwrite, progress=progress)
    sides = zip(comparison.names, map(format_area, comparison.regions["area_mm2"]), strict=True)
    compared = " with ".join(f"{name} ({area})" for name, area in sides)
    lines = (f"Compared {compared}.", comparison.summary, *comparison.notes, f"Saved to {output}.")
    print(*filter(None, lines), sep="\n")
