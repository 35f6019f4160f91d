"""Read, analyse and save a batch's samples, in a worker process."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from anndata import AnnData

import pathlens
from pathlens import io
from pathlens.annotations.extension import describe_areas
from pathlens.annotations.subtype_call import subtype_call
from pathlens.annotations.tumour import choose_tumour
from pathlens.cohort.plan import Outcome, Plan, State
from pathlens.cohort.tasks import BatchTask, call_fields
from pathlens.histology.embedding import slide_tiles
from pathlens.histology.encoders import DEFAULT_ENCODER, find_encoder
from pathlens.histology.feature_files import write_features
from pathlens.io.annotation_import import import_given
from pathlens.io.discover import find_sample
from pathlens.io.overwriting import keep_edits
from pathlens.io.results import check_not_input
from pathlens.propagation.transfer import apply_classifier, read_any
from pathlens.section.info import section_info
from pathlens.section.stored import structure_warning, why_no_pathways
from pathlens.subtype.predict import load_model, predict_subtype, read_for_subtype, tiles_for
from pathlens.utils import keys
from pathlens.utils.errors import Cancelled, PathlensError, explain
from pathlens.utils.progress import Progress

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchWorker:
    plan: Plan
    device: str
    overwrite: bool
    progress: Progress
    stain_check: bool = True

    def run(self, tasks: list[BatchTask]) -> list[Outcome]:
        """Analyse one sample, or several together. One that cannot be read fails alone."""
        start = time.perf_counter()
        outcomes: dict[BatchTask, Outcome] = {}
        data: dict[BatchTask, AnnData] = {}
        for task in tasks:
            with _failing([task], outcomes):
                if len(tasks) == 1:
                    task.check(self.overwrite)
                data[task] = self._read(task)
        saved = {task: task.saved_outcome() for task in data}
        if all(outcome.state is State.SKIPPED for outcome in saved.values()):
            outcomes |= saved  # only the bad ones were left
        else:
            with _failing(list(data), outcomes):
                for task in data:  # all or none, or their domains would not correspond
                    task.check(self.overwrite)
                    keep_edits(data[task], task.output)
                self._analyse(data)
        for task in [task for task in data if task not in outcomes]:
            with _failing([task], outcomes):
                outcomes[task] = self._save(task, data, start)
        return [outcomes[task] for task in tasks]

    def _read(self, task: BatchTask) -> AnnData:
        """A section, or tiles with features; for the task subtype, a slide may have none yet."""
        row, plan, check = task.row, self.plan, self.stain_check
        options: dict[str, Any] = {
            "image": row.image,
            "microns_per_pixel": row.microns_per_pixel,
            "progress": self.progress,
        }
        if task.analysis == "subtype":
            network = find_encoder(plan.encoder) if plan.encoder else None
            options |= {"sample": row.sample, "labels": row.annotations, "drawn_on": row.drawn_on}
            return read_for_subtype(row.path, self._model, network, stain_check=check, **options)
        if task.analysis == "extend":
            slide = read_any(row.path, row.image, row.microns_per_pixel, self.progress, check)
            import_given(slide, row.annotations, None, self.progress, row.drawn_on)
            return slide
        if task.is_slide:
            self._check_for_slides(task)
        encoder = plan.encoder or DEFAULT_ENCODER
        tiles = slide_tiles(
            row.path, encoder=encoder, stain_check=check, device=self.device, **options
        )
        if tiles is not None:
            return tiles
        if task.analysis == "embed":
            find_sample(row.path, row.sample)  # says so if it is missing or unknown
            raise PathlensError(f"{row.path.name} is a section. Only slides are embedded.")
        return io.read_section(row.path, sample=row.sample, **options)

    @cached_property
    def _model(self) -> Any:
        return load_model(self.plan.model or None, self.progress)

    def _check_for_slides(self, task: BatchTask) -> None:
        if task.analysis == "domains" and (self.plan.together or self.plan.model):
            raise PathlensError(
                f"{task.row.path.name} is a slide, and only sections are fitted together or with "
                "a model of domains. Run it in a batch without them."
            )

    def _analyse(self, data: dict[BatchTask, AnnData]) -> None:
        plan, (task, adata) = self.plan, next(iter(data.items()))
        options: dict[str, Any] = {"seed": plan.seed, "progress": self.progress}
        if plan.classifier:
            if self._model and not adata.n_obs:
                adata = tiles_for(adata, self._model, progress=self.progress)
            own = plan.encoder if task.analysis == "extend" else None  # or it is the model's
            adata = data[task] = apply_classifier(
                adata,
                plan.classifier,
                encoder=own,
                stain_check=self.stain_check,
                device=self.device,
                progress=self.progress,
            )
        if task.analysis == "subtype":
            options = {"encoder": plan.encoder, "device": self.device, "progress": self.progress}
            tumour = choose_tumour(adata, plan.tumour, every=False) or None
            data[task] = predict_subtype(adata, self._model, tumour=tumour, **options)
        if task.analysis != "domains":
            return
        if len(data) == 1 and section_info(adata).is_slide:
            self._check_for_slides(task)
            pathlens.find_morphology(adata, plan.n_domains, **options)
        else:
            options |= {"pathways": plan.pathways, "model": plan.model, "device": self.device}
            pathlens.find_domains(list(data.values()), plan.n_domains, **options)

    def _save(self, task: BatchTask, data: dict[BatchTask, AnnData], start: float) -> Outcome:
        self.progress.report("Saving")
        adata = data[task]
        task.check(self.overwrite)  # the earlier result may have been edited meanwhile
        check_not_input(task.output, [task.row.path, task.row.image, task.row.annotations])
        call = call_fields(subtype_call(adata))
        areas = f"{describe_areas(adata)}." if task.analysis == "extend" else ""
        said = (areas, call["message"], structure_warning(adata), why_no_pathways(adata))
        outcome = task.outcome(
            State.DONE,
            " ".join(filter(None, said)),
            spots=adata.n_obs,
            domains=adata.obs[keys.DOMAIN].nunique() if keys.DOMAIN in adata.obs else None,
            call=call["call"],
            seconds=round(time.perf_counter() - start, 1),
            fitted_with=[other.row.name for other in data if other is not task],
        )
        write = write_features if task.analysis == "embed" else io.write_result
        with task.writing(outcome):
            write(adata, task.output, overwrite=True)
        return outcome


@contextmanager
def _failing(tasks: list[BatchTask], outcomes: dict[BatchTask, Outcome]) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:
        if not isinstance(error, PathlensError):
            _log.info("A sample failed", exc_info=error)
        outcomes |= {task: task.outcome(State.FAILED, explain(error)) for task in tasks}
