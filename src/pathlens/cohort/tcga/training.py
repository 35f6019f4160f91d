"""From a plan to a model: label the RNA, screen the genes, encode the slides, and train."""

from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import pandas as pd
from distributed import Client
from distributed.deploy import Cluster

from pathlens.cohort import cluster
from pathlens.cohort.batch import check_workers, count_gpus
from pathlens.cohort.plan import Plan
from pathlens.cohort.tcga.downloads import Downloads
from pathlens.cohort.tcga.gdc import GdcFile
from pathlens.cohort.tcga.plan import TcgaPlan, slides_of
from pathlens.cohort.tcga.rna import fetch_expression
from pathlens.cohort.tcga.slides import delete_slides, encode_slides, load_encoder
from pathlens.subtype.bulk_labels import label_cohort
from pathlens.subtype.gene_module import GeneModule
from pathlens.subtype.model import SubtypeModel
from pathlens.subtype.screening import MIN_CLASS, screen_genes
from pathlens.subtype.signatures import MOFFITT
from pathlens.subtype.training import SubtypeSettings
from pathlens.subtype.training_set import check_start
from pathlens.subtype.training_slides import train_subtype
from pathlens.utils.errors import PathlensError
from pathlens.utils.progress import Progress
from pathlens.utils.tables import write_table

CASES, LABELS, LEFT_OUT = "cases.csv", "labels.csv", "left_out.csv"
COHORT, MODULE = "cohort.csv", "module"
_MOST_LOST = 0.1  # of the cases; more would be a fault of the service, and bias the cohort
_FIRST_SLIDES = 8  # if none of these can be used, the fault is not theirs


