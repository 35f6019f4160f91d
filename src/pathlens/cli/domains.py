"""`pathlens domains`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import pathlens
from pathlens.cli.app import (
    SECTION_HELP,
    Device,
    Image,
    Mpp,
    Overwrite,
    Sample,
    Seed,
    StainCheck,
    SwapAxes,
    app,
)
from pathlens.cli.saving import save, take_edits
from pathlens.domains.settings import NOT_REPRODUCED
from pathlens.utils import keys
from pathlens.utils.errors import PathlensError
from pathlens.utils.process import import_plain_anndata, importing_torch
from pathlens.utils.text import format_count

if TYPE_CHECKING:
    from anndata import AnnData

    from pathlens.pathways import Collection
    from pathlens.utils.progress import Progress

_NOT_FOR_SLIDES = (
    "A slide's domains come from its tile features, with no pathways and no training. Leave out "
    "--pathways, --preset, --epochs, --model, --save-model, --sample, --swap-axes and --no-image."
)


@app.command()
def domains(
    section: Annotated[Path, Argument(help=f"{SECTION_HELP} Or a slide, or its tile features.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT.h5ad", help="The result.")],
    n_domains: Annotated[
        int | None, Option("--domains", "-k", metavar="N", help="How many. [default: suggested]")
    ] = None,
    seed: Seed = 0,
    image: Image = None,
    no_image: Annotated[bool, Option("--no-image", help="Use expression alone.")] = False,
    sample: Sample = None,
    mpp: Mpp = None,
    swap_axes: SwapAxes = None,
    stain_check: StainCheck = True,
    pathways: Annotated[
        str,
        Option(
            metavar="NAME_OR_PATH",
            help="core, wikipathways, kegg, a GMT file, a KGML or GPML folder, or an edge table.",
        ),
    ] = "core",
    accept_kegg_terms: Annotated[
        bool, Option("--accept-kegg-terms", help="Confirm academic use of KEGG without a prompt.")
    ] = False,
    preset: Annotated[
        str,
        Option(
            metavar="default|paper",
            help=f"paper is the published setting; it needs a GPU or days. {NOT_REPRODUCED}",
        ),
    ] = "default",
    epochs: Annotated[int | None, Option(metavar="N", help="[default: the preset's]")] = None,
    device: Device = "auto",
    save_model: Annotated[
        Path | None, Option(metavar="DIR", help="Also save the trained model.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Apply a saved model instead of training.")
    ] = None,
    recut: Annotated[
        bool, Option("--recut", help="Cut a saved result into -k domains without training.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Find a section's spatial domains and pathway attention, or a slide's morphology domains."""
    import_plain_anndata()
    from pathlens.cli.terminal import terminal_progress
    from pathlens.io import check_output
    from pathlens.pathways.genes import gene_index
    from pathlens.utils.slide_formats import looks_like_features, looks_like_slide

    check_output(output, overwrite, [section, image])
    trains = (pathways, preset, epochs) != ("core", "default", None)
    for_sections = trains or model or save_model or no_image or sample or swap_axes
    tiled = looks_like_slide(section) or looks_like_features(section)
    if tiled and recut:
        raise PathlensError(f"--recut needs a saved result, which {section.name} is not.")
    if tiled and for_sections:
        raise PathlensError(_NOT_FOR_SLIDES)
    if recut and (n_domains is None or model or save_model or seed or no_image):
        raise PathlensError("--recut needs -k, and takes no model, --seed or --no-image.")
    if (model or recut) and trains:
        raise PathlensError(
            "--pathways, --preset and --epochs shape training, and nothing is trained with "
            "--model or --recut. Leave them out."
        )
    if save_model is not None:
        from pathlens.utils.model_folder import check_model_folder

        check_model_folder(save_model, overwrite)
    options: dict[str, Any] = {"model": model}
    if not (model or recut or tiled):
        collection = _pathways(pathways, accept_kegg_terms)
        options = {"pathways": collection, "preset": preset, "epochs": epochs}

    with terminal_progress() as progress:
        source: dict[str, Any] = {"image": image, "microns_per_pixel": mpp, "progress": progress}
        adata = None
        if tiled:
            from pathlens.histology.embedding import slide_tiles

            adata = slide_tiles(section, device=device, stain_check=stain_check, **source)
        if adata is None:
            with importing_torch():
                gene_index("human")  # needs no other library, which would wait for torch's
                adata = pathlens.read_section(section, sample=sample, swap_axes=swap_axes, **source)
        take_edits(adata, output, progress)
        if recut and n_domains is not None:
            pathlens.recut_domains(adata, n_domains, progress=progress)
        elif pathlens.section_info(adata).is_slide:
            if for_sections:
                raise PathlensError(_NOT_FOR_SLIDES)
            pathlens.find_morphology(adata, n_domains, seed=seed, progress=progress)
        else:
            options |= {"seed": seed, "device": device, "use_image": not no_image}
            trained = pathlens.find_domains(adata, n_domains, progress=progress, **options)
        summary = finish(adata, output, overwrite, progress)
    print(summary)
    if save_model is not None:
        if trained is None:
            raise PathlensError("No model was saved: without pathways, none is trained.")
        trained.save(save_model, overwrite=overwrite)


def _pathways(source: str, accepted: bool) -> "Collection":
    from pathlens.cli.terminal import terminal_progress
    from pathlens.pathways import KEGG_TERMS, KeggTermsNeeded

    try:
        with terminal_progress() as progress:
            return pathlens.load_pathways(source, accept_kegg_terms=accepted, progress=progress)
    except KeggTermsNeeded:
        if sys.stdin.isatty() and typer.confirm(KEGG_TERMS, err=True):
            return _pathways(source, True)
        raise PathlensError(
            f'KEGG was not downloaded. Add --accept-kegg-terms to confirm: "{KEGG_TERMS}"'
        ) from None


def finish(adata: "AnnData", output: Path | None, overwrite: bool, progress: "Progress") -> str:
    from pathlens.section.stored import structure_warning

    rows = "tiles" if pathlens.section_info(adata).is_slide else "spots"
    found = format_count(adata.obs[keys.DOMAIN].nunique(), "domain")
    summary = (
        f"Found {found} in {adata.n_obs:,} {rows} "
        f"(suggested: {keys.root(adata)[keys.SUGGESTED_DOMAINS]})."
    )
    summary = f"{structure_warning(adata)} {summary}".strip()
    if output is None:
        return summary
    save(adata, output, overwrite, progress)
    return f"{summary} Saved to {output}."
