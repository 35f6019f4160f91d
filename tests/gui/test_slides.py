import threading

import h5py
import numpy as np
import pytest
import shapely
from gui.user import LEFT, PLAIN
from made_up import slides
from PIL import Image
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication, QDockWidget

from pathlens.annotations.marks import annotate
from pathlens.gui import COHORT, DOMAINS_DOCK, PLUGIN, STATISTICS, SUBTYPE, app
from pathlens.gui.controllers.slide_analysis import Area
from pathlens.gui.state.layers import Role
from pathlens.gui.state.transaction import Transaction
from pathlens.propagation.extend import extend_annotations


@pytest.fixture
def slide(tmp_path):
    """12 x 8 tiles of 56 µm, denser on the right."""
    return slides.write_slide(tmp_path / "case.tif")


def find_domains(user, tile_um=56):
    panel = user.domains_dock.finding
    form = panel.slide.encoder
    form.encoder.value = "texture"
    form.tile.value = tile_um
    panel.count.value = 2
    user.press(panel.run)


def drop_on_canvas(user, path, keys=PLAIN):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path))])
    target, copy = user.viewer.window._qt_viewer, Qt.DropAction.CopyAction
    middle = target.rect().center()
    QApplication.sendEvent(target, QDragEnterEvent(middle, copy, dropped, LEFT, keys))
    QApplication.sendEvent(target, QDropEvent(QPointF(middle), copy, dropped, LEFT, keys))


def test_a_slide_is_split_saved_and_found_again_after_it_moved(user, slide, tmp_path):
    app.start(user.viewer, slide)
    user.wait()
    section, dock = user.workspace.current, user.domains_dock
    assert user.showing == ["H&E"] and user.viewer.canvas.overlays.scale_bar.visible
    assert "1 µm per pixel" in dock.opening.summary.text()
    assert not dock.viewing.mapping.isVisible() and not dock.finding.advanced.isVisible()
    assert user.offered == ["H&E"]

    find_domains(user)
    user.wait()
    assert user.showing == ["H&E", "Domains"] and "96 tiles" in dock.opening.summary.text()
    left = section.adata.obsm["spatial"][:, 0] < 448
    assert len(set(zip(left, section.adata.obs["domain"], strict=True))) == 2
    assert "48 tiles" in user.chips[0].toolTip()
    user.click_spot(20)
    assert user.workspace.spot == 20 and user.sees_marker(20)
    assert "counts" not in user.inspector.summary.facts.text()
    assert "no genes" in user.inspector.latents.caption.text()
    user.show("Tiles")
    assert user.showing == ["H&E", "Tiles"]

    features = section.adata.X
    assert dock.finding.slide.area.area is Area.PRESENT
    dock.finding.count.value = 3
    for again in (dock.finding.regroup, dock.finding.run):
        user.press(again)
        user.wait()
        assert section.adata.X is features and section.result.count == 3
    user.press(dock.finding.save_result, tmp_path / "out.h5ad")
    user.wait()

    user.viewer.layers.clear()
    moved = slide.rename(tmp_path / "renamed.tif")
    user.open(tmp_path / "out.h5ad")
    question = dock.opening.message
    assert "case.tif has moved" in question.text.text() and user.showing == ["H&E", "Domains"]
    other = slides.write_slide(tmp_path / "other.tif", slides.tissue(300, 300))
    user.press(question.confirm, other)
    user.wait()
    assert "is not the slide" in question.text.text()
    user.press(dock.opening.image, moved)
    user.wait()
    assert len(user.workspace.sections) == 1 and not question.isVisible()
    assert not user.workspace.current.info.missing_image


def test_no_button_is_cut_off_in_the_narrowest_dock(user, slide):
    user.open(slide)
    find_domains(user)
    user.wait()
    dock = user.domains_dock
    dock.window().resizeDocks([dock.parent()], [1], Qt.Orientation.Horizontal)
    user.settle()
    for button in (dock.opening.folder, dock.opening.image, dock.finding.run):
        assert button.width() >= button.sizeHint().width(), button.text()


