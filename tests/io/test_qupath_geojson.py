import json
import math
from contextlib import suppress

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pathlens.io.qupath_geojson import read_geojson
from pathlens.io.region_file import stacked
from pathlens.utils.errors import PathlensError

BOX = shapely.box(0, 0, 4, 2).__geo_interface__


def regions_of(path):
    return stacked(read_geojson(path).objects)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("geojson") / "a.geojson"

    def read(content):
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8-sig")
        return regions_of(path)

    return read


def feature(geometry=BOX, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def test_qupaths_own_files(data):
    folder = data / "formats" / "qupath"
    drawn = regions_of(folder / "qupath05.geojson")
    assert [(f.name, f.colour) for f in drawn][:2] == [("UT", "#ff0000"), ("I", "#ff0000")]
    assert drawn[0].geometry.exterior.coords[0] == (8909, 6277)
    cells = regions_of(folder / "test_cell_detections.geojson")
    assert (cells[0].name, cells[0].colour) == ("Other", "#008080")
    mixed = regions_of(folder / "annotated_regions_Qupath.geojson")
    assert {f.geometry.geom_type for f in mixed} == {"Polygon", "Point"}


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({}, ("Unclassified", "", "")),
        ({"classification": "T", "name": "left"}, ("T", "", "left")),
        ({"classification": {"name": "T", "colorRGB": -3670016}}, ("T", "#c80000", "")),
        ({"classification": {"names": ["T", "+"], "color": [1, 2, 3]}}, ("T: +", "#010203", "")),
        ({"classification": None, "name": 7, "metadata": {"note": "n"}}, ("7", "", "n")),
        ({"label": "TILs", "group": "Immune"}, ("TILs", "", "")),
        ({"label": {"value": "TILs", "fontSize": 3}, "name": "left"}, ("TILs", "", "left")),
        ({"label": {"value": ""}, "group": "Immune"}, ("Immune", "", "")),
        ({"label": 0}, ("0", "", "")),
        ({"classification": "T", "label": 17}, ("T", "", "")),
    ],
)
def test_classes_colours_and_notes(read, properties, expected):
    one = feature(**properties)
    for content in (one, [one], {"type": "FeatureCollection", "features": [feature(None), one]}):
        assert [(f.name, f.colour, f.note) for f in read(content)] == [expected]


def test_domains_are_read_only_where_there_are_no_annotations(read):
    domain = feature(classification="3", name="Domain 3", metadata={"pathlens": "domain"})
    assert [f.name for f in read([feature(name="A"), domain])] == ["A"]
    assert [(f.name, f.colour, f.note) for f in read([domain])] == [("3", "", "")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "damaged"),
        ('{"features": [', "damaged"),
        ([1], "damaged"),
        ({"features": []}, "no regions"),
        ({"type": "Point", "coordinates": [float("inf"), 1]}, "in no image"),
    ],
)
def test_bad_files(read, content, words):
    with pytest.raises(PathlensError, match=words):
        read(content)


_scraps = st.recursive(
    st.none() | st.integers(-9, 9) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "color"]), inner),
)
_rings = st.lists(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=4), min_size=1)


@given(_scraps | _rings, _scraps)
def test_any_file_gives_valid_regions_or_a_message(read, coordinates, classification):
    geometry = {"type": "Polygon", "coordinates": coordinates}
    with suppress(PathlensError):
        (found,) = read(feature(geometry, classification=classification))
        assert found.geometry.is_valid and found.name and len(found.colour) in (0, 7)


def test_no_region_hides_one_inside_it_and_no_cell_hides_a_class(read):
    def square(side, **properties):
        return feature(shapely.box(-side, -side, side, side).__geo_interface__, **properties)

    listed = [square(2, name="Necrosis"), square(9, name="Tissue"), square(5, name="Tumour")]
    expected = ["Unclassified", "Tissue", "Tumour", "Necrosis"]
    assert [f.name for f in read([*listed, square(1, objectType="detection")])] == expected
    ours = [square(side, name=str(side), metadata={"pathlens": "annotation"}) for side in (2, 9)]
    assert [f.name for f in read(ours)] == ["2", "9"]


def test_an_early_export_that_qupath_wrote_again_is_read_by_its_names(read):
    def ours(side, kind, description="", **properties):
        metadata = {"pathlens": kind, "ANNOTATION_DESCRIPTION": description}
        square = shapely.box(-side, -side, side, side).__geo_interface__
        return feature(square, metadata=metadata, **properties) | {"id": "made by QuPath"}

    listed = [
        ours(1, "annotation", "typed", classification="Nerve"),
        ours(5, "annotation", classification="Duct"),
        ours(9, "domain", classification="Tumor", name="Domain 1"),
        ours(8, "domain", classification="2", name="Domain 2"),
    ]
    found = [(f.name, f.note) for f in read(listed)]
    assert found == [("Tumor", ""), ("Duct", ""), ("Nerve", "typed")]


def test_the_objects_within_a_hierarchy_are_read(read):
    inner = feature(shapely.box(1, 1, 2, 2).__geo_interface__, name="Inner")
    root = feature({}, objectType="root", childObjects=[feature(name="A", childObjects=[inner])])
    assert [f.name for f in read(root)] == ["A", "Inner"]


def test_the_digital_slide_archives_turned_ellipse_fills_its_box(read):
    corners = [[0, 0, 0], [8, 6, 0], [5, 10, 0], [-3, 4, 0], [0, 0, 0]]
    (found,) = read(feature({"type": "Polygon", "coordinates": [corners]}, type="ellipse"))
    assert found.geometry.area == pytest.approx(math.pi * 5 * 2.5, rel=1e-3)
    assert shapely.Polygon(corners).buffer(1e-6).covers(found.geometry)
    assert not found.geometry.has_z
