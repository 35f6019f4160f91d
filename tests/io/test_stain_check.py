import numpy as np
import pytest
from made_up import slides
from PIL import Image

import pathlens
from pathlens import PathlensError, is_h_and_e, read_slide, section_info, tile_slide
from pathlens.section.stain import why_not_h_and_e

BROWN = slides.on_glass(slides.tissue(224, 224), 112)[..., [0, 2, 1]]


@pytest.fixture(scope="module")
def demo():
    return pathlens.read_demo()


def denser(pixels, times):
    return (245 * (np.minimum(pixels, 245) / 245) ** times).astype(np.uint8)


def tells_of_it(adata):
    return sum("stain check was overruled" in note for note in section_info(adata).notes) == 1


def test_densely_stained_pancreas_is_h_and_e(data):
    path = data / "outside" / "dark_h_and_e" / "acinar.jpg"
    slide = read_slide(path, microns_per_pixel=0.25)
    assert is_h_and_e(slide) and tile_slide(slide).n_obs == 4
    pixels = np.asarray(Image.open(path).reduce(2))
    fields = [pixels[y : y + 128, x : x + 128] for y, x in 128 * np.argwhere(np.ones((4, 4)))]
    fields += [denser(pixels, 1.5), (0.7 * pixels).astype(np.uint8), pixels[::8, ::8]]
    assert {why_not_h_and_e(field) for field in fields} == {""}


@pytest.mark.parametrize("times", [2, 3])
def test_a_thick_section_is_h_and_e_and_dark_ihc_is_not(demo, times):
    from skimage.data import immunohistochemistry

    pixels = demo.uns["spatial"][section_info(demo).name]["images"]["hires"]
    assert not why_not_h_and_e(denser(pixels[800:1000, 800:1000], times))
    assert "colours" in why_not_h_and_e(denser(immunohistochemistry()[::2, ::2], times))


@pytest.mark.parametrize("nuclei", [(0, 0, 1), (0, 0.3, 1), (1, 1, 1)])
@pytest.mark.parametrize("bodies", [(1, 0, 0), (1, 0, 1), (1, 0.2, 0.6), (0, 1, 0)])
@pytest.mark.parametrize("margin", [0, 60])
def test_fluorescence_fails_even_where_it_fills_the_field(nuclei, bodies, margin):
    rng = np.random.default_rng(0)
    dapi, marker = (rng.random((2, 40, 40, 1)) ** np.reshape([6, 1], (2, 1, 1, 1))) * 150
    glow = (dapi * nuclei + marker * bodies + 4).clip(0, 255).repeat(5, 0).repeat(5, 1)
    assert why_not_h_and_e(np.pad(glow.astype(np.uint8), ((margin,), (margin,), (0,))))


@pytest.mark.parametrize("order", [[0, 2, 1], [1, 1, 1], [1, 0, 2]], ids=["brown", "grey", "green"])
def test_an_overruled_slide_is_tiled_whatever_its_colours(tmp_path, order):
    pixels = slides.on_glass(slides.tissue(224, 224), 112)[..., order]
    slide = read_slide(slides.write_slide(tmp_path / "a.tif", pixels))
    with pytest.raises(PathlensError, match="--no-stain-check"):
        tile_slide(slide)
    pathlens.overrule_stain_check(slide)
    tiles = tile_slide(slide)
    assert tiles.n_obs == 4 and is_h_and_e(tiles) and tells_of_it(tiles)


def test_the_choice_is_kept_in_results_feature_files_and_reports(tmp_path):
    path = slides.write_slide(tmp_path / "a.tif", BROWN)
    tiles = pathlens.embed_slide(path, encoder="texture", stain_check=False)
    pathlens.write_result(tiles, tmp_path / "a.h5ad")
    pathlens.write_features(tiles, tmp_path / "a.h5")
    for read in (
        pathlens.read_section(tmp_path / "a.h5ad"),
        pathlens.read_features(tmp_path / "a.h5"),
    ):
        assert tells_of_it(read) and tile_slide(read).n_obs == 4
    pathlens.label_spots(tiles, ["Tumour"] * 4)
    pathlens.export_result(tiles, tmp_path / "a.html")
    assert "stain check was overruled" in (tmp_path / "a.html").read_text("utf-8")


def test_a_slide_that_passes_is_not_affected(tmp_path):
    path = slides.write_slide(tmp_path / "a.tif")
    assert read_slide(path, stain_check=False).uns["pathlens"] == read_slide(path).uns["pathlens"]


def test_a_section_can_be_overruled_too(demo):
    section = demo[:5].copy()
    (library,) = section.uns["spatial"].values()
    library["images"]["hires"] = library["images"]["hires"][..., [0, 2, 1]]
    assert not is_h_and_e(section)
    for _ in range(2):
        pathlens.overrule_stain_check(section)
    assert tells_of_it(section) and pathlens.embed_spots(section, encoder="texture").n_obs == 5
