import math
from collections import Counter

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_up.reviews import marked, tiles

from pathlens import PathlensError, import_annotations, read_section, regions
from pathlens.io import annotation_xml
from pathlens.io.annotation_xml import read_annotation_xml

SQUARE = [(0, 0), (40, 0), (40, 40), (0, 40)]


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


def region(points=SQUARE, kind=0, text="", negative=0, inside=""):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}" Z="0"/>' for x, y in points)
    head = f'<Region Type="{kind}" Text="{text}" NegativeROA="{negative}">'
    return f"{head}{inside}<Vertices>{vertices}</Vertices></Region>"


def aperio(*layers):
    """Each layer is its name, followed by its regions."""
    written = (
        f'<Annotation Id="{at}" Name="{name}" LineColor="33023"><Regions>{"".join(own)}</Regions>'
        "</Annotation>"
        for at, (name, *own) in enumerate(layers, 1)
    )
    return f"<Annotations>{''.join(written)}</Annotations>"


def asap(points=SQUARE, kind="Polygon", group="Tumor", name="Annotation 0"):
    listed = [f'<Coordinate Order="{at}" X="{x}" Y="{y}"/>' for at, (x, y) in enumerate(points)]
    return (
        f'<ASAP_Annotations><Annotations><Annotation Name="{name}" Type="{kind}" '
        f'PartOfGroup="{group}"><Coordinates>{"".join(listed[::2] + listed[1::2])}</Coordinates>'
        '</Annotation></Annotations><AnnotationGroups><Group Name="Tumor" Color="#FF0000"/>'
        "</AnnotationGroups></ASAP_Annotations>"
    )


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("xml") / "a.XML"


@pytest.fixture(scope="module")
def read(path):
    def read(text):
        path.write_text(text, "utf-8-sig")
        return [one.region for one in read_annotation_xml(path).objects]

    return read


@pytest.mark.parametrize("name", ["aperio.xml", "asap.xml"])
def test_each_programs_file_gives_one_region_of_tumour(data, name):
    folder = data / "outside" / "xml_annotations"
    adata = read_section(folder / "outs")
    import_annotations(adata, folder / name)
    (found,) = regions(adata)
    assert (found.name, found.geometry.bounds) == ("Tumor", (12790, 8802, 15252.5, 11184.5))


def test_the_digital_slide_archives_classes_are_under_label(data):
    folder = data / "outside" / "dsa_geojson"
    adata = read_section(folder / "outs")
    import_annotations(adata, folder / "regions.geojson")
    assert Counter(one.name for one in regions(adata)) == {"TILs": 8, "Tumor": 4, "Other": 3}


def test_a_class_is_the_layers_name_or_else_the_regions_text(read):
    described = '<Attributes><Attribute Name="1" Value="Benign"/></Attributes>'
    found = read(
        aperio(
            ("Tumör", region(text="check")),
            ("Layer 2", region(text="Nerve"), region(inside=described), region()),
            ("", region()),
        )
    )
    assert [(one.name, one.note, one.colour) for one in found] == [
        ("Tumör", "check", "#ff8000"),
        ("Nerve", "", ""),
        ("Benign", "", ""),
        ("Layer 2", "", "#ff8000"),
        ("Layer 3", "", "#ff8000"),
    ]
    assert read(aperio(("", region())))[0].name == "Unclassified"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_windows_encodings(path, encoding):
    text = aperio(("Nécrose", region(text="près du nerf, 40 µm")))
    path.write_text(f'<?xml version="1.0"?>\r\n{text}', encoding)
    (found,) = read_annotation_xml(path).objects
    assert (found.region.name, found.region.note) == ("Nécrose", "près du nerf, 40 µm")


def test_a_negative_region_is_a_hole_in_its_own_layer_and_may_hold_an_island(path):
    hole, island = region(square(10, 40), negative=1), region(square(20, 30))
    stray, ruler = region(square(70, 80), negative=1), region([(0, 0), (90, 90)], kind=4)
    tumour = ("Tumor", hole, region(square(0, 50)), island, stray, ruler)
    path.write_text(aperio(tumour, ("Tissue", region(square(-5, 55)))))
    adata = tiles(10.0, 5, 5, offset=(20, 10))  # neither program takes the bounds off

    told = import_annotations(adata, path)

    assert marked(adata, "Tissue") == [6, 7, 8, 11, 13, 16, 17, 18]
    assert len(marked(adata, "Tumor")) == 17
    assert "Left out, as they mark no tissue: 1 ruler, 1 negative region." in told


@pytest.mark.parametrize(
    ("text", "area"),
    [
        (aperio(("A", region([(40, 0), (0, 20)], kind=2))), math.pi * 200),
        (aperio(("A", region([(40, 0), (0, 20)], kind=1))), 800),
        (aperio(("A", region([(0, 0), (40, 0), (40, 20), (0, 20)], kind=1))), 800),
        (asap([(0, 0), ("40,5", 0), ("40,5", 20), (0, 20)], "Rectangle"), 810),
        (asap(), 1600),
    ],
    ids=range(5),
)
def test_shapes(read, text, area):
    (found,) = read(text)
    assert found.geometry.area == pytest.approx(area, rel=1e-3)
    assert found.geometry.centroid.x == pytest.approx(20, abs=0.25)


def test_a_spline_is_the_curve_through_its_points(read):
    angle = np.radians([0, 40, 90, 130, 180, 180, 225, 270, 320])
    points = 100 * np.column_stack([np.cos(angle), np.sin(angle)])
    (found,) = read(asap(points, "Spline"))
    radii = np.hypot(*shapely.get_coordinates(found.geometry).T)
    assert radii == pytest.approx(100, abs=2.5)  # straight sides would come in to 91
    assert shapely.distance(found.geometry.exterior, shapely.points(points)).max() < 1e-9


def test_asaps_groups_names_and_dots(read):
    (dot,), (dots,) = read(asap([(3, 4)], "Dot", name="mitosis")), read(asap(kind="PointSet"))
    assert (dot.name, dot.note, dot.colour) == ("Tumor", "mitosis", "#ff0000")
    assert (dot.geometry, dots.geometry) == (shapely.Point(3, 4), shapely.MultiPoint(SQUARE))
    assert read(asap(group="None", name="Nerve"))[0].name == "Nerve"
    assert read(asap(group="None"))[0].name == "Unclassified"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "damaged"),
        (asap()[:90], "damaged"),
        ("<OME/>", "not the XML of Aperio ImageScope or ASAP"),
        (aperio(("A", region([]))), "no regions.*1 empty outline"),
        (asap(SQUARE[:2], "Measurement"), "no regions.*1 ruler"),
        (asap([("nan", 1)], "Dot"), "in no image"),
        ('<!DOCTYPE a [<!ENTITY e "A">]>' + aperio(("&e;", region())), "cannot be read as XML"),
    ],
    ids=range(7),
)
def test_bad_files(read, text, words):
    with pytest.raises(PathlensError, match=words):
        read(text)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(annotation_xml, "MAX_BYTES", 10)
    with pytest.raises(PathlensError, match="larger than"):
        read(asap())


_points = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=7)


@given(_points, _points, st.integers(0, 5), st.sampled_from(["Spline", "Dot", "Rectangle", "None"]))
def test_any_outline_gives_valid_regions_or_has_none(read, points, hole, number, kind):
    for text in (
        aperio(("A", region(points, number), region(hole, negative=1))),
        asap(points, kind),
    ):
        try:
            found = read(text)
        except PathlensError as error:
            assert "no regions" in str(error)
        else:
            assert all(one.geometry.is_valid and not one.geometry.is_empty for one in found)
