import gzip
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathlens.io import bulk_expression
from pathlens.io.bulk_expression import read_expression
from pathlens.io.sample_labels import PDAC, read_sample_labels, two_classes
from pathlens.pathways.genes import gene_index
from pathlens.utils.errors import PathlensError

CLEAN = "gene,a,b\nKRT17,1.5,20\nTFF1,0,4.25\nSEPTIN2,7,8\n"
WANTED = pd.DataFrame([[1.5, 0, 7], [20, 4.25, 8]], ["a", "b"], ["KRT17", "TFF1", "SEPTIN2"])


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def same(found, wanted=WANTED):
    pd.testing.assert_frame_equal(found, wanted.astype(float), check_names=False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "sample,KRT17,TFF1,SEPTIN2\na,1.5,0,7\nb,20,4.25,8\n",
        ",sample,type,KRT17,TFF1,SEPTIN2\n1,a,PDX,1.5,0,7\n2,b,PDX,20,4.25,8\n",
        "\ufeffMy cohort;;\r\n;;\r\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;\n",
        CLEAN.replace(",", "\t").replace(".", ","),
        '"a" "b"\n"KRT17" 1.5 20\n"TFF1" 0 4.25\n"SEPT2" 7 8\n',
        CLEAN.replace("SEPTIN2", "2-Sep").replace("KRT17", " krt17 "),
        "id,a,b\nKRT17|3872,1.5,20\n?|7031,0,4.25\nSEPT2|4735,7,8\n",
        "id,a,b\n3872,1.5,20\n7031,0,4.25\n4735,7,8\n__no_feature,9,9\n",
        "Gene,a,b\nKrt17,1.5,20\nTff1,0,4.25\nSeptin2,7,8\n",
        "#1.2\n3\t2\nName\tDescription\ta\tb\nENSG00000128422.17\tx\t1.5\t20\n"
        "ENSG00000160182.3\ty\t0\t4.25\nENSG00000168385.18\tz\t7\t8\n",
        "Hugo_Symbol,Entrez_Gene_Id,a,b\nKRT17,3872,1.5,20\nTFF1,7031,0,4.25\nSEPT2,4735,7,8\n",
        "a,b,gene\n1.5,20,KRT17\n0,4.25,TFF1\n7,8,SEPTIN2\n8.5,32.25,Total\n",
        "".join(f",,{line}\n" for line in CLEAN.splitlines()),
        "\ufeff\n\nMy cohort\r\n\r\n" + CLEAN.replace("\n", "\r\n") + ",,\n",
        CLEAN.replace("b\n", "b\nEMPTY,NA,NA\n", 1),
        CLEAN.replace("\n", ",\n").replace("b,", "b", 1),
        CLEAN + "# TFF2,1,2\n",
        CLEAN + "KRT17,0.5,1\nEMPTY,NA,\n",
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(saved, text):
    same(read_expression(saved(text)))


def test_gzip_excel_and_data_frames(saved, tmp_path):
    same(read_expression(saved(gzip.compress(CLEAN.encode()), "table.csv.gz")))
    WANTED.T.rename({"SEPTIN2": datetime(2024, 9, 2)}).to_excel(tmp_path / "table.xlsx")
    same(read_expression(tmp_path / "table.xlsx"))
    same(read_expression(WANTED))
    same(read_expression(WANTED.T))


@given(
    st.integers(0, 99),
    st.sampled_from(",;\t"),
    st.booleans(),
    st.sampled_from([["x"], ["1", "2", "9", "10"], ["S1", "C3", "P2"], ["Sample A", "ID B"]]),
)
def test_any_values_come_back(tmp_path_factory, seed, separator, turned, samples):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(0, 50, (len(samples), 3)).round(2), samples, WANTED.columns)
    table.iloc[1:, 1] = np.nan
    path = tmp_path_factory.mktemp("bulk") / "table.txt"
    decimal = "," if separator == ";" else "."
    (table.T if turned else table).to_csv(path, sep=separator, decimal=decimal, na_rep="NA")
    same(read_expression(path), table)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not an expression table"),
        ("KRT17,1,2\nTFF1,3,4\nTFF2,3,4\n", "not an expression table"),
        (CLEAN.replace("4.25", "high"), "Line 3 .* has high"),
        (CLEAN + "TFF2,3", "Line 5 .* cut short"),
        (CLEAN.replace("a,b", "a,a"), "two samples called a"),
        ("gene\ta\tb\nKRT17\t1,234\t20\nTFF1\t0\t4\n", "decimal or a number of thousands"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(PathlensError, match=cause):
        read_expression(saved(text))


def test_a_table_with_every_gene_as_a_column(saved):
    """Under any other separator, such a row is one cell that is too long for the csv module."""
    wide = pd.DataFrame(1.5, WANTED.index, sorted(gene_index("human").symbols)[:25_000])
    assert read_expression(saved(wide.to_csv())).shape == wide.shape


def test_a_table_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(bulk_expression, "MAX_VALUES", 5)
    with pytest.raises(PathlensError, match="past the limit"):
        read_expression(saved(CLEAN))


@pytest.mark.parametrize(
    ("words", "first", "names"),
    [
        (["Classical", " BASAL ", "basal_like", "NA"], [0, 1, 1, None], PDAC),
        (["progenitor", "squamous", "hybrid", None], [0, 1, None, None], PDAC),
        (["non-basal", "Basal-like-A"], [0, 1], PDAC),
        (["Tumour", "NA", ""], [0, 1, None], ("NA", "Tumour")),
        (["Tumour", "NA", "Normal"], [0, None, 1], ("Normal", "Tumour")),
        ([0, 1, 0], [0, 1, 0], ("1", "0")),
        (["ER-", "ER+", "er-"], [0, 1, 0], ("ER+", "ER-")),
    ],
)
def test_label_text_becomes_two_classes(words, first, names):
    found = two_classes(pd.Series(words))
    np.testing.assert_array_equal(found[0], np.array(first, float))
    assert found[1] == names


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("sample,label\nT-2,classical\nT-1,basal\nT-9,ADEX\n", ["T-1", "T-2", "T-3"]),
        ("Tumour;Subtype;Age\nt_1;Basal;5\nt 2;Classical;6\n", ["T.1", "T.2"]),
        ("id,run,call\n2,1a,basal\n1,2b,classical\n", ["X1a", "X2b"]),
        ("sample,x\n1-11,basal\n11-1,classical\n", ["1-11", "11-1"]),
        (
            "patient,moffitt\nTCGA-AA-0001,basal\nTCGA-AA-0002,classical\n",
            ["TCGA-AA-0001-01A", "TCGA.AA.0002.01A.11R", "TCGA-AA-0002-11A"],  # the last is normal
        ),
    ],
)
def test_labels_find_their_samples(saved, text, samples):
    found = read_sample_labels(saved(text), pd.Index(samples))
    assert found.first.to_dict() == {samples[0]: True, samples[1]: False}


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("sample,label\nx,basal\ny,classical\n", None, "names none"),
        ("sample,label\na,basal\nb,classical\na,classical\n", None, "gives a two labels"),
        ("sample,label\na,basal\nb,clasical\nc,classical\n", None, "has 3: basal, clasical"),
        ("sample,label\na,basal\nb,basal\n", None, "has 1"),
        ("sample,label\na,basal\nb,NA\n", None, "has 1"),
        ("sample,sex,site\na,f,head\nb,m,tail\n", None, "Choose from: sex, site"),
        ("sample,label\na,basal\nb,classical\n", "grade", "no column grade"),
        ("a,basal\nb,classical\nc,basal\n", None, "no header"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(saved, text, column, cause):
    with pytest.raises(PathlensError, match=cause):
        read_sample_labels(saved(text), pd.Index(["a", "b", "c"]), column)