def test_a_missing_pixel_size_is_asked_for_even_with_no_dock_open(user, tmp_path):
    path = slides.write_slide(tmp_path / "bare.tif", microns_per_pixel=None)
    assert user.viewer.open(path, plugin=PLUGIN) == []
    assert len(user.viewer.window.dock_widgets) == 1
    question = user.domains_dock.opening.message
    for typed, usable in (("", False), ("half", False), ("-1", False), ("500", True)):
        question.field.setText(typed)
        assert question.confirm.isEnabled() == usable
    user.press(question.confirm)
    user.wait()
    assert "not a plausible" in question.text.text() and question.field.text() == ""
    user.qtbot.keyClicks(question.field, "0.5\r")
    user.wait()
    np.testing.assert_allclose(user.layers[Role.IMAGE].scale, 0.5)


def test_pictures_are_left_to_napari_unless_the_dock_is_open(user, tmp_path):
    picture = tmp_path / "field.png"
    Image.fromarray(slides.tissue(200, 200)).save(picture)
    dock = user.domains_dock
    drop_on_canvas(user, picture)
    user.wait()
    assert not user.viewer.layers and "pixel size" in dock.opening.message.text.text()
    user.viewer.window.remove_dock_widget(dock)
    drop_on_canvas(user, picture)
    assert user.showing == ["field"]


def test_another_stain_is_viewed_but_not_scored(user, tmp_path):
    glow = np.zeros((400, 400, 3), np.uint8)
    glow[100:200, 100:300, 1] = 200
    user.open(slides.write_slide(tmp_path / "glow.tif", glow))
    assert user.showing == ["H&E"] and not user.domains_dock.finding.run.isEnabled()
    assert "H&E" in user.domains_dock.opening.summary.text()
    mapping = user.dock(SUBTYPE).mapping
    assert (
        mapping.hint.text() in user.domains_dock.opening.summary.text() and mapping.hint.isVisible()
    )
    assert mapping.overrule.isVisible()


def test_one_click_overrules_the_stain_check(user, tmp_path, monkeypatch):
    brown = slides.on_glass(slides.tissue(336, 336), 56)[..., [0, 2, 1]]
    section = user.open(slides.write_slide(tmp_path / "brown.tif", brown))
    dock = user.domains_dock
    user.press(dock.finding.overrule)
    assert "stain check was overruled" in dock.opening.summary.text() and section.unsaved
    assert dock.finding.run.isEnabled() and not dock.finding.overrule.isVisible()

    monkeypatch.setattr("pathlens.section.pyramid.Pyramid.slow", True)  # judged as it is tiled
    section = user.open(slides.write_slide(tmp_path / "vast.tif", brown))
    assert not dock.finding.overrule.isVisible()
    find_domains(user)
    user.wait()
    assert "not the pink and purple" in dock.finding.message.text.text()
    user.press(dock.finding.message.confirm)
    user.wait()
    assert section.result is not None and section.adata.n_obs == 36
    assert "stain check was overruled" in dock.opening.summary.text()


def test_tiles_can_cover_only_the_drawings_which_outlive_them(user, slide):
    section, panel = user.open(slide), user.domains_dock.finding
    panel.slide.area.choice.native.setCurrentText(str(Area.DRAWINGS))
    find_domains(user)
    user.wait()
    assert "Nothing is outlined" in panel.message.text.text()
    transaction = Transaction(section.adata)
    annotate(transaction.adata, shapely.box(224, 112, 672, 560), "<b>Tumör</b>")
    user.workspace.commit(section, transaction)
    user.press(panel.run)
    user.wait()
    assert list(section.adata.obs["annotation"]) == ["<b>Tumör</b>"] * 64

    user.show("Annotations")
    assert "Annotations" in user.showing and "Domains" not in user.showing
    assert [chip.text() for chip in user.chips] == ["<b>Tumör</b>"]
    find_domains(user, tile_um=28)
    user.wait()
    assert section.adata.n_obs == 384 and section.adata.obs["annotation"].count() == 256


def test_cancel_leaves_the_slide_as_it_was(user, slide, monkeypatch):
    section, panel, begun = user.open(slide), user.domains_dock.finding, threading.Event()

    def endless(tiles, progress, **_):
        begun.set()
        while True:
            progress.check()
            threading.Event().wait(0.01)

    monkeypatch.setattr("pathlens.histology.embedding.embed_tiles", endless)
    find_domains(user)
    user.until(begun.is_set)
    user.press(panel.progress.cancel)
    user.wait()
    assert section.as_opened and user.showing == ["H&E"] and panel.run.isEnabled()


