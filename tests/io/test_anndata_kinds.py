"""Made-up AnnData of the kinds that people bring: samples, axes, units, genes, images, stores."""

import anndata
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_up import sections
from PIL import Image
from scipy.sparse import csr_matrix

import pathlens
from pathlens.io import SeveralSamples, read_section
from pathlens.io.sample_choice import sample_names
from pathlens.section.geometry import UNCERTAIN_SIZE_NOTES
from pathlens.section.info import open_image, section_info
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress


@pytest.fixture(params=[False, True], ids=["objects", "str"])
def read(request, tmp_path):
    """The option makes text what it is under pandas 3."""

    def through_a_file(adata, **options):
        adata.write_h5ad(tmp_path / "a.h5ad")
        with pd.option_context("future.infer_string", request.param):
            found = read_section(tmp_path / "a.h5ad", **options)
            pathlens.write_result(found.copy(), tmp_path / "result.h5ad", overwrite=True)
        return found

    return through_a_file


def notes(adata):
    return " ".join(section_info(adata).notes)


def uncertain(adata):
    return any(note in UNCERTAIN_SIZE_NOTES for note in section_info(adata).notes)


def cells(seed, n=300):
    rng = np.random.default_rng(seed)
    adata = anndata.AnnData(csr_matrix(rng.poisson(2, (n, 20)), dtype=np.float32))
    adata.obs_names = [f"s{seed}c{i}" for i in range(n)]
    adata.obsm["spatial"] = rng.uniform(0, 500, (n, 2))
    return adata


@pytest.mark.parametrize("apart", [0, 100])
@pytest.mark.parametrize(
    ("naming", "names"),
    [("{0}_{1}", "12"), ("{0}-{1}", "12"), ("S{1}_{0}", ["S1", "S2"]), ("{0:.16}-{1}", "12")],
)
def test_barcodes_alone_tell_of_samples(read, naming, names, apart):
    parts = [sections.visium(seed=seed, image=False) for seed in (1, 2)]
    parts[1].obs["array_row"] += apart
    parts[1].obsm["spatial"] += apart * 87 / 2
    for number, part in enumerate(parts, 1):
        part.obs_names = [naming.format(name, number) for name in part.obs_names]
    with pytest.raises(SeveralSamples) as asked:
        read(both := anndata.concat(parts))
    assert asked.value.samples == list(names)
    assert (read(both, sample=names[1]).X != parts[1].X).nnz == 0


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_names_that_were_only_made_unique_do_not_split_sections(read):
    whole = sections.visium(image=False)
    both = anndata.concat([whole[:60], whole[20:]])
    both.obs_names_make_unique()
    with pytest.raises(PathlensError, match="on top of each other"):
        read(both)
    both.obs["Slide"], both.obs["Slice ID"] = "V1", ["a"] * 60 + ["b"] * 60
    assert read(both, sample="b").n_obs == 60


@pytest.mark.parametrize("mark", ["-1", ".1", "_1"])
def test_repeated_barcodes_at_other_pixels_are_not_one_section(read, mark):
    first, second = sections.visium(image=False)[:60].copy(), sections.visium()[20:].copy()
    second.obs_names = [name + mark * (name in first.obs_names) for name in second.obs_names]
    second.obsm["spatial"] += 17
    both = anndata.concat([first, second])
    both.obs = both.obs[[]]
    with pytest.raises(PathlensError, match="on top of each other"):
        read(both)


@pytest.mark.parametrize("make", [sections.visium, sections.legacy_st])
def test_a_column_that_joins_sections_gives_way(read, make):
    parts = {name: make() for name in ("P1", "P1b", "P2", "P2b")}
    for shift, part in enumerate(parts.values()):
        part.obs, part.obsm["spatial"] = part.obs[[]], part.obsm["spatial"] + 7 * shift
    merged = anndata.concat(parts, label="run", index_unique="_")
    merged.obs["sample"], merged.obs["patient"] = merged.obs["run"].str[:2], "P1"
    for entries in ({}, {name: {"scalefactors": {}} for name in parts}):
        merged.uns["spatial"] = entries
        assert read(merged, sample="P1b").n_obs == parts["P1b"].n_obs


@pytest.mark.parametrize("naming", ["{0}-1_{1}", "{0}-1-{1}", "{1}_{0}-1", "cell{0}_{1}"])
def test_merged_cells_are_told_apart_by_their_names(read, naming):
    parts, rng = [cells(1), cells(2)], np.random.default_rng(0)
    for number, part in enumerate(parts, 3):
        ids = ["".join(rng.choice(list("abcdefghijklmnop"), 8)) for _ in range(300)]
        part.obs_names = [naming.format(name, number) for name in ids]
    assert (read(anndata.concat(parts), sample="4").X != parts[1].X).nnz == 0


