import threading
from concurrent.futures import CancelledError

import numba
import pytest

from trustgraph.models.runtime.parallel import map_blocks


def test_map_blocks_yields_in_order_and_stops_when_closed():
    started = []
    results = map_blocks(lambda log, block: log.append(block) or block, started, range(10**6))
    assert [next(results) for _ in range(20)] == list(range(20))
    results.close()
    assert len(started) <= 20 + 4 * numba.config.NUMBA_NUM_THREADS


def test_nested_map_blocks_runs_in_the_calling_thread():
    def run_outer_block(_, block):
        return set(map_blocks(lambda *_: threading.get_ident(), None, range(5))) == {threading.get_ident()}

    assert all(map_blocks(run_outer_block, None, range(3)))


def test_nested_map_blocks_is_cancelled_when_outer_iterator_closes():
    started, stopped = threading.Event(), threading.Event()

    def run_outer_block(_, is_endless):
        if is_endless:
            with pytest.raises(CancelledError):
                all(map_blocks(lambda *_: started.set() or True, None, range(10**9)))
            stopped.set()

    results = map_blocks(run_outer_block, None, [False, True])
    next(results)
    assert started.wait(60)
    results.close()
    assert stopped.wait(60)
