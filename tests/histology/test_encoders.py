import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from made_up import slides
from safetensors.torch import save_file

from pathlens import PathlensError, io
from pathlens.histology import network
from pathlens.histology.embedding import embed_slide
from pathlens.histology.encoders import (
    ENCODERS,
    check_same_features,
    encoder_record,
    find_encoder,
)
from pathlens.histology.tile_encoding import read_tiles
from pathlens.histology.tiling import tile_slide
from pathlens.section.info import open_image

CPU = torch.device("cpu")
TINY = "test_resnet"


def test_the_default_gives_timms_features_of_real_tiles(data):
    tiles = tile_slide(io.read_slide(data / "slides" / "CMU-1-Small-Region.svs"))
    pixels = read_tiles(open_image(tiles), tiles.obsm["spatial"][::12], 224, 224, 224)
    ours = network.load_network(ENCODERS["densenet121"], CPU)
    model = timm.create_model("densenet121.tv_in1k", pretrained=True, num_classes=0).eval()
    scaled = (pixels / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    with torch.no_grad():
        theirs = model(torch.tensor(scaled).float().permute(0, 3, 1, 2)).numpy()
    errors = np.linalg.norm(ours(pixels) - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    assert errors.max() < network.MOST_ERROR
    ours.precision = None
    np.testing.assert_allclose(ours(pixels), theirs, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "millions", "shape"),
    [
        ("uni", 303, (1, 1024)),
        ("uni2-h", 681, (1, 1536)),
        ("h-optimus-0", 1135, (1, 1536)),
        ("virchow2", 631, (1, 261, 1280)),
    ],
)
def test_gated_architectures_have_their_published_sizes(name, millions, shape):
    with torch.device("meta"):
        model = network.build(ENCODERS[name])
        assert model(torch.empty(1, 3, 224, 224)).shape == shape
    assert round(sum(tensor.numel() for tensor in model.parameters()) / 1e6) == millions


def test_virchows_pooling_leaves_the_register_tokens_out(tmp_path):
    shrunk = dict(ENCODERS["virchow2"].arguments, depth=1, embed_dim=32, num_heads=2, mlp_ratio=2)
    encoder = replace(ENCODERS["virchow2"], arguments=shrunk, weights=tmp_path / "a.bin")
    torch.save(network.build(encoder).state_dict(), encoder.weights)
    model = network.load_network(encoder, CPU).model
    tokens, pixels = [], slides.tissue(224, 224)[None]
    model.register_forward_hook(lambda _, __, output: tokens.append(output.float()))
    both = network.EncoderNetwork(ENCODERS["virchow2"], model, CPU)(pixels)
    expected = torch.cat([tokens[-1][:, 0], tokens[-1][:, 5:].mean(1)], 1)
    np.testing.assert_allclose(both, expected, atol=0.01)
    assert network.EncoderNetwork(ENCODERS["virchow2-class"], model, CPU).width == 32


def test_names_are_found_however_they_are_spelled():
    for spelling in ("UNI2-h", "uni_v2", "hf-hub:MahmoodLab/UNI2-h", "uni2"):
        assert find_encoder(spelling) is ENCODERS["uni2-h"]
    assert find_encoder("densenet121.tv_in1k") is ENCODERS["densenet121"]
    assert all(encoder.licence for encoder in ENCODERS.values())


@pytest.fixture
def slide(tmp_path):
    return slides.write_slide(tmp_path / "scan.tif", slides.tissue(112, 224))


def test_any_timm_name_is_fetched(slide):
    tiles = embed_slide(slide, encoder="resnet18")
    assert (tiles.shape, encoder_record(tiles)["name"]) == ((2, 512), "resnet18.a1_in1k")


def test_local_weights_are_known_by_their_values(slide, tmp_path):
    model = timm.create_model(TINY)
    weights, folder = model.state_dict(), tmp_path / "mine"
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")
    config = {"architecture": TINY, "pretrained_cfg": model.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    torch.save({"state_dict": weights}, tmp_path / "same.pth")
    first = embed_slide(slide, encoder=folder)
    second = embed_slide(slide, encoder=find_encoder(TINY, tmp_path / "same.pth"))
    np.testing.assert_array_equal(first.X, second.X)
    check_same_features(encoder_record(first), encoder_record(second))
    save_file(timm.create_model(TINY).state_dict(), folder / "model.safetensors")
    with pytest.raises(PathlensError, match="the weights differ"):
        check_same_features(
            encoder_record(first), encoder_record(embed_slide(slide, encoder=folder))
        )


def test_weights_that_do_not_fit_are_refused(slide, tmp_path):
    weights = timm.create_model(TINY).state_dict()
    first = next(iter(weights))
    for stored, words in (
        ({**weights, first: torch.zeros(1)}, "shapes differ"),
        ({key: value for key, value in weights.items() if key != first}, "only one of them has"),
        ({**weights, "home": Path()}, "more than tensors"),
    ):
        torch.save(stored, tmp_path / "a.bin")
        with pytest.raises(PathlensError, match=words):
            embed_slide(slide, encoder=find_encoder(TINY, tmp_path / "a.bin"))
    with pytest.raises(PathlensError, match=r"no config\.json"):
        embed_slide(slide, encoder=tmp_path / "a.bin")
    with pytest.raises(PathlensError, match="no weights at"):
        embed_slide(slide, encoder=find_encoder("uni", tmp_path / "none.bin"))


def test_a_batch_is_halved_when_memory_runs_out():
    loaded = network.load_network(ENCODERS["texture"], CPU)
    pixels = slides.tissue(5 * 32, 32).reshape(5, 32, 32, 3)
    whole = loaded(pixels)

    def scarce(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    loaded.model.register_forward_pre_hook(scarce)
    np.testing.assert_allclose(loaded(pixels), whole, atol=1e-6)
