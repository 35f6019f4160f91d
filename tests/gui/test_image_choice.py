"""The docks ask which image regions were drawn on, and say which one an export is for."""

import json

from gui.reviewer import Reviewer
from made_up.reviews import around, marked, nearly_full_size, write_regions
from qtpy.QtWidgets import QPushButton

import pathlens


def test_the_image_is_asked_for_on_import_and_chosen_on_export(user, tmp_path):
    pathlens.write_result(adata := nearly_full_size(), tmp_path / "a.h5ad")
    path = write_regions(tmp_path / "regions.geojson", around(adata, 130, 188), 2 / 3)
    meant = [spot for spot in range(128, 192) if 2 <= spot % 16 <= 12]
    reviewer = Reviewer(user).open(tmp_path / "a.h5ad")
    page = reviewer.dock.annotate

    reviewer.press(page.importing, path)
    hires, full = page.question.field.findChildren(QPushButton)
    assert hires.text().startswith("Hires image") and hires.text().endswith("44 spots")
    assert full.text().startswith("Full-resolution") and not reviewer.dock.undo.isEnabled()
    reviewer.press(hires)
    assert marked(reviewer.adata, "Drawn") == meant and not page.question.isVisible()
    assert "drawn on the hires image" in reviewer.dock.message.text.text()

    page = reviewer.dock.open_page("Export")
    user.press(page.others.toggle)
    assert not page.other.image.enabled
    page.other.formats.value = "geojson"
    assert page.other.image.value.startswith("Hires image")
    user.choose(page.other.image.native, "Full-resolution image")
    user.press(page.run, tmp_path / "b.geojson")
    user.until(lambda: not page.runner.busy)
    assert "lines up with the full-resolution image" in page.message.text.text()
    feature = json.loads((tmp_path / "b.geojson").read_text())["features"][0]
    assert feature["properties"]["metadata"]["pathlens_image"] == "full"

    stats = user.dock("Statistics")
    user.until(lambda: stats.controller.data is not None and not stats.controller.runner.busy)
    user.press(stats.labels, path)
    user.until(lambda: stats.controller.message.field is not None)
    user.settle()
    user.press(stats.controller.message.field.findChildren(QPushButton)[0])
    user.until(lambda: stats.groups.currentText() == path.name)
    user.until(lambda: not stats.controller.runner.busy)
    assert stats.controller.data.groups.names == ["Drawn"]
    told = stats.controller.message
    assert told.isVisible() and "drawn on the hires image" in told.text.text()
