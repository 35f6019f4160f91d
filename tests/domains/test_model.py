import json
import subprocess
import sys
from copy import deepcopy
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from made_up import SAVED
from made_up.fits import PAPER, SMALL, options, section
from made_up.gpus import NO_KERNEL, pretend
from sklearn.metrics import adjusted_rand_score as ari

from pathlens import PathlensError, Progress, find_domains, read_section, recut_domains
from pathlens.domains import checkpoints, training
from pathlens.domains.architecture import architecture_of, saved_architecture
from pathlens.domains.model import FORMAT, TrainedModel
from pathlens.domains.model_input import ModelInput
from pathlens.domains.network import PathCLAST
from pathlens.domains.run import embed
from pathlens.domains.scale import Scale
from pathlens.domains.settings import PRESETS, Settings, stored_settings
from pathlens.domains.spatial_pcs import spatial_pc_axes
from pathlens.utils import cache
from pathlens.utils.devices import pick_device
from pathlens.utils.errors import Cancelled
from pathlens.utils.optimiser import Adam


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
    np.testing.assert_allclose(attention.mean(), 1, atol=1e-5)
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
    (folder / "card.json").write_text(json.dumps(card | {"format_version": FORMAT.version + 1}))
    with pytest.raises(PathlensError, match="newer pathlens"):
        find_domains(section(), 3, model=folder)


def earlier_spatial_pcs(section):
    """Attention is denoised with them. Up to format 3, all genes and sections were read alike."""
    z = section.genes(list(section.names)).z
    return z @ spatial_pc_axes(z, section.neighbours, 0.5), Scale()


@pytest.mark.parametrize(("result", "model"), [(1, 1), (3, 2), (3, 3), (4, 3)])
def test_files_of_each_format_open_whole(result, model, monkeypatch):
    adata = read_section(SAVED / f"result-{result}.h5ad")
    attention, domains = adata.obsm["pathway_attention"], adata.obs["domain"]
    recut_domains(adata, 3)
    assert ari(adata.obs["domain"], domains) == 1
    find_domains(adata, 3, model=SAVED / f"domains-model-{model}")
    assert ari(adata.obs["domain"], domains) == 1
    assert adata.obsm["pathway_attention"].corrwith(attention).min() > 0.99
    if result < 4:
        monkeypatch.setattr(ModelInput, "_spatial_pcs", earlier_spatial_pcs)
        find_domains(adata, 3, model=SAVED / f"domains-model-{model}")
    np.testing.assert_allclose(adata.obsm["pathway_attention"], attention, atol=1e-4)


def test_earlier_settings_become_todays():
    earlier = json.loads((SAVED / "domains-model-1" / "card.json").read_text())["settings"]
    kept = Settings(attention="anchored", epochs=2, epoch_spots=128, batch_size=32)
    assert stored_settings(earlier) == kept
    assert stored_settings(earlier | {"fusion": "sum"}) == replace(kept, recipe="published")
    assert all(stored_settings(asdict(preset)) == preset for preset in PRESETS.values())


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_recipes_layers_are_told_from_its_weights(preset):
    shape = architecture_of(preset)
    assert saved_architecture(PathCLAST(preset, shape, 5, 2, True).state_dict()) == shape


def test_an_earlier_model_keeps_layers_that_no_recipe_has(tmp_path):
    """It has two narrow layers and Set2Set, with the published fusion of a frozen backbone."""
    TrainedModel.load(SAVED / "domains-model-2-custom").save(tmp_path / "again")
    assert TrainedModel.load(tmp_path / "again").pixels_per_pitch == 24
    adata = section()
    layers = find_domains(adata, 3, model=tmp_path / "again").network.encoder.convolutions
    assert layers.second.lin_l.weight.shape == (3, 6)
    assert "expression and the H&E" in " ".join(adata.uns["pathlens"]["notes"])
    domains = adata.obs["domain"]
    assert ari(adata.obs["band"], domains) > 0.8

    card = json.loads((SAVED / "domains-model-2-custom" / "card.json").read_text())
    adata.uns["pathlens"]["settings"] = card["settings"]
    recut_domains(adata, 3)
    assert adata.obs["domain"].equals(domains)


