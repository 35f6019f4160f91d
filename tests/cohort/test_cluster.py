"""Joining a cluster that somebody else started, on loopback. Its workers are threads."""

from contextlib import closing

import dask
import pytest
import torch
from distributed import Client, LocalCluster, Security
from made_up import slides
from made_up.gpus import NO_KERNEL, pretend

from pathlens import PathlensError, Plan, Progress, run_batch
from pathlens.cohort import cluster
from pathlens.cohort.batch import count_gpus
from pathlens.utils.errors import Cancelled

pytestmark = pytest.mark.xdist_group("cluster")

OPTIONS = cluster.BatchOptions(Plan(), "auto", False, torch.get_num_threads())
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(cluster, "tune_for_torch", lambda: None)


@pytest.fixture(scope="module")
def secured():
    with LocalCluster(n_workers=1, security=True, protocol="tls://", **LOOPBACK) as running:
        yield running


def device_of_a_worker(scheduler, progress=None, options=OPTIONS):
    with (
        cluster.connect(scheduler, None, options, 1) as client,
        closing(cluster.TaskQueue(client, options, progress or Progress())) as queue,
    ):
        queue.add(0, lambda device, _: device)
        while not (ended := queue.poll()[1]):
            pass
    return ended[0]


def keys_of(security):
    tls = {"ca-file": security.tls_ca_file}
    tls |= {"client.cert": security.tls_client_cert, "client.key": security.tls_client_key}
    return dask.config.set({f"distributed.comm.tls.{key}": value for key, value in tls.items()})


def test_a_cluster_or_client_brings_its_keys_and_is_left_open(secured, tmp_path):
    assert device_of_a_worker(secured) == "auto"
    (table := tmp_path / "cohort.csv").write_text("path\nmissing\n")
    with Client(secured, set_as_default=False) as client:
        summary = run_batch(table, tmp_path / "out", scheduler=client, threads=OPTIONS.threads)
        assert "does not exist" in summary.at[0, "message"]
        assert client.submit(abs, -1).result() == 1
    assert dask.config.get("scheduler", None) is None  # or the window's images would go there
    with pytest.raises(PathlensError, match="client is closed"):
        device_of_a_worker(client)


def test_an_address_takes_the_keys_of_dasks_configuration(secured):
    address = secured.scheduler_address
    with keys_of(secured.security):
        assert device_of_a_worker(address) == "auto"
    with pytest.raises(PathlensError, match="asks for TLS keys, and Dask has none"):
        device_of_a_worker(address)
    with keys_of(Security.temporary()), pytest.raises(PathlensError, match="not those of the"):
        device_of_a_worker(address)
    lost = Security(tls_ca_file="lost.pem", tls_client_cert="lost.pem", tls_client_key="lost.pem")
    with keys_of(lost), pytest.raises(PathlensError, match="keys cannot be read"):
        device_of_a_worker(address)
    with (
        dask.config.set({"distributed.comm.require-encryption": True}),
        pytest.raises(PathlensError, match="must begin with tls://"),
    ):
        device_of_a_worker(address.replace("tls", "tcp"))


def test_a_client_that_could_not_join_is_closed(secured, monkeypatch):
    close, closed = Client.close, []
    monkeypatch.setattr(Client, "close", lambda client: (close(client), closed.append(client)))
    with pytest.raises(PathlensError, match="asks for TLS keys") as raised:
        device_of_a_worker(secured.scheduler_address)
    assert raised.value.__cause__ and closed[-1].status == "closed"  # the error still holds it


def test_a_cluster_without_workers_says_so_and_can_be_cancelled_or_waited_for():
    def once_waiting(then):
        def listen(update):
            updates.append(update)
            if update.stage == cluster.NO_WORKERS and not update.note:
                then()

        return Progress(listen)

    updates = []
    with LocalCluster(n_workers=0, protocol="tcp://", **LOOPBACK) as empty:
        stopping = once_waiting(lambda: stopping.cancel())
        with pytest.raises(Cancelled):
            device_of_a_worker(empty, stopping)
        assert "has no workers. Start some" in updates[0].note
        assert device_of_a_worker(empty, once_waiting(lambda: empty.scale(1))) == "auto"


@pytest.mark.parametrize(
    ("cards", "expected", "words"),
    [([NO_KERNEL], "auto", "The CPU is used"), ([NO_KERNEL, None], "cuda:1", "Another GPU")],
)
def test_the_user_hears_of_a_workers_unusable_gpu(secured, monkeypatch, cards, expected, words):
    pretend(monkeypatch, *cards)
    options = cluster.BatchOptions(Plan(), "auto", False, OPTIONS.threads, count_gpus("auto"))
    updates = []
    assert device_of_a_worker(secured, Progress(updates.append), options) == expected
    assert [words in update.note for update in updates if update.warning] == [True]


def test_a_batch_can_overrule_the_stain_check(secured, tmp_path):
    (folder := tmp_path / "slides").mkdir()
    slides.write_slide(
        folder / "a.tif", slides.on_glass(slides.tissue(224, 224), 112)[..., [0, 2, 1]]
    )
    given = (folder, tmp_path / "out", Plan(encoder="texture"))
    options = {"scheduler": secured, "threads": OPTIONS.threads}
    assert "--no-stain-check" in run_batch(*given, **options).at[0, "message"]
    assert run_batch(*given, stain_check=False, **options).at[0, "spots"] == 4
    assert run_batch(*given, **options).at[0, "state"] == "skipped"
