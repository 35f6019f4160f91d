"""The labellings that a result holds, with a person's edits applied."""

from anndata import AnnData

from pathlens import keys
from pathlens.plots.labelling import Labelling

TITLES = {
    keys.DOMAIN: "Domains",
    keys.ANNOTATION: "Annotations",
    keys.PREDICTED: "Extended annotations",
}


def labelling(adata: AnnData, key: str) -> Labelling:
    """A column of `obs` as it is shown, analysed and exported."""
    return Labelling.stored(adata, key, TITLES.get(key))


def labellings(adata: AnnData) -> dict[str, Labelling]:
    """Those of the domains, the annotations and the extended annotations that exist."""
    return {key: labelling(adata, key) for key in TITLES if key in adata.obs}
