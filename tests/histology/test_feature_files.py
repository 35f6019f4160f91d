import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata.io import write_elem
from hypothesis import given
from hypothesis import strategies as st
from made_up import slides

from pathlens import PathlensError, io
from pathlens.histology.embedding import embed_slide
from pathlens.histology.encoders import check_same_features, encoder_record
from pathlens.histology.feature_files import read_features, write_features
from pathlens.io.slides import description
from pathlens.section.frame import bin_raster
from pathlens.section.info import open_image, section_info
from pathlens.utils.errors import PixelSizeNeeded
from pathlens.utils.slide_formats import looks_like_features

CELLS = np.array([(x, y) for y in range(3) for x in range(4) if (x, y) != (1, 1)])
CORNERS = 128 * CELLS + (37, 90)
SIZES = ["tile_size", "tile_size_um", "tile_size_px", "patch_size", "patch_size_level0"]
FEATURES = np.random.default_rng(0).random((len(CELLS), 6)).astype(np.float16)


def write(path, tool, corners=CORNERS, features=FEATURES, name=None):
    """As each tool would for tiles of 128 pixels at 0.5 µm a pixel."""
    with h5py.File(path, "w") as file:
        if tool == "stamp":
            file["feats"], file["coords"] = features, corners * 0.5
            file.attrs.update(
                tile_size_um=64.0, unit="um", extractor=name or "mahmood-uni-0123abcd"
            )
        else:
            file["features"], file["coords"] = features, corners
        if tool == "trident":
            file["features"].attrs["encoder"] = name or "uni_v1"
            file["coords"].attrs.update(
                patch_size_level0=128, patch_size=128, target_magnification=20
            )
    return path


@pytest.mark.parametrize(
    ("tool", "name"), [("clam", "unknown"), ("trident", "uni"), ("stamp", "uni")]
)
def test_other_tools_tiles_land_on_the_same_place(tmp_path, tool, name):
    path = write(tmp_path / "a.h5", tool)
    slide = slides.write_slide(tmp_path / "scan.tif", microns_per_pixel=0.5)
    assert looks_like_features(path)
    with pytest.raises(PixelSizeNeeded):
        read_features(path)
    for tiles in (
        read_features(path, microns_per_pixel=0.5),
        read_features(path, slide=slide),
    ):
        np.testing.assert_array_equal(tiles.X, FEATURES)
        np.testing.assert_allclose(tiles.obsm["spatial"], CORNERS + 64)
        np.testing.assert_array_equal(bin_raster(tiles)[0], CELLS[:, ::-1])
        record = encoder_record(tiles)
        assert (tiles.X.dtype, record["name"], record["tile_um"]) == (np.float32, name, 64)
    io.write_result(tiles, tmp_path / "a.h5ad")
    again = io.read_section(tmp_path / "a.h5ad")
    assert (encoder_record(again), open_image(again).shape) == (record, (672, 896))


def test_the_first_stamp_counted_in_pixels_of_its_own(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["feats"], file["coords"] = FEATURES, CELLS * 224
    tiles = read_features(tmp_path / "a.h5", microns_per_pixel=0.5)
    np.testing.assert_allclose(tiles.obsm["spatial"], (CELLS + 0.5) * 512)
    assert encoder_record(tiles)["tile_um"] == 256


def test_a_piece_of_tissue_half_a_step_off_the_grid_keeps_every_tile(tmp_path):
    corners = np.vstack([[0, 0], 128 * CELLS[1:] + 1088])
    tiles = read_features(write(tmp_path / "a.h5", "clam", corners), microns_per_pixel=0.5)
    np.testing.assert_array_equal(bin_raster(tiles)[0][1:, ::-1], CELLS[1:] + 9)


def test_a_given_encoder_does_not_rename_another_ones_features(tmp_path):
    path = write(tmp_path / "a.h5", "trident", name="resnet50")
    tiles = read_features(path, microns_per_pixel=0.5, encoder="uni")
    assert encoder_record(tiles)["name"] == "resnet50"


@given(
    st.sampled_from(["clam", "trident", "stamp"]),
    st.dictionaries(
        st.sampled_from(["encoder", "extractor", "unit", "target_magnification", *SIZES]),
        st.floats() | st.sampled_from([0, -1, "", "um", np.bytes_(b"\xff"), [1, 2], []]),
    ),
    st.sampled_from([1, -1, 0, 1e-9, 1e30, 1e300]),
)
def test_any_attributes_give_tiles_or_one_line(tmp_path_factory, tool, attributes, stretch):
    path = write(tmp_path_factory.mktemp("odd") / "a.h5", tool, CORNERS * stretch)
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)
    try:
        tiles = read_features(path, microns_per_pixel=0.5)
    except PathlensError as error:
        assert "\n" not in str(error)
    else:
        assert len(set(zip(*bin_raster(tiles)[0].T, strict=True))) == len(CELLS)
        write_features(tiles, path.with_name("b.h5"))


