"""Regions go to, and come from, whichever image of a section the person has."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from made_up import sections
from made_up.reviews import around, marked, nearly_full_size, result, tiles, write_regions
from PIL import Image
from shapely.geometry import shape
from typer.testing import CliRunner

import pathlens
from pathlens import ImageChoiceNeeded, PathlensError, annotate, export_result, import_annotations
from pathlens.cli import commands
from pathlens.io.annotation_import import read_spot_labels
from pathlens.section.image_frames import image_frames
from pathlens.subtype.predict import read_for_subtype
from pathlens.utils.progress import Progress

SCALES = {"full": 1, "hires": 0.25, "lowres": 0.1}


def exported(adata, path, **options):
    notes = []
    progress = Progress(lambda update: notes.append(update.note or ""))
    export_result(adata, path, show="annotation", overwrite=True, progress=progress, **options)
    return json.loads(path.read_text())["features"], "".join(notes)


def test_regions_that_fit_two_images_are_asked_about(data):
    adata = pathlens.read_section(data / "formats" / "mouse_cytassist_mtx")
    path = data / "outside" / "qupath_on_hires" / "cytassist.geojson"

    with pytest.raises(
        ImageChoiceNeeded, match=r"full for .* 154 spots; hires for .* 462"
    ) as raised:
        import_annotations(adata, path)
    assert "annotation" not in adata.obs
    assert list(pickle.loads(pickle.dumps(raised.value)).choices) == ["full", "hires"]

    import_annotations(adata, path, drawn_on="hires")
    assert len(marked(adata, "Tumor")) == 462


def test_regions_that_fit_only_the_demos_hires_image_are_put_there(data):
    adata = pathlens.read_demo()
    told = import_annotations(adata, data / "outside" / "qupath_on_hires" / "demo.geojson")
    xy = adata.obsm["spatial"] * 0.08250825
    meant = ((xy >= (500, 580)) & (xy <= (820, 900))).all(axis=1)
    assert meant.any() and marked(adata, "Tumor") == np.flatnonzero(meant).tolist()
    assert "hires image (2,000 \N{MULTIPLICATION SIGN} 2,000 pixels), the only one" in told


@pytest.mark.parametrize("image", SCALES)
def test_an_export_is_in_the_chosen_images_pixels_and_says_so(image, tmp_path):
    adata, other, path = result(), result(), tmp_path / "a.geojson"
    annotate(adata, box := around(adata, 17, 19), "A")

    (feature,), said = exported(adata, path, for_image=image)
    told = import_annotations(other, path, drawn_on="lowres")  # which its own record overrules

    bounds = np.multiply(box.bounds, SCALES[image])
    assert shape(feature["geometry"]).bounds == pytest.approx(bounds, abs=0.01)
    assert feature["properties"]["metadata"]["pathlens_image"] == image
    assert f"with the {image}" in said and f"exported for the {image}" in told
    assert marked(other, "A") == [17, 18, 19]


@pytest.mark.parametrize(
    ("stored", "attached", "expected"),
    [
        (["hires", "lowres"], None, ("hires", 0.25)),
        (["lowres"], None, ("lowres", 0.1)),
        ([], None, ("full", 1)),
        (["hires"], 1, ("full", 1)),
        (["hires"], 0.5, ("attached", 0.5)),
        (["hires"], 0.25, ("hires", 0.25)),
    ],
)
def test_the_default_is_the_image_that_the_person_has(stored, attached, expected, tmp_path):
    adata, image = sections.visium(), attached and tmp_path / "scan.png"
    if attached:
        Image.fromarray(sections.picture(adata, scale=attached)).save(image)
    entry = adata.uns["spatial"]["made_up"]
    entry["images"] = {name: entry["images"][name] for name in stored}
    adata = pathlens.read_section(sections.write_space_ranger(adata, tmp_path / "a"), image=image)
    annotate(adata, box := around(adata, 33), "A")

    (feature,), _ = exported(adata, tmp_path / "a.geojson")

    assert feature["properties"]["metadata"]["pathlens_image"] == expected[0]
    bounds = np.multiply(box.bounds, expected[1])
    assert shape(feature["geometry"]).bounds == pytest.approx(bounds, rel=0.01)


def test_our_own_reduced_copy_of_a_scan_is_no_image_to_draw_on(tmp_path):
    sections.write_legacy(sections.legacy_st(), tmp_path, image=True)
    adata = pathlens.read_section(tmp_path)
    assert "hires" in next(iter(adata.uns["spatial"].values()))["images"]
    assert list(image_frames(adata)) == ["full"]


def test_an_earlier_releases_export_of_a_slide_is_measured_from_its_bounds(tmp_path):
    adata = tiles(10.0, 5, 5, offset=(20, 10))
    properties = {"classification": "A", "metadata": {"pathlens": "annotation"}}
    feature = {"geometry": shapely.box(0, 0, 10, 10).__geo_interface__, "properties": properties}
    (tmp_path / "a.geojson").write_text(json.dumps(feature))
    import_annotations(adata, tmp_path / "a.geojson")
    assert marked(adata, "A") == [7]


def test_an_earlier_releases_export_is_at_full_resolution_without_asking(tmp_path):
    adata, other, path = nearly_full_size(), nearly_full_size(), tmp_path / "a.geojson"
    annotate(adata, around(adata, 17, 19), "A")
    (feature,), _ = exported(adata, path, for_image="full")
    metadata = feature["properties"]["metadata"]
    del metadata["pathlens_image"], metadata["pathlens_image_placement"]
    other.uns["pathlens"]["section"].update(offset_x=50, offset_y=20)  # no section had any then

    path.write_text(json.dumps([feature]))
    import_annotations(other, path)
    assert marked(other, "A") == [17, 18, 19]

    with pytest.raises(ImageChoiceNeeded):  # it may have been opened on either, and drawn in
        import_annotations(other, write_regions(path, around(adata, 40), beside=[feature]))


def test_what_was_drawn_on_another_image_than_ours_beside_it_is_asked_about(tmp_path):
    adata, path = result(), tmp_path / "a.geojson"
    annotate(adata, around(adata, 17, 19), "A")
    ours, _ = exported(adata, path, for_image="full")
    write_regions(path, around(adata, 100), SCALES["hires"], ours)

    with pytest.raises(ImageChoiceNeeded, match=r"marking 1 spot; full .* marking 0 spots"):
        import_annotations(adata, path)
    import_annotations(adata, path, drawn_on="HiRes")

    assert (marked(adata, "A"), marked(adata, "Drawn")) == ([17, 18, 19], [100])


def test_imagescopes_pixel_size_tells_the_image(tmp_path):
    adata, path = nearly_full_size(), tmp_path / "a.xml"
    corners = shapely.get_coordinates(around(adata, 150)) * 2 / 3
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in corners)
    layer = f'<Annotation Name="A"><Region><Vertices>{vertices}</Vertices></Region></Annotation>'

    path.write_text(f'<Annotations MicronsPerPixel="0.25">{layer}</Annotations>')
    with pytest.raises(ImageChoiceNeeded):
        import_annotations(adata, path)
    assert "gives pixels of 0.25 µm" in import_annotations(adata.copy(), path, drawn_on="full")

    path.write_text(f'<Annotations MicronsPerPixel="3.0">{layer}</Annotations>')
    import_annotations(adata, path)
    assert marked(adata, "A") == [150]


def test_an_image_that_the_section_lacks_or_that_misses_the_tissue_is_refused(tmp_path):
    adata = result()
    path = write_regions(tmp_path / "a.geojson", around(adata, 100))
    with pytest.raises(PathlensError, match="Choose from: hires, full, lowres"):
        import_annotations(adata, path, drawn_on="cytassist")
    with pytest.raises(PathlensError, match="outside this tissue"):
        import_annotations(adata, path, drawn_on="lowres")
    with pytest.raises(PathlensError, match="no use for for_image"):
        export_result(adata, tmp_path / "a.png", for_image="hires")


@pytest.mark.parametrize("image", [None, "lowres"])
def test_label_images_match_a_reduced_image_pixel_for_pixel(image, tmp_path):
    adata = result()
    export_result(adata, tmp_path / "a.ome.tif", show="domain", for_image=image)
    mask, name = tifffile.imread(tmp_path / "a.ome.tif"), image or "hires"
    x, y = (adata.obsm["spatial"] * SCALES[name]).astype(int).T
    assert mask.shape == adata.uns["spatial"]["made_up"]["images"][name].shape[:2]
    assert mask.shape[::-1] == image_frames(adata)[name].size
    assert (mask[y, x] == adata.obs["band"] + 1).all()


def test_regions_are_groups_without_becoming_annotations(tmp_path):
    adata = nearly_full_size()
    path = write_regions(tmp_path / "a.geojson", around(adata, 150, 152), 2 / 3)
    labels = read_spot_labels(path, adata, None, "hires", Progress())
    assert labels.dropna().to_dict() == dict.fromkeys(adata.obs_names[150:153], "Drawn")
    assert "annotation" not in adata.obs


def test_the_commands_take_the_choice(tmp_path):
    def run(*words):
        return CliRunner().invoke(commands(), list(map(str, words)))

    adata, saved = nearly_full_size(), tmp_path / "a.h5ad"
    pathlens.write_result(adata, saved)
    path = write_regions(tmp_path / "a.geojson", around(adata, 130, 188), 2 / 3)
    describe = ("describe", saved, "--labels", path, "-o", tmp_path / "a.csv")

    assert isinstance(run(*describe).exception, ImageChoiceNeeded)
    assert "drawn on the hires image" in run(*describe, "--drawn-on", "hires").output
    assert set(pd.read_csv(tmp_path / "a.csv")["group"]) == {"Drawn"}
    compare = ("compare", saved, "Drawn", "--labels", path, "-o", tmp_path / "compared")
    assert isinstance(run(*compare).exception, ImageChoiceNeeded)
    output = run("export", saved, "-o", tmp_path / "b.geojson", "--for-image", "lowres").output
    assert "lines up with the lowres image" in output


def test_tumour_marks_take_the_choice(tmp_path):
    pathlens.write_result(adata := nearly_full_size(), saved := tmp_path / "a.h5ad")
    path = write_regions(tmp_path / "a.geojson", around(adata, 150, 152), 2 / 3)
    with pytest.raises(ImageChoiceNeeded):
        pathlens.predict_subtype(saved, labels=path)
    options = dict.fromkeys(("image", "sample", "microns_per_pixel"))
    read = read_for_subtype(saved, None, None, path, Progress(), drawn_on="hires", **options)
    assert marked(read, "Drawn") == [150, 151, 152]