def test_cells_among_each_other_are_samples_and_pieces_side_by_side_are_not(read, tmp_path):
    parts = {"left": cells(0), "right": cells(1)}
    with pytest.raises(SeveralSamples):
        read(anndata.concat(parts, label="orig.ident"))
    parts["right"].obsm["spatial"][:, 0] += 520
    beside = anndata.concat(parts, label="orig.ident")
    whole = read(beside)
    assert whole.n_obs == 600 and "side by side" in notes(whole) and "left" not in notes(whole)
    assert sample_names(tmp_path / "a.h5ad", Progress()) == ["left", "right"]
    assert read(beside, sample="right").n_obs == 300


def test_numbers_of_cells_and_ids_of_spots_are_no_samples(read, tmp_path):
    adata = cells(0)
    adata.obs_names = [f"fov{i // 30}-{i % 30}" for i in range(300)]
    adata.obs["sample_id"] = adata.obs_names
    assert read(adata).n_obs == 300 and sample_names(tmp_path / "a.h5ad", Progress()) == []


@pytest.mark.parametrize(
    "columns",
    [("imagerow", "imagecol"), ("pxl_row_in_fullres", "pxl_col_in_fullres"), ("Y", "X")],
)
@pytest.mark.parametrize("where", ["obs", "spatial", "X_spatial"])
def test_names_decide_the_axes_wherever_they_are(read, columns, where):
    adata = sections.visium(image=False)
    truth = adata.obsm.pop("spatial")
    table = pd.DataFrame(truth[:, ::-1], adata.obs_names, columns)
    if where == "obs":
        adata.obs = adata.obs.join(table)
    else:
        adata.obsm[where] = table
    np.testing.assert_array_equal(read(adata).obsm["spatial"], truth)


def test_seurats_columns_tell_that_a_bare_array_is_row_first(read):
    adata = sections.visium(image=False)
    truth = adata.obsm["spatial"].copy()
    adata.obs["imagecol"], adata.obs["imagerow"] = truth.T
    for stored in (truth, truth[:, ::-1].copy()):
        adata.obsm["spatial"] = stored
        np.testing.assert_array_equal(read(adata).obsm["spatial"], truth)


def test_hests_squares_of_bins_are_measured_although_their_names_are_out_of_order(read):
    adata = sections.legacy_st()
    adata.obs, adata.obs_names = adata.obs[[]], [f"{i % 7:04}x{i // 7:04}" for i in range(30)]
    adata.uns["spatial"] = {"ST": {"scalefactors": {"spot_diameter_fullres": 100}}}
    info = section_info(found := read(adata))
    assert (info.pitch_um, info.microns_per_pixel) == (128, 1.28) and uncertain(found)


def test_a_swap_is_recorded_and_a_saved_result_keeps_it(tmp_path):
    adata = sections.visium(image=False)
    sections.write_space_ranger(adata, tmp_path / "outs")
    swapped = read_section(tmp_path / "outs", swap_axes=True)
    np.testing.assert_allclose(swapped.obsm["spatial"], adata.obsm["spatial"][:, ::-1], atol=0.5)
    pathlens.write_result(swapped, tmp_path / "a.h5ad")
    for swap in (None, True):
        again = read_section(tmp_path / "a.h5ad", swap_axes=swap)
        assert section_info(again).axes_swapped
        np.testing.assert_array_equal(again.obsm["spatial"], swapped.obsm["spatial"])
    with pytest.raises(PathlensError, match="cannot be swapped"):
        read_section(tmp_path / "a.h5ad", swap_axes=False)


@pytest.mark.parametrize("key", ["hires", "lowres"])
def test_positions_in_a_reduced_images_pixels_are_restored(read, key):
    adata = sections.visium()
    truth = adata.obsm["spatial"].copy()
    adata.obsm["spatial"] *= adata.uns["spatial"]["made_up"]["scalefactors"][f"tissue_{key}_scalef"]
    found = read(adata)
    np.testing.assert_allclose(found.obsm["spatial"], truth)
    assert f"pixels of the {key} image" in notes(found) and open_image(found) is not None


def test_visiums_rows_and_columns_as_positions_get_its_spacing(read):
    adata = sections.visium(image=False)
    truth = adata.obsm["spatial"] * 2 - sections.MARGIN_UM
    adata.obsm["spatial"] = adata.obs[["array_row", "array_col"]].to_numpy()
    found = read(adata)
    np.testing.assert_allclose(found.obsm["spatial"] * section_info(found).microns_per_pixel, truth)