@given(
    st.sets(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=40),
    st.tuples(st.integers(0, 10**5), st.integers(0, 10**5)),
    st.sampled_from(["trident", "stamp"]),
)
def test_any_imported_grid_survives_our_own_file(tmp_path_factory, cells, origin, tool):
    folder, cells = tmp_path_factory.mktemp("grid"), np.array(sorted(cells))
    path = write(folder / "a.h5", tool, cells * 128 + origin, np.ones((len(cells), 2)))
    write_features(read_features(path, microns_per_pixel=0.5), folder / "b.h5")
    tiles = read_features(folder / "b.h5")
    np.testing.assert_array_equal(tiles.obs[["array_col", "array_row"]], cells - cells.min(axis=0))
    with h5py.File(folder / "b.h5") as file:
        np.testing.assert_array_equal(file["coords"], cells * 128 + origin)


def test_our_file_comes_back_whole_and_is_not_replaced_unasked(tmp_path):
    made = embed_slide(slides.write_slide(tmp_path / "Tumör 腫瘍.tif"), encoder="texture")
    write_features(made, tmp_path / "a.h5")
    read = read_features(tmp_path / "a.h5")
    np.testing.assert_array_equal(read.X, made.X)
    np.testing.assert_array_equal(read.obsm["spatial"], made.obsm["spatial"])
    assert read.obs.equals(made.obs)
    assert section_info(read) == section_info(made)
    assert encoder_record(read) == encoder_record(made)
    halved = encoder_record(read_features(tmp_path / "a.h5", microns_per_pixel=0.5))
    assert (halved["tile_um"], halved["tile"]) == (56, "56 µm")
    for name, words in {"a.h5": "already exists", "a.csv": r"ending in \.h5"}.items():
        with pytest.raises(PathlensError, match=words):
            write_features(made, tmp_path / name)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["pathlens/uns/pathlens/format_version"][()] = 99
    with pytest.raises(PathlensError, match="newer napari-pathlens"):
        read_features(tmp_path / "a.h5")


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """A feature file in a folder of its own, and its slide."""
    monkeypatch.setenv("PATHLENS_CACHE", str(tmp_path / "cache"))
    slide = slides.write_slide(tmp_path / "scan.tif")
    write_features(embed_slide(slide, encoder="texture"), tmp_path / "sent" / "a.h5")
    return tmp_path / "sent" / "a.h5", slide


def slide_of(path, **how):
    tiles = read_features(path, **how)
    assert open_image(tiles) is not None
    missing = section_info(tiles).missing_image
    return None if missing else Path(tiles.uns["pathlens"]["section"]["image_path"])


def test_our_file_finds_its_slide_where_it_was_last_seen_or_beside_it(sent, tmp_path):
    path, slide = sent
    assert slide_of(path) == slide

    slide = slide.rename(tmp_path / "moved.tif")
    assert slide_of(path) is None
    assert slide_of(path, slide=slide) == slide == slide_of(path)

    shutil.rmtree(tmp_path / "cache")
    slide = slide.rename(path.with_name("renamed.tif"))
    assert slide_of(path) == slide and section_info(read_features(path)).name == "renamed"


def test_another_slide_is_never_taken_for_its_own(sent, tmp_path):
    path, slide = sent
    size = slide.stat().st_size
    slides.write_slide(slide, slides.tissue(672, 896, seed=1))
    shutil.copy(slide, path.with_name("a.tif"))
    assert slide.stat().st_size == size and slide_of(path) is None

    with pytest.raises(PathlensError, match=f"Choose the file that has {size:,} bytes"):
        read_features(path, slide=slide)
    with pytest.raises(PathlensError, match="The slide is gone or has changed"):
        embed_slide(read_features(path), encoder="texture")
    io.write_result(read_features(path), tmp_path / "a.h5ad")
    assert section_info(io.read_section(tmp_path / "a.h5ad")).missing_image


def test_a_file_that_holds_its_slides_path_still_finds_it(sent, tmp_path):
    path, slide = sent
    uns = description(io.read_slide(slide))
    with h5py.File(path, "r+") as file:  # as version 0.2.0 wrote it
        write_elem(file, "pathlens/uns/spatial", uns["spatial"])
        for key, value in uns["pathlens"].items():
            write_elem(file, f"pathlens/uns/pathlens/{key}", value)
    shutil.rmtree(tmp_path / "cache")

    assert slide_of(path) == slide and section_info(read_features(path)).name == "scan"


