import shutil
from pathlib import Path

import anndata
import pytest
from made_up import sections

import pathlens
from pathlens.io.cohort_table import read_cohort
from pathlens.subtype.slide_features import slide_rows


def rows(folder, text):
    (folder / "cohort.csv").write_text(text)
    return read_cohort(folder / "cohort.csv").rows


@pytest.fixture
def folder(tmp_path):
    adata = sections.visium(3, 4, image=False)
    one = sections.write_space_ranger(adata, tmp_path / "one")
    (tmp_path / "two").mkdir()
    for file in filter(Path.is_file, one.rglob("*")):
        for name in "AB":
            shutil.copy(file, tmp_path / "two" / f"{name}_{file.name}")
    adata.write_h5ad(tmp_path / "one.h5ad")
    both = anndata.concat({"A": adata, "B": adata}, label="library_id", index_unique="_")
    both.write_h5ad(tmp_path / "two.h5ad")
    return tmp_path


def test_a_sample_column_chooses_where_there_is_a_choice_and_else_only_names(folder):
    found = rows(folder, "path,sample\none,P1\none.h5ad,P2\ntwo,A\ntwo.h5ad,B\n")
    assert [row.name for row in found] == ["P1", "P2", "A", "B"]
    assert [row.sample for row in found] == [None, None, "A", "B"]
    assert [pathlens.read_section(row.path, sample=row.sample).n_obs for row in found] == [12] * 4


def test_one_section_does_not_pass_for_two_samples(folder):
    assert [row.sample for row in rows(folder, "path,sample\none,P1\none,P2\n")] == ["P1", "P2"]


def test_totals_and_fences_are_no_samples_and_na_may_be_a_label(tmp_path):
    text = "```\nslide,patient,label,drawn_on\na.svs,NA,NA,\nb.svs,2,Tumour\0,hires\n"
    found = rows(tmp_path, text + "Total,2 patients,\n```\n")
    assert [(row.patient, row.label) for row in found] == [("", "NA"), ("2", "Tumour")]
    assert [row.drawn_on for row in found] == [None, "hires"]


def test_a_total_is_no_slide_but_may_be_a_feature(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,area\nS1,1\nS2,2\nTotal,3\n")
    assert slide_rows(path, ["area"])["area"].to_dict() == {"S1": 1, "S2": 2}
    path.write_text("feature,value\narea,1\ntotal,3\n")
    assert list(slide_rows(path, None)) == ["area", "total"]
