import pytest
from made_up import slides

import pathlens


def test_embed_can_overrule_the_stain_check(run, tmp_path):
    slides.write_slide(tmp_path / "a.qptiff", slides.tissue(224, 224)[..., [0, 2, 1]])
    status, words = run("embed a.qptiff -o a.h5 --encoder texture")
    assert status and "--no-stain-check" in words
    status, words = run("embed a.qptiff -o a.h5 --encoder texture --no-stain-check")
    assert not status and "Saved 4 tiles" in words
    assert "overruled" in pathlens.section_info(pathlens.read_features("a.h5")).notes[-1]


@pytest.mark.parametrize("line", ["embed a.vsi -o a.h5", "domains a.vsi -o a.h5ad --mpp 1"])
def test_commands_say_how_to_convert_a_slide(run, tmp_path, line):
    slides.write_slide(tmp_path / "a.vsi")
    status, words = run(line)
    assert status and "Olympus VSI" in words and "OME-TIFF" in words
