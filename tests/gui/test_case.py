"""Regrouping named domains, and the names of a case, in the window."""

import shutil
from functools import partial

import pandas as pd
import pytest
from gui.reviewer import Reviewer
from gui.user import LEFT
from made_up.fits import options, section
from made_up.reviews import around
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

import pathlens
from pathlens.annotations.domain_edits import edit_domain
from pathlens.annotations.marks import annotate
from pathlens.cohort.plan import Plan, State
from pathlens.cohort.tasks import tasks_for
from pathlens.gui import COHORT
from pathlens.io.completion import complete_section


@pytest.fixture(scope="module")
def fitted():
    """The first three were fitted together, and the last with another."""
    every = dict(zip("abcde", (section(seed=seed) for seed in range(5)), strict=True))
    for name, adata in every.items():
        complete_section(adata, name, None, [], {"counts.h5": name * 64})
        adata.uns["pathlens"]["section"]["name"] = name
    for case in ("abc", "de"):
        pathlens.find_domains([every[name] for name in case], 3, **options())
    return {name: every[name] for name in "abcd"}


@pytest.fixture
def results(fitted, tmp_path):
    for name, adata in fitted.items():
        pathlens.write_result(adata.copy(), tmp_path / f"{name}.h5ad")
    return tmp_path


def names(section):
    return section.labellings["domain"].names


def rename(reviewer, row, name):
    page = reviewer.dock.open_page("Name")
    reviewer.pick(page.domains, row)
    reviewer.press(page.rename)
    reviewer.type_name(page.domains, name)
    return [row.name for row in page.domains.choice]


def test_named_domains_are_regrouped_and_undo_takes_it_back(user, results):
    reviewer = Reviewer(user).open(results / "a.h5ad")
    current, panel = user.workspace.current, user.domains_dock.finding
    assert rename(reviewer, 1, "3") == ["2"]
    assert "There is a domain 3 already" in reviewer.dock.message.text.text()
    assert rename(reviewer, 1, "\x01") == ["2"]
    given = ["Tumour", "Stroma", "Fat"]
    for row, name in enumerate(given):
        assert rename(reviewer, row, name) == [name]

    panel.count.value = 4
    user.press(panel.regroup)
    user.wait()
    (whole,) = set(given) - set(names(current))
    assert f"{whole} is now {whole} a and {whole} b." in panel.message.text.text()
    for step, count in (("undo", 3), ("redo", 4), ("undo", 3)):
        reviewer.press(getattr(reviewer.dock, step))
        user.wait()
        assert len(names(current)) == count == panel.count.n_domains
    assert names(current) == given
    reviewer.press(reviewer.dock.undo)
    assert names(current) == ["Tumour", "Stroma", "3"]

    panel.count.value = 1
    user.press(panel.regroup)
    user.wait()
    assert sorted(names(current)[0].split(" + ")) == ["Stroma", "Tumour"]
    assert "Tumour, Stroma and 3 are now" in panel.message.text.text()
    reviewer.edit(partial(pathlens.split_domain, name=names(current)[0]))
    panel.count.value = 3
    user.press(panel.regroup)
    user.wait()
    assert "Nothing changed, as your edits" in panel.message.text.text()


def test_a_name_holds_in_the_whole_case_and_nowhere_else(user, results):
    reviewer, workspace = Reviewer(user), user.workspace
    stranger, second, first = (
        reviewer.open(results / f"{n}.h5ad").workspace.current for n in "dba"
    )
    workspace.select(second)
    reviewer.edit(lambda adata: annotate(adata, around(adata, 0), "Vessel"))
    workspace.select(first)
    rename(reviewer, 0, "Tumour")
    assert names(second) == ["Tumour", "2", "3"] and second.unsaved
    assert "The names also changed in b" in reviewer.dock.message.text.text()
    assert names(stranger) == ["1", "2", "3"] and not stranger.unsaved

    workspace.select(second)
    reviewer.press(reviewer.dock.undo)  # of its own last edit, which is older than the name
    assert "annotation" not in second.adata.obs and names(second)[0] == names(first)[0] == "Tumour"
    reviewer.edit(partial(edit_domain, name="2", rename="Stroma", colour="black", note="Loose"))
    assert first.labellings["domain"].colours[1].tolist() == [0, 0, 0, 1]
    reviewer.press(reviewer.dock.save)
    third = reviewer.open(results / "c.h5ad").workspace.current
    assert names(third) == ["Tumour", "Stroma", "3"] and not third.unsaved

    workspace.select(first)
    reviewer.press(reviewer.dock.undo)
    assert [names(one) for one in (first, second, third)] == [["1", "Stroma", "3"]] * 3
    assert "Undone: Rename domain 1." in reviewer.dock.message.text.text()
    reviewer.press(reviewer.dock.save)
    assert names(reviewer.open(results / "c.h5ad").workspace.current) == ["1", "Stroma", "3"]
    workspace.select(first)
    reviewer.press(reviewer.dock.redo)
    assert names(second)[0] == names(third)[0] == "Tumour"


