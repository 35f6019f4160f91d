import pandas as pd
import pytest

from pathlens.io.labels import read_labels
from pathlens.utils.errors import PathlensError

SPOTS = pd.Index(["AAAC-1", "AAAG-1", "AAAT-1"])


def read(folder, text, column=None):
    (folder / "labels.csv").write_text(text, "utf-8")
    labels = read_labels(folder / "labels.csv", SPOTS, column)
    return labels.astype(object).where(labels.notna(), None).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Barcode,Mine\nAAAT-1,b\nAAAC-1,=1+1\nAAAG-1,\n",
        "My labels\n\nBARCODE;Mine\nAAAC;'=1+1\nAAAT;b\nCCCC;c\nAAAG;unlabelled\n",
        ",x,y,empty,Mine\nAAAC-1,1,2,,=1+1\nAAAT-1,3,4,,b\nAAAT-1,3,4,,b\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == ["=1+1", None, "b"]


def test_a_label_is_one_class_in_any_case(tmp_path):
    text = "barcode,A\nAAAC-1,IN  SITU\nAAAG-1,In situ\nAAAT-1,In situ\n"
    assert read(tmp_path, text) == ["In situ"] * 3
    assert read(tmp_path, "barcode,A\nAAAC-1,In\xa0situ\n")[0] == "In situ"
    text = "barcode,A\nAAAC-1,Ne\u0301crose\nAAAG-1,Nécrose\nAAAT-1,Nécrose\n"
    assert read(tmp_path, text) == ["Nécrose"] * 3


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Barcode,A\nAAAC-1,NA\nAAAG-1,Tumour\nAAAT-1,\n", ["NA", "Tumour", None]),
        ('"","A"\n"AAAC-1","NA"\n"AAAG-1","Tumour"\n', ["NA", "Tumour", None]),
        ('"","A"\n"AAAC-1",NA\n"AAAG-1","Tumour"\n', [None, "Tumour", None]),
        ("barcode,sample,A\nAAAC-1,S1,Total\nAAAG-1,S1,b\nTotal,,2\n", ["Total", "b", None]),
    ],
)
def test_what_is_a_class(tmp_path, text, labels):
    assert read(tmp_path, text) == labels


def test_a_column_is_chosen_by_name(tmp_path):
    assert read(tmp_path, "barcode,A,B\nAAAC-1,a,b\n", "b") == ["b", None, None]


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("barcode,A\nAAAC-1,a\n", "B", "Choose from: A"),
        ("barcode,A\nAAAC-1,a\nAAAC-2,b\n", None, "two labels"),
        ("barcode,A\nAAAC-1,\nAAAC-2,b\n", None, "two labels"),
        ("barcode,A\nCCCC-1,a\n", None, "none of this section's spots"),
        ("barcode,A\n,a\n,b\n", None, "barcode column .* is empty"),
        ("barcode,x,y\nAAAC-1,1,2\n", None, "no labels"),
    ],
)
def test_refusals(tmp_path, text, column, words):
    with pytest.raises(PathlensError, match=words):
        read(tmp_path, text, column)
