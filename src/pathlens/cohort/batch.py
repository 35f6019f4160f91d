"""Run one analysis over a cohort."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pathlens.cohort.plan import Outcome, Plan, State
from pathlens.cohort.redaction import redacted
from pathlens.cohort.tasks import BatchTask, joint_tasks, tasks_for
from pathlens.pathways import load_pathways
from pathlens.propagation.classifier import TissueClassifier
from pathlens.utils.atomic import check_writable
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, absolute
from pathlens.utils.progress import Progress
from pathlens.utils.tables import write_table
from pathlens.utils.text import format_names

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy import Cluster

SUMMARY = "summary.csv"
_ENDED = (State.DONE, State.SKIPPED, State.FAILED)


def run_batch(
    cohort: StrPath,
    folder: StrPath,
    plan: Plan | None = None,
    *,
    samples: Collection[str] | None = None,
    scheduler: str | Cluster | Client | None = None,
    workers: int | None = None,
    threads: int | None = None,
    stain_check: bool = True,
    device: str = "auto",
    overwrite: bool = False,
    on_change: Callable[[Outcome], object] | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Run one analysis over a cohort, on this computer or on a Dask cluster.

    Samples that are finished and still current are skipped, and one that fails does not stop the
    others. It starts processes, so a script must call it under `if __name__ == "__main__":`.

    Parameters
    ----------
    cohort
        A table with the column `path`, or a folder of sections, slides or feature files.
    folder
        For the results and summary.csv.
    plan
        The analysis and its settings. By default, domains for sections and features for slides.
    samples
        The names of those to analyse, such as the sections of one case. By default, all. The
        others' results stay as they are.
    scheduler
        The address of a Dask scheduler, or a Dask cluster or client, which brings its TLS settings
        and is left open. Without it, a cluster is started on this computer.
    workers
        How many processes that cluster has. By default, one for each GPU, or else what the cores
        and the memory allow.
    threads
        For each sample. By default, the cores, up to 4.
    stain_check
        With False, images are taken for H&E whatever their colours, as by `overrule_stain_check`.
        Finished samples stay current either way.
    device
        "auto", "cpu", "cuda", "cuda:1" or "mps". "auto" takes a GPU if one works.
    overwrite
        Also replace results that were edited, or that no batch wrote, and break up or mix earlier
        joint fits. Edits are kept.
    on_change
        Called with a sample's `Outcome` at the start, and whenever it changes.
    progress
        Receives updates, and can cancel the run.

    Returns
    -------
    pandas.DataFrame
        The summary, with the fields of `Outcome` as columns. Its messages name no file or folder;
        those that `on_change` and `progress` get do.

    Raises
    ------
    PathlensError
        If the cohort, the folder or the settings cannot be used, or no scheduler answers.
    """
    plan, progress, folder = plan or Plan(), progress or Progress(), absolute(folder)
    check_workers(scheduler, workers, threads)
    if samples is not None and not (
        samples := {samples} if isinstance(samples, str) else {*samples}
    ):
        raise PathlensError("No sample is chosen. Choose at least one.")
    check_writable(folder)
    plan = plan.anchored()
    tasks = tasks_for(absolute(cohort), folder, plan, samples)
    _check_summary(folder / SUMMARY, absolute(cohort), overwrite)
    outcomes = {task.row.name: task.saved_outcome() for task in tasks}
    groups = _groups(tasks, outcomes, plan)
    if not overwrite:
        _check_joint_fits(groups, outcomes)
    chosen = [task.row.name for task in tasks if task.chosen]

    def report(changes: list[Outcome]) -> None:
        for outcome in changes:
            outcomes[outcome.sample] = outcome
            if on_change:
                on_change(outcome)
            if outcome.state in (State.DONE, State.FAILED):
                note = f"{outcome.sample}: {outcome.state}. {outcome.message}".strip()
                progress.report("Analysing the samples", note=note)
        ended = sum(outcomes[name].state in _ENDED for name in chosen)
        progress.report("Analysing the samples", ended, len(chosen))

    report(list(outcomes.values()))
    try:
        if groups:
            from pathlens.cohort import cluster

            progress.report("Joining the cluster" if scheduler else "Starting the workers")
            if plan.pathways != Plan.pathways:
                load_pathways(plan.pathways)  # fail once, here, rather than once for each sample
            if plan.classifier:
                TissueClassifier.load(plan.classifier)
            gpus = 0 if scheduler else count_gpus(device)
            options = cluster.BatchOptions(plan, device, overwrite, threads, gpus, stain_check)
            with (
                cluster.connect(scheduler, workers, options, len(groups)) as client,
                closing(cluster.run_tasks(client, groups, options, progress)) as stream,
            ):
                for changes in stream:
                    report(changes)
    finally:
        summary = _summary(redacted(list(outcomes.values()), tasks, plan, absolute(cohort)))
        write_table(summary, folder / SUMMARY)
    return summary


