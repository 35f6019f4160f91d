import pytest
import synthetic
from exports import samples

_MAKERS = {
    "spots": samples.section,
    "bins": lambda folder: samples.section(folder, synthetic.visium_hd(bin_um=16)),
    "tiles": samples.slide,
    "uncut": lambda folder: samples.slide(folder, tiled=False),
}


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    kept = {}

    def make(kind):
        if kind not in kept:
            kept[kind] = _MAKERS[kind](tmp_path_factory.mktemp(kind))
        adata, green = kept[kind]
        return adata.copy(), green

    return make


@pytest.fixture(params=_MAKERS)
def sample(request, made):
    """Each kind of result, and the (x, y) of its green place."""
    return made(request.param)


@pytest.fixture
def section(made):
    return made("spots")[0]
