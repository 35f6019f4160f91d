import hashlib
import os
import shutil

import anndata
import numpy as np
import pandas as pd
import pytest
from made_up import SAVED, sections
from made_up.reviews import ODD_NAMES, around, domains, marked, result, reviewed, same_review

import pathlens
from pathlens.annotations.marks import annotate, edit_class
from pathlens.annotations.regions import notes, regions
from pathlens.io import autosave, check_output
from pathlens.utils.errors import PathlensError


def test_a_review_comes_back_whole_and_is_plain_to_anndata(tmp_path):
    adata = reviewed()
    pathlens.write_result(adata, tmp_path / "a.h5ad")
    assert same_review(pathlens.read_section(tmp_path / "a.h5ad"), adata)
    plain = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert plain.obs["domain_reviewed"].tolist() == domains(adata).tolist()
    assert len(plain.uns["domain_reviewed_colors"]) == plain.obs["domain_reviewed"].nunique()
    plain.write_h5ad(tmp_path / "b.h5ad")
    assert same_review(pathlens.read_section(tmp_path / "b.h5ad"), adata)


@pytest.mark.parametrize("seed", range(4))
def test_arrays_of_any_size_and_layout_come_back_through_plain_anndata(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("pathlens.utils.hdf5._CHUNK_BYTES", 999)
    rng = np.random.default_rng(seed)
    adata = sections.visium(*[(3, 4), (35, 31)][seed % 2])
    noise = rng.integers(0, 256, (adata.n_obs, 24), np.uint8)
    arrays = {"noise": noise, "turned": np.asfortranarray(noise / 3), "big": noise.astype(">i2")}
    arrays |= {"strided": noise[:, ::2], "flags": noise > 99, "cube": noise.reshape(-1, 8, 3)}
    scores = pd.DataFrame(rng.random((adata.n_obs, 3), "f4"), adata.obs_names, ["b", "Tumör", "a"])
    adata.obsm.update(arrays | {"scores": scores.where(scores > 0.1)})
    adata.layers.update(csc=adata.X.tocsc(), seen=adata.X > 0, none=adata.X.multiply(adata.X < 0))
    pathlens.write_result(adata, tmp_path / "a.h5ad")
    plain = anndata.read_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(plain.obsm["scores"], adata.obsm["scores"])
    for name, array in arrays.items():
        np.testing.assert_array_equal(plain.obsm[name], array, strict=True)
    for name in ("csc", "seen", "none"):
        assert plain.layers[name].format == adata.layers[name].format
        np.testing.assert_array_equal(plain.layers[name].toarray(), adata.layers[name].toarray())
    backed = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    np.testing.assert_array_equal(backed.X[2:9].toarray(), adata.X[2:9].toarray())
    backed.file.close()


def test_a_file_of_format_2_keeps_opening_and_can_be_edited():
    adata = pathlens.read_section(SAVED / "result-2.h5ad")
    assert adata.uns["pathlens"]["format_version"] == 2
    assert [region.name for region in regions(adata)] == ODD_NAMES
    assert ("Domain Tumör 腫瘍", "<b>solid</b>") in notes(adata)
    assert domains(adata)[[0, 20, 47]].tolist() == ["Tumör 腫瘍", "3", "3"]
    edit_class(adata, "Picked", rename="Band")
    assert marked(adata, "Band") == list(range(32, 48)) and marked(adata, "a/b") == [3]


def test_a_file_of_format_5_keeps_what_was_kept_for_the_report(tmp_path):
    adata = pathlens.read_section(SAVED / "result-5.h5ad")
    assert adata.uns["pathlens"]["format_version"] == 5
    assert [item.kind for item in pathlens.kept_items(adata)] == ["comparison", "field"]
    pathlens.export_result(adata, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert all(part in page for part in ("Tumör, grade 2", "The edge", "#1: 250 µm", "12.3<"))


def test_a_file_of_format_5_keeps_its_joint_fit_and_the_names_on_its_hierarchy():
    adata = pathlens.read_section(SAVED / "result-5.h5ad")
    hierarchy = adata.uns["pathlens"]["hierarchy"]
    assert hierarchy["count"] == 3 and len(hierarchy["joint_fit"]) == 32
    assert adata.obs["domain_moved_to"].dropna().to_dict() == {adata.obs_names[0]: "3"}
    before = domains(adata)
    assert set(before) == {"Tumör 腫瘍", "2", "3"} and before[0] == "3"
    pathlens.recut_domains(adata, 1)
    assert set(domains(adata)) == {"Both"}  # which only the names on the hierarchy hold
    pathlens.recut_domains(adata, 3)
    assert domains(adata).tolist() == before.tolist()
    assert ("Domain Tumör 腫瘍", "<b>solid</b>") in notes(adata)


def test_a_file_of_format_6_keeps_its_axes_its_image_and_the_overruled_stain_check():
    adata = pathlens.read_section(SAVED / "result-6.h5ad")
    assert adata.uns["pathlens"]["format_version"] == 6
    assert adata.uns["pathlens"]["section"]["preview"] == "downscaled_fullres"
    assert pathlens.section_info(adata).axes_swapped and pathlens.is_h_and_e(adata)
    assert adata.obsm["spatial"][1].tolist() == [300, 350]


def test_a_class_with_no_marks_is_saved(tmp_path):
    adata = result()
    edit_class(adata, "Empty", note="later")
    pathlens.write_result(adata, tmp_path / "a.h5ad")
    assert notes(pathlens.read_section(tmp_path / "a.h5ad")) == [("Class Empty", "later")]


def test_the_users_own_data_are_never_replaced_but_a_result_is(tmp_path):
    own, saved = tmp_path / "own.h5ad", tmp_path / "saved.h5ad"
    sections.visium().write_h5ad(own)
    content, adata = own.read_bytes(), pathlens.read_section(own)
    pathlens.write_result(adata, saved)
    moved = shutil.copy(own, tmp_path / "moved.h5ad")
    for path in (own, moved):
        with pytest.raises(PathlensError, match="own data"):
            pathlens.write_result(pathlens.read_section(saved), path, overwrite=True)
    with pytest.raises(PathlensError, match="own data"):
        check_output(own, True, [tmp_path / ".." / tmp_path.name / own.name])
    assert own.read_bytes() == content
    check_output(saved, True, [saved])
    pathlens.write_result(adata, saved, overwrite=True)


def test_an_autosave_is_small_private_and_for_the_same_data_only(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHLENS_CACHE", str(tmp_path))
    adata, fresh = reviewed(), result(sections.visium(6, 8, image=False))
    path = autosave.new_autosave(adata)
    autosave.write_autosave(adata, path)
    assert path.stat().st_size < 100_000 and (os.name == "nt" or not path.stat().st_mode & 0o77)
    assert autosave.autosaves(fresh) == [path] and not autosave.autosaves(result())
    annotate(fresh, around(fresh, 9), "Replaced")
    autosave.read_autosave(path).restore(fresh)
    assert same_review(fresh, adata) and np.array_equal(domains(fresh), domains(adata))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(PathlensError, match="damaged"):
        autosave.read_autosave(path)


def test_an_autosave_is_found_by_the_spots_and_under_its_earlier_name(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHLENS_CACHE", str(tmp_path))
    adata = reviewed()
    autosave.write_autosave(adata, path := autosave.new_autosave(adata))
    resaved, other = (result(sections.visium(6, 8, image=False))[::-1].copy() for _ in "ab")
    resaved.uns["pathlens"]["input_checksums"] = other.uns["pathlens"]["input_checksums"] = {}
    other.X = other.X[::-1]
    assert autosave.autosaves(resaved) == [path] and not autosave.autosaves(other)

    earlier = hashlib.sha256(b"0" * 64 + adata.obsm["spatial"].tobytes()).hexdigest()[:32]
    path = path.rename(path.with_name(f"{earlier}-00000000-1-00000000.h5"))
    assert autosave.autosaves(adata) == [path]


def test_saving_text_with_gaps_leaves_anndatas_settings_alone(tmp_path, monkeypatch):
    """They are shared by all threads, so a save and an autosave would undo each other's."""
    monkeypatch.setattr(type(anndata.settings), "override", pytest.fail)
    adata = result()
    adata.obs_names = adata.obs_names.astype("string")
    adata.uns["mine"] = pd.DataFrame({"text": pd.array(["ä", None, ""], "string")}, list("abc"))
    pathlens.write_result(adata, tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert back.uns["mine"].astype("string").equals(adata.uns["mine"])
    assert back.obs_names.tolist() == adata.obs_names.tolist()


@pytest.mark.filterwarnings("ignore:.*slash")
def test_scores_under_names_from_other_tools_are_saved(tmp_path):
    values = np.random.default_rng(0).random((1100, 2), np.float32)
    adata = anndata.AnnData(np.ones((1100, 3), np.float32), obsm={"spatial": 1e4 * values})
    adata.obs["T/NK cells"] = values[:, 0]
    adata.obsm["shares"] = pd.DataFrame(values, adata.obs_names, list(np.unique(["B", "T"])))
    pathlens.write_result(adata, tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(back.obs["T/NK cells"], values[:, 0])
    np.testing.assert_array_equal(back.obsm["shares"][["B", "T"]], values)
