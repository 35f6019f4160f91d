"""Exports that are edited as QuPath edits and writes them, and imported again."""

import json
from uuid import uuid4

import numpy as np
import pytest
import shapely
from export.test_geojson import labels, unreviewed
from made_up.reviews import around, marked, result, reviewed
from shapely.geometry import shape

from pathlens import annotate, edit_class, export_result, import_annotations, notes, regions
from pathlens.annotations.record import Review
from pathlens.section.image_frames import image_frame

DESCRIPTION = "ANNOTATION_DESCRIPTION"


class QuPath:
    """It keeps names and metadata, adds an id, and keeps neither the order nor the first corner."""

    def __init__(self, adata, path, seed=0, image="full"):
        export_result(adata, path, for_image=image)
        self.in_pixels = image_frame(adata, image).from_full
        self.path, self.rng = path, np.random.default_rng(seed)
        self.objects = json.loads(path.read_text())["features"]

    def __getitem__(self, name):
        return next(o for o in self.objects if o["properties"]["classification"]["name"] == name)

    def classify(self, old, new):
        self[old]["properties"]["classification"] = {"name": new, "color": [200, 0, 0]}

    def reshape(self, name, geometry):
        self[name]["geometry"] = self.in_pixels(geometry).__geo_interface__

    def draw(self, name, geometry, **metadata):
        properties = {"classification": {"name": name, "color": [0, 9, 0]}, "metadata": metadata}
        outline = self.in_pixels(geometry).__geo_interface__
        self.objects.append({"geometry": outline, "properties": properties})

    def into(self, adata):
        written = []
        for one in self.rng.permutation(self.objects):
            outline = shapely.transform(shape(one["geometry"]).normalize(), lambda xy: xy.round(2))
            written.append(one | {"id": str(uuid4()), "geometry": outline.__geo_interface__})
        self.path.write_text(json.dumps({"type": "FeatureCollection", "features": written}))
        import_annotations(adata, self.path)
        return adata


@pytest.fixture(params=list(enumerate(["full", "hires", "lowres"])), ids=str)
def qupath(request, tmp_path):
    return lambda adata: QuPath(adata, tmp_path / "Jane Roe.geojson", *request.param)


def test_changed_domains_come_back_under_what_was_drawn_in_them(qupath):
    adata = result()
    opened = qupath(adata)
    opened.classify("1", "Tumor")
    opened["Tumor"]["properties"]["metadata"][DESCRIPTION] = "solid"
    opened.reshape("2", around(adata, 64, 79))
    opened.draw("Necrosis", around(adata, 17, 19), **{DESCRIPTION: "dirty"})
    opened.draw("Nerve", around(adata, 18, margin=5))
    opened.draw("Tissue", around(adata, 0, 191, margin=500))
    opened.into(adata)

    expected = np.array(["Tumor"] * 64 + ["2"] * 16 + ["Tissue"] * 112, object)
    expected[17:20] = ["Necrosis", "Nerve", "Necrosis"]
    assert labels(adata) == expected.tolist()
    assert notes(adata) == [("Tumor, region 1", "solid"), ("Necrosis, region 1", "dirty")]


def test_a_domain_that_was_only_named_or_described_comes_back(qupath):
    opened = qupath(adata := result())
    opened["1"]["properties"]["name"] = "front"
    opened["2"]["properties"]["metadata"][DESCRIPTION] = "loose"
    assert notes(opened.into(adata)) == [("1, region 1", "front"), ("2, region 1", "loose")]


def test_a_file_that_only_passed_through_gives_the_same_review(qupath):
    adata = reviewed()
    annotate(adata, around(adata, 0, 1, margin=30), "Over: them", note="hides two")
    annotate(adata, shapely.LineString(adata.obsm["spatial"][[16, 19]]), "Line")
    edit_class(adata, "Line", note="of the class")
    opened, before = qupath(adata), [mark.id for mark in Review.of(adata).marks]
    opened["Over: them"]["properties"]["classification"] = {"names": ["Over", "them"]}

    other = opened.into(unreviewed(adata))

    assert labels(other) == labels(adata)
    assert [r.note for r in regions(other) if r.note] == [r.note for r in regions(adata) if r.note]
    assert [mark.id for mark in Review.of(opened.into(adata)).marks] == before


def test_annotations_that_were_changed_replace_themselves(qupath):
    adata = result()
    annotate(adata, around(adata, 0, 5), "Shrunk", note="old")
    annotate(adata, np.isin(np.arange(192), [40, 41]), "Picked")
    annotate(adata, around(adata, 20), "Inner", note="stays")
    annotate(adata, around(adata, 100), "Outer")
    edit_class(adata, "Shrunk", note="of the class")
    opened = qupath(adata)
    opened.reshape("Shrunk", around(adata, 0, 2))
    opened["Shrunk"]["properties"]["metadata"][DESCRIPTION] += "\nand new"
    opened.reshape("Picked", around(adata, 40))
    opened.reshape("Outer", around(adata, 19, 21, margin=15))
    opened.into(adata)

    found = [marked(adata, name) for name in ("Shrunk", "Picked", "Inner", "Outer")]
    assert found == [[0, 1, 2], [40], [20], [19, 21]]
    assert sorted(r.note for r in regions(adata)) == ["", "", "old\nand new", "stays"]


def test_the_name_of_an_imported_file_is_not_passed_on(qupath, tmp_path):
    opened = qupath(adata := result())
    opened.classify("1", "Tumor")
    opened.into(adata)
    annotate(adata, adata.obs["band"] == 2, "Picked", note="noted", source="Jane Roe.csv")
    export_result(adata, tmp_path / "out.geojson")
    assert "Roe" not in (tmp_path / "out.geojson").read_text() + str(notes(adata))
