"""What a worker does with its orders."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from anndata import AnnData

import pathlens
from pathlens import io, keys
from pathlens.cohort.orders import Order
from pathlens.cohort.plan import Outcome, Plan, State
from pathlens.errors import Cancelled, PathlensError, explain
from pathlens.histology.encoders import DEFAULT_ENCODER
from pathlens.io.discover import find_sample
from pathlens.io.results import check_not_input
from pathlens.progress import Progress

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    plan: Plan
    device: str
    overwrite: bool
    progress: Progress

    def carry_out(self, orders: list[Order]) -> list[Outcome]:
        """Analyse one sample, or several together. A bad one fails alone."""
        start = time.perf_counter()
        outcomes: dict[Order, Outcome] = {}
        data: dict[Order, AnnData] = {}
        for order in orders:
            with _failing([order], outcomes):
                order.check(self.overwrite)
                data[order] = self._read(order)
        if data:
            with _failing(list(data), outcomes):
                data = dict(zip(data, self._analyse(data), strict=True))
        for order in [order for order in data if order not in outcomes]:
            with _failing([order], outcomes):
                outcomes[order] = self._save(order, data[order], start)
        return [outcomes[order] for order in orders]

    def _read(self, order: Order) -> AnnData:
        row, progress = order.row, self.progress
        if not order.is_slide:
            if order.task == "embed":
                find_sample(row.path, row.sample)  # says so if it is missing or unknown
                raise PathlensError(f"{row.path.name} is a section. Only slides are embedded.")
            how: dict[str, Any] = {"image": row.image, "sample": row.sample, "progress": progress}
            return io.read_section(row.path, microns_per_pixel=row.microns_per_pixel, **how)
        if self.plan.together:
            raise PathlensError(f"{row.path.name} is a slide. Only sections are fitted together.")
        if io.looks_like_features(row.path):
            return io.read_features(
                row.path, slide=row.image, microns_per_pixel=row.microns_per_pixel
            )
        return io.read_slide(row.path, microns_per_pixel=row.microns_per_pixel, progress=progress)

    def _analyse(self, data: dict[Order, AnnData]) -> list[AnnData]:
        plan = self.plan
        how: dict[str, Any] = {"device": self.device, "progress": self.progress}
        order, adata = next(iter(data.items()))
        if order.task == "subtype":
            return [pathlens.predict_subtype(adata, plan.model, encoder=plan.encoder, **how)]
        if not order.is_slide:
            sections = list(data.values())
            how |= {"pathways": plan.pathways, "seed": plan.seed, "model": plan.model}
            pathlens.find_domains(sections, plan.n_domains, **how)
            return sections
        if plan.model:
            raise PathlensError("A model of domains is for sections. Leave it out for slides.")
        if not adata.n_vars:
            adata = pathlens.embed_slide(adata, encoder=plan.encoder or DEFAULT_ENCODER, **how)
        if order.task == "domains":
            pathlens.find_morphology(adata, plan.n_domains, seed=plan.seed, progress=self.progress)
        return [adata]

    def _save(self, order: Order, adata: AnnData, start: float) -> Outcome:
        self.progress.report("Saving")
        order.check(self.overwrite)  # the earlier result may have been edited meanwhile
        check_not_input(order.output, [order.row.path, order.row.image])
        order.stamp()
        write = io.write_features if order.task == "embed" else io.write_result
        write(adata, order.output, overwrite=True)
        outcome = order.outcome(
            State.DONE,
            spots=adata.n_obs,
            domains=adata.obs[keys.DOMAIN].nunique() if keys.DOMAIN in adata.obs else None,
            call=str(adata.uns[keys.ROOT].get(keys.SUBTYPE, {}).get("call", "")),
            seconds=round(time.perf_counter() - start, 1),
        )
        order.stamp(outcome)
        return outcome


@contextmanager
def _failing(orders: list[Order], outcomes: dict[Order, Outcome]) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:
        if not isinstance(error, PathlensError):
            _log.info("A sample failed", exc_info=error)
        outcomes |= {order: order.outcome(State.FAILED, explain(error)) for order in orders}
