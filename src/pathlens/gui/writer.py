"""napari's writers, for File > Save Selected Layers and Save All Layers."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import napari
from napari.utils.notifications import show_info, show_warning
from npe2 import PluginManager
from qtpy.QtWidgets import QDialog

from pathlens.export.formats import FORMATS, export_result, format_of
from pathlens.gui import PLUGIN
from pathlens.gui.controllers.viewer import Controllers
from pathlens.gui.state.layer_contents import FIGURES, choices, held_in
from pathlens.gui.state.layers import LayerData, Tag
from pathlens.gui.state.transaction import shallow_copy
from pathlens.gui.widgets.common import column
from pathlens.gui.widgets.progress_row import ProgressRow
from pathlens.gui.workers.jobs import Job, Runner
from pathlens.utils.errors import PathlensError, explain
from pathlens.utils.progress import Progress

if TYPE_CHECKING:
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.gui.state.workspace import Workspace

RESULT = "h5ad"


def _write(kind: str, name: str, layers: list[LayerData]) -> list[str]:
    tags = [(tag, layer) for layer in layers if (tag := held_in(layer, Tag))]
    if not tags:
        return _use_another_writer(name, layers)
    sections = {tag.section for tag, _ in tags}
    if len(sections) > 1:
        sections = {tag.section for tag, layer in tags if layer[1]["visible"]}
    if len(sections) != 1:
        raise PathlensError("These layers belong to several sections. Select those of one.")
    section, path = sections.pop(), Path(name)
    own = [layer for tag, layer in tags if tag.section is section]
    typed = RESULT if path.suffix.lower() == ".h5ad" else format_of(path)
    if typed is None:
        path = Path(name + (".h5ad" if kind == RESULT else FORMATS[kind].suffixes[0]))
    elif (kind, typed) != ("loupe", "csv"):
        kind = typed
    # The dialog asked about replacing the name as typed, not one with a suffix added.
    _save(section, own, kind, path, overwrite=typed is not None)
    if kind != RESULT and "for_image" in FORMATS[kind].options:
        _tell_image(section, path)
    if others := len(layers) - len(own):
        show_warning(f"{path.name} holds {section.name}. {others} other layer(s) were not saved.")
    return [str(path)]


def _tell_image(section: OpenSection, path: Path) -> None:
    from pathlens.section.image_frames import image_frames

    usual, *others = image_frames(section.adata).values()
    if others:
        show_info(
            f"{path.name} lines up with the {usual.description}. For another image, export from "
            "the Review dock."
        )


def _save(
    section: OpenSection, own: list[LayerData], kind: str, path: Path, overwrite: bool
) -> None:
    def work(progress: Progress) -> None:
        from pathlens.io import write_result

        section.check_not_source(path)
        if kind == RESULT:
            write_result(shallow_copy(section.adata), path, overwrite=overwrite)
            return
        options: dict[str, Any] = {"show": choices(own, kind), "loupe": kind == "loupe"}
        export_result(section.adata, path, overwrite=overwrite, progress=progress, **options)

    if (viewer := napari.current_viewer()) is None:
        work(Progress())
        return

    controllers, outcome = Controllers.of(viewer), list[Any]()
    controllers.editor.flushing.emit()
    controllers.editor.wait()
    job = Job("Exporting", work, outcome.append, outcome.append)
    if kind == RESULT:
        job = controllers.saver.save_job(section, path, overwrite, job.done, job.failed)
    _run_behind_dialog(controllers.workspace, job)
    controllers.editor.wait()  # for the edits that the earlier file had
    if not outcome:
        raise PathlensError("The export was cancelled.")
    if isinstance(outcome[0], Exception):
        raise PathlensError(explain(outcome[0])) from outcome[0]


def _run_behind_dialog(workspace: Workspace, job: Job) -> None:
    """napari waits for a writer, so the job runs behind a dialog with progress and Cancel."""

    dialog = QDialog(workspace.window)
    runner = Runner(dialog)
    dialog.setLayout(column(ProgressRow(runner), margins=(12, 12, 12, 12)))
    dialog.setWindowTitle(job.title)
    dialog.setMinimumWidth(360)
    dialog.rejected.connect(runner.cancel)
    runner.start(job)
    runner.changed.connect(dialog.accept)
    dialog.exec()
    runner.wait()
    dialog.deleteLater()


def _use_another_writer(name: str, layers: list[LayerData]) -> list[str]:
    """napari prefers our .ome.tif to another writer's .tif, even for layers that are not ours."""
    for writer in PluginManager.instance().iter_compatible_writers([kind for *_, kind in layers]):
        if writer.plugin_name != PLUGIN and name.lower().endswith((*writer.filename_extensions,)):
            single = sum(limit.max() for limit in writer.layer_type_constraints()) <= 1
            written = writer.exec(args=(name, *layers[0][:2]) if single else (name, layers))
            return [written] if isinstance(written, str) else written or []
    raise PathlensError(
        "PathLens saves only the layers of a section or a slide. Select one of those, or choose "
        "another file type."
    )


write_h5ad, write_html, write_geojson, write_csv, write_loupe = (
    partial(_write, kind) for kind in (RESULT, "html", "geojson", "csv", "loupe")
)
write_png, write_svg, write_pdf, write_ome, write_zarr = (
    partial(_write, kind) for kind in (*FIGURES, "ome", "zarr")
)
