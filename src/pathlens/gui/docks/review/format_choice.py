"""Chooses a format other than the report, and what it holds."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox
from qtpy.QtWidgets import QWidget

from pathlens.export.formats import FORMATS, Format
from pathlens.gui.controllers.viewer import Controllers
from pathlens.gui.state.layer_contents import FIGURES, REGIONS
from pathlens.gui.state.views import SHARES
from pathlens.gui.widgets.common import column, label
from pathlens.gui.widgets.forms import Form
from pathlens.section.image_frames import image_frames
from pathlens.utils import keys

AREAS = "areas"
_FORMATS = FORMATS | {AREAS: Format("Areas by class", (".csv",), "case", ())}
_HINTS = {
    "png": "The tissue with an overlay, a legend and a scale bar, at 300 dpi.",
    "svg": "The tissue with an overlay. Its legend and scale bar can be edited.",
    "pdf": "The tissue with an overlay, a legend and a scale bar, for print.",
    "geojson": "In QuPath, open that image and choose File > Import objects from file.",
    AREAS: "The area of each class and named domain, in each section of this case.",
    "csv": "A row for each spot or tile, with its labels, scores and position.",
    "loupe": "Barcodes and their labels, to import into Loupe Browser as a category.",
    "ome": "Masks and probability maps that line up with that image.",
    "zarr": "The image, spots, regions and table, for the spatialdata package in Python.",
}
_USUAL = {"geojson": "Domains and annotations", "ome": "All labels and probabilities"}
_ON_SCREEN = "What is on screen"


class FormatChoice(QWidget):
    """Its fields are disabled rather than hidden, so that `run`, under them, stays put."""

    def __init__(self, controllers: Controllers, run: QWidget) -> None:
        super().__init__()
        self._workspace, self._fields = controllers.workspace, controllers.fields
        kinds = [(f"{_FORMATS[k].title} ({_FORMATS[k].suffixes[0]})", k) for k in _HINTS]
        self.formats = ComboBox(label="Format", choices=kinds, tooltip="What the file is for")
        tip = "What is on screen follows the zoom. The others show the whole section"
        self.what = ComboBox(label="Show", tooltip=tip)
        tip = "The image that you will open the file with. Each has pixels of its own"
        self.image = ComboBox(label="Image", tooltip=tip)
        self.beside = CheckBox(text="With the bare H&&E beside it", value=True)
        self.hint = label(look="note")
        self._form = Form(self.formats, self.what, self.image, self.beside.native)
        self.setLayout(column(self._form.native, run, self.hint))
        self.formats.native.currentIndexChanged.connect(self._sync)
        self._workspace.changed.connect(self._sync)
        self._workspace.committed.connect(self._sync)
        self._sync()

    @property
    def kind(self) -> str:
        return self.formats.value

    @property
    def format(self) -> Format:
        return _FORMATS[self.kind]

    def options(self, title: str) -> dict[str, Any]:
        """For `export_result`."""
        show: Any = self._offered().get(self.what.value)
        if self.kind not in FIGURES:
            show = self._fields.overlay if show == _ON_SCREEN else show
            image = self._images().get(self.image.value)
            return {"show": show, "loupe": self.kind == "loupe", "for_image": image}
        view = self._fields.on_screen() if show == _ON_SCREEN else {"show": show}
        beside = self.beside.value and self.beside.enabled
        return self._fields.look | view | {"title": title, "side_by_side": beside}

    def _sync(self, *_: object) -> None:
        section, offered = self._workspace.current, self._offered()
        self.hint.setText(_HINTS[self.kind])
        _offer(self.what, tuple(offered))
        _offer(self.image, tuple(self._images()))
        self.beside.enabled = self.kind in FIGURES and bool(section and section.pyramid)

    def _images(self) -> dict[str, str]:
        """The names of the images that the chosen format can line up with, by their titles."""
        if (section := self._workspace.current) is None or "for_image" not in self.format.options:
            return {}
        frames = image_frames(section.adata).items()
        return {frame.description.capitalize(): name for name, frame in frames}

    def _offered(self) -> dict[str, str | None]:
        """What the chosen format can show: each title, and the name that an export knows it by."""
        section, kind = self._workspace.current, self.kind
        if section is None or kind in ("csv", "zarr", AREAS):
            return {}
        offered: dict[str, str | None] = {_USUAL[kind]: None} if kind in _USUAL else {}
        if kind in FIGURES:
            offered[_ON_SCREEN] = _ON_SCREEN
        labels = sorted(section.labellings.items(), key=lambda item: item[0] != keys.ANNOTATION)
        offered |= {shown.title: key for key, shown in labels if shown.sizes.any()}
        if kind not in REGIONS and section.adata.n_obs:
            from pathlens.plots.values import share_map

            stored = filter(section.adata.obs.__contains__, SHARES.values())
            offered |= {share_map(section.adata, key).title: key for key in stored}
        if kind == "ome":
            offered[_ON_SCREEN] = _ON_SCREEN
        return offered


def _offer(field: ComboBox, choices: tuple[str, ...]) -> None:
    """The first is the default. Another stays chosen for as long as it is offered."""
    if choices != field.choices:
        earlier = field.value if field.native.currentIndex() else None
        field.choices = []  # or the earlier ones keep their places
        field.choices = list(choices)
        if earlier in choices:
            field.value = earlier
    field.enabled = bool(choices)