def test_features_are_imported_and_a_result_is_not_lost_unasked(user, slide, tmp_path):
    corners = np.mgrid[112:784:56, 112:560:56].reshape(2, -1).T
    features = np.random.default_rng(0).normal(corners[:, :1] > 400, 0.1, (96, 12))
    with h5py.File(tmp_path / "clam.h5", "w") as file:
        file["coords"], file["features"] = corners, features
    section, panel = user.open(slide), user.domains_dock.finding
    user.press(panel.slide.features, tmp_path / "clam.h5")
    user.wait()
    assert user.showing == ["H&E", "Tiles"] and "does not name" in panel.message.text.text()
    panel.message.field.setCurrentText("uni")
    user.press(panel.message.confirm)
    user.wait()
    assert "96 tiles, uni features" in user.domains_dock.opening.summary.text()
    user.press(panel.run)
    user.wait()
    np.testing.assert_allclose(section.adata.X, features, atol=1e-6)

    user.press(panel.slide.features, tmp_path / "clam.h5")
    assert "loses its domains" in panel.message.text.text() and not user.controllers.analysis.busy


def test_new_tiles_keep_the_extension_and_say_so(user, slide):
    section, panel = user.open(slide), user.domains_dock.finding
    find_domains(user)
    user.wait()
    transaction = Transaction(section.adata)
    annotate(transaction.adata, shapely.box(112, 112, 280, 560), "Left")
    annotate(transaction.adata, shapely.box(616, 112, 784, 560), "Right")
    extend_annotations(transaction.adata)
    user.workspace.commit(section, transaction)
    panel.slide.area.choice.native.setCurrentText(Area.TISSUE)
    find_domains(user, tile_um=112)
    assert "extended again" in panel.message.text.text()
    user.press(panel.message.confirm)
    user.wait()
    left = section.adata.obsm["spatial"][:, 0] < 448
    assert len(left) < 96 and ((section.adata.obs["annotation_predicted"] == "Left") == left).all()


def test_each_encoder_shows_its_licence_and_any_other_can_be_named(user, slide, tmp_path):
    user.open(slide)
    panel = user.domains_dock.finding
    form = panel.slide.encoder
    user.press(panel.slide.advanced.toggle)
    form.encoder.native.setCurrentText("UNI")
    assert "CC BY-NC-ND" in form.licence.text() and "MahmoodLab/UNI" in form.licence.text()
    form.encoder.native.setCurrentText("Another timm model")
    user.press(panel.run)
    assert "Type the name" in panel.message.text.text()
    user.qtbot.keyClicks(form.timm_name.native, "resnet18")
    user.press(form.weights.choose_btn.native, tmp_path / "own.safetensors")
    encoder = form.arguments()["encoder"]
    assert (encoder.architecture, encoder.weights) == ("resnet18", tmp_path / "own.safetensors")
    assert (
        user.domains_dock.scroll_area.widget().width()
        <= user.domains_dock.scroll_area.viewport().width()
    )


def test_a_slide_with_one_level_is_sketched_and_then_sharpened(user, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlens.section.pyramid.SLOW_PIXELS", 10)
    pixels = np.full((1100, 1100, 3), 242, np.uint8)
    pixels[40:44] = 0  # too thin for the sketch's samples
    path = slides.write_slide(tmp_path / "flat.tif", pixels)
    (layer,) = user.viewer.open(path, plugin=PLUGIN)
    assert np.asarray(layer.data[-1]).min() > 200
    user.until(
        lambda: (
            not (
                user.domains_dock.opening.pyramid_builder.busy
                or user.workspace.current.pyramid.slow
            )
        )
    )
    assert np.asarray(layer.data[-1]).min() == 0


def test_the_other_docks_open_as_tabs_and_leave_the_canvas_its_room(user, saved):
    user.open(saved)
    dock, width = user.domains_dock, user.canvas.width()
    holder = dock.parentWidget()
    for name in (STATISTICS, "Annotate", SUBTYPE, COHORT):
        holder.raise_()
        user.settle()
        user.press(user.surround.route.steps[name])
        user.settle()
    tabs = dock.window().tabifiedDockWidgets(holder)
    assert isinstance(holder, QDockWidget) and DOMAINS_DOCK in holder.name and len(tabs) == 4
    assert user.canvas.width() >= width - 80
