"""Expression as cBioPortal, the GDC, GEO and the usual pipelines leave it."""

import gzip

import pandas as pd
import pytest
from made_up.gdc import star_counts

from pathlens import label_cohort, read_expression
from pathlens.io.sample_labels import read_sample_labels
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress

WANTED = {"KRT17": [15, 20], "TFF1": [0, 4], "SEPTIN2": [7, 8]}
IDS = {"KRT17": 3872, "TFF1": 7031, "SEPTIN2": 4735}
EXONS = ";".join(map(str, range(100, 130)))


def rows(form):
    lines = (form.format(gene=gene, id=IDS[gene], a=a, b=b) for gene, (a, b) in WANTED.items())
    return "".join(f"{line}\n" for line in lines)


def save(path, text):
    """Spaces become tabs, and tildes spaces."""
    content = text.replace(" ", "\t").replace("~", " ").encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def series(table):
    return (
        '!Series_title "A~5"~cohort"\n'
        + '!Series_summary "Of~1,~2,~3"\n' * 60
        + '\n!Sample_title "T1" "T2"\n!Sample_geo_accession "GSM1" "GSM2"\n'
        '!Sample_characteristics_ch1 "age:~61" "subtype:~Classical"\n'
        '!Sample_characteristics_ch1 "subtype:~Basal" ""\n!Sample_platform_id "GPL5" "GPL5"\n'
        '!Sample_data_row_count 3 3\n!series_matrix_table_begin\n"ID_REF" "GSM1" "GSM2"\n'
        f"{table}!series_matrix_table_end\n"
    )


@pytest.mark.parametrize("name", ["data_mrna_seq_v2_rsem.txt", "with_zeros.txt"])
def test_cbioportal(data, name):
    table = read_expression(data / "outside" / "cbioportal" / name)
    assert (len(table), table.index[0], table["NRG1"].iloc[0]) == (30, "TCGA-2L-AAQE", 3.7)
    assert table.iloc[0, :2].tolist() == [0.37, 40.22]  # the genes without a symbol


def test_one_case_from_the_gdc(data):
    (path,) = (data / "outside" / "gdc_star_one_sample").iterdir()
    notes = []
    labels = label_cohort(path, progress=Progress(lambda update: notes.append(update.note)))
    assert labels["sample"].tolist() == ["case"]
    assert "tpm_unstranded was read" in "".join(filter(None, notes))


@pytest.mark.parametrize(
    "text",
    [
        "Hugo_Symbol Entrez_Gene_Id a b\n" + rows(" {id} {a} {b}"),
        "Hugo_Symbol Entrez_Gene_Id a b\nNA 3872 15 20\nTFF1  0 4\nSEPT2 4735 7 8\n",
        "Hugo_Symbol Entrez_Gene_Id a b\n"
        + " 1 NA NA\n" * 3
        + rows("{gene} {id} {a} {b}").replace("KRT17", ""),
        '#~Program:featureCounts~v2;~Command:"featureCounts"~"-a"\n'
        "Geneid Chr Start End Strand Length a b\n"
        + rows(f"{{id}} 1;1 {EXONS} {EXONS} +;+ 7157 {{a}} {{b}}"),
        "gene_id a b gene_name gene_chr gene_start gene_end gene_length gene_biotype\n"
        + rows("x{id} {a} {b} {gene} 1 5 9 4 protein_coding"),
        "gene a_count b_count a_FPKM b_FPKM\n" + rows("{gene} 1 2 {a} {b}"),
        "gene TPM.a TPM.b raw_counts.a raw_counts.b\n" + rows("{gene} {a} {b} 1 2"),
        "gene baseMean log2FoldChange stat pvalue padj a b\n" + rows("{gene} 1 2 3 1 NA {a} {b}"),
        "ID_REF a Detection~Pval b Detection~Pval\n" + rows("{gene} {a} 0.1 {b} 0.2"),
        "gene a b Mean Grand~Total\n" + rows("{gene} {a} {b} 1 2") + "Total: 22 32 3 6\n",
        "sample KRT17 TFF1 SEPTIN2\na 15 0 7\nb 20 4 8\nTOTAL~(n=2) 35 4 15\n",
    ],
)
def test_only_samples_are_samples(tmp_path, text):
    table = read_expression(save(tmp_path / "table.txt", text))
    assert table.index.tolist() == ["a", "b"] and table.to_dict("list") == WANTED


