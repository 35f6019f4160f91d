"""The ways in which deposits name, place and pack a sample's files."""

import gzip
import io
import tarfile
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import sections
from made_up.deposits import assert_is, contents, small, write_tree

from pathlens.cohort.plan import Outcome, Plan, State
from pathlens.cohort.redaction import redacted
from pathlens.cohort.tasks import tasks_for
from pathlens.gui.reader import get_reader
from pathlens.io import SeveralSamples, archives, looks_like_section, read_section, section_info
from pathlens.io.discover import find_sample
from pathlens.io.file_names import partner
from pathlens.io.unpacking import open_sample
from pathlens.section.info import open_image
from pathlens.utils import limits
from pathlens.utils.errors import Cancelled, PathlensError
from pathlens.utils.progress import Progress

H5 = "filtered_feature_bc_matrix"
# Where the counts and the spatial files of the sample s, numbered n, go; f.e is a file's own name.
LAYOUTS = [
    ("GSM{n}_{f}_{s}.{e}", "GSM{n}_{f}_{s}.{e}"),
    ("GSM{n}_{s}_{f}.{e}", "GSM9{n}-{lower}.{f}.{e}"),
    ("GSM{n}_{s}_{f}.{e}", "GSM{n}_{f}.{e}"),
    ("GSM{n}_{s}_{f}.{e}", "GSM{n}_{s}_spatial.tar.gz/home/me/run/spatial/{f}.{e}"),
    ("{s}_{f}.{e}", "{s}_spatial.zip/{f}.{e}"),
    (
        "{s}_filtered_feature_bc_matrix.tar.gz/" + H5 + "/{f}.{e}",
        "{s}_spatial.tar.gz/spatial/{f}.{e}",
    ),
    ("{s}/{f}.{e}", "{s}_spatial/{f}.{e}"),
    ("{s}.zip/{s}/{f}.{e}", "spatial_{s}.zip/spatial/{f}.{e}"),
    ("counts/{s}/{f}.{e}", "spatial/{s}/{f}.{e}"),
    (
        "filtered_count_matrices.tar.gz/filtered_count_matrices/{s}_filtered_count_matrix/{f}.{e}",
        "spatial.tar.gz/spatial/{s}_spatial/{f}.{e}",
    ),
    ("GSM{n}_{s}.tar.gz/outs/{f}.{e}", "GSM{n}_{s}.tar.gz/outs/spatial/{f}.{e}"),
]


@pytest.fixture(scope="module")
def sources():
    return {"A1": small(4), "A11": small(5)}


@pytest.fixture(scope="module")
def written(sources, tmp_path_factory):
    """The bytes of each sample's files, by their names, for both kinds of matrix."""
    found = {}
    for name, source in sources.items():
        for matrix in ("h5", "mtx"):
            folder = sections.write_space_ranger(
                source, tmp_path_factory.mktemp("s"), matrix=matrix
            )
            found[name, matrix] = {k.split("/")[-1]: v for k, v in contents(folder).items()}
    return found


@pytest.fixture
def lay_out(written):
    def lay_out(layout, matrix="h5", names=("A1", "A11"), under=""):
        files = {}
        for number, name in enumerate(names, 1):
            for file, data in written[name, matrix].items():
                pattern = layout[file.startswith(("tissue", "scale"))]
                stem, _, end = file.partition(".")
                files[
                    under + pattern.format(s=name, lower=name.lower(), n=number, f=stem, e=end)
                ] = data
        return files

    return lay_out


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """No test here leaves anything unpacked, however it ends."""
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("scratch")))
    yield folder
    assert not list(folder.iterdir())


OWN = ("{f}.{e}", "spatial/{f}.{e}")


