import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from domains.made_up import PAPER, SMALL, options, section
from sklearn.metrics import adjusted_rand_score as ari

from pathlens import PathlensError, Progress, find_domains, read_section, recut_domains
from pathlens.cache import cache_dir
from pathlens.domains import checkpoints, training
from pathlens.domains.devices import pick_device
from pathlens.domains.network import Network
from pathlens.errors import Cancelled

SAVED = Path(__file__).with_name("saved")


@pytest.fixture
def folder(trained, tmp_path):
    trained[1].save(tmp_path / "model")
    return tmp_path / "model"


def test_a_reloaded_model_gives_the_same_result_without_training(trained, folder):
    adata, stages = section(), set()
    find_domains(
        adata, 3, model=folder, device="cpu", progress=Progress(lambda u: stages.add(u.stage))
    )
    assert "Training" not in stages
    assert sorted(path.name for path in folder.iterdir()) == ["card.json", "weights.safetensors"]
    np.testing.assert_array_equal(adata.obsm["X_pathlens"], trained[0].obsm["X_pathlens"])
    assert adata.obs["domain"].equals(trained[0].obs["domain"])


def test_it_applies_to_a_section_with_other_genes_in_another_order_and_no_image(folder):
    adata = section(18, 12, seed=5, image=False)[:, :11:-1].copy()
    find_domains(adata, 3, model=folder)
    assert ari(adata.obs["band"], adata.obs["domain"]) > 0.95
    attention = adata.obsm["pathway_attention"]
    assert list(attention) == [f"P{p}" for p in range(1, 9)]  # none of P0's genes was measured
    np.testing.assert_allclose(attention.sum(axis=1), 1, atol=1e-5)
    stored = adata.uns["pathlens"]
    assert stored["pathways"].loc["P1", "n_matched"] == 6
    assert set(stored["pathway_edges"]["source"]) <= set(adata.var_names)


def test_a_section_without_most_of_the_genes_is_refused(folder):
    with pytest.raises(PathlensError, match="only 8 of the model's 72"):
        find_domains(section()[:, :10].copy(), 3, model=folder)


def test_a_model_is_not_replaced_unasked(trained, folder):
    with pytest.raises(PathlensError, match="already holds a model"):
        trained[1].save(folder)
    with pytest.raises(PathlensError, match="already holds a model"):
        find_domains(section(), 3, save_model=folder, **options())
    trained[1].save(folder, overwrite=True)


@pytest.mark.parametrize("name", ["card.json", "weights.safetensors"])
def test_a_truncated_model_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(PathlensError, match="damaged"):
        find_domains(section(), 3, model=folder)


def test_a_newer_model_is_refused(folder):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | {"format_version": 2}))
    with pytest.raises(PathlensError, match="newer pathlens"):
        find_domains(section(), 3, model=folder)


def test_files_of_format_1_open_whole():
    adata = read_section(SAVED / "result-1.h5ad")
    attention, domains = adata.obsm["pathway_attention"], adata.obs["domain"]
    recut_domains(adata, 3)
    assert ari(adata.obs["domain"], domains) == 1
    find_domains(adata, 3, model=SAVED / "model-1")
    np.testing.assert_allclose(adata.obsm["pathway_attention"], attention, atol=1e-4)
    assert ari(adata.obs["domain"], domains) == 1


@pytest.mark.parametrize("preset", [SMALL, PAPER], ids=["default", "paper"])
def test_an_interrupted_run_resumes_to_the_same_weights(preset, monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL_SECONDS", 0)
    arguments = options(preset=replace(preset, epochs=2, epoch_spots=2 * preset.batch_size))
    whole = find_domains(section(9, 6), 3, **arguments)
    stop = Progress(lambda update: update.loss and update.done == 3 and stop.cancel())
    with pytest.raises(Cancelled):
        find_domains(section(9, 6), 3, progress=stop, **arguments)

    updates = []
    resumed = find_domains(section(9, 6), 3, progress=Progress(updates.append), **arguments)
    assert [update.done for update in updates if update.loss] == [3, 4]
    assert resumed.losses == whole.losses
    weights = (model.network.state_dict() for model in (whole, resumed))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert not list(cache_dir("checkpoints").iterdir())


def test_a_long_run_says_how_long_it_has_left(monkeypatch):
    monkeypatch.setattr(training, "monotonic", iter(range(0, 10**6, 900)).__next__)
    updates = []
    find_domains(section(), 3, progress=Progress(updates.append), **options())
    assert (
        next(u.stage for u in updates if u.loss and u.done == 3)
        == "Training, about 1 h 15 min left"
    )


def test_the_batch_shrinks_when_memory_runs_out(monkeypatch):
    loss, sizes = Network.loss, []

    def limited(network, data, pairs):
        sizes.append(pairs.shape[1])
        if sizes[-1] > 8:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return loss(network, data, pairs)

    monkeypatch.setattr(Network, "loss", limited)
    adata = section()
    find_domains(adata, 3, **options())
    assert sizes[:4] == [32, 16, 8, 8]
    assert ari(adata.obs["band"], adata.obs["domain"]) > 0.95


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_the_best_device(cuda, mps, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device("auto").type == expected
