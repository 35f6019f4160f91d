import os
import shutil
import tracemalloc

import numpy as np
import pytest
import tifffile
from made_up import slides
from PIL import Image

from pathlens import PathlensError, Progress, io
from pathlens.histology.tiling import tile_slide
from pathlens.section import pyramid
from pathlens.section.info import open_image, section_info
from pathlens.section.stain import why_not_h_and_e
from pathlens.utils.errors import Cancelled, PixelSizeNeeded
from pathlens.utils.slide_formats import looks_like_slide

HUGE, BOX = (80_000, 100_000), (30_000, 40_000, 60_000, 70_000)


@pytest.mark.parametrize(
    ("name", "size", "h_and_e"),
    [
        ("CMU-1-Small-Region.svs", 0.499, True),
        ("pdac_biopsy_0.5044mpp.tif", 0.5044, True),
        ("dicom_camelyon", 28.9685, True),
        ("tcga-cr-7395-01a-01-ts1.svs", None, True),
        ("test3-TRITC-2-560.ndpi", 0.2282, False),
        ("rand_uint16.ome.tiff", 0.29, False),
        ("boxes.tiff", None, False),
    ],
)
def test_real_slides_open_and_only_h_and_e_is_tiled(data, name, size, h_and_e):
    path = data / "slides" / name
    assert looks_like_slide(path)
    if size is None:
        with pytest.raises(PixelSizeNeeded, match="Give the microns per pixel"):
            io.read_slide(path)
    slide = io.read_slide(path, microns_per_pixel=None if size else 0.5)
    info = section_info(slide)
    assert (slide.shape, info.is_slide, io.is_h_and_e(slide)) == ((0, 0), True, h_and_e)
    assert info.microns_per_pixel == pytest.approx(size or 0.5, rel=1e-3)
    assert np.asarray(open_image(slide).levels[-1]).max() > 50
    if not h_and_e:
        assert "need brightfield H&E" in info.notes[0]
        with pytest.raises(PathlensError, match="need brightfield H&E"):
            tile_slide(slide)


def test_a_result_holds_no_label_macro_or_header(data, tmp_path):
    slide = io.read_slide(data / "slides" / "CMU-1-Small-Region.svs")
    io.write_result(slide, tmp_path / "a.h5ad")
    (entry,) = slide.uns["spatial"].values()
    assert {key: image.shape for key, image in entry["images"].items()} == {
        "hires": (2000, 1496, 3)
    }
    assert b"Aperio" not in (tmp_path / "a.h5ad").read_bytes()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (50_800, 50_800), "resolutionunit": "INCH"}, 0.5),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 460, "PhysicalSizeXUnit": "nm"}}, 0.46),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "micron"}}, 0.25),
        ({}, "does not state"),
        ({"ome": True}, "does not state"),
        ({"resolution": (2, 2), "resolutionunit": "NONE"}, "does not state"),
        ({"resolution": (300, 300), "resolutionunit": "INCH"}, "not a microscope's"),
        ({"resolution": (1200, 1200), "resolutionunit": "INCH"}, "not a microscope's"),
        ({"resolution": (20_000, 10_000), "resolutionunit": "CENTIMETER"}, "not square"),
    ],
)
def test_the_pixel_size_is_the_files_own_or_is_asked_for(tmp_path, options, size):
    path = tmp_path / "40x_0.25mpp.tif"
    tifffile.imwrite(path, slides.tissue(64, 80), **options)
    if isinstance(size, str):
        with pytest.raises(PixelSizeNeeded, match=size):
            io.read_slide(path)
    else:
        assert section_info(io.read_slide(path)).microns_per_pixel == pytest.approx(size)


@pytest.mark.parametrize("name", ["a.png", "Tumör 腫瘍.JPG"])
def test_pictures_open_with_a_plausible_given_size(tmp_path, name):
    Image.fromarray(slides.tissue(230, 340)).save(tmp_path / name, dpi=(96, 96))
    for size in (None, 0, -1, 500, float("nan")):
        with pytest.raises(PixelSizeNeeded):
            io.read_slide(tmp_path / name, microns_per_pixel=size)
    assert tile_slide(io.read_slide(tmp_path / name, microns_per_pixel=1)).n_obs == 6


def test_twelve_bits_in_sixteen_are_not_black(tmp_path):
    pixels = slides.on_glass(slides.tissue(200, 300), 20)
    slide = io.read_slide(slides.write_slide(tmp_path / "a.tif", pixels.astype(np.uint16) << 4))
    np.testing.assert_array_equal(open_image(slide).levels[0], pixels)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p[..., 1], "grey or blank"),
        (lambda p: np.full_like(p, 255), "grey or blank"),
        (lambda p: (255 - p)[..., [1, 0, 1]] * np.uint8([1, 0, 1]), "fluorescence"),
        (lambda p: p[..., [0, 2, 1]], "colours"),
        (lambda p: np.random.default_rng(0).integers(0, 256, p.shape, np.uint8), "colours"),
    ],
    ids=["grey", "blank", "magenta on black", "brown", "noise"],
)
def test_other_images_say_why_they_are_only_viewed(tmp_path, change, reason):
    pixels = change(slides.on_glass(slides.tissue(300, 300), 60))
    slide = io.read_slide(slides.write_slide(tmp_path / "a.tif", pixels))
    assert not io.is_h_and_e(slide)
    assert reason in section_info(slide).notes[0]