@given(
    seed=st.integers(0, 999), kept=st.floats(0.15, 1), size=st.floats(0.2, 12), bare=st.booleans()
)
def test_the_pitch_survives_turns_gaps_and_exchanged_rows_and_columns(seed, kept, size, bare):
    rng = np.random.default_rng(seed)
    adata = sections.visium(20, 20, 3, microns_per_pixel=size, image=False)
    adata = adata[rng.random(400) < kept].copy()
    turn = np.exp(1j * rng.uniform(0, 7))
    turned = adata.obsm["spatial"] @ [1, 1j] * turn
    adata.obsm["spatial"], adata.uns = np.column_stack([turned.real, turned.imag]), {}
    swapped = adata.obs.rename(columns={"array_row": "array_col", "array_col": "array_row"})
    adata.obs = swapped[[]] if bare else swapped
    info = section_info(adata)
    assert info.platform == "visium" and info.microns_per_pixel == pytest.approx(size, rel=0.01)


@given(seed=st.integers(0, 999), naming=st.sampled_from(["barcodes", "array", "legacy"]))
def test_irregular_positions_are_cells_whatever_their_names(seed, naming):
    adata = sections.legacy_st(10, 10, 3) if naming == "legacy" else sections.visium(image=False)
    adata.obsm["spatial"] = np.random.default_rng(seed).uniform(0, 900, (adata.n_obs, 2))
    adata.obs = adata.obs if naming == "array" else adata.obs[[]]
    assert section_info(adata).platform == "other" and uncertain(adata)


@pytest.mark.parametrize(
    ("naming", "diameter", "pitch", "sure"),
    [
        ("{:03}x{:03}", 0.55, 100, True),
        ("{}x{}", 0.55, 100, True),
        ("{:03}x{:03}", 0.5, 200, True),
        ("{:03}x{:03}", None, 100, False),
        ("{}x{}", None, 200, True),
    ],
)
def test_scale_factors_decide_a_square_pitch_before_names(read, naming, diameter, pitch, sure):
    adata = sections.legacy_st()  # 100 pixels apart
    adata.obs_names = [naming.format(*at) for at in adata.obs[["array_row", "array_col"]].values]
    if diameter:
        adata.uns["spatial"] = {"ST": {"scalefactors": {"spot_diameter_fullres": 100 * diameter}}}
    found = read(adata)
    assert section_info(found).pitch_um == pitch and uncertain(found) != sure
    assert section_info(found).microns_per_pixel == pytest.approx(pitch / 100)


def test_a_larger_array_than_legacy_st_is_doubted_until_its_size_is_known(read, tmp_path):
    adata = sections.legacy_st(50, 50, 3, microns_per_pixel=10)  # 20 pixels apart
    assert uncertain(read(adata))
    tifffile.imwrite(
        tmp_path / "he.tif", sections.picture(adata, 10), resolution=(4000, 4000), resolutionunit=3
    )
    for options in ({"microns_per_pixel": 2.5}, {"image": tmp_path / "he.tif"}):
        found = read(adata, **options)
        assert section_info(found).pitch_um == pytest.approx(50) and not uncertain(found)


@pytest.mark.parametrize("key", ["fullres", "downscaled_fullres"])
def test_the_largest_stored_image_is_used_whatever_its_name(read, key):
    adata = sections.visium()
    library, scale = adata.uns["spatial"]["made_up"], 1.0 if key == "fullres" else 0.5
    library["images"][key] = sections.picture(adata, scale=scale)
    library["images"]["segmentation"] = np.zeros((2000, 2000), np.uint8)
    library["scalefactors"]["tissue_downscaled_fullres_scalef"] = 0.5
    adata.uns["spatial"] = library  # without the library's name
    assert open_image(read(adata)).scale == scale


def test_a_hires_image_that_is_given_apart_is_known_by_its_size(read, tmp_path):
    adata = sections.visium(microns_per_pixel=0.25, image=False)
    scale = 2000 / max(sections.picture(adata, 0.25, 0.1).shape) / 10
    Image.fromarray(sections.picture(adata, 0.25, scale)).resize(
        (2000, round(2000 * 1809 / 2150))
    ).save(tmp_path / "he.png")
    adata.uns["spatial"]["made_up"]["scalefactors"]["tissue_hires_scalef"] = scale
    found = read(adata, image=tmp_path / "he.png")
    assert open_image(found).scale == scale
    assert found.uns["spatial"]["made_up"]["scalefactors"]["tissue_hires_scalef"] == scale


def test_raw_that_is_not_counts_leaves_the_genes_of_x(read):
    adata = sections.visium(image=False)
    adata.raw = anndata.AnnData(adata.X.toarray() - 0.123, var=adata.var)
    found = read(adata[:, :10].copy())
    assert found.n_vars == 10 and "20 further genes in .raw were left out" in notes(found)


def test_raw_without_names_leaves_the_named_genes_which_lose_their_genome(read):
    adata = sections.visium(genes=["GRCh38______KRT5", "GRCh38______GATA6", "x"], image=False)
    adata.raw = anndata.AnnData(adata.X)
    found = read(adata[:, :2].copy())
    assert list(found.var_names) == ["KRT5", "GATA6"] and "have no names" in notes(found)