@pytest.mark.parametrize(("under", "matrix"), [("deposit/", "mtx"), ("GSE1_RAW.tar/", "h5")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_sample_gets_its_own_files(sources, lay_out, tmp_path, layout, under, matrix):
    before = contents(write_tree(tmp_path, lay_out(layout, matrix, under=under)))
    path = tmp_path / under
    assert looks_like_section(path)
    with pytest.raises(SeveralSamples) as caught:
        read_section(path)
    offered = caught.value.samples
    assert len(offered) == 2
    (second,) = (name for name in offered if "A11" in name)
    assert_is(read_section(path, sample=second), sources["A11"])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("layout", [*LAYOUTS[:-2], ("counts/{s}.h5", "spatial/{s}/{f}.{e}")])
def test_a_samples_own_file_or_folder_opens_it(sources, lay_out, tmp_path, layout):
    write_tree(tmp_path, lay_out(layout))
    parts = [path for path in tmp_path.rglob("*") if "a11" in path.name.lower()]
    for path in (path for path in parts if path.suffix != ".png"):
        assert looks_like_section(path), path
        assert find_sample(path, None).name.endswith("A11"), path
    assert_is(read_section(parts[0]), sources["A11"])


@pytest.mark.parametrize("layout", [*LAYOUTS[:-1], ("counts/{s}.h5", "spatial/{f}.{e}")])
def test_the_only_positions_are_not_taken_under_another_name(lay_out, tmp_path, layout):
    spatial = layout[1].replace("{s}", "B2").replace("{lower}", "b2").replace("{n}", "7")
    write_tree(tmp_path, lay_out((layout[0], spatial), names=["A1"]))
    for path in (tmp_path, *tmp_path.iterdir()):
        with pytest.raises(
            PathlensError, match=r"no spot pos|no counts|of sections|not part|image"
        ):
            read_section(path)


@given(
    st.lists(
        st.builds(
            "".join, st.tuples(*map(st.sampled_from, (["A", "AB"], ["1", "11"], ["", "_1"])))
        ),
        min_size=2,
        max_size=5,
        unique=True,
    ),
    st.sampled_from("_-. "),
)
def test_names_pair_only_with_themselves(names, gap):
    counts = [f"GSM1{at}_{name}" for at, name in enumerate(names)]
    spatial = [f"GSM2{at}_{name}".replace("_", gap).lower() for at, name in enumerate(names)]
    assert [partner(name, counts, spatial) for name in counts] == spatial
    assert partner(counts[0], counts[:1], spatial[1:]) is None


@pytest.mark.parametrize(
    "name", ["run.zip/", "run.tar/./", "run.tar.gz/run/outs/", "run.zip/a/run/"]
)
def test_an_archive_opens_as_its_folder(sources, lay_out, tmp_path, scratch, name):
    archive = name.split("/")[0]
    extras = {f"{archive}/__MACOSX/run/{H5}.h5": b"", f"{name}._{H5}.h5": b"", f"{name}a.bam": b"1"}
    write_tree(tmp_path, lay_out(OWN, names=["A1"], under=name) | extras)
    seen = set()
    progress = Progress(lambda _: seen.update(file.name for file in scratch.glob("*/*/*/*")))
    adata = read_section(tmp_path / archive, progress=progress)
    assert_is(adata, sources["A1"])
    assert section_info(adata).name == "run"
    assert seen == set(adata.uns["pathlens"]["input_checksums"]) and len(seen) == 5
    assert get_reader(str(tmp_path / archive))


def test_only_the_chosen_samples_archive_is_opened(sources, lay_out, tmp_path):
    write_tree(tmp_path, lay_out(LAYOUTS[3]))
    (tmp_path / "GSM1_A1_spatial.tar.gz").write_bytes(b"broken")
    assert_is(read_section(tmp_path, sample="GSM2_A11"), sources["A11"])
    with pytest.raises(PathlensError, match=r"GSM1_A1_spatial\.tar\.gz cannot be read"):
        read_section(tmp_path, sample="GSM1_A1")


def test_h5ad_files_and_stores_in_an_archive(sources, tmp_path):
    for name, source in sources.items():
        source.write_h5ad(tmp_path / f"{name}.h5ad")
    write_tree(tmp_path, {f"all.zip/all/{k}": v for k, v in contents(tmp_path).items()})
    assert_is(read_section(tmp_path / "all.zip", sample="A11"), sources["A11"])
    packed = gzip.compress((tmp_path / "A1.h5ad").read_bytes())
    write_tree(tmp_path, {"GSM1.h5ad.gz": packed, "GSE1_RAW.tar/GSM1.h5ad.gz": packed})
    for name in ("GSM1.h5ad.gz", "GSE1_RAW.tar"):
        assert_is(read_section(tmp_path / name), sources["A1"])
    write_tree(tmp_path, {"a/x/.zgroup": b"{}", "b.zarr.zip/zarr.json": b"{}", "c/y.zarr/0": b""})
    for path, store in (("a", "a/x"), ("a/x", "a/x"), ("c", "c/y.zarr"), ("b.zarr.zip",) * 2):
        found = find_sample(tmp_path / path, None)
        assert (found.kind, found.counts) == ("h5ad", tmp_path / store)
    store = {".zgroup": b"{}", "X/.zarray": b"{}", "X/0": b"1"}
    for under in ("d.zarr.zip/", "e.tar.gz/d.zarr/"):
        write_tree(tmp_path, {under + name: data for name, data in store.items()})
        with open_sample(tmp_path / under.split("/")[0], None, Progress()) as found:
            assert (found.name, found.counts.name, contents(found.counts)) == ("d", "d.zarr", store)


@pytest.mark.parametrize("under", ["", "her2.zip/"])
def test_legacy_tables_in_sibling_folders(tmp_path, under):
    source = sections.legacy_st(12, 12, 12, microns_per_pixel=1)
    files = contents(sections.write_legacy(source, tmp_path / "own", image=True))
    files = {
        "count-matrices/A1.tsv.gz": gzip.compress(files["A1.tsv"].decode().encode("utf-16")),
        "spot-selections/A1_selection.tsv": files["A1_selection.tsv"],
        "images/HE/A1.jpg": files["A1_HE.jpg"],
    }
    folder = write_tree(tmp_path / "her2", {under + name: data for name, data in files.items()})
    adata = read_section(folder / (under or "count-matrices/A1.tsv.gz"))
    np.testing.assert_allclose(adata.obsm["spatial"], source.obsm["spatial"])
    info = section_info(adata)
    assert not info.missing_image
    assert (open_image(adata).scale < 1) == ("reduced copy" in " ".join(info.notes)) == bool(under)


def test_hd_from_10x_takes_its_images_from_the_other_archive(tmp_path):
    files = contents(sections.write_space_ranger(sections.visium_hd(), tmp_path / "own"))
    bins = "X_binned_outputs.tar.gz/binned_outputs/square_008um/"
    moved = {("X_spatial.tar.gz/" if ".png" in k else bins) + k: v for k, v in files.items()}
    folder = write_tree(tmp_path / "downloads", moved)
    for path in (folder, folder / "X_binned_outputs.tar.gz"):
        adata = read_section(path)
        assert (section_info(adata).name, section_info(adata).spot_um) == ("X", 8)
        assert open_image(adata) is not None


def test_links_and_paths_that_lead_out_of_an_archive_are_ignored(sources, written, tmp_path):
    (outside := tmp_path / "tissue_positions.csv").write_text("not the archive's")
    with tarfile.open(archive := tmp_path / "run.tar", "w") as packed:
        files = {f"run/{k}": v for k, v in written["A1", "h5"].items()} | {f"../{H5}.h5": b""}
        files["run/copy"] = files.pop("run/tissue_hires_image.png")
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            packed.addfile(info, io.BytesIO(data))
        for name, target in (
            ("spatial/tissue_positions.csv", outside),
            ("tissue_hires_image.png", "copy"),
        ):
            info = tarfile.TarInfo(f"run/{name}")
            info.type, info.linkname = tarfile.SYMTYPE, str(target)
            packed.addfile(info)
    assert_is(read_section(archive), sources["A1"])
    assert sorted(tmp_path.iterdir()) == [archive, outside]


@pytest.mark.parametrize("name", ["run.zip", "run.tar", "run.tar.gz"])
def test_limits_cancelling_and_a_broken_download(lay_out, tmp_path, monkeypatch, name):
    archive = write_tree(tmp_path, lay_out(OWN, names=["A1"], under=f"{name}/")) / name
    progress = Progress(lambda update: update.stage == "Unpacking" and progress.cancel())
    with pytest.raises(Cancelled):
        read_section(archive, progress=progress)
    for limit in ("MAX_UNPACKED_GB", "MAX_ARCHIVE_FILES"):
        with monkeypatch.context() as patch, pytest.raises(PathlensError, match="the limit"):
            patch.setattr(limits, limit, 0)
            read_section(archive)
    archive.write_bytes(archive.read_bytes()[:1000])
    assert looks_like_section(archive) == (name != "run.zip")
    with pytest.raises(PathlensError, match=f"{name} cannot be read as an archive"):
        read_section(archive)


def test_the_readers_check_declines_other_archives_and_looks_only_so_far(tmp_path, monkeypatch):
    write_tree(tmp_path, {"a.zip/1.png": b"", "a.zip/b.csv": b"a,b", "b.tar.gz/a": bytes(999)})
    assert not any(map(looks_like_section, [tmp_path, *tmp_path.iterdir()]))
    monkeypatch.setattr(archives, "_PEEK_BYTES", 500)
    assert list(archives.peek(tmp_path / "b.tar.gz")) == ["a", None]
    with pytest.raises(PathlensError, match="has no counts in it"):
        read_section(tmp_path / "b.tar.gz")


@pytest.mark.parametrize("under", ["cohort/", "cohort/GSE1_RAW.tar/", "all.zip/all/"])
@pytest.mark.parametrize("layout", [LAYOUTS[at] for at in (0, 3, 5, 6, 8, 10)])
def test_a_batch_has_each_sample_once(lay_out, tmp_path, layout, under):
    write_tree(tmp_path, lay_out(layout, "mtx", under=under))
    tasks = tasks_for(tmp_path / under.split("/")[0], tmp_path / "out", Plan())
    found = [find_sample(task.row.path, task.row.sample) for task in tasks]
    assert sorted(one.name.split("_")[-1] for one in found if one.positions) == ["A1", "A11"]
    assert len(tasks) == 2


def test_a_batch_takes_one_of_a_samples_matrices(lay_out, tmp_path):
    files = lay_out(LAYOUTS[4], names=["A1"]) | lay_out(LAYOUTS[5], "mtx", names=["A1"])
    write_tree(tmp_path / "in", files | {"A1_raw_feature_bc_matrix.h5": b""})
    (task,) = tasks_for(tmp_path / "in", tmp_path / "out", Plan())
    assert task.row.name == f"A1_{H5}"


def test_a_batch_notices_a_changed_archive_or_store(lay_out, tmp_path):
    files = lay_out(LAYOUTS[4], names=["A1"]) | lay_out(OWN, names=["A11"], under="B.zip/")
    folder = write_tree(tmp_path / "in", files | {"C.zarr/X/0": b"", "D.zip": b"broken"})

    def recipes():
        return [task.recipe for task in tasks_for(folder, tmp_path / "out", Plan())]

    before = recipes()
    for name in ("A1_spatial.zip", "B.zip", "C.zarr/X/0", "D.zip"):
        with (folder / name).open("ab") as file:
            file.write(b" ")
    assert [one == other for one, other in zip(before, recipes(), strict=True)] == [False] * 4


def test_a_batchs_summary_names_nothing_inside_an_archive(lay_out, tmp_path):
    files = lay_out(("{f}_Smith{s}.{e}", "{f}_Smith{s}.{e}"), under="Jones.tar/")
    write_tree(tmp_path, files | {"Jones.tar/tissue_positions_SmithA1.csv": b"a"})
    (table := tmp_path / "cohort.csv").write_text(
        "name,path,sample\na,Jones.tar,\nb,Jones.tar,SmithA1\nc,Jones.tar,Smith\n"
    )
    tasks, outcomes = tasks_for(table, tmp_path / "out", Plan()), []
    for task in tasks:
        with pytest.raises(PathlensError, match="Smith") as caught:
            read_section(task.row.path, sample=task.row.sample)
        outcomes.append(Outcome(task.row.name, task.output, State.FAILED, str(caught.value)))
    for outcome in redacted(outcomes, tasks, Plan(), table):
        assert "Smith" not in outcome.message and "Jones" not in outcome.message


def test_geo_with_the_samples_name_last(data):
    adata = read_section(data / "outside" / "geo_sample_last")
    assert (adata.shape, adata.X.sum()) == ((400, 900), 2_047_602)
    assert list(adata["AAACGAGACGGTTGAT-1"].obsm["spatial"][0]) == [14294, 12368]
    assert section_info(adata).microns_per_pixel == pytest.approx(0.366, abs=0.001)
    assert open_image(adata) is not None
