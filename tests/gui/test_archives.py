"""A downloaded archive in the window."""

from made_up.deposits import assert_is, contents, small, write_aggr, write_tree


def test_a_dropped_archive_asks_for_its_library_and_opens_it(user, tmp_path):
    sources = {"LIB1": small(4), "LIB2": small(5)}
    files = contents(write_aggr(sources, tmp_path / "outs"))
    write_tree(tmp_path, {f"run.tar.gz/outs/{name}": data for name, data in files.items()})
    assert user.viewer.open(tmp_path / "run.tar.gz", plugin="napari-pathlens") == []
    question = user.domains_dock.opening.message
    question.field.setCurrentIndex(1)
    user.press(question.confirm)
    user.wait()
    (section,) = user.workspace.sections
    assert section.name == "LIB2" and section.pyramid is not None
    assert_is(section.adata, sources["LIB2"])