def test_samples_that_only_sound_like_something_else(tmp_path):
    names = ["SUM149", "Total_RNA_1", "B", "T", "a_count", "b_count"]
    path = save(tmp_path / "a.txt", f"gene {' '.join(names)}\n" + rows("{gene}" + " {a}" * 6))
    assert read_expression(path).index.tolist() == names


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("S1.txt.gz", rows("{gene} {a}") + "__no_feature 9\n"),
        ("S1_ReadsPerGene.out.tab", "N_unmapped 9 9 9\n" + rows("{gene} {a} 1 2")),
        (
            "S1.genes.results",
            "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n"
            + rows("{gene} t1,t2 9.5 8.5 1 {a} 2"),
        ),
        (
            "S1/quant.genes.sf",
            "Name Length EffectiveLength TPM NumReads\n" + rows("{gene} 9 8 {a} 1"),
        ),
        (
            "S1.txt",
            "Geneid Chr Start End Strand Length S1\n"
            + rows(f"{{gene}} 1;1 {EXONS} {EXONS} +;+ 9 {{a}}"),
        ),
    ],
)
def test_a_file_of_one_sample(tmp_path, name, text):
    table = read_expression(save(tmp_path / name, text))
    assert table.to_dict("index") == {"S1": {gene: a for gene, (a, _) in WANTED.items()}}


def test_a_download_from_the_gdc(tmp_path):
    name = "{}.rna_seq.augmented_star_gene_counts.tsv".format
    for at, case in enumerate("ab"):
        save(tmp_path / f"id{at}" / "annotations.txt", "id category\nx Notification\n")
        tpm = pd.DataFrame(WANTED).iloc[at]
        (tmp_path / f"id{at}" / name(case)).write_bytes(star_counts(tpm))
    save(tmp_path / "MANIFEST.txt", "id filename md5 size\n")
    assert read_expression(tmp_path).index.tolist() == ["a", "b"]
    sheet = f"File~ID File~Name Sample~ID\nid0 {name('a')} P1-01A\nid1 {name('b')} P2-01A\n"
    save(tmp_path / "gdc_sample_sheet.2024-01-01.tsv", sheet)
    table = read_expression(tmp_path)
    assert table.index.tolist() == ["P1-01A", "P2-01A"]
    assert table[list(WANTED)].to_dict("list") == WANTED


def test_a_folder_from_geo(tmp_path):
    with pytest.raises(PathlensError, match="holds no expression tables"):
        read_expression(tmp_path)
    save(tmp_path / "GSM1_T1.txt.gz", rows("{gene} {a}"))
    save(tmp_path / "GSM2_T2.txt.gz", rows("{gene} {b}"))
    table = read_expression(tmp_path)
    assert table.index.tolist() == ["GSM1", "GSM2"] and table.to_dict("list") == WANTED
    for header, cause in (("count tpm", "different measures"), ("a b", "not one sample's")):
        save(tmp_path / "GSM3.txt", f"gene {header}\n" + rows("{gene} {a} {b}"))
        with pytest.raises(PathlensError, match=cause):
            read_expression(tmp_path)


def test_a_series_matrix_gives_values_and_labels(tmp_path):
    path = save(tmp_path / "GSE1_series_matrix.txt.gz", series(rows('"{gene}" {a} {b}')))
    table = read_expression(path)
    assert table.to_dict("list") == WANTED
    assert read_sample_labels(path, table.index).first.to_dict() == {"GSM1": True, "GSM2": False}
    assert read_sample_labels(path, pd.Index(["T2", "T1"])).first.tolist() == [False, True]
    with pytest.raises(PathlensError, match="supplementary files"):
        read_expression(save(path, series("")))


@pytest.mark.parametrize(
    ("probe", "column", "gene"),
    [("{id}_s_at", "Gene~symbol", "{gene}"), ("9{id}9", "gene_assignment", "NM_1~//~{gene}~//~x")],
)
def test_probes_need_their_platform(tmp_path, probe, column, gene):
    path = save(tmp_path / "GSE1.txt", series(rows(probe + " {a} {b}") + "7157 1 1\n"))
    save(tmp_path / "GPL57.txt", "ID symbol\n7157 KRT5\n")
    with pytest.raises(PathlensError, match=r"names probes.* GPL5 "):
        read_expression(path)
    top = f"^Annotation\n!Annotation_date =~x\n#ID~=~ID\n!platform_table_begin\nID {column}\n"
    save(tmp_path / "GPL5.annot.gz", top + rows(f"{probe} {gene}") + "7157 ---\n")
    assert read_expression(path).to_dict("list") == WANTED


def test_labels_from_cbioportal_and_for_featurecounts(tmp_path):
    path = save(
        tmp_path / "data_clinical_sample.txt",
        "#Sample~Identifier Kind Age\n#About About About\n#STRING STRING NUMBER\n#1 1 1\n"
        "SAMPLE_ID MOFFITT AGE\nS1 Basal 5\nS2 Classical 6\n",
    )
    for samples in (["x/S1.sorted.bam", "x/S2.bam"], [f"S{n}/Aligned.out.bam" for n in "12"]):
        labels = read_sample_labels(path, pd.Index(samples)).first
        assert (labels.name, labels.tolist()) == ("MOFFITT", [True, False])