def test_the_ticked_samples_are_summed_up_with_their_unsaved_names(user, results):
    (results / "study.csv").write_text("path,patient\na.h5ad,one\nb.h5ad,one\nd.h5ad,two\n")
    out = results / "study_results"
    for task in tasks_for(results / "study.csv", out, Plan("domains")):
        with task.writing(task.outcome(State.DONE)):
            shutil.copy(task.row.path, task.output)
    reviewer, dock = Reviewer(user), user.dock(COHORT)
    user.press(dock.open_table, results / "study.csv")
    user.until(lambda: dock.tasks)
    user.press(dock.export.report)
    assert "several patients: one, two" in dock.message.text.text()

    view = dock.table.view
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(2, 0)).center())
    assert dock.run.text() == "Analyse 2 samples" and not user.controllers.loader.busy
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(0, 1)).center())
    user.wait()
    reviewer.edit(partial(edit_domain, name="1", rename="Tumour"))
    for button, name in ((dock.export.areas, "areas.csv"), (dock.export.report, "case.html")):
        user.press(button, results / name)
        user.until(lambda: not dock.export.runner.busy)
        assert f"Exported {name}. Section 1 is a. Section 2 is b." == dock.message.text.text()
    areas = pd.read_csv(results / "areas.csv", index_col="name").filter(like="Section")
    assert areas.shape[1] == 2 and (areas.loc["Tumour"] > 0).all()
    assert "Tumour" in (results / "case.html").read_text("utf-8")
    user.press(dock.tick_none)
    assert not dock.run.isEnabled() and not dock.export.areas.isEnabled()


def test_a_joint_fit_is_not_taken_for_one_patient(user, results):
    (table := results / "study.csv").write_text("path\na.h5ad\nb.h5ad\n")
    tasks = tasks_for(table, results / "study_results", Plan("domains"))
    for task, other in zip(tasks, "ba", strict=True):
        with task.writing(task.outcome(State.DONE, fitted_with=[other])):
            shutil.copy(task.row.path, task.output)
    dock = user.dock(COHORT)
    user.press(dock.open_table, table)
    user.until(lambda: dock.tasks)
    user.press(dock.export.report)
    assert dock.message.text.text() == "Are a, b all of one patient?"


def test_nothing_moves_while_opening_and_fitting_and_recent_files_reopen(user, folder, results):
    dock = user.domains_dock
    opening, panel = dock.opening, dock.finding

    def places():
        user.settle()
        parts = (opening.recent, panel.regroup, panel.run, panel.save_result, panel.status)
        return [(part.mapTo(dock, QPoint()), part.size()) for part in parts]

    def choose_recent(text):
        user.press(opening.recent)
        menu = opening.recent_menu
        (action,) = (one for one in menu.actions() if one.text().startswith(text))
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        user.wait()

    assert opening.height() + panel.height() <= 330
    at_first = places()
    user.open(results / "a.h5ad")
    user.open(folder)
    assert places() == at_first
    user.start_endless()
    assert places() == at_first
    user.press(panel.progress.cancel)
    user.wait()
    user.start(count=0)
    user.wait()
    assert places() == at_first and "60 genes" not in panel.notes.text()
    box, suggested = panel.count.native, user.workspace.result.suggested
    assert box.text() == f"Automatic ({suggested})"
    assert box.fontMetrics().horizontalAdvance("Automatic (10)") + 8 < box.lineEdit().width()
    QTest.keyClick(box, Qt.Key.Key_Up)
    assert panel.count.n_domains == suggested + 1

    choose_recent("a.h5ad")
    assert user.workspace.current.name == "a"
    (results / "a.h5ad").unlink()
    choose_recent("a.h5ad")
    assert "a.h5ad is no longer in" in opening.message.text.text() and places() == at_first
    choose_recent("Clear")
    user.press(opening.recent)
    assert [action.text() for action in opening.recent_menu.actions()] == ["No recent files"]
    opening.recent_menu.close()
