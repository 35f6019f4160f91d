"""The Cohort dock's settings."""

from dataclasses import replace

from magicgui import widgets

from pathlens.cohort.plan import Plan
from pathlens.domains.settings import MAX_DOMAINS
from pathlens.gui.widgets import narrow
from pathlens.histology.encoders import DEFAULT_ENCODER, ENCODERS

_TASKS = [
    ("Domains of sections, features of slides", "auto"),
    ("Domains", "domains"),
    ("Tile features", "embed"),
    ("Subtype", "subtype"),
]
_AUTOMATIC = 1


class CohortForm(widgets.Container):
    def __init__(self) -> None:
        self.task = widgets.ComboBox(label="Find", choices=_TASKS)
        self.domains = widgets.SpinBox(
            label="Domains", value=_AUTOMATIC, min=_AUTOMATIC, max=MAX_DOMAINS
        )
        self.domains.native.setSpecialValueText("Automatic")
        self.together = widgets.CheckBox(
            text="Fit the sections together", tooltip="Domain 3 then means the same in each"
        )
        self.encoder = widgets.ComboBox(
            label="Slides by",
            choices=[(f"{e.title}, {e.licence}", name) for name, e in ENCODERS.items()],
            value=DEFAULT_ENCODER,
        )
        self.model = widgets.FileEdit(
            label="Model", mode="d", nullable=True, tooltip="Sections need none: their RNA is used"
        )
        self.scheduler = widgets.LineEdit(
            label="Cluster", tooltip="The address of a Dask scheduler that sees the same files"
        )
        self.scheduler.native.setPlaceholderText("This computer")
        fields = [self.task, self.domains, self.together, self.encoder, self.model, self.scheduler]
        super().__init__(widgets=fields)
        self.margins = (0, 0, 0, 0)
        for choice in (self.task, self.encoder):
            narrow(choice.native)
        self.task.changed.connect(self._show_what_applies)
        self._show_what_applies()

    def plan(self) -> Plan:
        task, encoder = self.task.value, self.encoder.value
        if task == "subtype":
            return Plan(task, model=str(self.model.value) if self.model.value else None).anchored()
        plan = Plan(task, encoder=None if encoder == DEFAULT_ENCODER else encoder)
        if task == "embed":
            return plan
        count = None if self.domains.value == _AUTOMATIC else self.domains.value
        return replace(plan, n_domains=count, together=self.together.value)

    def _show_what_applies(self) -> None:
        task = self.task.value
        self.domains.visible = self.together.visible = task in ("auto", "domains")
        self.model.visible, self.encoder.visible = task == "subtype", task != "subtype"
