"""`pathlens embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import pathlens
from pathlens.cli.app import Device, Overwrite, StainCheck, app
from pathlens.cli.saving import save, take_edits
from pathlens.utils.errors import PathlensError

if TYPE_CHECKING:
    from anndata import AnnData


@app.command()
def embed(
    slide: Annotated[Path, Argument(help="A slide or image file, or a folder of DICOM files.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT.h5", help="The features; or an .h5ad result.")
    ],
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="densenet121 (the default, open); uni, uni2-h, h-optimus-0 or virchow2 (gated); "
            "a timm name; hf-hub:OWNER/NAME; or a folder that timm saved.",
        ),
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="The encoder's weights, from your own disk.")
    ] = None,
    mpp: Annotated[
        float | None, Option(metavar="X", help="Microns per pixel, in place of the file's.")
    ] = None,
    tile_um: Annotated[
        float | None, Option(metavar="X", help="A tile's side in microns. [default: 112]")
    ] = None,
    regions: Annotated[
        Path | None, Option(metavar="FILE", help="Only the tiles in these regions: GeoJSON or XML.")
    ] = None,
    keep_blurred: Annotated[
        bool, Option("--keep-blurred", help="Also keep tiles that are out of focus.")
    ] = False,
    features: Annotated[
        Path | None,
        Option(metavar="FILE", help="Import this slide's features from CLAM, TRIDENT or STAMP."),
    ] = None,
    stain_check: StainCheck = True,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Cut a slide into tiles of tissue, and save each tile's image features."""
    from pathlens import io
    from pathlens.cli.terminal import terminal_progress
    from pathlens.histology import encoders
    from pathlens.histology.feature_files import check_features_output
    from pathlens.io.results import check_not_input

    check_not_input(output, (slide, features, weights, regions))
    as_result = output.suffix.lower() == ".h5ad"
    (io.check_output if as_result else check_features_output)(output, overwrite)
    if features and (weights or regions or keep_blurred):
        raise PathlensError(
            "--weights, --regions and --keep-blurred shape new features, and --features imports "
            "finished ones. Leave them out."
        )
    with terminal_progress() as progress:
        opened = pathlens.read_slide(
            slide, microns_per_pixel=mpp, stain_check=stain_check, progress=progress
        )
        if as_result:
            take_edits(opened, output, progress)
        if features:
            tiles = pathlens.read_features(
                features, slide=opened, tile_um=tile_um, encoder=encoder, progress=progress
            )
        else:
            tiles = pathlens.embed_slide(
                opened,
                encoder=encoders.find_encoder(encoder or encoders.DEFAULT_ENCODER, weights),
                tile_um=tile_um,
                regions=_regions(regions, opened),
                keep_blurred=keep_blurred,
                device=device,
                progress=progress,
            )
        if as_result:
            save(tiles, output, overwrite, progress)
        else:
            progress.report("Saving the features")
            pathlens.write_features(tiles, output, overwrite=overwrite)
    what = encoders.describe_features(encoders.encoder_record(tiles))
    print(f"Saved {tiles.n_obs:,} tiles with {what} to {output}.")


def _regions(path: Path | None, slide: "AnnData") -> list | None:
    if path is None:
        return None
    from pathlens.io.annotation_import import read_regions

    return [region.geometry for region in read_regions(path, slide)]
