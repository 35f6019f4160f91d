import copy
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import sections
from PIL import Image

from pathlens.io import SeveralSamples, looks_like_section, read_section
from pathlens.section.info import open_image
from pathlens.section.info import section_info as info
from pathlens.utils import limits
from pathlens.utils.errors import Cancelled, PathlensError
from pathlens.utils.progress import Progress


def assert_same(found, source):
    assert list(found.obs_names) == list(source.obs_names)
    assert list(found.var_names) == list(source.var_names)
    np.testing.assert_array_equal(found.X.toarray(), source.X.toarray())
    np.testing.assert_allclose(found.obsm["spatial"], source.obsm["spatial"])


@pytest.fixture
def source():
    return sections.visium()


@pytest.fixture
def folder(source, tmp_path):
    return sections.write_space_ranger(source, tmp_path / "Zoë's run [1]" / "outs")


@pytest.mark.parametrize("matrix", ["h5", "mtx"])
def test_every_telling_path_opens_the_section(source, tmp_path, matrix):
    folder = sections.write_space_ranger(source, tmp_path / "é 1" / "outs", matrix=matrix)
    for path in (folder.parent, folder, *folder.rglob("*")):
        assert looks_like_section(path) == (path.suffix != ".png"), path
        adata = read_section(path)
        assert_same(adata, source)
        assert info(adata).name == "é 1"
        assert info(adata).microns_per_pixel == pytest.approx(2)
        assert open_image(adata).scale == 0.25
    assert len(adata.uns["pathlens"]["input_checksums"]) == (5 if matrix == "h5" else 7)


@pytest.mark.parametrize("matrix", ["h5", "mtx"])
def test_geo_samples_keep_their_own_files(tmp_path, matrix):
    sources = {f"GSM{n}_s{n}": sections.visium(microns_per_pixel=n, seed=n) for n in (1, 11)}
    for name, source in sources.items():
        sections.write_space_ranger(source, tmp_path, matrix=matrix, prefix=f"{name}_")
    with pytest.raises(SeveralSamples) as caught:
        read_section(tmp_path)
    assert sorted(copy.copy(caught.value).samples) == sorted(sources)
    for name, source in sources.items():
        assert_same(read_section(tmp_path, sample=name), source)
        assert_same(read_section(tmp_path / f"{name}_tissue_positions.csv.gz"), source)
    with pytest.raises(PathlensError, match=r"no sample x\. Choose from: GSM1"):
        read_section(tmp_path, sample="x")


def test_another_samples_positions_are_never_borrowed(source, tmp_path):
    sections.write_space_ranger(source, tmp_path, prefix="GSM1_a_")
    (tmp_path / "GSM1_a_tissue_positions.csv.gz").rename(
        tmp_path / "GSM2_b_tissue_positions.csv.gz"
    )
    with pytest.raises(PathlensError, match="no spot positions"):
        read_section(tmp_path)


def test_hd_takes_8_um_bins_unless_told(tmp_path):
    for size in (2, 8, 16):
        folder = tmp_path / "outs" / "binned_outputs" / f"square_{size:03}um"
        sections.write_space_ranger(sections.visium_hd(bin_um=size), folder)
    (tmp_path / "outs" / "spatial").mkdir()
    for image in folder.glob("spatial/*.png"):
        shutil.move(image, tmp_path / "outs" / "spatial")
    assert info(read_section(tmp_path)).pitch_um == 8
    for adata in (read_section(tmp_path, sample="16"), read_section(folder)):
        assert (info(adata).platform, info(adata).spot_um) == ("visium_hd", 16)
        assert open_image(adata) is not None


@given(
    seed=st.integers(0, 99),
    header=st.booleans(),
    style=st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
    suffix=st.sampled_from(["", "-1", "-2", ".1", "-1_A"]),
)
def test_positions_in_any_order_and_style(tmp_path_factory, seed, header, style, suffix):
    source = sections.visium(3, 4, 5, image=False)
    folder = sections.write_space_ranger(source, tmp_path_factory.mktemp("s"))
    table = sections.positions(source).iloc[[*range(12), 3]].sample(frac=1, random_state=seed)
    table["barcode"] = table["barcode"].str[:16] + suffix
    path = folder / "spatial" / "tissue_positions.csv"
    table.to_csv(path, index=False, header=header, sep=style[0], decimal=style[1])
    assert_same(read_section(folder), source)


@pytest.mark.parametrize("matrix", ["h5", "mtx"])
@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_raw_matrix_with_antibodies_repeats_and_empty_spots(tmp_path, matrix):
    source = sections.visium(genes=["NA", "A", "A", "CD3"])
    source.var["feature_types"] = [*["Gene Expression"] * 3, "Antibody Capture"]
    source.obs["in_tissue"] = (np.arange(80) >= 30).astype(int)
    source.X.data[source.X.indptr[-2] :] = 0
    adata = read_section(sections.write_space_ranger(source, tmp_path, matrix=matrix, kind="raw"))
    assert list(adata.var_names) == ["NA", "A", "A-1"]
    assert list(adata.var["gene_ids"]) == ["ID0", "ID1", "ID2"]
    np.testing.assert_array_equal(adata.X.toarray(), source.X.toarray()[30:, :3])


def test_old_h5_layout(source, folder):
    with h5py.File(folder / "filtered_feature_bc_matrix.h5", "r+") as file:
        file.move("matrix/features/name", "matrix/gene_names")
        file.move("matrix/features/id", "matrix/genes")
        del file["matrix/features"]
        file.move("matrix", "GRCh38")
    assert_same(read_section(folder), source)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[:40], "does not go with these counts: 40 of their 80"),
        (lambda table: table.assign(in_tissue=0), "does not go with these counts"),
        (lambda table: table.assign(barcode=table["barcode"][0]), "two different positions"),
    ],
)
def test_positions_that_do_not_fit(source, folder, change, message):
    change(sections.positions(source)).to_csv(folder / "spatial/tissue_positions.csv", index=False)
    with pytest.raises(PathlensError, match=message):
        read_section(folder)