def test_violet_fields_of_the_demo_are_h_and_e():
    pixels = open_image(io.read_demo()).overview(2000)[0]
    corners = [(y, x) for y in range(600, 1400, 200) for x in range(600, 1400, 200)]
    fields = [pixels[y : y + 100, x : x + 100] for y, x in corners]
    rims = [np.pad(field, ((30,), (30,), (0,)), constant_values=190) for field in fields]
    assert {why_not_h_and_e(field) for field in fields + rims} == {""}


@pytest.mark.parametrize("steps", [(1, 4, 16), (1, 40), (1,)], ids=["pyramid", "gap", "one level"])
def test_a_huge_slide_shows_without_being_read(tmp_path, steps):
    path = slides.write_huge_slide(tmp_path / "huge.svs", HUGE, BOX, steps)
    tracemalloc.start()
    try:
        image = open_image(io.read_slide(path))
        assert (image.shape, image.slow) == (HUGE, 4 not in steps)
        levels = (image.sketch() if image.slow else image).levels
        coarsest, detail = np.asarray(levels[-1]), np.asarray(levels[0][35_000:35_100, 65_000])
        assert tracemalloc.get_traced_memory()[1] < 400e6
    finally:
        tracemalloc.stop()
    assert [level.shape for level in levels] == [level.shape for level in image.levels]
    assert coarsest[..., 1].min() < 200 < coarsest[0, 0, 1]
    assert detail.std() > 10
    if len(steps) > 1:
        np.testing.assert_array_equal(coarsest, image.levels[-1])


def test_a_slow_slide_gets_its_true_thumbnail_and_verdict_with_its_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr(pyramid, "SLOW_PIXELS", 1000)
    pixels = slides.on_glass(slides.tissue(224, 224), 448)
    slide = io.read_slide(slides.write_slide(tmp_path / "a.tif", pixels))
    progress = Progress(lambda _: progress.cancel())
    with pytest.raises(Cancelled):
        tile_slide(slide, progress=progress)
    tiles = tile_slide(slide)
    assert (tiles.n_obs, open_image(tiles).slow) == (4, False)
    np.testing.assert_array_equal(tiles.uns["spatial"]["a"]["images"]["hires"], pixels)
    grey = io.read_slide(slides.write_slide(tmp_path / "b.tif", pixels[..., 1]))
    with pytest.raises(PathlensError, match="grey or blank"):
        tile_slide(grey)


@pytest.fixture
def saved(tmp_path):
    """A result with tiles, and its slide, which has since moved."""
    path = slides.write_slide(tmp_path / "scan.tif")
    io.write_result(tile_slide(io.read_slide(path)), tmp_path / "a.h5ad")
    return tmp_path / "a.h5ad", path.rename(tmp_path / "moved.tif")


def test_a_result_opens_without_its_slide_and_finds_it_again(saved, tmp_path):
    result, moved = saved
    tiles = io.read_section(result)
    assert section_info(tiles).missing_image == str(tmp_path / "scan.tif")
    assert open_image(tiles).shape == (672, 896)
    with pytest.raises(PathlensError, match="give the slide's new place"):
        tile_slide(tiles)
    converted = slides.write_slide(tmp_path / "converted.tif", compression="zlib")
    for image in (moved, converted):
        assert not section_info(io.read_section(result, image=image)).missing_image
    (tmp_path / "both").mkdir()
    shutil.copy(moved, tmp_path / "both" / "scan.tif")
    assert not section_info(io.read_section(shutil.copy(result, tmp_path / "both"))).missing_image


def test_the_next_section_of_the_block_is_not_taken_for_the_slide(saved, tmp_path):
    result, moved = saved
    nuclei = np.where(np.arange(672) < 336, 0.05, 0.45)
    other = slides.on_glass(slides.tissue(448, 672, nuclei, seed=1), 112)
    other = slides.write_slide(tmp_path / "scan.tif", other)
    assert other.stat().st_size == moved.stat().st_size
    assert section_info(io.read_section(result)).missing_image
    with pytest.raises(PathlensError, match="is not the slide"):
        io.read_section(result, image=other)


def test_a_corrected_pixel_size_changes_the_tiles_microns(saved):
    info = section_info(io.read_section(saved[0], microns_per_pixel=0.5))
    assert (info.microns_per_pixel, info.pitch_um, info.spot_um) == (0.5, 56, 56)


def test_what_is_no_slide_gets_a_plain_message(tmp_path):
    os.truncate(slides.write_slide(tmp_path / "short.tif"), 100_000)
    (tmp_path / "text.svs").write_text("not a slide")
    for name, words in {
        "short.tif": "cut short",
        "text.svs": "cannot be read as an image",
        "none.svs": "does not exist",
        ".": "no DICOM slide",
    }.items():
        with pytest.raises(PathlensError, match=words):
            io.read_slide(tmp_path / name)
    with pytest.raises(PathlensError, match="Open it as a slide"):
        io.read_section(tmp_path / "text.svs")
    assert not looks_like_slide(tmp_path)


@pytest.mark.parametrize("name", ["CMU-1-Small-Region.svs", "tcga-cr-7395-01a-01-ts1.svs"])
def test_an_aperio_slide_has_openslides_pixels(data, name):
    from openslide import OpenSlide

    path = data / "slides" / name
    ours = open_image(io.read_slide(path, microns_per_pixel=0.5)).square(1150, 1250, 500)
    with OpenSlide(path) as slide:
        np.testing.assert_array_equal(
            ours, slide.read_region((900, 1000), 0, (500, 500)).convert("RGB")
        )
