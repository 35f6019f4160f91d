import shutil
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_up import slides
from npe2 import PluginManifest
from PIL import Image

import pathlens
from pathlens import PathlensError, embed_slide, read_slide, section_info
from pathlens.gui.reader import get_reader
from pathlens.section.images import open_pyramid
from pathlens.section.info import open_image
from pathlens.utils import slide_formats
from pathlens.utils.slide_formats import looks_like_slide


@pytest.fixture(scope="module")
def patterns():
    manifest = PluginManifest.from_file(Path(pathlens.__file__).with_name("napari.yaml"))
    return manifest.contributions.readers[0].filename_patterns


def claimed(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns)


def test_the_manifest_has_the_one_list_of_suffixes(patterns):
    counts = {".h5ad", ".mtx", ".mtx.gz", ".tsv", ".tsv.gz", ".h5.gz", ".h5ad.gz", ".zarr"}
    archives = {".zip", ".tar", ".tar.gz", ".tgz"}
    suffixes = {pattern[1:] for pattern in patterns if pattern.startswith("*.")}
    assert suffixes - counts - archives == {
        *slide_formats.SCANNER_SUFFIXES,
        *slide_formats.TIFF_SUFFIXES,
        *slide_formats.FEATURE_SUFFIXES,
    }
    assert suffixes >= counts | archives
    for name in ("a.png", "a.jpg", "a.jpeg", "a.mp4", "a.jp2", "a.npy"):
        assert not claimed(name, patterns)


def test_a_qptiff_is_a_slide(data):
    path = data / "outside" / "qptiff" / "Scan1.qptiff"
    slide = read_slide(path)
    assert looks_like_slide(path) and get_reader(str(path))
    assert open_image(slide).shape == (1024, 1024) and pathlens.is_h_and_e(slide)
    assert section_info(slide).microns_per_pixel == pytest.approx(0.499)


def test_a_small_scan_is_not_passed_over_for_the_slides_photograph(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as tiff:
        for side in (256, 64, 600, 300):  # the scan, its thumbnail, the macro image and the label
            tiling = {"tile": (256, 256)} if side == 256 else {}
            options = {"software": "PerkinElmer-QPI", "metadata": None, **tiling}
            tiff.write(slides.tissue(side, side), **options)
    assert open_pyramid(tmp_path / "a.qptiff").shape == (256, 256)


@pytest.mark.parametrize("name", ["IM_0001", "DCM_0", "1.2.840.7", "a.DICOM"])
def test_dicom_needs_no_suffix(data, tmp_path, patterns, name):
    (source,) = (data / "slides" / "dicom_camelyon").iterdir()
    (folder := tmp_path / "export" / "series").mkdir(parents=True)
    shutil.copy(source, folder / name)
    (folder / "README").write_text("not DICOM")
    (folder / "0_report").write_bytes(bytes(128) + b"DICM")
    (index := folder.parent / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    for path in (folder / name, folder, folder.parent, index):
        assert get_reader(str(path))
        assert section_info(read_slide(path)).microns_per_pixel == pytest.approx(28.9685, rel=1e-4)
    assert claimed(name.lower(), patterns) and not looks_like_slide(folder / "README")
    with pytest.raises(PathlensError, match="another kind than a whole slide"):
        read_slide(folder / "0_report")


def test_an_olympus_slide_is_refused(data):
    with pytest.raises(PathlensError, match=r"Olympus VSI.*QuPath.*OME-TIFF"):
        embed_slide(data / "outside" / "vsi" / "slide.vsi", microns_per_pixel=1, encoder="texture")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.VSI", "Olympus VSI.*OME-TIFF"),
        ("a.isyntax", "Philips.*as TIFF"),
        ("a.kfb", "KFBIO.*as SVS"),
        ("a.sdpc", "SDPC.*as SVS"),
        ("a.nd2", "Nikon.*OME-TIFF"),
        ("a.lif", "Leica.*OME-TIFF"),
        ("a.czi", "Zeiss.*OME-TIFF"),
        ("a.mrxs", "only the preview.*folder a is missing"),
    ],
)
def test_other_formats_are_refused_by_name_and_their_previews_never_open(tmp_path, name, words):
    path = tmp_path / name
    with pytest.raises(PathlensError, match="does not exist"):
        read_slide(path)
    Image.fromarray(slides.tissue(230, 230)).save(path, "JPEG" if "mrxs" in name else "TIFF")
    assert get_reader(str(path))
    for read in (open_pyramid, read_slide):
        with pytest.raises(PathlensError, match=words):
            read(path)


def test_a_czi_that_openslide_knows_but_cannot_open_is_refused_by_name(tmp_path):
    (tmp_path / "a.czi").write_bytes(b"ZISRAWFILE".ljust(2000, b"\0"))
    with pytest.raises(PathlensError, match=r"Zeiss CZI.*OME-TIFF"):
        read_slide(tmp_path / "a.czi")


def test_one_bad_tile_spoils_no_other(tmp_path):
    pixels = slides.tissue(256, 1024)
    header = {"description": "Aperio Image Library\n1024x256|MPP = 1", "metadata": None}
    path = slides.write_slide(tmp_path / "a.svs", pixels, compression="zlib", **header)
    with tifffile.TiffFile(path) as tiff, path.open("r+b") as file:
        file.seek(tiff.pages.first.dataoffsets[2])
        file.write(bytes(500))

    def read(tile):
        try:
            return open_pyramid(path).square(tile * 256 + 128, 128, 200)
        except PathlensError as error:
            return str(error)

    tiles = [2, 0, 1, 2, 3] * 8
    with ThreadPoolExecutor(4) as pool:
        for tile, seen in zip(tiles * 2, [*map(read, tiles), *pool.map(read, tiles)], strict=True):
            if tile == 2:
                assert "damaged" in seen
            else:
                np.testing.assert_array_equal(seen, pixels[28:228, tile * 256 + 28 :][:, :200])


def test_a_sparse_tiff_has_openslides_bounds(data):
    slide = read_slide(data / "outside" / "sparse_tiff" / "sparse_generic.tif")
    assert section_info(slide).offset == (1024, 512)


@given(st.integers(0, 3), st.integers(0, 4))
def test_the_bounds_start_at_the_first_tile_that_was_scanned(tmp_path_factory, row, column):
    box = (row * 32, 128, column * 32, 160)
    path = tmp_path_factory.mktemp("sparse") / "a.tif"
    slides.write_huge_slide(path, (128, 160), box, steps=(1,), side=32)
    assert section_info(read_slide(path)).offset == (column * 32, row * 32)
