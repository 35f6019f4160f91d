"""The largest inputs that are read. Anything larger is refused before it is loaded."""

from typing import Final

from pathlens.errors import PathlensError

MAX_SPOTS: Final = 3_000_000
"""Above an 11 mm Visium HD area in 8 µm bins, and below a 6.5 mm one in 2 µm bins."""
MAX_GENES: Final = 250_000
MAX_IMAGE_SIDE: Final = 500_000
"""Pixels along one side of an image that is read in pieces (TIFF and slide formats)."""
MAX_DECODED_PIXELS: Final = 1_500_000_000
"""Pixels of an image that has to be held in memory whole (JPEG and PNG)."""


def check_matrix_size(name: str, n_spots: int, n_genes: int) -> None:
    """Refuse a count matrix that is empty or past the limits."""
    if n_spots > MAX_SPOTS:
        raise PathlensError(
            f"{name} has {n_spots:,} spots, and the limit is {MAX_SPOTS:,}. "
            "Use larger bins, such as square_008um, or a part of the section."
        )
    if n_genes > MAX_GENES:
        raise PathlensError(
            f"{name} has {n_genes:,} genes, and the limit is {MAX_GENES:,}. "
            "Check that it holds gene counts, with one row for each spot."
        )
    if not n_spots or not n_genes:
        raise PathlensError(f"{name} holds no spots or no genes. Export the counts again.")
