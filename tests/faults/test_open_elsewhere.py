"""A file that another program holds is neither damaged nor on a full disk."""

import errno
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from made_up import sections

import pathlens
from pathlens.io import check_output
from pathlens.utils.atomic import atomic_directory, check_free
from pathlens.utils.errors import PathlensError, explain
from pathlens.utils.files import translate_read_errors
from pathlens.utils.tables import write_table

OPEN = "open in another program"


def on_windows(winerror):
    """Python's `open` gives no code of Windows' own, and `os.replace` gives 5 or 32."""
    error = PermissionError(errno.EACCES, "Permission denied")
    error.winerror = winerror
    return error


def refuse(monkeypatch, method, error, name=""):
    real = getattr(Path, method)

    def refusing(path, *arguments, **options):
        if path.name.endswith(name):
            raise error
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, method, refusing)


@contextmanager
def locked(path):
    """As HDF5 locks a file that it has open for writing."""
    fcntl = pytest.importorskip("fcntl")
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def test_a_locked_hdf5_file(tmp_path):
    adata = sections.visium(image=False)
    pathlens.write_result(adata, result := tmp_path / "a.h5ad")
    folder = sections.write_space_ranger(adata, tmp_path / "outs")
    for path in (result, folder / "filtered_feature_bc_matrix.h5"):
        with locked(path), pytest.raises(PathlensError, match=f"{path.name} .*{OPEN}"):
            pathlens.read_section(path)
    with locked(result):
        check_output(result, True, [result])  # it is still a result, and not someone's own data


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        *((on_windows(code), OPEN) for code in (None, 32, 33)),
        (OSError(0, "Unable to open file (unable to lock file, Win32 GetLastError() = 33)"), OPEN),
        (OSError(errno.ENOLCK, "Unable to open file (unable to lock file)"), "cannot lock files"),
        (PermissionError(errno.EACCES, "Permission denied"), "permissions"),
    ],
)
def test_a_refused_read_names_its_cause(error, cause):
    with pytest.raises(PathlensError, match=cause), translate_read_errors(Path("a"), "a table"):
        raise error
    assert cause in explain(error)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        *((on_windows(code), OPEN) for code in (5, 32)),
        (OSError(errno.EBUSY, ""), OPEN),
        (OSError(errno.EACCES, ""), "lack permission"),
        (OSError(errno.EROFS, ""), "disk is read-only"),
        (OSError(errno.EIO, ""), "disk is connected"),
    ],
)
def test_a_refused_write_names_its_cause(tmp_path, monkeypatch, error, cause):
    (path := tmp_path / "a.csv").write_text("earlier")
    refuse(monkeypatch, "replace", error)
    with pytest.raises(PathlensError, match=cause) as caught:
        write_table(pd.DataFrame({"a": [1]}), path)
    assert "space" not in str(caught.value)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


def test_a_read_only_disk_is_named_before_any_work(tmp_path, monkeypatch):
    refuse(monkeypatch, "touch", OSError(errno.EROFS, ""))
    with pytest.raises(PathlensError, match="disk is read-only"):
        check_free(tmp_path / "a.csv", False)


def test_one_table_in_excel_keeps_its_whole_folder_as_it_was(tmp_path, monkeypatch):
    names = ["a.csv", "b.csv"]
    for name in names:
        (tmp_path / name).write_text("earlier")
    refuse(monkeypatch, "open", on_windows(None), "b.csv")
    with pytest.raises(PathlensError, match=f"b.csv .*{OPEN}"):
        check_free(tmp_path / "b.csv", True)
    with (
        pytest.raises(PathlensError, match=f"b.csv .*{OPEN}"),
        atomic_directory(tmp_path, names) as scratch,
    ):
        (scratch / "a.csv").write_text("later")
    assert (tmp_path / "a.csv").read_text() == "earlier"
