"""Tell slides and their feature files by name. Imports nothing heavy."""

from contextlib import suppress
from pathlib import Path

from pathlens.utils.files import StrPath

SCANNER_SUFFIXES = (
    *(".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".dcm", ".czi"),
    ".avs",
)
"""Of formats that only slides have."""
IMAGE_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".jpg", ".jpeg", ".png")
"""Of formats that any picture may have."""
FEATURE_SUFFIXES = (".h5", ".hdf5")


def looks_like_slide(path: StrPath) -> bool:
    """Whether `path` is named as a slide or image is, or is a folder of DICOM. Never raises."""
    with suppress(Exception):
        path = Path(path)
        if path.is_dir():
            return bool(dicom_files(path))
        return path.is_file() and path.suffix.lower() in (*SCANNER_SUFFIXES, *IMAGE_SUFFIXES)
    return False


def looks_like_features(path: StrPath) -> bool:
    """Whether `path` is an HDF5 file of tile features, and not of counts. Never raises."""
    with suppress(Exception):
        if Path(path).suffix.lower() in FEATURE_SUFFIXES:
            import h5py

            with h5py.File(path, "r") as file:
                return "coords" in file or "feats" in file or "features" in file
    return False


def dicom_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.suffix.lower() == ".dcm")
