import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from made_up.gpus import NO_KERNEL, pretend
from made_up.slide_cohort import MODULE, QUICK, tiles, write_cohort, write_features
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import pathlens
from pathlens.cli import subtype_model  # noqa: F401
from pathlens.cli.app import app
from pathlens.io.cohort_table import read_cohort
from pathlens.plots.colours import Style
from pathlens.plots.subtype_model import draw_latents
from pathlens.subtype.model import SubtypeModel
from pathlens.subtype.predict import predict_subtype
from pathlens.subtype.slide_call import extreme_tiles
from pathlens.subtype.training_slides import train_subtype
from pathlens.utils.errors import Cancelled, PathlensError
from pathlens.utils.progress import Progress

SAVED = Path(__file__).parents[1] / "saved" / "subtype-model-1"


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("ward"))


@pytest.fixture(scope="module")
def model(cohort):
    return train_subtype(
        cohort, cohort.parent / "module", output=cohort.parent / "model", settings=QUICK
    )


@pytest.fixture
def predict(model, tmp_path):
    def predict(features, model=model, **how):
        result = predict_subtype(write_features(tmp_path / "new.h5", features, **how), model)
        return result, result.uns["pathlens"]["subtype"]

    return predict


def test_a_planted_signal_is_learned_and_located(model, predict):
    assert model.card.auroc > 0.98 and model.card.beats_chance
    features, planted = tiles(100, 0.5, 200)
    result, call = predict(features)
    assert call["call"] == "basal-like" and call["low"] < call["probability"] < call["high"]
    assert "AUROC" in call["summary"] and "research use only" in call["summary"]
    assert roc_auc_score(planted, result.obs["basal_probability"].fillna(0)) > 0.95
    first, second = extreme_tiles(result)
    assert planted[first].all() and not planted[second].any()
    assert predict(tiles(101, 0)[0])[1]["call"] == "classical"


def test_the_evaluation_scores_patients_and_is_saved(model, cohort):
    def read(name):
        return pd.read_csv(cohort.parent / "model" / f"{name}.csv")

    scored, metrics = read("predictions"), read("metrics")
    assert (len(scored), model.card.cohort["files"]) == (24, 28)
    assert metrics["n"].tolist() == [24] * 3 + [16] * 3 + [8] * 3
    assert model.card.auroc == pytest.approx(roc_auc_score(scored["label"], scored["margin_graph"]))
    assert {"DeLong", "Cochran's Q", "McNemar"} < set(read("comparisons")["test"])
    with_graph, without = read("latents_vs_graph")["smoothness"]
    assert with_graph > max(0.9, without)


def test_a_saved_model_names_no_patient_file_or_folder(model, cohort):
    files = list((cohort.parent / "model").iterdir())
    assert {"roc.png", "calibration.png", "weights.safetensors"} < {file.name for file in files}
    for file in files:
        assert not any(word in file.read_bytes() for word in (b"Person", b"scan1", b"ward0"))


def test_a_reloaded_model_and_a_repeated_fit_agree(model, cohort, predict, tmp_path, monkeypatch):
    features = tiles(100, 0.3)[0]
    result, call = predict(features)
    pretend(monkeypatch, NO_KERNEL)
    progress = pathlens.Progress((updates := []).append)
    repeated = train_subtype(cohort, cohort.parent / "module", settings=QUICK, progress=progress)
    assert ["The CPU is used" in update.note for update in updates if update.warning] == [True]
    for other in (cohort.parent / "model", repeated):
        assert predict(features, other)[1] == call
    pathlens.write_result(result, tmp_path / "out.h5ad")
    again = pathlens.read_section(tmp_path / "out.h5ad")
    assert list(again.obsm["gene_latents"]) == list(MODULE.genes)
    assert predict_subtype(again, model).uns["pathlens"]["subtype"] == call
    figure = Figure((3, 2))
    draw_latents(figure, Style(), again.obsm["gene_latents"], 0)
    assert set(MODULE.genes) < {text.get_text() for text in figure.texts}