def test_features_are_compared_by_encoder_pooling_and_tile_size(tmp_path):
    def record(tool, size=None, encoder=None, **how):
        path = write(tmp_path / "a.h5", tool, **how)
        tiles = read_features(path, microns_per_pixel=size, encoder=encoder, need_scale=False)
        return encoder_record(tiles)

    uni = record("stamp")
    check_same_features(uni, record("trident", 0.48))
    check_same_features(uni, record("clam", 0.5, "UNI"))
    check_same_features(record("trident"), record("trident"))
    for other, words in (
        (record("trident", 0.25), "tile sizes differ"),
        (record("trident"), "tile sizes differ"),
        (record("trident", 0.5, name="uni_v2"), "encoders differ"),
        (record("clam", 0.5), "Name the encoder"),
    ):
        with pytest.raises(PathlensError, match=words):
            check_same_features(uni, other)
    poolings = [
        record(tool, name="virchow2", features=np.ones((len(CELLS), width)))["pooling"]
        for tool, width in (("trident", 2560), ("stamp", 1280))
    ]
    assert poolings == ["class+mean", "class"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"features": FEATURES[1:]}, "one row of each"),
        ({"features": FEATURES[0]}, "one row of each"),
        ({"features": FEATURES * np.nan}, "not numbers"),
        ({"corners": CORNERS[[0] * len(CELLS)]}, "a tile twice"),
        ({"corners": CORNERS * 4}, "lie outside"),
    ],
)
def test_faulty_files_are_refused(tmp_path, change, words):
    slide = slides.write_slide(tmp_path / "scan.tif", microns_per_pixel=0.5)
    with pytest.raises(PathlensError, match=words):
        read_features(write(tmp_path / "a.h5", "trident", **change), slide=slide)


def test_files_without_features_and_vast_ones_are_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("coords", (10**8, 2), int)
    with pytest.raises(PathlensError, match="not its patches"):
        read_features(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.create_dataset("features", (10**8, 1024), np.float32)
    with pytest.raises(PathlensError, match="the limit is 1,000,000"):
        read_features(tmp_path / "a.h5")
    (tmp_path / "a.h5").write_bytes(b"cut short")
    with pytest.raises(PathlensError, match="damaged"):
        read_features(tmp_path / "a.h5")


def test_tridents_features_fit_only_a_slide_of_their_size(data):
    path = data / "outside" / "trident_other_slide" / "trident_of_2220x2967_slide.h5"
    tiles = read_features(path, slide=data / "slides" / "CMU-1-Small-Region.svs")
    assert tiles.n_obs == 45 and not section_info(tiles).notes
    with pytest.raises(PathlensError, match="another slide, of 2,220 x 2,967 pixels"):
        read_features(path, slide=data / "slides" / "pdac_biopsy_0.5044mpp.tif")


def test_tiles_before_the_slide_are_refused_and_tiles_on_glass_are_noted(tmp_path):
    pixels = np.pad(slides.tissue(200, 200), ((500, 0), (600, 0), (0, 0)), constant_values=242)
    slide = io.read_slide(slides.write_slide(tmp_path / "scan.tif", pixels, 0.5))
    with pytest.raises(PathlensError, match="lie outside"):
        read_features(write(tmp_path / "a.h5", "clam", CORNERS - 300), slide=slide)
    tiles = read_features(write(tmp_path / "a.h5", "clam"), slide=slide)
    assert "11 of the 11 imported tiles lie on bare glass" in section_info(tiles).notes[-1]


def test_our_features_are_refused_for_an_open_slide_whose_file_is_gone(sent, tmp_path):
    path, slide = sent
    other = slides.write_slide(tmp_path / "other.tif", slides.tissue(672, 896, seed=1))
    write_features(embed_slide(other, encoder="texture"), tmp_path / "other.h5")
    slide.unlink()
    opened = read_features(path)
    assert read_features(path, slide=opened).n_obs == opened.n_obs
    with pytest.raises(PathlensError, match="was not made from"):
        read_features(tmp_path / "other.h5", slide=opened)


def test_our_file_needs_no_filter_or_string_type_that_r_lacks(tmp_path):
    with pd.option_context("future.infer_string", True):  # as in pandas 3
        tiles = embed_slide(slides.write_slide(tmp_path / "scan.tif"), encoder="texture")
        write_features(tiles, tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        file.visit((names := []).append)
        assert {getattr(file[name], "compression", None) for name in names} <= {None, "gzip"}
        assert not any("nullable" in file[name].attrs.get("encoding-type", "") for name in names)
        assert [file["coords"].attrs[f"level0_{axis}"] for axis in ("width", "height")] == [
            896,
            672,
        ]
