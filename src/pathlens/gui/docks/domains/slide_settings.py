"""The part of The Domains dock's second step that only a slide has."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QFileDialog, QWidget

from pathlens.gui.controllers.slide_analysis import Area, SlideAnalysis
from pathlens.gui.docks.slide_checks import confirm_new_tiles, explain_or_offer, overrule
from pathlens.gui.docks.slide_form import AreaChoice, EncoderForm
from pathlens.gui.state.layers import Role
from pathlens.gui.widgets.common import Fold, button, column, combo
from pathlens.gui.widgets.dialogs import folder_of
from pathlens.histology.encoders import ENCODERS, UNKNOWN, encoder_record
from pathlens.utils import keys
from pathlens.utils.slide_formats import FEATURE_SUFFIXES

if TYPE_CHECKING:
    from pathlens.gui.controllers.viewer import Controllers
    from pathlens.gui.state.open_section import OpenSection
    from pathlens.gui.widgets.message import Message

_FEATURES = f"Tile features (*{' *'.join(FEATURE_SUFFIXES)});;All files (*)"


class SlideSettings(QWidget):
    def __init__(self, controllers: Controllers, message: Message) -> None:
        super().__init__()
        self._workspace, self._message = controllers.workspace, message
        self._work = SlideAnalysis(controllers, self)
        self.area, self.encoder = AreaChoice(), EncoderForm()
        for field in self.encoder.feature_fields:
            field.changed.connect(self.area.cut_afresh)
        self.advanced = Fold("Encoder and tile size", self.encoder.native)
        self.features = button(
            "Features…",
            self._choose_features,
            "Import tile features: ours, CLAM's, TRIDENT's or STAMP's",
        )
        self.setLayout(column(self.area.native, self.advanced))

    def sync(self, section: OpenSection) -> None:
        self.area.offer(section, present=keys.ENCODER in keys.root(section.adata))

    def find_domains(self, section: OpenSection, count: int | None) -> None:
        area, options = self.area.area, self.encoder.arguments()

        def start() -> None:
            again = partial(overrule, self._workspace, section, start)
            failed = partial(explain_or_offer, self._message, again)
            self._work.find_domains(section, count, area, options, failed)

        confirm_new_tiles(self._message, section, area, start, remade=Role.DOMAINS)

    def _choose_features(self) -> None:
        if (section := self._workspace.current) is None:
            return
        start = str(folder_of(section))
        if path := QFileDialog.getOpenFileName(self, "Import features", start, _FEATURES)[0]:
            self._import(section, Path(path), None)

    def _import(self, section: OpenSection, path: Path, encoder: str | None) -> None:
        def ask_encoder() -> None:
            if encoder_record(section.adata)["name"] != UNKNOWN:
                return
            names = combo(["", *ENCODERS])
            names.setEditable(True)
            self._message.ask(
                f"{path.name} does not name its encoder. Domains need no name, "
                "but a subtype model takes only the features that it learned from.",
                "Name it",
                lambda: self._import(section, path, names.currentText().strip() or None),
                names,
            )

        def start() -> None:
            self._work.import_features(section, path, encoder, ask_encoder, self._message.explain)

        confirm_new_tiles(self._message, section, Area.TISSUE, start, remade=None)
