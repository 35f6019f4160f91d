"""`pathlens subtype train` and `pathlens subtype predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pathlens.cli.app import (
    Device,
    DrawnOn,
    Image,
    LabelColumn,
    Mpp,
    Overwrite,
    Sample,
    Seed,
    StainCheck,
    Tumour,
    subtype,
)
from pathlens.cli.saving import save, take_edits
from pathlens.utils.errors import PathlensError

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.subtype.signatures import Signature

Genes = Annotated[
    Path | None,
    Option(metavar="FILE", help="For sections' RNA: two gene sets in place of Moffitt's."),
]
Labels = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="Marks the tumour: a table of barcodes and labels, GeoJSON or XML."
    ),
]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="The encoder's weights, from your own disk.")
]


@subtype.command()
def train(
    cohort: Annotated[
        Path,
        Argument(help="A table of slides or feature files with patient and label; or of sections."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL_DIR", help="The model.")],
    module: Annotated[
        Path | None,
        Option(metavar="DIR", help="What 'subtype screen' wrote. Sections can do without."),
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="The labels' column. [default: label]")
    ] = None,
    features: Annotated[
        str | None,
        Option(metavar="NAMES", help="Learn from the table's own columns, such as 'area,nuc_*'."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="As for 'pathlens embed'. It also names imported features."),
    ] = None,
    weights: Weights = None,
    tile_um: Annotated[
        float | None, Option(metavar="X", help="A tile's side in microns. [default: 112]")
    ] = None,
    mpp: Annotated[
        float | None, Option(metavar="X", help="Microns per pixel, for rows that have no mpp.")
    ] = None,
    signature: Genes = None,
    tumour: Tumour = None,
    stain_check: StainCheck = True,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Train and cross-validate a model that reads the subtype from H&E."""
    from pathlens.cli.terminal import terminal_progress
    from pathlens.histology.encoders import DEFAULT_ENCODER, find_encoder
    from pathlens.subtype.training_slides import train_subtype

    with terminal_progress() as progress:
        model = train_subtype(
            cohort,
            module,
            output=output,
            overwrite=overwrite,
            encoder=find_encoder(encoder or DEFAULT_ENCODER, weights),
            tile_um=tile_um,
            microns_per_pixel=mpp,
            label_column=label_column,
            features=features,
            signature=_signature(signature),
            tumour=tumour or (),
            stain_check=stain_check,
            seed=seed,
            device=device,
            progress=progress,
        )
    print(*model.card.sentences(), f"Saved to {output}.", sep="\n")


@subtype.command()
def predict(
    source: Annotated[
        Path,
        Argument(
            metavar="SECTION_OR_SLIDE",
            help="A section, a slide, a feature file, or a table of features.",
        ),
    ],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="OUT.h5ad", help="The result; for a table's rows, OUT.csv."
        ),
    ],
    model: Annotated[
        str | None,
        Option(metavar="DIR_OR_HUB_ID", help="An H&E model. Without one, a section's RNA is used."),
    ] = None,
    labels: Labels = None,
    label_column: LabelColumn = None,
    drawn_on: DrawnOn = None,
    tumour: Tumour = None,
    signature: Genes = None,
    image: Image = None,
    sample: Sample = None,
    mpp: Mpp = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="The model's encoder, if a folder; or imported features'."),
    ] = None,
    weights: Weights = None,
    stain_check: StainCheck = True,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Map the basal-like probability of a PDAC, and call the tumour. For research use only."""
    from pathlens import io
    from pathlens.cli.terminal import terminal_progress
    from pathlens.histology.encoders import find_encoder
    from pathlens.subtype.predict import load_model, predict_subtype, read_for_subtype

    if model and output.suffix.lower() == ".csv":
        return _predict_rows(source, model, output, overwrite)
    io.check_output(output, overwrite, [source, labels])
    if signature if model else encoder or weights:
        raise PathlensError(
            "--signature scores RNA, and --encoder and --weights serve an H&E model (--model). "
            "Leave out those that do not apply."
        )
    with terminal_progress() as progress:
        loaded, network = load_model(model or None, progress), None
        if loaded and (encoder or weights):
            network = find_encoder(encoder or loaded.card.encoder["name"], weights)
        how = {"image": image, "sample": sample, "microns_per_pixel": mpp}
        adata = read_for_subtype(
            source, loaded, network, labels, progress, label_column, stain_check, drawn_on, **how
        )
        take_edits(adata, output, progress)
        adata = predict_subtype(
            adata,
            loaded,
            signature=_signature(signature),
            tumour=tumour or None,
            encoder=network,
            device=device,
            progress=progress,
        )
        save(adata, output, overwrite, progress)
    print(*_told(adata), f"Saved to {output}.", sep="\n")


def _predict_rows(table: Path, model: str, output: Path, overwrite: bool) -> None:
    from pathlens.cli.terminal import terminal_progress
    from pathlens.subtype.table_calls import predict_table
    from pathlens.utils.atomic import check_outputs
    from pathlens.utils.tables import write_table

    check_outputs([output], overwrite, table)
    with terminal_progress() as progress:
        calls = predict_table(table, model, progress=progress)
    write_table(calls, output)
    print(*calls.attrs["notes"], f"Saved to {output}.", sep="\n")


def _told(adata: "AnnData") -> list[str]:
    """The call; and without a tumour, the way to one."""
    from pathlens.annotations.labellings import labellings
    from pathlens.annotations.subtype_call import current_call, headline
    from pathlens.subtype.group_scores import group_scores
    from pathlens.utils.subtypes import subtype_title

    call, tumour = current_call(adata)
    lines = [subtype_title(call["names"]), f"Call: {headline(call)}", call["summary"]]
    if tumour is None or tumour.spots.any():
        return lines
    lines.append("Give the tumour's class or domain with --tumour, and any marks with --labels.")
    for shown in labellings(adata).values():
        lines += [f"{shown.title}:", group_scores(adata, shown).to_string(index=False, max_rows=40)]
    return lines


def _signature(path: Path | None) -> "Signature":
    from pathlens.subtype.signatures import MOFFITT, read_signature

    return MOFFITT if path is None else read_signature(path)
