"""Starts or joins a Dask cluster, and hands tasks to its workers."""

import logging
import os
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from distributed import Client, Event, Future, KilledWorker, LocalCluster, get_worker
from distributed.comm.core import FatalCommClosedError
from distributed.deploy import Cluster
from distributed.system import MEMORY_LIMIT

from pathlens.cohort.plan import Outcome, Plan, State
from pathlens.cohort.tasks import BatchTask
from pathlens.utils.errors import PathlensError, explain
from pathlens.utils.process import tune_for_torch
from pathlens.utils.progress import Progress, Update

MOST_THREADS = 4
NO_WORKERS = "The cluster has no workers. Waiting for one to join"
_WORKER_BYTES = 4e9
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
_SET_KEYS = (
    "Name the cluster's keys under distributed.comm.tls in Dask's configuration, as the manual's "
    "recipe for a cluster does."
)
# A terminal sends it to the workers too, which would each print a traceback. We stop them.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
_ONE_AT_A_TIME = threading.Lock()  # a worker has the memory and the cores for one fit

Work = Callable[[str, Progress], Any]
"""Runs on a worker, and is given its device."""


@dataclass(frozen=True)
class BatchOptions:
    """What every task of one batch is given."""

    plan: Plan
    device: str
    overwrite: bool
    threads: int | None
    gpus: int = 0
    """How many GPUs the workers of a local cluster share out among themselves."""
    stain_check: bool = True


def connect(
    scheduler: str | Cluster | Client | None,
    workers: int | None,
    options: BatchOptions,
    n_tasks: int,
) -> AbstractContextManager[Client]:
    """A client of the `scheduler`, or else of a cluster that lasts as long as it does."""
    if not isinstance(scheduler, Client):
        return _join(scheduler) if scheduler else _local_cluster(workers, options, n_tasks)
    if scheduler.status != "running" or scheduler.asynchronous:
        raise PathlensError("That Dask client is closed or asynchronous. Give one that is not.")
    return nullcontext(scheduler)  # its owner closes it


@contextmanager
def _local_cluster(workers: int | None, options: BatchOptions, n_tasks: int) -> Iterator[Client]:
    """Workers on this machine alone, behind keys of their own, so that no other user can join."""
    fitting = min(CPU_COUNT // _threads(options), int(MEMORY_LIMIT // _WORKER_BYTES))
    # Dask would otherwise leave every library, here too, with one thread.
    settings: dict[str, object] = {
        "distributed.nanny.pre-spawn-environ": {},
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
    }
    with ExitStack() as stack:
        if "PYTHONHASHSEED" not in os.environ:  # Dask sets it here, for its workers to inherit
            stack.callback(os.environ.pop, "PYTHONHASHSEED", None)
        with dask.config.set(settings):  # read only at the start, and shared by all threads
            cluster = LocalCluster(
                n_workers=min(workers or options.gpus or max(fitting, 1), n_tasks),
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                preload=[_IGNORE_CTRL_C],
                silence_logs=logging.CRITICAL,
            )
        yield stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))


class _JoiningClient(Client):
    """Closes if it cannot join. Left to the garbage collector, it can deadlock the next client."""

    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except BaseException:
            self.close()
            raise


