"""The sample, the pixel size and the axes that were assumed, and changing each."""

import anndata
import numpy as np
import pytest
from made_up import sections

from pathlens.gui.state.recent import recent


@pytest.fixture
def merged(tmp_path):
    parts = {name: sections.visium(seed=seed, image=False) for seed, name in enumerate(("a", "b"))}
    anndata.concat(parts, label="orig.ident").write_h5ad(tmp_path / "merged.h5ad")
    return tmp_path / "merged.h5ad"


def open_first(user, merged):
    user.viewer.open(merged, plugin="napari-pathlens")
    opening = user.domains_dock.opening
    user.press(opening.message.confirm)
    user.wait()
    return opening


def test_each_assumption_is_shown_and_changed(user, qtbot, merged):
    opening = open_first(user, merged)
    row, message = opening.assumed, opening.message
    before = user.workspace.current.adata.obsm["spatial"]
    shown = [one.text() for one in (row.sample, row.pixel_size, row.axes)]
    assert shown == ["a", "2 µm/pixel", "x, y as in file"]

    user.press(row.axes)
    user.wait()
    (section,) = user.workspace.sections
    np.testing.assert_array_equal(section.adata.obsm["spatial"], before[:, ::-1])
    assert row.axes.text() == "x, y swapped" and recent()[0].swap_axes

    user.press(row.pixel_size)
    qtbot.keyClicks(message.field, "0,5")
    user.press(message.confirm)
    user.wait()
    assert (row.pixel_size.text(), row.axes.text()) == ("0.5 µm/pixel", "x, y swapped")

    user.press(row.sample)
    user.wait()
    user.choose(message.field, "b")
    user.press(message.confirm)
    user.wait()
    assert [one.name for one in user.workspace.sections] == ["a", "b"]
    assert [row.pixel_size.text(), row.axes.text()] == shown[1:]


def test_a_question_goes_with_its_case_and_a_saved_result_keeps_its_axes(user, folder, saved):
    user.open(folder)
    opening = user.domains_dock.opening
    user.press(opening.assumed.pixel_size)
    user.press(opening.message.cancel)
    assert not opening.message.isVisible()
    user.start(use_image=False)
    user.wait()
    assert opening.assumed.sample.isEnabled() and opening.assumed.axes.isEnabled()
    user.press(opening.assumed.axes)
    user.wait()
    assert [one.result is None for one in user.workspace.sections] == [False, True]
    user.press(opening.assumed.pixel_size)
    user.close_section()
    assert not opening.message.isVisible()
    user.open(saved)
    assert opening.assumed.pixel_size.isEnabled() and not opening.assumed.axes.isEnabled()


def test_a_section_without_other_samples_says_so(user, folder):
    user.open(folder)
    opening = user.domains_dock.opening
    user.press(opening.assumed.sample)
    user.wait()
    assert opening.message.text.text() == "There is no other sample here."