def test_a_model_of_format_1_still_gives_its_answer(predict):
    _, call = predict(tiles(100, 0.5)[0], SAVED)
    assert (call["call"], call["probability"]) == ("basal-like", pytest.approx(0.9920, abs=1e-3))


def test_each_reason_makes_the_call_indeterminate(model, predict):
    features = tiles(100, 0.5)[0]
    rows = [model.card.metrics[0] | {"auroc_low": 0.49}]
    unproven = replace(model, card=replace(model.card, metrics=rows))
    middling = min(
        (predict(tiles(100, share)[0])[1] for share in np.arange(0.1, 0.3, 0.025)),
        key=lambda call: abs(call["probability"] - 0.5),
    )
    strange, unlike = predict(features + 20 * (np.arange(40) % 3 == 0)[:, None])
    assert strange.obs["basal_probability"][::3].isna().all()
    assert not strange.obs["tile_typical"][::3].any()
    for call, words in (
        (predict(features, unproven)[1], "includes chance"),
        (middling, "near the threshold"),
        (unlike, "unlike the training data"),
        (predict(features + 20)[1], "100% of the tiles"),
        (predict(features[:4])[1], "too few tiles"),
    ):
        assert call["call"] == "indeterminate" and words in call["reasons"][0]
        assert words in call["summary"]


def test_a_slide_whose_typical_tiles_all_lean_one_way_gets_no_call(tmp_path, predict):
    model = train_subtype(write_cohort(tmp_path, width=200), MODULE, settings=QUICK)
    features = tiles(100, 0.8, 100, 200)[0]
    assert "unlike" not in " ".join(predict(features, model)[1]["reasons"])
    result, call = predict(features + np.resize([0.45, -0.45], 200), model)
    assert result.obs["tile_typical"].mean() > 0.9
    assert call["call"] == "indeterminate" and "as a whole" in call["summary"]


def test_clam_files_train_and_are_scored_with_or_without_a_pixel_size(tmp_path):
    def write(name, seed, step=256, cells=range(40)):
        with h5py.File(tmp_path / name, "w") as file:
            file["features"] = tiles(seed, 0.4 * (seed % 2))[0]
            file["coords"] = step * np.column_stack(np.divmod(cells, 100))
        return tmp_path / name

    cohort = write_cohort(tmp_path)
    for slide in range(28):
        write(f"scan{slide}.h5", slide)
    write("scan5.h5", 5, cells=np.random.default_rng(0).permutation(10_000)[:40])  # a sample
    model, new = train_subtype(cohort, MODULE, settings=QUICK), write("new.h5", 101)
    for data in (new, pathlens.read_features(new, microns_per_pixel=0.5)):
        assert predict_subtype(data, model).uns["pathlens"]["subtype"]["call"] == "basal-like"
    with pytest.raises(PathlensError, match=r"tile sizes differ.*microns per pixel"):
        predict_subtype(write("new.h5", 101, 512), model)
    assert train_subtype(cohort, MODULE, tile_um=128, settings=QUICK).tile_um == 128


def test_a_cohort_without_signal_makes_no_calls(tmp_path):
    model = train_subtype(write_cohort(tmp_path, share=0), MODULE, settings=QUICK)
    assert "makes no calls" in " ".join(model.card.sentences())


