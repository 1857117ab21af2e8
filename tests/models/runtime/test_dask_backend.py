import os
import signal
import socket
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import trustgraph as tg
from trustgraph.data.synthetic import generate_skewed_dataset
from trustgraph.models.runtime import dask_backend
from trustgraph.models.runtime.parallel import map_blocks

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as workers, Client(workers) as client:
        yield client


def test_cluster_results_equal_local_results_after_worker_is_killed(client):
    data = generate_skewed_dataset(user_count=2500, item_count=1000, rating_count=20_000, link_count=10_000)
    local = tg.UpTrust().fit(data)
    pids = client.run(os.getpid)
    with tg.on_cluster(client.scheduler.address):
        assert set(map_blocks(lambda *_: os.getpid(), None, range(40))) <= set(pids.values())
        model = tg.UpTrust().fit(data)
        pairs = data.ratings["user"], data.ratings["item"][::-1]
        assert_frame_equal(model.predict(*pairs), local.predict(*pairs), check_exact=True)
    with tg.on_cluster(client):
        blocks = model.recommend_in_blocks()
        first = next(blocks)
        os.kill(min(pids.values()), signal.SIGKILL)
        remote = [first, *blocks]
    for actual, expected in zip(remote, local.recommend_in_blocks(), strict=True):
        assert_frame_equal(actual, expected, check_exact=True)
    assert client.status == "running"


def test_cluster_fit_with_times_attributes_and_likes_equals_local_fit(client):
    skewed = generate_skewed_dataset(user_count=400, item_count=200, rating_count=6000, link_count=1000)
    likes = skewed.ratings[["user", "item"]].assign(time=np.random.default_rng(0).uniform(1e9, 2e9, len(skewed.rated)))
    data = tg.Dataset(likes, items=pd.DataFrame({"item": range(200), "genre": list("abcd") * 50}), likes=True)
    local = tg.RatingBlend().fit(data)
    assert {"trends", "attribute similarity", "item neighbours"} <= set(local.fitted_params["ranker_feature_groups"])
    with tg.on_cluster(client):
        remote = tg.RatingBlend().fit(data).recommend()
    assert_frame_equal(remote, local.recommend(), check_exact=True)


def test_exception_in_remote_block_is_raised_in_caller(client):
    with tg.on_cluster(client), pytest.raises(ZeroDivisionError):
        list(map_blocks(divmod, 1, range(3)))


def test_on_cluster_rejects_unusable_scheduler(monkeypatch):
    def assert_rejected(scheduler, message):
        with pytest.raises(tg.TrustGraphError, match=message), tg.on_cluster(scheduler):
            pass

    monkeypatch.setattr(dask_backend, "TIMEOUT_SECONDS", 0.3)  # both waits can only time out
    with socket.socket() as unconnected_socket:
        unconnected_socket.bind(("127.0.0.1", 0))
        assert_rejected(f"127.0.0.1:{unconnected_socket.getsockname()[1]}", "Cannot reach a Dask scheduler")
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, Client(empty) as client:
        assert_rejected(client, "no workers")
    assert_rejected(8786, "an address or a distributed.Client")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_rejected("anything", r"\.\[dask\]")


def test_subclass_runs_on_the_workers_as_itself(client):
    class Subclass(tg.TrustKNN):
        def _predict(self, *arguments):
            return super()._predict(*arguments) | {"process_id": np.full(len(arguments[-1]), os.getpid())}

    model = Subclass().fit(generate_skewed_dataset(user_count=300, item_count=100, rating_count=2000, link_count=1000))
    with tg.on_cluster(client):
        assert os.getpid() not in set(model.predict(range(300), 0)["process_id"])
        model.lock = threading.Lock()
        with pytest.raises(tg.TrustGraphError, match="cannot be serialized"):
            model.predict(range(300), 0)


@pytest.mark.parametrize("closed", ["scheduler", "client"])
def test_disconnection_between_steps_raises_cluster_error(closed, monkeypatch):
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as local_cluster,
        Client(local_cluster.scheduler_address, set_as_default=False) as client,
        tg.on_cluster(client),
    ):
        assert list(map_blocks(pow, 2, range(3))) == [1, 2, 4]
        monkeypatch.setattr(client.scheduler.pool, "timeout", 0.2)  # reconnecting can only time out
        (local_cluster if closed == "scheduler" else client).close()
        with pytest.raises(tg.TrustGraphError, match="scheduler disconnected"):
            list(map_blocks(pow, 2, range(3)))