def test_symbols_that_came_after_raw_stay_and_control_probes_go(read):
    ids = [f"ENSG{number:011}" for number in range(4)]
    adata = sections.visium(genes=[*ids, "NegControlProbe_00002", "BLANK_0006"], image=False)
    adata.raw = adata
    adata = adata[:, [2, 0]].copy()
    adata.var["symbol"] = ["KRT5", "GATA6"]
    found = read(adata)
    assert list(found.var_names) == ["GATA6", ids[1], "KRT5", ids[3]]
    assert "2 control probes" in notes(found) and "has for 2 of 4" in notes(found)


def test_symbols_name_genes_and_other_features_are_left_out(read):
    ids = [f"ENSG{number:011}.3" for number in range(6)]
    adata = sections.visium(genes=ids, image=False)
    adata.var["Gene Symbol"] = ["KRT5", None, "TBCE", f"TBCE_{ids[3]}", "GATA6", "CD3"]
    adata.var["feature_types"] = ["Gene Expression"] * 5 + ["Antibody Capture"]
    adata.raw = adata
    found = read(adata)
    assert list(found.var_names) == ["KRT5", ids[1], "TBCE", "TBCE-1", "GATA6"]
    assert list(found.var["gene_ids"]) == ids[:5] and "1 Antibody Capture" in notes(found)
    assert (adata.X[:, :5] != found.X).nnz == 0


@pytest.mark.parametrize(
    "make", [sections.visium, sections.visium_hd, sections.legacy_st, lambda: cells(0)]
)
def test_our_own_export_opens_and_exports_again(read, tmp_path, make):
    pytest.importorskip("spatialdata")
    adata = read(make())
    pathlens.export_result(adata, tmp_path / "a.zarr")
    found = read_section(tmp_path / "a.zarr")
    assert (found.X != adata.X).nnz == 0 and found.obs_names.equals(adata.obs_names)
    np.testing.assert_allclose(found.obsm["spatial"], adata.obsm["spatial"])
    before, after = section_info(adata), section_info(found)
    assert (after.platform, after.pitch_um) == (before.platform, before.pitch_um)
    assert after.microns_per_pixel == before.microns_per_pixel
    assert uncertain(found) == uncertain(adata)
    if image := open_image(adata):
        np.testing.assert_array_equal(open_image(found).overview(99)[0], image.overview(99)[0])
    pathlens.write_result(found, tmp_path / "b.h5ad")
    pathlens.export_result(found, tmp_path / "b.zarr")


def test_a_stores_regions_are_samples_and_a_turned_image_takes_the_spots_along(tmp_path):
    sd = pytest.importorskip("spatialdata")
    from spatialdata.transformations import Affine, Identity

    parts = {name: sections.visium(seed=seed) for seed, name in enumerate(("one", "two"))}
    xy, pixels = parts["two"].obsm["spatial"], sections.picture(parts["two"], scale=0.5)
    shapes = {
        name: sd.models.ShapesModel.parse(
            xy, geometry=0, radius=14, transformations={name: Identity()}
        )[::-1]
        for name in parts
    }
    mirror = Affine([[0, 2, 0], [2, 0, 0], [0, 0, 1]], ("x", "y"), ("x", "y"))
    image = sd.models.Image2DModel.parse(
        pixels.transpose(2, 1, 0), dims=("c", "y", "x"), transformations={"two": mirror}
    )
    nuclei = sections.picture(parts["two"])[None, ..., 0].astype(np.uint16) * 200
    dapi = sd.models.Image2DModel.parse(
        nuclei, dims=("c", "y", "x"), transformations={"two": Identity()}
    )
    table = anndata.concat(parts, label="region")
    table.obs["id"] = np.tile(np.arange(len(xy)), 2)
    table = sd.models.TableModel.parse(table, list(parts), "region", "id")
    sd.SpatialData({"he": image, "dapi": dapi}, shapes=shapes, tables={"t": table}).write(
        tmp_path / "a.zarr"
    )
    with pytest.raises(SeveralSamples) as asked:
        read_section(tmp_path / "a.zarr")
    assert asked.value.samples == ["one", "two"]
    assert open_image(read_section(tmp_path / "a.zarr", sample="one")) is None
    found = read_section(tmp_path / "a.zarr", sample="two")
    np.testing.assert_allclose(found.obsm["spatial"], xy[:, ::-1])
    assert (found.X != parts["two"].X).nnz == 0 and open_image(found).scale == 0.5


def test_a_store_of_something_else_is_refused(tmp_path):
    import zarr

    zarr.open_group(tmp_path / "a.zarr", mode="w").create_array("0", shape=(4, 4), dtype="u1")
    with pytest.raises(PathlensError, match="not of AnnData or SpatialData"):
        read_section(tmp_path / "a.zarr")