def _join(scheduler: str | Cluster) -> Client:
    """A cluster brings its own keys. For an address, Dask takes those of its configuration."""
    try:
        return _JoiningClient(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise PathlensError(_why_not_joined(scheduler, error)) from error


def _why_not_joined(scheduler: str | Cluster, error: Exception) -> str:
    if not isinstance(scheduler, str):
        return f"That Dask cluster cannot be joined. Give one that is running. Dask says: {error}"
    encrypted = scheduler.startswith("tls://")
    if isinstance(error, TypeError) and encrypted:
        return f"{scheduler} asks for TLS keys, and Dask has none. {_SET_KEYS}"
    if isinstance(error, FileNotFoundError | PermissionError | ssl.SSLError):
        return f"Dask's TLS keys cannot be read. {_SET_KEYS}"
    if "encryption required" in str(error):
        return f"Dask is set to require TLS, so {scheduler} must begin with tls://."
    if isinstance(error, FatalCommClosedError):
        return f"The TLS keys here are not those of the scheduler at {scheduler}. {_SET_KEYS}"
    return (
        f"No Dask scheduler answers at {scheduler}. Check the address, such as tls://node:8786, "
        f"{'and the TLS keys, ' if encrypted else ''}or leave it out to work on this machine."
    )


class TaskQueue:
    """Work that a cluster has been given, by number. The lower numbers go first."""

    def __init__(self, client: Client, options: BatchOptions, progress: Progress) -> None:
        self._client, self._options, self._name = client, options, f"pathlens-{uuid4().hex}"
        self._progress = progress
        self._work: dict[int, Work] = {}
        self._futures: dict[int, Future] = {}
        self._stages: dict[int, str] = {}
        self._to_retry: set[int] = set()
        self._warnings: deque[str] = deque()
        if not self._has_workers():  # no error, as they may stand in a job queue for hours
            note = "The cluster has no workers. Start some, or wait for those that are queued."
            progress.report(NO_WORKERS, note=note)
        client.subscribe_topic(self._name, self._hear)

    def __len__(self) -> int:
        return len(self._work)

    def add(self, number: int, work: Work) -> None:
        self._work[number] = work

    def poll(self) -> tuple[dict[int, str], dict[int, Any]]:
        """After a moment: the stages that were reached, and the results or errors of what ended."""
        waiting = [number for number in self._work if number not in self._futures]
        if self._to_retry:
            # A sample that kills workers brings down those queued behind it. Alone, it cannot.
            waiting = [] if self._futures else [min(self._to_retry)]
        for number in waiting:
            arguments = (self._work[number], number, self._options, self._name)
            self._futures[number] = self._client.submit(
                _run_on_worker, *arguments, pure=False, priority=-number
            )
        time.sleep(_POLL_SECONDS)
        while self._nothing_ended() and not self._has_workers():
            self._progress.report(NO_WORKERS)
            time.sleep(_POLL_SECONDS)
        stages, ended = {}, {}
        for number, future in list(self._futures.items()):
            if stage := self._stages.pop(number, None):
                stages[number] = stage
            if not future.done():
                continue
            try:
                result = self._futures.pop(number).result()
            except Exception as error:
                result = error
            if isinstance(result, KilledWorker) and number not in self._to_retry:
                self._to_retry.add(number)
            else:
                ended[number] = result
                self._to_retry.discard(number)
                del self._work[number]
        while self._warnings:
            self._progress.warn(self._warnings.popleft())
        return stages, ended

    def _hear(self, event: tuple[float, tuple[int | None, str]]) -> None:
        """On the client's thread: the stage of some work, or with no number, a warning."""
        number, text = event[1]
        if number is None:
            self._warnings.append(text)
        else:
            self._stages[number] = text

    def _has_workers(self) -> bool:
        return bool(self._client.scheduler_info().get("workers"))

    def _nothing_ended(self) -> bool:
        return bool(self._futures) and not any(each.done() for each in self._futures.values())

    def close(self) -> None:
        """Stop what has not ended."""
        if self._client.status == "running":
            if self._futures:
                Event(self._name, self._client).set()
                self._client.cancel(list(self._futures.values()))
            self._client.unsubscribe_topic(self._name)


def run_tasks(
    client: Client, groups: list[list[BatchTask]], options: BatchOptions, progress: Progress
) -> Generator[list[Outcome]]:
    """Yield the samples' new outcomes as they come, and an empty list now and then."""
    with closing(TaskQueue(client, options, progress)) as queue:
        for number, group in enumerate(groups):
            queue.add(number, partial(_run_group, group, options))
        while queue:
            progress.check()
            stages, ended = queue.poll()
            changes = [t.outcome(State.RUNNING, stages[n]) for n in stages for t in groups[n]]
            for number, result in ended.items():
                if isinstance(result, Exception):
                    result = [t.outcome(State.FAILED, cause(result)) for t in groups[number]]
                changes += result
            yield changes


def _run_group(
    tasks: list[BatchTask], options: BatchOptions, device: str, progress: Progress
) -> list[Outcome]:
    from pathlens.cohort.worker import BatchWorker

    worker = BatchWorker(options.plan, device, options.overwrite, progress, options.stain_check)
    return worker.run(tasks)


def cause(error: Exception) -> str:
    """Why work on a cluster failed, in words for the user."""
    if isinstance(error, KilledWorker):
        return (
            "It stopped every worker that took it, most likely for want of memory. Give them more."
        )
    if isinstance(error, CancelledError):
        return "The connection to the scheduler was lost. Run it again to go on."
    return explain(error)


def _threads(options: BatchOptions) -> int:
    return options.threads or min(CPU_COUNT, MOST_THREADS)


def _run_on_worker(work: Work, number: int, options: BatchOptions, batch: str) -> Any:
    worker, last = get_worker(), 0.0
    # The worker's own client would become the default of a process that it shares with the user.
    client = Client(worker.scheduler.address, security=worker.security, set_as_default=False)
    stop = Event(batch, client)

    def relay(update: Update) -> None:
        nonlocal last
        if update.warning:
            worker.log_event(batch, (None, update.note))
        elif update.note is None and time.monotonic() - last > 2 * _POLL_SECONDS:
            last = time.monotonic()
            share = f" ({update.done / update.total:.0%})" if update.total else ""
            worker.log_event(batch, (number, update.stage + share))
            if stop.is_set():
                progress.cancel()

    progress = Progress(relay, previews=False)
    with client, _ONE_AT_A_TIME:
        progress.report("Starting")
        tune_for_torch()
        import torch

        # Sums depend on how many threads share them, so that must not depend on the cluster.
        torch.set_num_threads(_threads(options))
        return work(_device(worker.name, options, progress), progress)


def _device(worker: Any, options: BatchOptions, progress: Progress) -> str:
    """The worker's own GPU, if that works. Only workers try, as a GPU may admit one process."""
    import torch

    from pathlens.utils.devices import device_fault, pick_device

    if options.gpus:
        own = f"cuda:{int(worker) % options.gpus}"
        if not (fault := device_fault(torch.device(own))):
            return own
        if (other := pick_device(options.device)).type == "cuda":
            progress.warn(f"{fault.cause} Another GPU does its share. {fault.remedy}")
            return str(other)
    pick_device(options.device, progress.warn)
    return options.device
