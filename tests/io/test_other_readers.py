"""What is saved opens without Python: with HDF5's own filters, and with plain strings."""

import os
import shutil
import subprocess

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from made_up import lopsided, sections
from made_up.reviews import reviewed

import pathlens
from pathlens.io.autosave import write_autosave


@pytest.fixture(scope="module", params=[True, False], ids=["str", "object"])
def saved(request, tmp_path_factory):
    """A file of each kind. The option makes text what it is under pandas 3."""
    folder = tmp_path_factory.mktemp("saved")
    with pd.option_context("future.infer_string", request.param):
        adata = sections.visium(35, 31, 4, image=False)
        text = pd.array([f"spot {n}" for n in range(adata.n_obs)], "string")
        adata.obs_names = adata.obs_names.astype("string")
        adata.obs["text"], adata.obs["flag"] = text, np.arange(adata.n_obs) > 9
        adata.obs["gaps"] = pd.array([None, *text[1:]], "string")
        adata.obs["kind"] = pd.Categorical(text)
        adata.obsm["ramp"] = np.arange(2 * adata.n_obs).reshape(-1, 2)
        gaps = pd.array(["ä", None], "string")
        adata.uns["mine"] = {"table": pd.DataFrame({"text": gaps}, gaps), "array": gaps}
        pathlens.write_result(adata, folder / "large.h5ad")
        pathlens.write_result(reviewed(), folder / "reviewed.h5ad")
        write_autosave(reviewed(), folder / "autosave.h5")
        slide = lopsided.slide(tmp_path_factory.mktemp("slide"))[0]
        slide.uns["pathlens"]["encoder"]["tile_um"] = 112
        pathlens.write_features(slide, folder / "features.h5")
    return folder


def test_only_gzip_and_plain_strings_are_used(saved):
    filters, encodings = set(), set()

    def note(_, element):
        filters.add(getattr(element, "compression", None))
        encodings.add(element.attrs.get("encoding-type"))

    for path in saved.iterdir():
        with h5py.File(path) as file:
            file.visititems(note)
    assert filters == {None, "gzip"}
    assert "string-array" in encodings and "nullable-string-array" not in encodings


def test_gaps_in_text_stay_gaps(saved):
    back = anndata.read_h5ad(saved / "large.h5ad")
    assert np.flatnonzero(back.obs["gaps"].isna()).tolist() == [0]
    assert back.uns["mine"]["table"]["text"].isna().to_dict() == {"ä": False, "": True}


@pytest.mark.parametrize("saved", [True], indirect=True)
def test_stock_h5dump_reads_everything(saved, tmp_path):
    if not shutil.which("h5dump"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("h5dump is not installed")
    plain = os.environ | {"HDF5_PLUGIN_PRELOAD": "::"}  # no filters but HDF5's own

    def dump(*arguments):
        run = subprocess.run(["h5dump", *arguments], env=plain, capture_output=True)
        assert (run.returncode, run.stderr) == (0, b"")

    for path in saved.iterdir():
        dump(path)
    dump("-d", "/obsm/ramp", "-b", "NATIVE", "-o", tmp_path / "ramp", saved / "large.h5ad")
    np.testing.assert_array_equal(np.fromfile(tmp_path / "ramp", int), np.arange(2 * 35 * 31))