@pytest.mark.parametrize("options", [{}, {"matrix": "mtx"}, {"matrix": "mtx", "prefix": "a_"}])
def test_a_file_cut_short_is_named(source, tmp_path, options):
    sections.write_space_ranger(source, tmp_path, **options)
    for file in filter(lambda file: file.is_file(), list(tmp_path.rglob("*"))):
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2])
        if ".png" in file.name:
            adata = read_section(tmp_path)
            assert file.name in info(adata).notes[0]
            assert open_image(adata) is not None
        else:
            with pytest.raises(PathlensError, match=file.name):
                read_section(tmp_path)
        file.write_bytes(whole)


def test_lowres_under_the_name_of_hires_is_not_used(folder):
    shutil.copy(
        folder / "spatial/tissue_lowres_image.png", folder / "spatial/tissue_hires_image.png"
    )
    adata = read_section(folder)
    assert open_image(adata).scale == 0.1
    assert "spots lie outside" in info(adata).notes[0]
    assert list(adata.uns["spatial"][info(adata).name]["images"]) == ["lowres"]


@pytest.mark.parametrize("scale", [1, 0.5])
def test_full_resolution_image_or_a_reduced_copy(source, folder, scale):
    Image.fromarray(sections.picture(source, scale=scale)).save(folder / "scan.tif")
    adata = read_section(folder, image=folder / "scan.tif")
    assert open_image(adata).scale == pytest.approx(scale, 0.005)
    assert not info(adata).notes


def test_a_shifted_image_is_not_used_and_a_missing_one_is_refused(source, folder):
    pixels = sections.picture(source)
    Image.fromarray(np.roll(pixels, 300, axis=1)).save(folder / "scan.png")
    adata = read_section(folder, image=folder / "scan.png")
    assert open_image(adata).scale == 0.25
    assert info(adata).notes[0].startswith("scan.png is not used")
    with pytest.raises(PathlensError, match="does not exist"):
        read_section(folder, image=folder / "none.tif")


def test_legacy_table_with_selection_and_image(tmp_path):
    source = sections.legacy_st()
    sections.write_legacy(source, tmp_path, image=True)
    source.obs[["band"]].to_csv(tmp_path / "labels.csv")
    adata = read_section(tmp_path)
    assert_same(adata, source)
    assert (info(adata).microns_per_pixel, open_image(adata).scale) == (2, 1)
    assert "hires" in adata.uns["spatial"]["A1"]["images"]
    assert not looks_like_section(tmp_path / "labels.csv")


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "options", [{"sep": ";"}, {"sep": " ", "index_label": False}, {"quoting": 1}]
)
def test_legacy_table_alone(tmp_path, transposed, options):
    source = sections.legacy_st()
    table = source.to_df().T if transposed else source.to_df()
    (tmp_path / "A1.csv").write_text("Counts\n\n" + table.to_csv(**options))
    Image.fromarray(sections.picture(source)).save(tmp_path / "A1.png")
    adata = read_section(tmp_path)
    source.obsm["spatial"] = source.obs[["array_col", "array_row"]].to_numpy()
    assert_same(adata, source)
    assert (info(adata).microns_per_pixel, open_image(adata)) == (200, None)
    assert "no positions in pixels" in info(adata).notes[0]


@pytest.mark.parametrize("corner", [True, False])
def test_an_empty_column_never_shifts_the_gene_names(tmp_path, corner):
    table = sections.legacy_st().to_df().assign(GENE29=None)
    table.to_csv(tmp_path / "A1.tsv", sep="\t", index_label=None if corner else False)
    with pytest.raises(PathlensError, match=r"The row 2x2 of A1\.tsv has a cell that is missing"):
        read_section(tmp_path)


@pytest.mark.parametrize(("sep", "end"), [("\t", "\t"), (" ", " "), ("|", ""), ("\t", "\n\t\t")])
def test_legacy_rows_may_end_in_separators(tmp_path, sep, end):
    table = sections.legacy_st().to_df()
    header, *rows = table.to_csv(sep=sep).splitlines()
    (tmp_path / ("A1.txt" if end else "A1_by_genes.tsv")).write_text(
        "\n".join([header, *(row + end for row in rows)])
    )
    assert read_section(tmp_path).to_df().equals(table)


def test_places_that_are_no_section(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "run.zip").touch()
    for path, message in [
        (tmp_path / "nowhere", "does not exist"),
        (tmp_path / "empty", "has no counts"),
        (tmp_path / "run.zip", "run.zip cannot be read as an archive"),
        (tmp_path, "Open one of them: Zoë"),
    ]:
        assert not looks_like_section(path)
        with pytest.raises(PathlensError, match=message):
            read_section(path)


def test_limits_pixel_size_and_cancelling(folder, monkeypatch):
    assert info(read_section(folder, microns_per_pixel=0.5)).microns_per_pixel == 0.5
    with pytest.raises(PathlensError, match="above zero"):
        read_section(folder, microns_per_pixel=float("nan"))
    progress = Progress(lambda update: progress.cancel())
    with pytest.raises(Cancelled):
        read_section(folder, progress=progress)
    monkeypatch.setattr(limits, "MAX_SPOTS", 79)
    with pytest.raises(PathlensError, match="80 spots, and the limit is 79"):
        read_section(folder)


def test_discovery_imports_nothing_heavy():
    code = "import sys, pathlens.io.discover; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