def _groups(
    tasks: list[BatchTask], outcomes: dict[str, Outcome], plan: Plan
) -> list[list[BatchTask]]:
    """What is left to do. Sections that are fitted together are one group."""
    alone = (task for task in tasks if task.chosen and (task.is_slide or not plan.together))
    groups = [joint_tasks(tasks, plan), *([task] for task in alone)]
    return [g for g in groups if any(outcomes[t.row.name].state is not State.SKIPPED for t in g)]


def _check_joint_fits(groups: list[list[BatchTask]], outcomes: dict[str, Outcome]) -> None:
    """A joint fit is a case: it is not replaced in part, nor fitted together with another."""
    replaced = {task.row.name for group in groups for task in group}
    for group in groups:
        cases = {}
        for name in (task.row.name for task in group):
            others = [o for o in outcomes[name].fitted_with if o in outcomes]
            others = [other for other in others if name in outcomes[other].fitted_with]
            if left := [other for other in others if other not in replaced]:
                raise PathlensError(
                    f"{name} was fitted together with {format_names(left)}, and would no longer "
                    "share its domains. Choose them all, or save the results in another folder."
                )
            if others:
                cases[frozenset([name, *others])] = name
        if len(cases) > 1:
            first, second, *_ = cases.values()
            raise PathlensError(
                f"{first} and {second} were fitted in separate cases, which this would replace. "
                "Choose the samples of one case, or save the results in another folder."
            )


def check_workers(scheduler: object, workers: int | None, threads: int | None) -> None:
    if any(count is not None and count < 1 for count in (workers, threads)):
        raise PathlensError("There must be at least one worker, and one thread for each.")
    if scheduler and workers:
        raise PathlensError("A scheduler has its own workers. Leave their number out.")


def count_gpus(device: str) -> int:
    """Those that local workers share out: none if one is named."""
    from pathlens.utils.devices import list_devices

    cards = sum(each.type == "cuda" for each in list_devices(device))
    return 0 if ":" in device else cards


def _check_summary(path: Path, cohort: Path, overwrite: bool) -> None:
    if not path.is_file():
        return
    if path.samefile(cohort):
        raise PathlensError(f"The summary would replace {cohort.name}. Choose another folder.")
    header = ",".join(_summary([]).columns).encode()
    with path.open("rb") as file:
        if not overwrite and file.read(len(header)) != header:
            raise PathlensError(f"{path} is not a batch's summary. Choose another folder.")


def _summary(outcomes: list[Outcome]) -> pd.DataFrame:
    columns = ["sample", "state", "message", "output", "spots", "domains", "call", "seconds"]
    rows = []
    for outcome in outcomes:
        if outcome.state is State.RUNNING:  # the run was stopped
            outcome = Outcome(outcome.sample, outcome.output, State.WAITING)
        made = outcome.state in (State.DONE, State.SKIPPED)
        rows.append(asdict(outcome) | {"output": outcome.output.name if made else ""})
    table = pd.DataFrame(rows, columns=columns)
    return table.astype({"state": str, "spots": "Int64", "domains": "Int64", "seconds": float})
