import pytest
from stats.made_up import analysed


@pytest.fixture
def adata():
    return analysed()
