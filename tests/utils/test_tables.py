import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathlens.io.bulk_expression import read_expression
from pathlens.io.count_matrices import read_matrix
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import read_text
from pathlens.utils.tables import MatrixTable, matrix, read_table

COLUMNS = {"gene": ("symbol",), "score": ("log fold",)}
EXPECTED = {"gene": ["NA", "007", "TP53"], "score": [1.5, -2.0, 0.25]}


def read(tmp_path, text, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, COLUMNS, numeric=["score"], **options)


@pytest.mark.parametrize(
    "text",
    [
        "gene,score\nNA,1.5\n007,-2\nTP53,0.25\n",
        "\ufeffGENE;Score\r\nNA;1,5\r\n007;-2\r\nTP53;0,25\r\n",
        "My genes, by score\n\n Log_Fold \t Symbol \n1.5\t NA\n\t\n-2\t007\n0.25\tTP53 \n\n",
        '"","gene","score",\n1,"NA","1.5",\n2,"007",-2,\n3,TP53,2.5e-1,',
        "gene,score\nNA,1.5\n007,-2\nTP53,0.25\nTotal,-0.25\nMean:,#DIV/0!\n",
        "gene   score\rNA  1.5\r007 -2\rgene score\rTP53 0.25",
    ],
)
def test_every_way_of_saving_reads_the_same(tmp_path, text):
    assert read(tmp_path, text).to_dict("list") == EXPECTED


def test_gzip_and_a_later_excel_sheet(tmp_path):
    table = pd.DataFrame(EXPECTED)
    packed = gzip.compress(table.to_csv(index=False).encode())
    assert read(tmp_path, packed, "table.csv.gz").to_dict("list") == EXPECTED
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["scores"]}).to_excel(book, sheet_name="notes")
        table.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    found = read_table(tmp_path / "book.xlsx", COLUMNS, numeric=["score"])
    assert found.to_dict("list") == EXPECTED
    assert list(found.index) == [4, 5, 6]


def test_missing_header_and_optional_column(tmp_path):
    assert read(tmp_path, "NA,1.5\n007,-2\nTP53,0.25", headerless=True).to_dict("list") == EXPECTED
    assert list(read(tmp_path, "gene\nA\n", optional=["score"])) == ["gene"]


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "t.csv").write_text("A,?,1,2\nB,1,2,3\n")
    columns = {**COLUMNS, "depth": (), "size": ()}
    with pytest.raises(PathlensError, match=r"Line 1 .* has \? under score"):
        read_table(tmp_path / "t.csv", columns, numeric=list(columns)[1:], headerless=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("gene,score\n", "no rows"),
        ("name,value\nA,1\n", "gene or symbol; score or log fold"),
        ("gene,score\nA,1\nB,high\n", "Line 3 .* has high under score"),
        ("gene,score\nA,1\nB\n", "Line 3 .* has nothing under score"),
        ("gene,score\nA,1,5\n", "Line 2 .* more cells"),
        ("gene;score\nA;1,234\nB;2\n", "Line 2 .* decimal or a number of thousands"),
        ("gene,score,score\nA,1,2\n", "two columns called score"),
        ("gene,score\n腫瘍、,1\n".encode("shift-jis"), "not text in .* 'CSV UTF-8'"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, message):
    with pytest.raises(PathlensError, match=message):
        read(tmp_path, text)


@given(
    st.lists(st.text('abNA ,;"é1', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_text_comes_back(tmp_path_factory, genes, separator):
    table = pd.DataFrame({"gene": genes, "score": 0.5})
    found = read(tmp_path_factory.mktemp("t"), table.to_csv(index=False, sep=separator))
    assert found.to_dict("list") == table.to_dict("list")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize("word", ["Tumör", "É", "€", "5\xa0µm", "½", "“Côlon”"])
def test_excels_encodings_read_the_same(tmp_path, encoding, rows, word):
    text = "gene\tscore\r\n" + f"{word}\t1\r\n" * rows
    assert read(tmp_path, text.encode(encoding))["gene"].tolist() == [word] * rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_large_file(tmp_path, encoding):
    text = "TP53\t1.25\n" * 1_100_000 + "Zoë\t1\n"
    (tmp_path / "a.tsv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.tsv")[-20:] == text[-20:]


@pytest.mark.parametrize("odd", ["c,4,5", '"c",4, 5', "\n,,\nc,4,5", "# note\nid,x,y\nc,4,5,"])
def test_a_matrix_is_whole_wherever_the_quick_parser_gives_up(tmp_path, monkeypatch, odd):
    monkeypatch.setattr(matrix, "_CHUNK_CELLS", 3)
    (path := tmp_path / "a.csv").write_text(f'id,x,y\na,0,1\nb,2,3\n{odd}\n"d,e",6,7\n')
    chunks = MatrixTable(path, ",").chunks([0], "a gene")
    names, values = map(np.vstack, zip(*chunks, strict=True))
    assert names.ravel().tolist() == ["a", "b", "c", "d,e"]
    assert values.ravel().tolist() == list(range(8))


def test_genes_named_by_numbers_can_head_a_table_of_spots(tmp_path):
    (path := tmp_path / "a.csv").write_text("coords,7157,43160\n1x3,0,1\n2x4,2,3\n")
    assert list(read_matrix(path).var_names) == ["7157", "43160"]


def test_bars_in_gene_names_are_no_separator(tmp_path):
    (path := tmp_path / "a.csv").write_text("gene,S1\nTP53|9|1200|x,4\nKRT5|8|900|x,5\n")
    assert read_expression(path).to_dict("list") == {"TP53": [4], "KRT5": [5]}
