"""The Cohort dock's settings."""

from dataclasses import replace

from magicgui.widgets import CheckBox, ComboBox

from pathlens.cohort.plan import Plan
from pathlens.gui.widgets.common import label
from pathlens.gui.widgets.forms import (
    ENCODER_CHOICES,
    DomainCount,
    Form,
    PathField,
    TextField,
    TumourField,
)
from pathlens.histology.encoders import DEFAULT_ENCODER, ENCODERS

_TASKS = [
    ("Domains", "domains"),
    ("Tile features", "embed"),
    ("Classes, by a saved classifier", "extend"),
    ("PDAC subtype", "subtype"),
]


class CohortForm(Form):
    def __init__(self) -> None:
        self.task = ComboBox(
            label="Find", choices=_TASKS, tooltip="Slides alone have tile features"
        )
        self.domains = DomainCount(label="Domains", tooltip="How many to find in each sample")
        self.together = CheckBox(
            text="Fit the ticked sections together",
            tooltip="For one case. A domain and its name then mean the same in each section",
        )
        self.encoder = ComboBox(
            label="Encoder",
            choices=ENCODER_CHOICES,
            value=DEFAULT_ENCODER,
            tooltip="The network that describes a slide's tiles",
        )
        self._licence = label(look="note")
        tip = "A folder or a Hugging Face id. Slides need one"
        self.model = PathField(
            "the model's folder", hint="None: use RNA", label="Model", tooltip=tip
        )
        self.classifier = PathField(
            "the classifier's folder", label="Classifier", tooltip="Saved on a slide's Extend page"
        )
        self.tumour = TumourField("Classes named as tumour")
        self.stain_check = CheckBox(
            value=True,
            text="Check that slides are H&&E",
            tooltip="Untick it if a slide that you know to be H&E was refused for its colours",
        )
        tip = "A Dask scheduler, such as tls://node:8786. Its workers must see the same files"
        self.scheduler = TextField("This computer", label="Cluster", tooltip=tip)
        fields = (self.task, self.domains, self.together, self.encoder)
        saved = (self.model, self.classifier, self.tumour)
        super().__init__(*fields, self._licence, *saved, self.stain_check, self.scheduler)
        self.plan_fields = (*fields, *saved)
        self.changed.connect(self._sync)
        self._sync()

    @property
    def complete(self) -> bool:
        return self.task.value != "extend" or bool(self.classifier.text)

    def plan(self) -> Plan:
        """Until it is `complete`, one that serves to list the samples."""
        task, encoder = self.task.value, self.encoder.value
        if task == "extend":
            return Plan(task, classifier=self.classifier.text or "not chosen")
        if task == "subtype":
            return Plan(
                task,
                model=self.model.text or None,
                tumour=self.tumour.names,
                classifier=self.classifier.text or None,
            )
        plan = Plan(task, encoder=None if encoder == DEFAULT_ENCODER else encoder)
        if task == "embed":
            return plan
        return replace(plan, n_domains=self.domains.n_domains, together=self.together.value)

    def _sync(self) -> None:
        subtype = self.task.value == "subtype"
        self.domains.visible = self.together.visible = self.task.value == "domains"
        saved = subtype or self.task.value == "extend"
        self.encoder.visible, self.model.visible = not saved, subtype
        self.classifier.visible = saved
        hint = "Optional: finds the tumour" if subtype else "Choose one"
        self.classifier.line_edit.native.setPlaceholderText(hint)
        self.tumour.visible = subtype
        self._licence.setVisible(not saved)
        self._licence.setText(f"For slides. Licence: {ENCODERS[self.encoder.value].licence}.")
