"""The largest inputs that are read. Anything larger is refused before it is loaded."""

from typing import Final

from pathlens.utils.errors import PathlensError

MAX_SPOTS: Final = 3_000_000
"""Above an 11 mm Visium HD area in 8 µm bins, and below a 6.5 mm one in 2 µm bins."""
MAX_GENES: Final = 250_000
MAX_TEXT_MB: Final = 2_000
MAX_UNPACKED_GB: Final = 20
"""Of the files that one sample needs from its archives."""
MAX_ARCHIVE_FILES: Final = 500_000
MAX_ARCHIVE_DEPTH: Final = 3
"""Archives around an archive."""
MAX_IMAGE_SIDE: Final = 500_000
"""Pixels along one side of an image that is read in pieces (TIFF and slide formats)."""
MAX_DECODED_PIXELS: Final = 1_500_000_000
"""Pixels of an image that has to be held in memory whole (JPEG and PNG)."""
MAX_TILES: Final = 1_000_000
MAX_FEATURES: Final = 16_384
"""For each tile."""
MAX_TILE_PIXELS: Final = 8192
MAX_GRID: Final = 25_000_000
"""Places for a tile on a slide, tissue or not."""
DEVICES = ("auto", "cpu", "cuda", "mps")


def check_tiles(name: str, n_tiles: int, n_features: int = 0) -> None:
    """Refuse more tiles or features than the limits."""
    if n_tiles > MAX_TILES:
        raise PathlensError(
            f"{name} has {n_tiles:,} tiles, and the limit is {MAX_TILES:,}. Check the pixel size, "
            "or use larger tiles or a region."
        )
    if n_features > MAX_FEATURES:
        raise PathlensError(
            f"{name} has {n_features:,} features for each tile, and the limit is "
            f"{MAX_FEATURES:,}. Check that it has one row for each tile."
        )


def check_grid(name: str, places: int) -> None:
    """Refuse tiles that are far too small for their slide."""
    if places > MAX_GRID:
        raise PathlensError(
            f"{name} has room for {places:,} tiles, and the limit is {MAX_GRID:,}. Check the pixel "
            "size, or use larger tiles."
        )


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