def train_from_tcga(
    plan: TcgaPlan,
    *,
    scheduler: str | Cluster | Client | None = None,
    workers: int | None = None,
    threads: int | None = None,
    settings: SubtypeSettings | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> SubtypeModel:
    """Download what a plan lists, and train and save the H&E subtype model. It does not ask.

    What an earlier run finished is kept. It starts processes, so a script must call it under
    `if __name__ == "__main__":`.

    Parameters
    ----------
    plan
        From `plan_tcga`.
    scheduler
        A Dask scheduler's address, a cluster or a client, as for `run_batch`. Its workers encode
        the slides. Without it, a cluster is started on this computer. Either way, this computer
        downloads and trains.
    workers
        How many processes that cluster has, as for `run_batch`.
    threads
        For each slide. By default, the cores, up to 4.
    settings
        The network and its training. By default, `SubtypeSettings()`.
    seed
        Of the screening and the training.
    progress
        Hears of the work and of each file that is left out, and can cancel it.

    Returns
    -------
    SubtypeModel
        As from `train_subtype`. It is saved in the plan's `output`.

    Raises
    ------
    PathlensError
        If the encoder cannot be loaded, the GDC stops answering, or too few cases remain.
    """
    progress, folder = progress or Progress(), plan._folder
    check_workers(scheduler, workers, threads)
    check_start(seed, plan.device, plan.output, plan.overwrite)
    run = _Run(plan, max(MIN_CLASS, (settings or SubtypeSettings()).folds), progress)
    with folder.claimed():
        write_table(plan.cases, folder.path / CASES)
        delete_slides(folder, but=(slides := run.unfinished()))
        with ExitStack() as stack:
            if slides:
                progress.report("Joining the cluster" if scheduler else "Starting the workers")
                gpus = 0 if scheduler else count_gpus(plan.device)
                options = cluster.BatchOptions(Plan("embed"), plan.device, False, threads, gpus)
                client = stack.enter_context(
                    cluster.connect(scheduler, workers, options, len(slides))
                )
                queue = stack.enter_context(closing(cluster.TaskQueue(client, options, progress)))
                load_encoder(queue, folder, plan.encoder, progress)
            module = run.label_and_screen(seed)
            if slides:
                run.encode(queue)
        write_table(run.cohort(), folder.path / COHORT)
        return train_subtype(
            folder.path / COHORT,
            module,
            output=plan.output,
            overwrite=plan.overwrite,
            encoder=plan.encoder,
            settings=settings,
            seed=seed,
            device=plan.device,
            progress=progress,
        )


@dataclass
class _Run:
    """Keeps count of who is still in the cohort, and ends the run as soon as they are too few."""

    plan: TcgaPlan
    least: int
    """Patients of each class."""
    progress: Progress
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)
    left_out: dict[GdcFile, str] = field(default_factory=dict)
    lost: int = 0
    """The files that could not be had this time, and might be at another."""

    def unfinished(self) -> list[GdcFile]:
        return [f for f in slides_of(self.plan._cases) if not self.plan._folder.is_finished(f)]

    def label_and_screen(self, seed: int) -> GeneModule:
        folder, progress = self.plan._folder, self.progress
        write_table(self._left_out(), folder.path / LEFT_OUT)
        paths = {c.counts: folder.counts(c.counts) for c in self.plan._cases if c.counts}
        expression = fetch_expression(self.plan.api, paths, self._lose, progress)
        labels = label_cohort(expression, progress=progress)
        write_table(labels, folder.path / LABELS)
        progress.report("Labelling the cases", note=f"By RNA: {labels.attrs['notes'][0]}")
        self.labels = labels[labels["call"].isin(MOFFITT.names)].set_index("sample")
        for file in self._usable():
            self._read_refusal(file)
        self._check_enough()
        screening = screen_genes(expression, self.labels["call"], seed=seed, progress=progress)
        screening.save(folder.path / MODULE, overwrite=True, progress=progress)
        return screening.module

    def encode(self, queue: cluster.TaskQueue) -> None:
        plan, folder = self.plan, self.plan._folder
        files = [file for file in self._usable() if not folder.is_finished(file)]
        delete_slides(folder, but=files)
        paths = {file: folder.slide(file) for file in files}
        with closing(Downloads(plan.api, paths, self.progress, plan._room)) as downloads:
            encode_slides(
                queue, downloads, files, folder, plan.encoder, self._slide_ended, self.progress
            )

    def cohort(self) -> pd.DataFrame:
        """The table that `train_subtype` reads."""
        folder, files = self.plan._folder, self._usable()
        labels = self.labels.loc[[file.case for file in files]]
        return pd.DataFrame(
            {
                "features": [folder.features(f).relative_to(folder.path).as_posix() for f in files],
                "name": [file.barcode for file in files],
                "patient": labels.index,
                "label": labels["call"].to_numpy(),
                "confidence": labels["confidence"].to_numpy(),
            }
        )

    def _usable(self) -> list[GdcFile]:
        slides = slides_of(self.plan._cases)
        return [f for f in slides if f.case in self.labels.index and f not in self.left_out]

    def _slide_ended(self, file: GdcFile, fault: str) -> None:
        if fault:
            self._lose(file, fault)
        self._read_refusal(file)
        self._check_any_encoded()
        self._check_enough()

    def _check_any_encoded(self) -> None:
        folder, slides = self.plan._folder, slides_of(self.plan._cases)
        refused = [file for file in self.left_out if folder.refusal(file).is_file()]
        if len(refused) >= _FIRST_SLIDES and not any(folder.features(f).exists() for f in slides):
            for file in refused:
                folder.refusal(file).unlink()
            raise PathlensError(
                f"None of the first {len(refused)} slides could be used, so no more are fetched. "
                f"The last: {self.left_out[refused[-1]]} 'pathlens doctor' checks this computer."
            )

    def _read_refusal(self, file: GdcFile) -> None:
        if (refusal := self.plan._folder.refusal(file)).is_file():
            self._leave_out(file, refusal.read_text("utf-8"))

    def _lose(self, file: GdcFile, fault: str) -> None:
        self._leave_out(file, fault)
        self.lost += 1
        if self.lost > max(3, _MOST_LOST * sum(not case.left_out for case in self.plan._cases)):
            raise PathlensError(
                f"{self.lost} files failed, which is too many to do without. The last: {fault} "
                "Run it again later, and it goes on from here; or exclude the cases in "
                f"{self.plan.work_dir / LEFT_OUT}."
            )

    def _leave_out(self, file: GdcFile, reason: str) -> None:
        self.left_out[file] = reason
        write_table(self._left_out(), self.plan.work_dir / LEFT_OUT)
        self.progress.report("Leaving a file out", note=f"{file.barcode} is left out. {reason}")

    def _left_out(self) -> pd.DataFrame:
        rows = sorted((file.barcode, file.id, why) for file, why in self.left_out.items())
        return pd.DataFrame(rows, columns=["barcode", "file_id", "reason"])

    def _check_enough(self) -> None:
        calls = Counter(self.labels["call"][sorted({file.case for file in self._usable()})])
        if min(calls[name] for name in MOFFITT.names) < self.least:
            tally = " and ".join(f"{calls[name]} {name}" for name in MOFFITT.names)
            raise PathlensError(
                f"Too few cases remain: {tally}, and a model needs {self.least} of each. "
                f"{CASES}, {LABELS} and {LEFT_OUT} in {self.plan.work_dir} say why."
            )
