"""Space Ranger's other outputs: aggregated libraries, segmented cells, and other features."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import sections
from made_up.deposits import assert_is, contents, small, write_aggr, write_outlines, write_tree

from pathlens.io import SeveralSamples, cell_outlines, read_section, section_info
from pathlens.section.barcodes import library_tags
from pathlens.section.info import open_image
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import checksum
from pathlens.utils.progress import Progress


@pytest.fixture(scope="module")
def sources():
    return {"Z": small(4), "NA": small(5)}  # not in alphabetical order


def offered(path, sample=None):
    with pytest.raises(SeveralSamples) as caught:
        read_section(path, sample=sample)
    return caught.value.samples


@pytest.mark.parametrize("order_in", ["table", "scale factors", "matrix"])
def test_aggregated_libraries_have_their_own_images(sources, tmp_path, order_in):
    write_aggr(sources, tmp_path, gem_ids=order_in == "scale factors")
    if order_in == "scale factors":
        (tmp_path / "aggregation.csv").write_text("library_id\nNA\nZ\n")  # sorted since
    if order_in == "matrix":
        (tmp_path / "aggregation.csv").unlink()
        with h5py.File(tmp_path / "filtered_feature_bc_matrix.h5", "r+") as file:
            file.attrs["library_ids"] = np.array([*sources], "S")
    assert offered(tmp_path) == ["Z", "NA"]
    for name, source in sources.items():
        assert_is(adata := read_section(tmp_path, sample=name), source)
        assert section_info(adata).name == name
    with pytest.raises(PathlensError, match="Choose from: Z, NA"):
        read_section(tmp_path, sample="3")


def test_a_library_is_found_however_its_accents_were_saved(sources, tmp_path):
    write_aggr({"Zoë": sources["Z"], "B": sources["NA"]}, tmp_path)
    (tmp_path / "aggregation.csv").write_bytes("Library ID;x\nZoe\u0308;1\nB;2".encode("utf-16"))
    assert_is(read_section(tmp_path, sample="Zoë"), sources["Z"])


def test_libraries_of_unknown_order_get_no_image(sources, tmp_path):
    (write_aggr(sources, tmp_path) / "aggregation.csv").unlink()
    shutil.rmtree(tmp_path / "spatial" / "Z")
    assert offered(tmp_path) == ["1", "2"]
    adata = read_section(tmp_path, sample="1")
    np.testing.assert_allclose(adata.obsm["spatial"], sources["Z"].obsm["spatial"])
    assert open_image(adata) is None
    assert "aggregation.csv" in section_info(adata).notes[0]


def test_one_librarys_positions_are_not_lent_to_another(sources, tmp_path):
    (write_aggr(sources, tmp_path) / "aggr_tissue_positions.csv").unlink()
    sections.positions(sources["Z"]).to_csv(tmp_path / "tissue_positions.csv", index=False)
    with pytest.raises(PathlensError, match="no barcode that is marked 2"):
        read_section(tmp_path, sample="NA")
    own = tmp_path / "spatial" / "NA" / "tissue_positions.csv"
    sections.positions(sources["NA"]).to_csv(own, index=False)
    assert_is(read_section(tmp_path, sample="NA"), sources["NA"])


def test_aggregated_outputs_on_geo_and_among_others_in_an_archive(sources, tmp_path):
    files = contents(write_aggr(sources, tmp_path / "outs"))
    flat = {
        k.replace("spatial/", "GSM1_").replace("/", "_") if "/" in k else f"GSE1_{k}": v
        for k, v in files.items()
    }
    assert_is(read_section(write_tree(tmp_path / "geo", flat), sample="NA"), sources["NA"])
    write_tree(tmp_path, {f"all.zip/{run}/{k}": v for k, v in files.items() for run in "ab"})
    assert offered(tmp_path / "all.zip") == ["a", "b"]
    assert offered(tmp_path / "all.zip", "b") == ["b/Z", "b/NA"]
    assert_is(read_section(tmp_path / "all.zip", sample="b/NA"), sources["NA"])


@pytest.mark.parametrize(
    ("style", "tags"),
    [
        ("{barcode}-{n}", ["1", "2"]),
        ("{barcode}-1_{n}", ["1_1", "1_2"]),
        ("S{n}_{barcode}", ["S1", "S2"]),
        ("s_008um_0000{at}_00001-{n}", ["1", "2"]),
        ("spot{at}-{n}", ["1", "2"]),
        ("spot-{at}", [""]),
        ("{at}-{n}", [""]),
    ],
)
def test_what_tells_sections_apart(style, tags):
    names = [style.format(barcode="ACGT"[at % 4] * 16, at=at, n=1 + at // 4) for at in range(8)]
    assert list(library_tags(pd.Index(names)).unique()) == tags


def test_cells_are_offered_beside_the_bins(tmp_path):
    bins = sections.visium_hd(4, 5, 5)
    sections.write_space_ranger(bins, tmp_path / "outs/binned_outputs/square_008um")
    cells = bins.copy()
    cells.obs_names = [f"cellid_{3 * at:09}-1" for at in range(cells.n_obs)]
    centres = cells.obsm["spatial"] + np.random.default_rng(0).normal(size=(20, 2))
    (folder := tmp_path / "outs/segmented_outputs").mkdir()
    sections.write_h5(cells, folder / "filtered_feature_cell_matrix.h5")
    shapes = {3 * at: shapely.Point(centres[at]).buffer(2) for at in reversed(range(20))}
    write_outlines(folder / "cell_segmentations.geojson", shapes | {1: shapely.box(0, 0, 1, 1)})
    shutil.copytree(tmp_path / "outs/binned_outputs/square_008um/spatial", folder / "spatial")
    assert section_info(read_section(tmp_path)).platform == "visium_hd"
    for path in (tmp_path, folder):
        adata = read_section(path, sample="cells")
        np.testing.assert_allclose(adata.obsm["spatial"], centres)
        assert "array_row" not in adata.obs and not section_info(adata).squares
    (folder / "cell_segmentations.geojson").unlink()
    with pytest.raises(PathlensError, match=r"cell_segmentations\.geojson"):
        read_section(folder)


@given(st.integers(0, 999))
def test_a_cell_is_at_its_outlines_centroid(tmp_path_factory, seed):
    def blob():
        return shapely.MultiPoint(rng.normal(5000, 20, (9, 2))).convex_hull

    rng = np.random.default_rng(seed)
    holed = (outer := blob()) - outer.centroid.buffer(1)
    shapes = [blob(), holed, blob() | shapely.box(0, 0, 9, 9), blob(), blob()]
    path = write_outlines(tmp_path_factory.mktemp("c") / "a.geojson", dict(enumerate(shapes)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cell_outlines, "_BATCH", 2)
        ids, centres = cell_outlines.read_centres(path, Progress())
    assert ids == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(centres, shapely.get_coordinates(shapely.centroid(shapes)))


@pytest.mark.parametrize("matrix", ["h5", "mtx"])
def test_the_genome_with_most_counts_is_kept_unless_another_is_asked_for(tmp_path, matrix):
    source = sections.visium(3, 4, ["mm10___Trp53", "GRCh38_TP53", "GRCh38_KRT8"], image=False)
    source.var["gene_ids"] = ["mm10___ENSMUSG01", "GRCh38_ENSG01", "GRCh38_ENSG02"]
    sections.write_space_ranger(source, tmp_path, matrix=matrix)
    if matrix == "h5":
        with h5py.File(tmp_path / "filtered_feature_bc_matrix.h5", "r+") as file:
            file["matrix/features/genome"] = np.array(["mm10", "GRCh38", "GRCh38"], "S")
    adata = read_section(tmp_path)
    assert adata.var["gene_ids"].to_dict() == {"TP53": "ENSG01", "KRT8": "ENSG02"}
    np.testing.assert_array_equal(adata.X.toarray(), source.X.toarray()[:, 1:])
    assert "1 gene of the genome mm10" in section_info(adata).notes[0]
    assert list(read_section(tmp_path, sample="mm10").var_names) == ["Trp53"]


@settings(max_examples=12)
@given(
    order=st.permutations(range(6)),
    name=st.sampled_from(["barcode", "cell", ""]),
    grid=st.booleans(),
)
def test_named_columns_go_by_name(tmp_path_factory, order, name, grid):
    source = sections.visium(3, 4, 5, image=False)
    folder = sections.write_space_ranger(source, tmp_path_factory.mktemp("s"))
    table = sections.positions(source).iloc[:, order].rename(columns={"barcode": name})
    table = table if grid else table.drop(columns=["in_tissue", "array_row", "array_col"])
    table.to_csv(folder / "spatial" / "tissue_positions.csv", index=False)
    np.testing.assert_allclose(read_section(folder).obsm["spatial"], source.obsm["spatial"])


@pytest.mark.parametrize("ends", [("x", "y"), ("pxl_col_in_fullres", "down")])
def test_names_that_contradict_the_order_are_not_overruled(sources, tmp_path, ends):
    sections.write_space_ranger(sources["Z"], tmp_path)
    table = sections.positions(sources["Z"])
    table.columns = [*table.columns[:4], *ends]
    table.to_csv(tmp_path / "spatial" / "tissue_positions.csv", index=False)
    with pytest.raises(PathlensError, match=r"names these columns.*pxl_row_in_fullres"):
        read_section(tmp_path)


def test_real_aggregated_outputs(data):
    folder = data / "outside" / "spaceranger_aggr"
    assert offered(folder) == ["LIB1", "LIB2"]
    assert offered(data / "outside" / "aggr_disjoint") == ["S1", "S2"]
    adata = read_section(folder, sample="LIB2")
    assert (adata.n_obs, round(section_info(adata).microns_per_pixel, 2)) == (300, 0.73)
    checksums = adata.uns["pathlens"]["input_checksums"]
    assert checksums["tissue_lowres_image.png"] == checksum(
        folder / "outs/spatial/LIB2/tissue_lowres_image.png"
    )
    assert open_image(adata) is not None


def test_real_segmented_cells(data):
    adata = read_section(data / "outside" / "hd_segmented")
    assert (adata.n_obs, section_info(adata).microns_per_pixel) == (400, 0.264)
    np.testing.assert_allclose(adata.obsm["spatial"][:2], [[5764, 5324], [5049, 5020]])


def test_real_antibodies_are_left_out_with_a_note(data):
    adata = read_section(data / "outside" / "antibodies")
    assert adata.n_vars == 870
    assert "left out: 30 Antibody Capture" in section_info(adata).notes[0]
