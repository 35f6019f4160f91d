from functools import partial

import pytest
import shapely
import synthetic
from gui.reviewer import Reviewer
from gui.reviewer import reviewer as reviewer  # a fixture
from PIL import Image
from qtpy.QtTest import QTest
from review.reviewed import around, marked

import pathlens
from pathlens.gui.layers import Role
from pathlens.gui.request import Request
from pathlens.review import autosave
from pathlens.review.annotations import annotate
from pathlens.review.regions import notes, regions


@pytest.fixture(autouse=True)
def unasked(monkeypatch, tmp_path):
    """Here the questions are asked."""
    monkeypatch.setenv("PATHLENS_CACHE", str(tmp_path / "cache"))


def mark(reviewer, spot):
    reviewer.edit(partial(annotate, where=around(reviewer.adata, spot), name="A"))


def crash(reviewer, monkeypatch):
    """The section goes, and nothing is asked or tidied."""
    with monkeypatch.context() as patch:
        patch.setattr(reviewer.workspace.keeper, "removed", id)
        reviewer.user.viewer.layers.clear()
    reviewer.workspace.keeper.autosaver._files.clear()


def test_saving_and_closing(reviewer, tmp_path):
    dock, path, window = reviewer.dock, tmp_path / "result.h5ad", reviewer.workspace.window
    mark(reviewer, 0)
    assert "unsaved" in dock.status.text() and autosave.autosaves(reviewer.adata)
    reviewer.keys("Ctrl+Shift+S")
    assert marked(pathlens.read_section(path), "A") == [0]
    assert "saved in result.h5ad" in dock.status.text() and not autosave.autosaves(reviewer.adata)

    pathlens.write_result(synthetic.visium(), path, overwrite=True)  # by a colleague
    mark(reviewer, 1)
    reviewer.press(dock.save, tmp_path / "mine")
    assert "annotation" not in pathlens.read_section(path).obs
    assert marked(pathlens.read_section(tmp_path / "mine.h5ad"), "A") == [0, 1]

    QTest.keyClicks(dock.annotate.class_note, "still typing")
    assert not window.close()
    reviewer.answer("Cancel")
    assert window.isVisible() and reviewer.workspace.current.unsaved
    reviewer.user.viewer.layers.clear()
    reviewer.answer("Keep it open")
    assert len(reviewer.shapes.data) == 2 and dock.undo.isEnabled()
    reviewer.user.viewer.layers.clear()
    reviewer.answer("Save")
    assert notes(pathlens.read_section(tmp_path / "mine.h5ad")) == [("Class A", "still typing")]
    assert not reviewer.workspace.sections


def test_without_the_dock_edits_come_back_after_a_crash(user, tmp_path, monkeypatch):
    own = tmp_path / "own.h5ad"
    synthetic.visium().write_h5ad(own)
    content, reviewer = own.read_bytes(), Reviewer(user).open(own)
    mark(reviewer, 3)
    crash(reviewer, monkeypatch)
    reviewer.open(own).answer("Ask me next time")
    user.viewer.layers.clear()
    reviewer.open(own).answer("Restore")
    assert marked(reviewer.adata, "A") == [3] and len(autosave.autosaves(reviewer.adata)) == 1

    told = []
    monkeypatch.setattr("pathlens.gui.review.editor.show_error", told.append)
    monkeypatch.setattr("pathlens.gui.review.editor.show_info", told.append)
    assert not reviewer.workspace.window.close()
    reviewer.answer("Save", own)
    assert "own data" in told[0] and own.read_bytes() == content
    assert reviewer.workspace.window.isVisible()
    user.viewer.layers.clear()
    reviewer.answer("Save", tmp_path / "saved.h5ad")

    reviewer.open(tmp_path / "saved.h5ad")
    assert {Role.ANNOTATIONS, Role.DRAWINGS} <= set(user.layers) and not reviewer.question
    reviewer.shapes.remove([0])
    reviewer.wait()
    assert "annotation" not in reviewer.adata.obs
    user.viewer.layers.clear()
    reviewer.answer("Don't save")
    assert not reviewer.open(own).question


def test_a_slide_is_drawn_on_and_saved_before_it_has_tiles(user, tmp_path):
    Image.fromarray(synthetic.picture(synthetic.visium())).save(tmp_path / "slide.png")
    reviewer = Reviewer(user)
    user.workspace.opener.open(Request(tmp_path / "slide.png", microns_per_pixel=0.5))
    user.wait()
    reviewer.press(reviewer.dock.annotate.tools.buttons["add_rectangle"])
    box = shapely.box(100, 200, 700, 400)
    reviewer.box(box)
    reviewer.press(reviewer.dock.save, tmp_path / "slide.h5ad")
    (region,) = regions(pathlens.read_section(tmp_path / "slide.h5ad"))
    assert region.geometry.hausdorff_distance(box) < 5
