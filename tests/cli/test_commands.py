import re

import anndata
import pytest
from made_up import slides
from sklearn.metrics import adjusted_rand_score as ari

import pathlens


def test_domains_is_the_function_and_its_model_and_result_are_reused(run):
    status, words = run(
        "domains tissue -k 3 -o a.h5ad --pathways edges.csv --epochs 1 --seed 4 "
        "--device cpu --save-model m"
    )
    assert status == 0
    assert "72 of the section's genes" in words
    assert "Found 3 domains in 210 spots" in words
    direct = pathlens.read_section("tissue")
    pathlens.find_domains(direct, 3, pathways="edges.csv", epochs=1, seed=4, device="cpu")
    saved = anndata.read_h5ad("a.h5ad")
    assert saved.obsm["pathway_attention"].equals(direct.obsm["pathway_attention"])

    status, words = run("domains tissue -k 3 -o b.h5ad --model m")
    assert (status, "Training" in words) == (0, False)
    assert ari(anndata.read_h5ad("b.h5ad").obs["domain"], saved.obs["domain"]) == 1
    assert run("domains a.h5ad -k 5 -o c.h5ad --recut")[0] == 0
    assert anndata.read_h5ad("c.h5ad").obs["domain"].nunique() == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("domains nowhere -o a.h5ad", "nowhere"),
        ("domains tissue -o edges.csv", ".h5ad"),
        ("domains tissue -o taken.h5ad", "already exists"),
        ("domains taken.h5ad -o a.h5ad", "taken.h5ad"),
        ("domains tissue -o a.h5ad --preset paper", "too few of the pathways' genes"),
        ("domains tissue -o a.h5ad --pathways kegg", "--accept-kegg-terms"),
        ("domains tissue -o a.h5ad --model m --epochs 3", "Leave them out"),
        ("domains tissue -o a.h5ad --recut", "needs -k"),
        ("batch . -o out --together --sample tissue --sample other", "no sample other"),
        ("demo -o a.h5ad", "--no-gui"),
    ],
)
def test_a_problem_is_one_plain_line_and_changes_no_file(run, line, message, tmp_path):
    (tmp_path / "taken.h5ad").write_text("earlier work")
    status, words = run(line)
    assert status == 1
    assert words.splitlines()[-1].startswith("Error: ")
    assert message in words.splitlines()[-1]
    assert "unexpected" not in words
    assert (tmp_path / "taken.h5ad").read_text() == "earlier work"
    assert not (tmp_path / "a.h5ad").exists()


def test_view_and_demo_open_the_window(run, monkeypatch):
    calls = []
    monkeypatch.setattr("pathlens.gui.app.launch", lambda *a, **k: calls.append((*map(str, a), k)))
    assert run("view tissue --sample B --swap-axes")[0] == run("demo")[0] == 0
    assert calls == [
        ("tissue", {"image": None, "sample": "B", "microns_per_pixel": None, "swap_axes": True}),
        ({"demo": True, "practice": False},),
    ]


def test_a_slide_teaches_a_classifier_that_maps_another(run, tmp_path):
    slides.write_glands(tmp_path / "a.tif"), slides.write_glands(tmp_path / "b.tif", seed=1)
    marked = slides.teach_glands(pathlens.read_slide("a.tif"))
    pathlens.export_result(marked, "marks.geojson")
    teach = "extend a.tif --labels marks.geojson --encoder texture --save-classifier c -o a.h5ad"
    status, said = run(teach)
    assert status == 0 and "the classifier to c" in said, said
    status, said = run("extend b.tif --classifier c -o b.h5ad")
    assert status == 0 and re.search(r"Tumour [\d,]+ µm² \(1\d\.\d%\), Stroma", said), said
    for line, words in (
        (teach.replace("a.h5ad", "new.h5ad"), "already holds a model"),
        ("extend a.h5ad --whole-tiles -o new.h5ad", "Only Stroma"),
        ("extend b.tif --whole-tiles --classifier c -o new.h5ad", "only one of"),
        ("extend b.tif -o new.h5ad", "Nothing is annotated"),
        ("extend tissue --classifier c -o new.h5ad", "is a section"),
        ("batch . --task extend -o results", "Choose its folder"),
    ):
        status, said = run(line)
        assert status == 1 and words in said and not (tmp_path / "new.h5ad").exists(), said
