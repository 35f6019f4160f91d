from dataclasses import replace

import numpy as np
import pytest
from made_up import sections
from made_up.slide_cohort import QUICK, SIGNATURE, grainy, section
from PIL import Image
from sklearn.metrics import roc_auc_score

import pathlens
from pathlens.histology.embedding import embed_slide
from pathlens.subtype.practice import make_practice, run_practice
from pathlens.subtype.predict import predict_subtype
from pathlens.subtype.slide_call import extreme_tiles, tile_pictures
from pathlens.subtype.training_sections import train_from_sections
from pathlens.subtype.training_slides import train_subtype
from pathlens.utils.errors import Cancelled, PathlensError
from pathlens.utils.progress import Progress

HOW = {"signature": SIGNATURE, "encoder": "texture", "settings": QUICK}


@pytest.fixture(scope="module")
def model():
    return train_from_sections([section(60, 40)], **HOW)


def test_one_section_is_measured_on_blocks(model):
    assert model.card.cohort["held_out"] == "blocks" and model.card.interval[0] > 0.9
    assert model.card.encoder["seen_mpp"] == pytest.approx(4, rel=0.02)
    assert "other patients are untested" in model.card.performance()


def test_a_cohort_of_sections_holds_patients_out_whole(tmp_path):
    for seed in range(6):
        section(12, 8, seed).write_h5ad(tmp_path / f"{seed}.h5ad")
    rows = [f"{seed}.h5ad,{patient}" for seed, patient in enumerate("abcdeA")]
    (tmp_path / "cohort.csv").write_text("\n".join(["section,patient", *rows]))
    model = train_subtype(tmp_path / "cohort.csv", **HOW)
    folds = model.tables["predictions.csv"].groupby("section")["fold"].agg(set)
    assert all(len(own) == 1 for own in folds) and folds[1] == folds[6]
    assert "384 spots in 5 held-out patients" in model.card.performance()


def test_the_stain_check_can_be_overruled_in_training_and_prediction():
    brown = section(48, 20)
    images = brown.uns["spatial"]["made_up"]["images"]
    images["hires"] = images["hires"][..., [0, 2, 1]]
    with pytest.raises(PathlensError, match="--no-stain-check"):
        train_from_sections([brown], **HOW)
    model = train_from_sections([brown], stain_check=False, **HOW)
    with pytest.raises(PathlensError, match="--no-stain-check"):
        predict_subtype(brown, model)
    assert predict_subtype(brown, model, stain_check=False).obs["basal_probability"].notna().any()


def test_a_sharp_slide_is_seen_as_coarsely_as_the_sections_were(model, tmp_path):
    adata = section(12, 12, seed=1)
    coarse = Image.fromarray(adata.uns["spatial"]["made_up"]["images"]["hires"])
    sharp = np.array(coarse.resize((4 * coarse.width, 4 * coarse.height)))
    tissue = np.ptp(sharp, axis=2, keepdims=True) > 30
    stripes = np.resize([10, 10, -10, -10], sharp.shape[1])[:, None]  # finer than 4 µm
    sharp = (sharp + tissue * stripes).clip(0, 255).astype(np.uint8)
    Image.fromarray(sharp).save(tmp_path / "slide.tif")
    maps = []
    progress = Progress(lambda update: update.values is None or maps.append(update.values))
    result = predict_subtype(tmp_path / "slide.tif", model, microns_per_pixel=1, progress=progress)
    assert result.uns["pathlens"]["encoder"]["seen_mpp"] == pytest.approx(4, rel=0.02)
    chance, y = result.obs["basal_probability"], result.obsm["spatial"][:, 1]
    assert chance[y < 780].mean() > 0.9 and chance[y > 900].mean() < 0.1
    assert np.array_equal(maps[-1], chance, equal_nan=True)
    as_it_is = embed_slide(tmp_path / "slide.tif", encoder="texture", microns_per_pixel=1)
    stricter = replace(
        model, card=replace(model.card, encoder=model.card.encoder | {"seen_mpp": 6})
    )
    assert stricter.fits(result) is False
    with pytest.raises(PathlensError, match="sharper image"):
        predict_subtype(as_it_is, stricter)


def test_a_section_is_scored_by_its_image_or_by_its_rna(model):
    adata = section(24, 12, seed=2)
    stop = Progress(lambda update: update.values is None or stop.cancel())
    with pytest.raises(Cancelled):
        predict_subtype(adata, model, progress=stop)
    assert "basal_probability" not in adata.obs
    for source, how in (("histology", {"model": model}), ("rna", {"signature": SIGNATURE})):
        assert predict_subtype(adata, **how) is adata
        chance = adata.obs["basal_probability"].dropna()
        assert roc_auc_score(adata.obs["band"][chance.index] == 0, chance) > 0.9
        assert adata.uns["pathlens"]["subtype"]["source"] == source
        assert ("gene_latents" in adata.obsm) == (source == "histology")


def test_visium_hd_bins_share_their_tiles_answer(model):
    adata = sections.visium_hd(60, 60)
    library = adata.uns["spatial"]["made_up"]
    library["images"] = {"hires": grainy(sections.picture(adata, scale=0.5))}
    library["scalefactors"]["tissue_hires_scalef"] = 0.5
    latents = predict_subtype(adata, model).obsm["gene_latents"].iloc[:, 0]
    squares = latents.groupby([*(adata.obsm["spatial"] * 2 // 112).T]).nunique()
    assert (squares == 1).all() and latents.nunique() == len(squares)


def test_sections_unfit_for_training_are_refused():
    adata = section()
    with pytest.raises(PathlensError, match="only 0 spots are Tumör"):
        train_from_sections([adata[adata.obs["band"] == 0].copy()], **HOW)
    with pytest.raises(PathlensError, match=r"Sections 1 and 2 .* same one"):
        train_from_sections([adata, adata.copy()], **HOW)
    with pytest.raises(PathlensError, match="too few places"):
        train_from_sections([section(18, 9)], **HOW)
    with pytest.raises(PathlensError, match="no image"):
        train_from_sections([sections.visium(image=False)], **HOW)


def test_the_practice_run_is_marked_everywhere(tmp_path):
    result, model = run_practice()
    call = result.uns["pathlens"]["subtype"]
    assert model.card.beats_chance and call["practice"]
    for text in (call["summary"], " ".join(model.card.sentences())):
        assert text.startswith("Practice, not PDAC")
        assert not any(word in text for word in ("basal", "classical", "patient"))
    dense, loose = (tile_pictures(result, rows).mean() for rows in extreme_tiles(result))
    assert dense < loose
    pathlens.write_result(result, tmp_path / "practice.h5ad")
    with pytest.raises(PathlensError, match="not empty"):
        make_practice(tmp_path)
