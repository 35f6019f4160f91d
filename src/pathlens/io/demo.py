"""The shipped section: 10x Genomics' Visium breast cancer, Block A Section 1 (CC BY 4.0)."""

import json
import zlib
from pathlib import Path

import numpy as np
from anndata import AnnData
from scipy.sparse import csr_matrix

from pathlens.io.completion import complete_section
from pathlens.io.count_matrices import assemble
from pathlens.section.images import read_pixels
from pathlens.utils import keys
from pathlens.utils.files import checksum

NAME = "Breast cancer demo"
COUNTS = Path(__file__).parents[1] / "data" / "demo_counts.npz"
IMAGE = COUNTS.with_name("demo_image.jpg")
LARGE = 255
"""Counts are deflated bytes, gene by gene. This value points to the list of larger counts."""


def read_demo() -> AnnData:
    """Read the Visium section of breast cancer that comes with the package.

    Returns
    -------
    AnnData
        As from `read_section`, with 3,796 spots, the genes of the built-in pathways, the 2,000 most
        variable others, and the hires H&E.
    """
    with np.load(COUNTS) as stored:
        by_gene = np.frombuffer(zlib.decompress(stored["counts"]), np.uint8)
        matrix = csr_matrix(by_gene.reshape(len(stored["genes"]), -1), dtype=np.float32)
        matrix.data[matrix.data == LARGE] = stored["large_counts"]
        adata = assemble(COUNTS, matrix.T.tocsr(), stored["barcodes"], stored["genes"])
        adata.obsm[keys.SPATIAL] = stored["xy"]
        factors = json.loads(stored["scalefactors"].item())
    images = {"hires": read_pixels(IMAGE)}
    adata.uns[keys.IMAGES] = {NAME: {"images": images, "scalefactors": factors}}
    complete_section(adata, NAME, None, [], {file.name: checksum(file) for file in (COUNTS, IMAGE)})
    return adata
