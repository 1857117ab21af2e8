"""Parallel execution of blocks of users, on local threads or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event
from typing import Any, TypeVar

import numba

from trustgraph.progress import track

Context = TypeVar("Context")
Block = TypeVar("Block")
Result = TypeVar("Result")

BlockFunction = Callable[[Any, Any], Any]  # (context, block) -> result
Submit = Callable[[Any], Any]  # block -> future of its result
Backend = Callable[[BlockFunction, Any], AbstractContextManager[tuple[Submit, int]]]  # yields its thread count too

MIN_BLOCK_SIZE, MAX_BLOCK_SIZE = 128, 1024
TARGET_BLOCK_COUNT = 8
PENDING_BLOCKS_PER_THREAD = 4

active_cluster: ContextVar[Backend | None] = ContextVar("active_cluster", default=None)  # set by `on_cluster`
_enclosing_cancel_event: ContextVar[Event | None] = ContextVar("enclosing_cancel_event", default=None)


def split_into_blocks(row_count: int, block_size: int | None = None) -> list[slice]:
    """Return at least one slice. Together they cover `row_count` rows."""
    size = block_size or min(max(row_count // TARGET_BLOCK_COUNT, MIN_BLOCK_SIZE), MAX_BLOCK_SIZE)
    return [slice(start, min(start + size, row_count)) for start in range(0, max(row_count, 1), size)]


def run_block(
    function: Callable[[Context, Block], Result], context: Context, block: Block, cancel_event: Event | None = None
) -> Result:
    """Run one block. A nested `map_blocks` runs serially, since the other threads have blocks of their own."""
    token = _enclosing_cancel_event.set(cancel_event or Event())
    try:
        return function(context, block)
    finally:
        _enclosing_cancel_event.reset(token)


@contextmanager
def _open_thread_pool(function: BlockFunction, context: Any) -> Iterator[tuple[Submit, int]]:
    thread_count = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    pool, cancel_event = ThreadPoolExecutor(thread_count), Event()
    try:
        yield (lambda block: pool.submit(run_block, function, context, block, cancel_event)), thread_count
    finally:
        cancel_event.set()
        pool.shutdown(wait=False, cancel_futures=True)


def map_blocks(
    function: Callable[[Context, Block], Result], context: Context, blocks: Sequence[Block], title: str | None = None
) -> Iterator[Result]:
    """Yield `function(context, block)` for each block in order, with a bounded number of pending results.

    Args:
        function: A module-level function, so that Dask workers can import it.
        context: The large data that all blocks share. It is sent to a cluster once.
        blocks: The argument of each call.
        title: The label of a progress bar, or None for no progress reports.
    """
    cancel_event = _enclosing_cancel_event.get()
    if cancel_event or len(blocks) <= 1:
        for block in blocks:
            if cancel_event and cancel_event.is_set():  # so that Ctrl-C does not wait for a whole fold
                raise CancelledError
            yield function(context, block)
        return
    open_backend = active_cluster.get() or _open_thread_pool
    progress = track(title, len(blocks)) if title else nullcontext(lambda done: None)
    with open_backend(function, context) as (submit, thread_count), progress as advance:
        max_pending, process_id = PENDING_BLOCKS_PER_THREAD * thread_count, os.getpid()
        futures = deque(map(submit, blocks[:max_pending]))
        for index in range(len(blocks)):
            if os.getpid() != process_id:  # a forked child resumed this iterator, and has none of the workers
                yield from (function(context, block) for block in blocks[index:])
                return
            result = futures.popleft().result()
            futures.extend(map(submit, blocks[index + max_pending : index + max_pending + 1]))
            advance(1)
            yield result