@pytest.mark.parametrize(
    ("how", "words"), [({"encoder": "h-optimus-0"}, "encoders"), ({"tile_um": 256.0}, "tile sizes")]
)
def test_other_features_are_refused(predict, how, words):
    with pytest.raises(PathlensError, match=f"the {words} differ"):
        predict(tiles(0, 0)[0], **how)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("scan3.h5", "lost.h5", "Line 5 .* does not exist"),
        ("scan3.h5", "scan2.h5", "Lines 4 and 5"),
        ("scan3.h5", "copy.h5", "copy of scan2.h5"),
        ("scan3.h5", "other.h5", "Line 5 .* encoders differ"),
        ("scan3.h5", "cut.h5", "Line 5 .* cut.h5"),
        ("scan3.h5", "scan3.pt", "Line 5 .* PyTorch file"),
        ("scan27.h5,Person-3,basal-like,low", "Notes,28,,", "Notes, .* rows that are no slide"),
        ("scan3.h5", "cohort.csv", "rows of one kind"),
        ("Person-5,", ",", "Line 7 .* no patient"),
        ("Person-5,", "PERSON-6,", "both labels"),
        ("Person-5,basal-like", "Person-5,acinar", "needs two classes"),
        ("basal-like,high", ",high", "4 basal-like patients"),
        ("low", "0.3", "Write high or low"),
        (",label,", ",grade,", "gives no labels"),
    ],
)
def test_a_bad_cohort_is_refused_with_its_cause(cohort, old, new, words):
    shutil.copy(cohort.with_name("scan2.h5"), cohort.with_name("copy.h5"))
    cohort.with_name("cut.h5").write_bytes(cohort.with_name("scan3.h5").read_bytes()[:999])
    cohort.with_name("scan3.pt").touch()
    write_features(cohort.with_name("other.h5"), tiles(99, 0)[0], "virchow2")
    cohort.with_name("bad.csv").write_text(cohort.read_text().replace(old, new))
    with pytest.raises(PathlensError, match=words):
        train_subtype(cohort.with_name("bad.csv"), MODULE, settings=QUICK)


def test_nothing_is_saved_on_cancelling_or_over_a_model(model, cohort, tmp_path):
    progress = Progress(lambda update: update.loss and progress.cancel())
    with pytest.raises(Cancelled):
        train_subtype(cohort, MODULE, output=tmp_path / "new", progress=progress)
    assert not (tmp_path / "new").exists()
    with pytest.raises(PathlensError, match="already holds a model"):
        train_subtype(cohort, MODULE, output=cohort.parent / "model")


def test_the_tiles_held_for_training_are_bounded(cohort, monkeypatch):
    monkeypatch.setattr("pathlens.subtype.training_slides.HELD_VALUES", 28 * 8 * 10)
    assert train_subtype(cohort, MODULE, settings=QUICK).card.cohort["tiles"] == 10


def test_columns_and_small_tables_train_the_same_model(tmp_path):
    lines = ["Slide;Patient;PurIST basal;f_a;f_b"]
    for i in range(20):
        a, b = (f"{value:.4f}" for value in tiles(i, i % 2, 1)[0][0, :2] * (1, 1e4))
        (tmp_path / f"{i}.csv").write_text(f"feature,value\nf_b,{b}\nf_a,{a}")
        lines.append(f"{i}.csv;{i};{i % 2};{a};{b}".replace(a, a.replace(".", ",")))
    (tmp_path / "cohort.csv").write_text("\n".join(lines))
    how = {"label_column": "purist basal", "settings": QUICK}
    columns = train_subtype(tmp_path / "cohort.csv", MODULE, features="F_*", **how)
    assert columns.card == train_subtype(tmp_path / "cohort.csv", MODULE, **how).card
    (tmp_path / "wide.csv").write_text("slide,f_b,f_a\nnew,35000,3.5")
    result = predict_subtype(tmp_path / "wide.csv", columns)
    assert result.uns["pathlens"]["subtype"]["call"] == "basal-like"
    pathlens.write_result(result, tmp_path / "out.h5ad")
    columns.save(tmp_path / "model")
    (tmp_path / "wide.csv").write_text("f_b,f_a\n35000,3.5\n-10000,-1")
    line = [
        "predict",
        tmp_path / "wide.csv",
        "--model",
        tmp_path / "model",
        "-o",
        tmp_path / "o.csv",
    ]
    CliRunner().invoke(app, ["subtype", *map(str, line)], catch_exceptions=False)
    calls = pd.read_csv(tmp_path / "o.csv", index_col="sample")["call"]
    assert calls.to_dict() == {"line 2": "basal-like", "line 3": "classical"}
    with pytest.raises(PathlensError, match="from a table, not from tiles"):
        predict_subtype(write_features(tmp_path / "new.h5", tiles(0, 0, width=2)[0]), columns)


