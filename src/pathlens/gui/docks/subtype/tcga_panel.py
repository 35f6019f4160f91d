"""Builds an H&E model from TCGA: says what that takes, and starts once the person agrees."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QWidget

from pathlens.gui.docks.slide_form import EncoderForm
from pathlens.gui.state import preferences
from pathlens.gui.widgets.common import Fold, button, column, label, panel, primary_button, row
from pathlens.gui.widgets.forms import Form, PathField, TextField
from pathlens.gui.workers.jobs import Job
from pathlens.histology.encoders import ENCODERS, RECOMMENDED_ENCODER
from pathlens.utils.text import format_bytes

if TYPE_CHECKING:
    from pathlens.cohort.tcga.plan import TcgaPlan
    from pathlens.gui.controllers.subtype_models import SubtypeModelController
    from pathlens.gui.widgets.message import Message
    from pathlens.subtype.model import SubtypeModel
    from pathlens.utils.progress import Progress, Update

_ABOUT = (
    "Trains a model on TCGA's public pancreatic cancers, each labelled by its own RNA. "
    "It takes hours to days, and nothing of yours is sent. "
    f"{ENCODERS[RECOMMENDED_ENCODER].title} is recommended, as it learned from tissue."
)
_STOPPED = "Stopped. To go on from here, press Check again with the same folder."


class TcgaPanel(QWidget):
    def __init__(
        self, models: SubtypeModelController, message: Message, leave: Callable[[], object]
    ) -> None:
        super().__init__()
        self._models, self._message = models, message
        self._plan: TcgaPlan | None = None
        self._building: Job | None = None
        self.encoder = EncoderForm()
        self.encoder.encoder.value = RECOMMENDED_ENCODER
        tip = "Gets one folder for the model, and one for the downloads"
        self.folder = PathField("a folder for the model", label="Save in", tooltip=tip)
        self.folder.line_edit.value = str(Path.home())
        tip = "A text file with the barcodes of cases that you do not trust"
        self.exclude = PathField(
            "the list of cases", "All files (*)", "No more cases", label="Leave out", tooltip=tip
        )
        tip = "A Dask scheduler, such as tls://node:8786. Its workers must see the same folders"
        self.scheduler = TextField("This computer", label="Cluster", tooltip=tip)
        tip = "Another address for the Genomic Data Commons, which holds TCGA's files"
        self.api = TextField("The usual one", label="Mirror", tooltip=tip)
        self._more_form = Form(self.exclude, self.scheduler, self.api)
        self.more = Fold("More settings", self._more_form.native)
        self._form = Form(self.folder, self.encoder.native, self.more)
        self._remembered: dict[str, Any] = {
            "folder": self.folder.line_edit,
            "name": self.encoder.timm_name,
            "weights": self.encoder.weights.line_edit,
            "tile": self.encoder.tile,
            "exclude": self.exclude.line_edit,
            "scheduler": self.scheduler,
            "api": self.api,
        }
        self.check = primary_button(
            "Check size and time", self._check, "Lists the cases. Nothing is downloaded yet"
        )
        self.leave = button("Not now", leave, "Back to the other ways to a model")
        asked = row(self.check, self.leave, stretch=[self.check])
        self.asking = panel(label(_ABOUT, "note"), self._form.native, asked)
        self.offer = label()
        self.start = primary_button("", self._start, "Download the slides, and train the model")
        self.back = button("Back", self._forget, "Change the settings. Nothing is downloaded")
        self.answers = panel(row(self.start, self.back, stretch=[self.start]))
        self.notes = label(look="note")
        self.setLayout(
            column(
                label("A model from TCGA", "heading"),
                self.asking,
                self.offer,
                self.answers,
                self.notes,
            )
        )

        models.trainer.changed.connect(self._sync)
        models.trainer.updated.connect(self._on_update)
        self._recall()
        self._sync()

    def _recall(self) -> None:
        """The settings of a run that was stopped, as only the same ones resume it."""
        stored: dict[str, Any] = preferences.recall("tcga", {})
        if stored.get("encoder") in self.encoder.encoder.choices:
            self.encoder.encoder.value = stored["encoder"]
            for name, field in self._remembered.items():
                if isinstance(stored.get(name), type(field.value)):
                    field.value = stored[name]

    def _sync(self) -> None:
        trainer, plan = self._models.trainer, self._plan
        if self._building is not None and trainer.job is not self._building:
            self._end()
            self._message.say(_STOPPED)  # a cancelled job calls neither of its callbacks
            return
        self.asking.setVisible(plan is None)
        self.asking.setEnabled(not trainer.busy)
        self.offer.setVisible(plan is not None)
        self.answers.setVisible(plan is not None)
        self.answers.setEnabled(not trainer.busy)
        self.notes.setVisible(self._building is not None)

    def _on_update(self, update: Update) -> None:
        if update.note is not None:
            self.notes.setText(f"{time.strftime('%H:%M')}  {update.note}")  # it may stand for hours

    def _check(self) -> None:
        with self._message.explaining():
            folder, chosen = self.folder.path(), self.encoder.arguments()
            output = folder / f"tcga_paad_{self.encoder.encoder.value or 'model'}"
            options: dict[str, Any] = {
                "work_dir": folder / "tcga_paad_work",
                "encoder": replace(chosen["encoder"], tile_um=chosen["tile_um"]),
                "exclude": self.exclude.path() if self.exclude.text else (),
                "api": self.api.text or None,
                "device": chosen["device"],
            }

            def work(progress: Progress) -> TcgaPlan:
                from pathlens.cohort.tcga.plan import plan_tcga

                return plan_tcga(output, progress=progress, **options)

            self._models.trainer.start(Job("Checking", work, self._show, self._message.explain))

    def _show(self, plan: TcgaPlan) -> None:
        self._plan = plan
        self.offer.setText("\n\n".join([*plan.sentences(), f"It is saved in {plan.output}."]))
        size = format_bytes(plan.download_bytes)
        self.start.setText(f"Download {size} and train" if plan.download_bytes else "Go on")

    def _forget(self) -> None:
        self._plan = None
        self._sync()

    def _end(self) -> None:
        self._building = None
        self._forget()

    def _start(self) -> None:
        if (plan := self._plan) is None:
            return
        scheduler, seed = self.scheduler.text or None, self.encoder.seed.value
        settings = {name: field.value for name, field in self._remembered.items()}
        preferences.remember("tcga", settings | {"encoder": self.encoder.encoder.value})

        def work(progress: Progress) -> SubtypeModel:
            from pathlens.cohort.tcga.training import train_from_tcga

            return train_from_tcga(plan, scheduler=scheduler, seed=seed, progress=progress)

        def done(model: SubtypeModel) -> None:
            self._end()
            self._models.hold(model, plan.output.name, plan.encoder.weights)
            self._message.say(
                f"Saved the model in {plan.output}. The folder {plan.work_dir.name} beside it "
                "lists the cases, and what was left out."
            )

        def failed(error: Exception) -> None:
            self._end()
            self._message.explain(error)

        self.notes.clear()
        self._building = Job("Building a model from TCGA", work, done, failed)
        self._models.trainer.start(self._building)