@pytest.mark.parametrize("preset", [SMALL, PAPER], ids=["default", "paper"])
def test_an_interrupted_run_resumes_to_the_same_weights(preset, monkeypatch, tmp_path):
    arguments = options(preset=replace(preset, epochs=2, epoch_spots=2 * preset.batch_size))
    whole = find_domains(section(9, 6), 3, **arguments)
    monkeypatch.setenv("PATHLENS_CACHE", str(tmp_path))
    monkeypatch.setattr(checkpoints, "INTERVAL_SECONDS", 0)
    stop = Progress(lambda update: update.loss and update.done == 3 and stop.cancel())
    with pytest.raises(Cancelled):
        find_domains(section(9, 6), 3, progress=stop, **arguments)

    updates = []
    resumed = find_domains(section(9, 6), 3, progress=Progress(updates.append), **arguments)
    assert [update.done for update in updates if update.loss] == [3, 4]
    assert resumed.losses == whole.losses
    weights = (model.network.state_dict() for model in (whole, resumed))
    torch.testing.assert_close(*weights, rtol=0, atol=0)

    updates.clear()  # had saving the result failed, the training would not be lost
    assert find_domains(section(9, 6), 3, progress=Progress(updates.append), **arguments).losses
    assert not any(update.loss for update in updates)


def test_a_default_run_leaves_out_the_slowest_imports():
    program = (
        "import sys, pathlens; from made_up.fits import options, section; adata = section(9, 6);"
        "model = pathlens.find_domains(adata, 3, **options());"
        "assert model.network.image_head; print(*sys.modules)"
    )
    command = [sys.executable, "-c", program]
    ran = subprocess.run(command, cwd=SAVED.parent, capture_output=True, text=True, check=True)
    slow = {"sympy", "timm", "torch._dynamo", "torch_geometric", "torchvision"}
    assert not slow & set(ran.stdout.split())


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.AdamW])
def test_the_optimiser_is_torchs_and_spares_weights_without_a_gradient(kind):
    torch.manual_seed(0)
    ours, x = torch.nn.Sequential(*(torch.nn.Linear(3, 3) for _ in range(2))), torch.randn(5, 3)
    theirs, rates = deepcopy(ours), {"0.weight": 0.1, "0.bias": 0.3, "1.weight": 0.1, "1.bias": 1}
    groups = [{"params": [value], "lr": rates[name]} for name, value in theirs.named_parameters()]
    decoupled = kind is torch.optim.AdamW
    optimisers = Adam(ours, rates, 0.01, decoupled=decoupled), kind(groups, weight_decay=0.01)
    for network, optimiser in zip((ours, theirs), optimisers, strict=True):
        for _ in range(5):
            network.zero_grad()
            network[0](x).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_long_run_says_how_long_it_has_left(monkeypatch):
    monkeypatch.setattr(training, "monotonic", iter(range(0, 10**6, 900)).__next__)
    updates = []
    find_domains(section(), 3, progress=Progress(updates.append), **options())
    assert (
        next(u.stage for u in updates if u.loss and u.done == 3)
        == "Training, about 1 h 15 min left"
    )


def test_the_batch_shrinks_when_memory_runs_out(monkeypatch):
    loss, sizes = PathCLAST.loss, []

    def limited(network, data, pairs, generator):
        sizes.append(pairs.shape[1])
        if sizes[-1] > 8:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return loss(network, data, pairs, generator)

    monkeypatch.setattr(PathCLAST, "loss", limited)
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
    monkeypatch.setattr("pathlens.utils.devices._try_kernel", lambda _: None)
    assert pick_device("auto").type == expected


def test_auto_turns_to_the_cpu_where_mps_cannot_run_the_model(trained, monkeypatch):
    def only_on_cpu(*arguments):
        if arguments[-1].type == "mps":
            raise NotImplementedError("an operator")
        return embed(*arguments)

    monkeypatch.setattr("pathlens.domains.run.embed", only_on_cpu)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr("pathlens.utils.devices._try_kernel", lambda _: None)
    adata = section()
    find_domains(adata, 3, **options(device="auto"))
    assert adata.obs["domain"].equals(trained[0].obs["domain"])
    assert "so the CPU did" in " ".join(adata.uns["pathlens"]["notes"])


def test_a_result_tells_of_a_gpu_that_could_not_be_used(folder, monkeypatch):
    pretend(monkeypatch, NO_KERNEL)
    find_domains(adata := section(), 3, model=folder)
    assert "not built for Tesla V100. The CPU is used" in " ".join(adata.uns["pathlens"]["notes"])


def test_a_pathway_with_few_measured_genes_is_left_out_of_an_applied_model(folder):
    adata = section()[:, 5:].copy()  # three of P0's eight genes are left
    find_domains(adata, 3, model=folder, seed=np.int64(1))
    assert "P0" not in adata.obsm["pathway_attention"]


def test_the_cache_keeps_only_its_newest_files(monkeypatch, tmp_path):
    monkeypatch.setenv("PATHLENS_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "KEPT_FILES", 2)
    for recipe in "abc":
        cache.Cached("test", recipe, []).save({"x": np.ones(2)})
    assert len(list((tmp_path / "test").iterdir())) == 2
    assert cache.Cached("test", "c", []).load()