def test_a_cohort_needs_only_paths(tmp_path):
    (tmp_path / "c.csv").write_text("Slide\nscans\\Tumör 1.svs\na/outs\nb/A.svs\n", "utf-8")
    rows = read_cohort(tmp_path / "c.csv").rows
    assert [row.name for row in rows] == ["Tumör 1", "a (line 3)", "A (line 4)"]
    assert rows[0].path == tmp_path / "scans" / "Tumör 1.svs"
    (tmp_path / "c.csv").write_text("My cohort\nfile;MPP\na.jpg;0,25\nb.svs;\n")
    assert [row.microns_per_pixel for row in read_cohort(tmp_path / "c.csv").rows] == [0.25, None]


def test_the_commands_train_and_predict(model, cohort, monkeypatch, tmp_path):
    monkeypatch.setattr("pathlens.subtype.training_slides.SubtypeSettings", lambda: QUICK)
    monkeypatch.chdir(cohort.parent)

    def run(*words):
        return CliRunner().invoke(app, ["subtype", *map(str, words)], catch_exceptions=False).output

    assert "24 held-out patients" in run("train", cohort, "--module", "module", "-o", tmp_path)
    words = run("predict", "scan0.h5", "--model", tmp_path, "-o", tmp_path / "a.h5ad")
    call = predict_subtype("scan0.h5", model).uns["pathlens"]["subtype"]
    assert f"Call: {call['call']}\n{call['summary']}" in words
    assert "basal_probability" in pathlens.read_section(tmp_path / "a.h5ad").obs
    with pytest.raises(PathlensError, match="needs an H&E model"):
        run("predict", "scan0.h5", "-o", tmp_path / "b.h5ad")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub on loopback that has lab/pdac. Yields the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file, there = SAVED / self.path.rpartition("/")[2], self.path.startswith("/lab/pdac/")
            body = file.read_bytes() if there else b""
            self.send_response(200 if there else 404)
            headers = {"X-Repo-Commit": "a" * 40, "ETag": f'"{file.stem}"'}
            for name, value in (headers if there else {"X-Error-Code": "RepoNotFound"}).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield asked
        server.shutdown()


def test_a_hub_id_is_downloaded_and_a_path_is_never_sent(hub, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    for typo in ("modle", "models/modle", "./lab/pdac", "lab/pdac/", "a/b/c", Path("lab/pdac")):
        with pytest.raises(PathlensError, match="is not a saved model"):
            SubtypeModel.load(typo)
    assert not hub
    assert SubtypeModel.load("lab/pdac").card == SubtypeModel.load(SAVED).card
    with pytest.raises(PathlensError, match="not a folder here, and Hugging Face gave no model"):
        SubtypeModel.load("lab/none")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert SubtypeModel.load("lab/pdac").card == SubtypeModel.load(SAVED).card


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 3}, "newer"),
        ({"format": "x"}, "calls subtypes"),
        ({"format_version": 2, "tissue": "some"}, "damaged"),
        ({"genes": []}, "damaged"),
        ({"metrics": []}, "damaged"),
        ({"names": ["one"]}, "damaged"),
        ({"encoder": {"name": "uni"}}, "damaged"),
    ],
)
def test_a_card_that_cannot_be_trusted_is_refused(tmp_path, change, words):
    card = shutil.copytree(SAVED, tmp_path / "model") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(PathlensError, match=words):
        SubtypeModel.load(card.parent)
