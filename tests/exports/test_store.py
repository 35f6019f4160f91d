import numpy as np
import pytest
from exports.samples import GREEN, MARK, NOTE, SUMMARY, centre
from review.reviewed import ODD_NAMES, tiles

from pathlens import PathlensError
from pathlens.io.exports import export_result, folders


def test_spatialdata_reads_it_back_aligned(sample, tmp_path):
    import spatialdata
    from spatialdata.transformations import get_transformation

    adata, green = sample

    export_result(adata, tmp_path / "a.zarr")

    store = spatialdata.read_zarr(tmp_path / "a.zarr")
    matrix = get_transformation(store["he"]).to_affine_matrix(("x", "y"), ("x", "y"))
    seen = matrix @ (*centre(store["he"].transpose("y", "x", "c"), GREEN), 1)
    assert seen[:2] == pytest.approx(green, abs=1)
    regions = store["annotations"].set_index("class").geometry
    assert regions[MARK].centroid.coords[0] == pytest.approx(green, abs=0.2)
    assert NOTE in np.ravel(store.attrs["pathlens"]["notes"])
    if adata.n_obs:
        table = store["table"]
        shapes = store[table.uns["spatialdata_attrs"]["region"]].loc[table.obs["instance"]]
        assert np.allclose(shapes.centroid.get_coordinates(), adata.obsm["spatial"])
        assert table.obs_names.equals(adata.obs_names) and (table.X != adata.X).sum() == 0
        assert set(table.obs["annotation"].dropna()) == set(ODD_NAMES)
        assert store["domains"]["class"].tolist() == ["1", "_Stroma", "3"]
        assert SUMMARY in store.attrs["pathlens"]["subtype"]
    if "pathway_attention" in adata.obsm:
        assert np.array_equal(table.obsm["pathway_attention"], adata.obsm["pathway_attention"])
        assert list(table.uns["pathway_attention_columns"]) == ["P1", "P2", "P3"]


def test_only_a_store_is_replaced_and_only_by_a_whole_one(tmp_path, monkeypatch):
    import spatialdata

    path, other = tmp_path / "a.zarr", tmp_path / "mine.zarr"
    other.mkdir()
    (other / "zarr.json").write_text("{}")
    with pytest.raises(PathlensError, match="not a SpatialData store"):
        export_result(tiles(100, 2, 2), other, overwrite=True)
    export_result(tiles(100, 2, 2), path)
    with pytest.raises(PathlensError, match="already exists"):
        export_result(tiles(100, 3, 3), path)
    export_result(tiles(100, 3, 3), path, overwrite=True)

    def fill_the_disk(_, scratch, **options):
        scratch.mkdir()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spatialdata.SpatialData, "write", fill_the_disk)
    with pytest.raises(PathlensError, match="No space left"):
        export_result(tiles(100, 4, 4), path, overwrite=True)
    assert len(spatialdata.read_zarr(path)["tiles"]) == 9
    assert sorted(tmp_path.iterdir()) == [path, other]


def test_without_spatialdata_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "find_spec", lambda name: None)

    with pytest.raises(PathlensError, match=r"pip install .napari-pathlens\[spatialdata\]"):
        export_result(tiles(100, 2, 2), tmp_path / "a.zarr")
