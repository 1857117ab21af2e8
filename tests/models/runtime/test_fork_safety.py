"""A process that forks while another thread is inside a model must not deadlock in the child."""

import multiprocessing
import os
import threading

import numba
import pytest
from numba.core import event

import trustgraph as tg
from tests.models.reference import parse_dataset
from trustgraph.models.algorithms.bfs import TrustAdjacency
from trustgraph.models.runtime.parallel import map_blocks

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
DEADLOCK_TIMEOUT_SECONDS = 120


def assert_succeeds_in_child(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(DEADLOCK_TIMEOUT_SECONDS)
    exit_code = child.exitcode
    child.kill()
    assert exit_code == 0


def test_fork_while_another_thread_computes_a_cached_property(monkeypatch):
    model = tg.TrustKNN().fit(parse_dataset("b:x=5 a>b"))
    entered, released, build_adjacency = threading.Event(), threading.Event(), TrustAdjacency.from_dataset

    def block_background_thread(data):
        if threading.current_thread() is thread:
            entered.set()
            released.wait()
        return build_adjacency(data)

    def predict():
        assert model.predict("a", "x")["rating"].item() == 5

    monkeypatch.setattr(TrustAdjacency, "from_dataset", block_background_thread)
    thread = threading.Thread(target=predict, daemon=True)
    thread.start()
    try:
        assert entered.wait(DEADLOCK_TIMEOUT_SECONDS)
        assert_succeeds_in_child(predict)
    finally:
        released.set()
        thread.join()


def test_fork_while_another_thread_holds_the_numba_compiler_lock():
    compiling, forking = threading.Event(), threading.Event()
    os.register_at_fork(before=forking.set)  # runs before the handlers that were registered earlier

    class BlockUntilFork(event.Listener):
        def on_start(self, _):
            compiling.set()
            forking.wait()

        def on_end(self, _):
            pass

    with event.install_listener("numba:compile", BlockUntilFork()):
        thread = threading.Thread(target=numba.njit(lambda: 1), daemon=True)
        thread.start()
        assert compiling.wait(DEADLOCK_TIMEOUT_SECONDS)
        assert_succeeds_in_child(numba.njit(lambda: 2))
        thread.join()


def test_child_can_finish_an_iterator_whose_thread_pool_it_did_not_inherit():
    results = map_blocks(lambda _, block: block, None, range(200))
    next(results)

    def consume_results():
        assert list(results) == list(range(1, 200))

    assert_succeeds_in_child(consume_results)
    consume_results()
