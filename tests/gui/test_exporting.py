"""The Export page, and napari's File menu."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from gui.reviewer import Reviewer
from gui.user import LEFT, PLAIN
from made_up import lopsided
from made_up.reviews import keep_a_comparison, result
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QPoint
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

import pathlens
from pathlens.annotations.marks import annotate
from pathlens.gui.state.display import Mode
from pathlens.gui.state.layer_contents import choices
from pathlens.gui.state.layers import OnShow, Role, Tag, first_layers
from pathlens.gui.state.open_section import OpenSection
from pathlens.gui.state.request import Request
from pathlens.gui.state.workspace import GENE
from pathlens.section.spot_map import SpotMap


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for name, make in (("section", lopsided.section), ("slide", lopsided.slide)):
        pathlens.write_result(make(folder / name)[0], folder / f"{name}.h5ad")
    return folder


def texts(path):
    return {text.text for text in ElementTree.parse(path).findall(".//{*}text")}


def kinds(path):
    features = json.loads(path.read_text())["features"]
    return {feature["properties"]["metadata"]["pathlens"] for feature in features}


def zoom_in(user):
    user.viewer.scene.camera.zoom *= 10


def saved(user, page, button, path):
    user.press(button, path)
    user.until(lambda: not page.runner.busy)
    return page.message.text.text()


def test_the_page_exports_what_is_chosen(user, results, tmp_path):
    reviewer = Reviewer(user).open(results / "section.h5ad")
    page = reviewer.dock.open_page("Export")
    user.press(page.others.toggle)

    def export(kind, name, what=None):
        page.other.formats.value = kind
        if what:
            page.other.what.value = what
        return saved(user, page, page.run, tmp_path / name)

    said = "Exported a.geojson. The export lines up with the full-resolution image."
    assert export("geojson", "a") == said
    assert kinds(tmp_path / "a.geojson") == {"domain", "annotation"}
    assert "already exists" in export("geojson", "a", "Annotations")
    export("geojson", "a.geojson", "Annotations")
    assert kinds(tmp_path / "a.geojson") == {"annotation"}
    export("loupe", "a.csv", "Domains")
    assert (tmp_path / "a.csv").read_text().startswith("Barcode,Domains")
    assert not page.other.beside.enabled

    user.workspace.map(GENE, "GENE3")
    export("svg", "a.svg", "What is on screen")
    whole = texts(tmp_path / "a.svg")
    assert any(text.startswith("GENE3") for text in whole) and "H&E" in whole
    assert "LineCollection" in (tmp_path / "a.svg").read_text("utf-8")  # the drawings
    zoom_in(user)
    user.workspace.display.set_mode(Mode.OFF)
    export("svg", "a.svg")
    close = texts(tmp_path / "a.svg")
    assert not any(text.startswith("GENE3") for text in close)
    bars = [next(float(t[:-3]) for t in said if t.endswith(" µm")) for said in (close, whole)]
    assert bars[0] <= bars[1] / 4


def test_the_report_holds_what_was_kept_and_only_the_ticked_sections(user, results, tmp_path):
    reviewer = Reviewer(user).open(results / "slide.h5ad").open(results / "section.h5ad")
    page, (slide, section) = reviewer.dock.open_page("Export"), user.workspace.sections
    QTest.keyClicks(page.title, "Case 12")
    QTest.keyClicks(page.summary, "Looks benign")
    user.workspace.show(section, Role.DOMAINS)
    zoom_in(user)
    box = user.workspace.field
    reviewer.press(page.kept.keep)
    reviewer.edit(keep_a_comparison)
    reviewer.press(page.kept.remove)
    assert [row.name for row in page.kept.names.rows] == ["Field 1: Domains"]
    reviewer.press(reviewer.dock.undo)
    reviewer.pick(page.kept.names, 0)
    QTest.keyClicks(page.kept.caption, "The duct")

    assert saved(user, page, page.report, tmp_path / "a.html") == "Exported a.html."
    said = (tmp_path / "a.html").read_text("utf-8")
    assert all(part in said for part in ("<h1>Case 12<", "Looks benign", "The duct", "KRT17 is"))
    assert "Section 2" not in said and not page.kept.preview.pixmap().isNull()
    assert pathlens.kept_items(section.adata)[0].details["box"] == pytest.approx(box, 0.01)

    user.workspace.select(slide)
    assert not (page.title.text() or page.summary.toPlainText() or page.kept.names.rows)
    user.workspace.select(section)
    user.press(page.sections.toggle)
    user.settle()
    rect = page.case.visualItemRect(page.case.topLevelItem(0))
    QTest.mouseClick(page.case.viewport(), LEFT, PLAIN, QPoint(10, rect.center().y()))
    QTest.mouseClick(page.case.viewport(), LEFT, PLAIN, rect.center() + QPoint(60, 0))
    QTest.keyClicks(page.case.focusWidget(), "Block A")
    saved(user, page, page.report, tmp_path / "a.html")
    assert page.report.text() == "Save the report of 2 sections…"
    said = (tmp_path / "a.html").read_text("utf-8")
    assert all(part in said for part in ("<h1>Case 12<", "<h2>Block A<", "<h2>Section 2<"))
    user.press(page.others.toggle)
    page.other.formats.value = "areas"
    saved(user, page, page.run, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8-sig").startswith("kind,name,Block A (mm2),Section")

    pathlens.write_result(result(), tmp_path / "other.h5ad")
    reviewer.open(tmp_path / "other.h5ad")
    assert [*page.case.case] == [user.workspace.current] and not page.title.text()


def test_the_file_menu_offers_and_writes_our_formats(user, results, tmp_path, monkeypatch):
    reviewer = Reviewer(user).open(results / "slide.h5ad")
    section, layers, offered = user.workspace.current, user.viewer.layers, []

    def save(menu, kind, name):
        def answer(*_, filter, **options):
            offered[:] = filter.split(";;")
            return str(tmp_path / name), next(entry for entry in offered if kind in entry)

        monkeypatch.setattr(QFileDialog, "getSaveFileName", answer)
        file_menu = user.viewer.window.file_menu
        file_menu.aboutToShow.emit()
        next(item for item in file_menu.actions() if item.text().startswith(menu)).trigger()

    user.workspace.show(section, Role.DOMAINS)
    layers.selection.active = user.layers[Role.OVERLAY]
    save("Save Selected", "QuPath", "Domains")
    assert kinds(tmp_path / "Domains.geojson") == {"domain"}
    assert offered[0].startswith("napari builtins") and sum("PathLens" in o for o in offered) == 10
    save("Save Selected", "PathLens SVG", "a.svg")
    assert {"Domains", "_Stroma"} <= texts(tmp_path / "a.svg")

    user.workspace.show(section, Role.BASAL)
    layers.selection.active = user.layers[Role.OVERLAY]
    save("Save Selected", "label images", "a.ome.tif")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as file:
        assert {series.name for series in file.series} == {"basal_probability"}

    reviewer.edit(lambda adata: annotate(adata, np.arange(adata.n_obs) < 2, "New"))
    user.viewer.add_points([[1, 1]])
    save("Save All", "QuPath", "all.geojson")
    assert kinds(tmp_path / "all.geojson") == {"domain", "annotation"} and section.unsaved
    save("Save All", "PathLens result", "a")
    assert (pathlens.read_section(tmp_path / "a.h5ad").obs["annotation"] == "New").sum() == 2
    assert not section.unsaved and section.saved_as == tmp_path / "a.h5ad"


@pytest.mark.parametrize("name", ["section", "slide"])
def test_layers_save_without_a_window(results, tmp_path, name):
    section, viewer = (
        OpenSection(Request(results / f"{name}.h5ad"), pathlens.Progress()),
        ViewerModel(),
    )
    for data in first_layers(section):
        viewer.add_layer(Layer.create(*data))

    for file in ("a.h5ad", "a.csv"):
        assert viewer.layers.save(str(tmp_path / file)) == [str(tmp_path / file)]
    assert len((tmp_path / "a.csv").read_text("utf-8").splitlines()) == 1 + section.adata.n_obs

    shown = SpotMap("Made up", np.arange(section.adata.n_obs, dtype=float), (1, 5), "magma")
    data, look, kind = first_layers(section)[-1]
    held = {"tag": Tag(section, Role.OVERLAY), "map": OnShow(section.overlay, Role.MAP, shown)}
    assert choices([(data, look | {"metadata": held, "visible": True}, kind)], "png") == [shown]


def test_other_layers_save_as_they_did(tmp_path):
    viewer, pixels = ViewerModel(), np.arange(12, dtype=np.uint8).reshape(3, 4)
    viewer.add_image(pixels)

    for name in ("a.ome.tif", "a.png", "a.svg", "bare"):
        (written,) = viewer.layers.save(str(tmp_path / name))
    assert np.array_equal(tifffile.imread(tmp_path / "a.ome.tif"), pixels)
    assert written.endswith("bare.tif")
    viewer.add_points([[1, 1]])
    assert len(viewer.layers.save(str(tmp_path / "folder"))) == 2
    with pytest.raises(pathlens.PathlensError, match="only the layers of a section"):
        viewer.layers.save(str(tmp_path / "a.html"))
