import pandas as pd
import pytest
from gui.user import texts
from made_up.bulk_cohort import make_cohort, write_cohort
from made_up.gdc import star_counts

from pathlens.gui.docks.subtype.rna_panel import RnaPanel
from pathlens.subtype.gene_module import read_module


@pytest.fixture
def panel(user):
    panel = RnaPanel(user.workspace)
    user.viewer.window.add_dock_widget(panel)
    user.until(panel.isVisible)
    yield panel
    panel.stop()
    user.until(lambda: not panel.runner.busy)


def run(user, panel, button, answer=None):
    user.press(button, answer)
    user.until(lambda: not panel.runner.busy)
    return panel.message.text.text()


def test_a_cohort_is_labelled_and_screened(user, panel, tmp_path):
    rna, _ = write_cohort(tmp_path)
    assert run(user, panel, panel.run_label) == "Choose the expression table first."
    user.press(panel.expression.choose_btn.native, rna)
    assert "Label the samples first" in run(user, panel, panel.run_screen)
    assert "20 basal-like" in run(user, panel, panel.run_label)
    assert panel.results.table.rows.rowCount() == 40
    assert "one of the inputs" in run(user, panel, panel.save_labels, rna)
    run(user, panel, panel.save_labels, tmp_path / "calls.csv")
    assert pd.read_csv(tmp_path / "calls.csv")["call"].tolist() == make_cohort()[1].tolist()

    folders, results = [], panel.results
    panel.screened.connect(folders.append)
    panel.settings.draws.value = 50
    assert "Test AUROC 1.00" in run(user, panel, panel.run_screen, tmp_path / "module")
    assert folders == [tmp_path / "module"]
    assert set(read_module(folders[0]).genes) < set(texts(results.figure.chart))
    assert results.topic.count() == 5
    for index in range(5):
        results.topic.setCurrentIndex(index)
        assert texts(results.figure.chart) and results.table.rows.columnCount() >= 3
    user.press(results.save_figure, tmp_path / "figure.pdf")
    results.figure.chart.saver.wait()
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")

    user.press(panel.expression.choose_btn.native, tmp_path / "calls.csv")
    assert not results.isVisible() and not panel.save_labels.isEnabled()
    assert "Only 0 of the 25" in run(user, panel, panel.run_label)

    (folder := tmp_path / "download").mkdir()
    for case, tpm in make_cohort()[0][:2].iterrows():
        (folder / f"{case}.tsv").write_bytes(star_counts(tpm))
    user.press(panel.choose_folder, folder)
    assert "tpm_unstranded was read" in run(user, panel, panel.run_label)
    assert panel.results.table.rows.rowCount() == 2


def test_a_table_s_columns_are_offered_and_screening_is_cancelled(user, panel, tmp_path):
    rna, labels = write_cohort(tmp_path)
    pd.read_csv(labels).assign(age=range(40), sex=["f"] * 20 + ["m"] * 20).to_csv(labels)
    user.press(panel.expression.choose_btn.native, rna)
    user.press(panel.labels.choose_btn.native, labels)
    user.until(panel.column.native.isVisible)
    assert list(panel.column.choices) == ["label", "sex"]
    panel.settings.draws.value = 30_000
    user.press(panel.run_screen, tmp_path / "module")
    user.until(lambda: "fold 1" in panel.progress.stage.text())
    run(user, panel, panel.progress.cancel)
    assert not (tmp_path / "module").exists() and not panel.results.isVisible()
    assert panel.run_screen.isEnabled() and not panel.message.isVisible()
