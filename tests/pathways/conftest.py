import tarfile

import pytest


@pytest.fixture(scope="session")
def pairs():
    """A collection's edges as a set of 'A B' strings."""

    def pairs(collection, pathway=None):
        edges = collection.edges
        if pathway:
            edges = edges[edges["pathway"] == pathway]
        return set(edges["source"] + " " + edges["target"])

    return pairs


@pytest.fixture(scope="session")
def unpack(data, tmp_path_factory):
    def unpack(name):
        folder = tmp_path_factory.mktemp("pathways") / "files"
        with tarfile.open(data / "pathways" / name) as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpack
