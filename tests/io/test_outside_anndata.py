"""AnnData and SpatialData as other tools leave them, with the values that they should give."""

import shutil

import anndata
import numpy as np
import pytest

import pathlens
from pathlens.io import SeveralSamples, read_section
from pathlens.io.sample_choice import is_plain_id, sample_names
from pathlens.section.info import open_image, section_info
from pathlens.section.measures import spot_mm2
from pathlens.utils.progress import Progress

SPOT = "AAACGAGACGGTTGAT-1"


def notes(adata):
    return " ".join(section_info(adata).notes)


def place(adata):
    return adata.obsm["spatial"][adata.obs_names.get_loc(SPOT)]


@pytest.mark.parametrize(
    "name",
    [
        "seuratdisk/converted.h5ad",
        "obsm_named_row_first/from_seurat.h5ad",
        "scanpy_hvg_with_raw/processed.h5ad",
        "zarr_store/sample.zarr",
    ],
)
def test_the_cut_comes_whole_and_saves(data, tmp_path, name):
    pathlens.write_result(read_section(data / "outside" / name), tmp_path / "a.h5ad")
    adata = read_section(tmp_path / "a.h5ad")
    info = section_info(adata)
    assert adata.shape == (400, 900) and adata.X.sum() == 2_047_602 and "ISG15" in adata.var_names
    assert place(adata).tolist() == [14294, 12368] and not info.axes_swapped
    assert info.platform == "visium" and info.microns_per_pixel == pytest.approx(0.366, abs=2e-3)


def test_a_store_opens_from_an_archive(data, tmp_path):
    packed = shutil.make_archive(tmp_path / "a", "zip", data / "outside/zarr_store")
    assert read_section(packed).X.sum() == 2_047_602


def test_merged_sections_are_samples(data):
    path = data / "outside/seurat_merged_sections/merged.h5ad"
    with pytest.raises(SeveralSamples) as asked:
        read_section(path)
    assert asked.value.samples == sample_names(path, Progress()) == ["slice1", "slice2"]
    adata = read_section(path, sample="slice1")
    assert adata.n_obs == 300 and section_info(adata).name == "slice1"
    assert section_info(adata).microns_per_pixel == pytest.approx(0.730, abs=3e-3)


def test_the_image_says_that_pixel_x_is_the_row(data):
    folder = data / "outside/pixel_x_is_row"
    adata = read_section(folder / "sample_data.h5ad", image=folder / "histology.png")
    assert place(adata) == pytest.approx([353.8, 306.1], abs=0.05)
    assert section_info(adata).axes_swapped and "were swapped" in notes(adata)
    assert open_image(adata) is not None
    kept = read_section(
        folder / "sample_data.h5ad", image=folder / "histology.png", swap_axes=False
    )
    assert place(kept) == pytest.approx([306.1, 353.8], abs=0.05)


def test_without_an_image_the_axes_are_named_and_can_be_swapped(data):
    path = data / "outside/pixel_x_is_row/sample_data.h5ad"
    assert "'pixel_x' was taken to run across" in notes(read_section(path))
    swapped = read_section(path, swap_axes=True)
    assert place(swapped) == pytest.approx([353.8, 306.1], abs=0.05)
    assert "pixel_x" not in notes(swapped)


def test_cellxgenes_symbols_name_the_genes(data, tmp_path):
    adata = read_section(data / "outside/cellxgene_visium/cxg.h5ad")
    assert adata.var.loc["CCND1", "gene_ids"] == "ENSG00000110092"
    assert open_image(adata) is not None
    pathlens.export_result(adata, tmp_path / "a.csv", show=["CCND1"])
    assert "CCND1" in (tmp_path / "a.csv").read_text("utf-8").splitlines()[0]


def test_hests_squares_are_100_microns(data):
    adata = read_section(data / "outside/hest_pooled_pitch/TENX1.h5ad")
    info = section_info(adata)
    assert info.pitch_um == 100 and info.microns_per_pixel == pytest.approx(0.366, abs=1e-3)
    assert spot_mm2(adata) * adata.n_obs == pytest.approx(4.0)
    assert open_image(adata) is not None and not info.notes


def test_a_spatialdata_store_has_its_bins_on_its_moved_image(data):
    pytest.importorskip("spatialdata")
    path = data / "formats/hd_spatialdata.zarr"
    adata = read_section(path)
    info = section_info(adata)
    assert adata.n_obs == 1165 and (info.platform, info.pitch_um) == ("visium_hd", 8)
    assert info.microns_per_pixel == pytest.approx(8 / (2 * 14.6043), rel=0.01)
    first = adata.obsm["spatial"][adata.obs["location_id"] == 199][0]
    assert first == pytest.approx([671.279, 287.671], abs=0.01)
    assert open_image(adata).shape == (1000, 1000)
    assert "does not name its genes" in notes(adata) and "cytassist_image" in notes(adata)
    assert is_plain_id(path, "patient 7") and not is_plain_id(path, "8")


@pytest.mark.parametrize(("name", "tells"), [("breast", 1), ("dlpfc_151673", 1), ("her2st_A1", 0)])
def test_a_real_image_never_says_the_wrong_axes(data, tmp_path, name, tells):
    adata = read_section(data / "sections" / name)
    truth = adata.obsm["spatial"].copy()
    plain = anndata.AnnData(adata.X[:, :3000], adata.obs, uns={"spatial": adata.uns["spatial"]})
    for swapped in (False, True)[: 1 + tells]:  # A1's image fits both ways about as well
        plain.obsm["spatial"] = truth[:, ::-1].copy() if swapped else truth
        plain.write_h5ad(tmp_path / "a.h5ad")
        found = read_section(tmp_path / "a.h5ad")
        assert section_info(found).axes_swapped == swapped
        np.testing.assert_array_equal(found.obsm["spatial"], truth)
    plain.X = plain.X[np.random.default_rng(0).permutation(plain.n_obs)]
    plain.obsm["spatial"] = truth
    plain.write_h5ad(tmp_path / "a.h5ad")
    assert not section_info(read_section(tmp_path / "a.h5ad")).axes_swapped
