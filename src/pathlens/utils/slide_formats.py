"""Tell slides and their feature files by name. Imports nothing heavy.

These are the only lists of slides' suffixes. A test holds `napari.yaml` to them.
"""

from contextlib import suppress
from pathlib import Path

from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath

BY_QUPATH = "Open it in QuPath, and save it with File > Export images > OME-TIFF."
_BY_MAKER = "Export it as SVS or tiled TIFF with the scanner's own software."
_BY_PHILIPS = "Export it as TIFF with Philips' software, or convert it with isyntax2raw."
_UNREADABLE = {
    ".vsi": ("an Olympus VSI slide", BY_QUPATH),
    ".ets": ("a part of an Olympus VSI slide", BY_QUPATH.replace("Open it", "Open the .vsi file")),
    ".ndpis": ("a list of Hamamatsu scans", "Open one of the .ndpi files beside it."),
    ".afi": ("a list of Aperio fluorescence scans", "Open one of the .svs files beside it."),
    **dict.fromkeys((".isyntax", ".i2syntax"), ("a Philips iSyntax slide", _BY_PHILIPS)),
    **dict.fromkeys((".kfb", ".kfbf"), ("a KFBIO slide", _BY_MAKER)),
    **dict.fromkeys((".mds", ".mdsx"), ("a Motic slide", _BY_MAKER)),
    ".sdpc": ("a Sqray SDPC slide", _BY_MAKER),
    ".tmap": ("a UNIC TMAP slide", _BY_MAKER),
    ".nd2": ("a Nikon ND2 image", BY_QUPATH),
    ".lif": ("a Leica LIF image", BY_QUPATH),
    ".zvi": ("a Zeiss ZVI image", BY_QUPATH),
    **dict.fromkeys((".oib", ".oif", ".oir"), ("an Olympus FluoView image", BY_QUPATH)),
}
"""What each is, and how to convert it. Some start with a preview, which would open as a picture."""
_DICOM_SUFFIXES = (".dcm", ".dicom")
_DICOM_INDEX = "DICOMDIR"

SCANNER_SUFFIXES = (
    *(".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".avs"),
    ".qptiff",
    *_DICOM_SUFFIXES,
    *_UNREADABLE,
)
"""Of formats that only slides have, with those that are refused by name."""
TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *PICTURE_SUFFIXES)
"""Of formats that any picture may have."""
FEATURE_SUFFIXES = (".h5", ".hdf5")


def looks_like_slide(path: StrPath) -> bool:
    """Whether `path` is named as a slide or image is, or is DICOM. Never raises."""
    with suppress(Exception):
        path = Path(path)
        if folder := dicom_folder(path):
            return bool(dicom_files(folder))
        named = path.suffix.lower() in (*SCANNER_SUFFIXES, *IMAGE_SUFFIXES)
        return path.is_file() and (named or is_dicom(path))
    return False


def looks_like_features(path: StrPath) -> bool:
    """Whether `path` is an HDF5 file of tile features, and not of counts. Never raises."""
    with suppress(Exception):
        if Path(path).suffix.lower() in FEATURE_SUFFIXES:
            import h5py

            with h5py.File(path, "r") as file:
                return "coords" in file or "feats" in file or "features" in file
    return False


def check_format(path: Path) -> None:
    """Refuse a format that cannot be read, with the way to convert it."""
    if known := _UNREADABLE.get(path.suffix.lower()):
        raise PathlensError(f"{path.name} is {known[0]}, which PathLens cannot read. {known[1]}")


def is_dicom(path: Path) -> bool:
    """By its suffix, or else by its first bytes: archives name files IM_0001 or 1.2.840.7."""
    if path.suffix[1:].isalpha():
        return path.suffix.lower() in _DICOM_SUFFIXES
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(132)[128:] == b"DICM"
    return False


def dicom_folder(path: Path) -> Path | None:
    """The folder in which to look for a DICOM slide, if `path` is a folder or the index of one."""
    if path.is_dir():
        return path
    return path.parent if path.name.upper() == _DICOM_INDEX and path.is_file() else None


def dicom_files(folder: Path) -> list[Path]:
    """Those in a folder. An export that has an index keeps them in folders below it."""
    files = folder.rglob("*") if (folder / _DICOM_INDEX).is_file() else folder.iterdir()
    return sorted(file for file in files if file.name.upper() != _DICOM_INDEX and is_dicom(file))
