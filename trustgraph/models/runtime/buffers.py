"""Reusable buffers for the kernels. Each has an entry per user or item, of which one query touches few."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from mmap import ACCESS_COPY, mmap
from typing import NamedTuple, TypeVar

import numpy as np

from trustgraph.models.runtime.jit import UnsignedIndex, kernel

Buffer = TypeVar("Buffer")

_thread_buffers = threading.local()


@contextmanager
def acquire_buffer(allocate: Callable[[int], Buffer], size: int) -> Iterator[Buffer]:
    """Yield `allocate(size)`, cached per thread to avoid page faults. The caller must leave the buffer cleared."""
    cached_size, buffer = vars(_thread_buffers).pop(allocate.__qualname__, (None, None))
    if cached_size != size:
        buffer = allocate(size)
    yield buffer
    vars(_thread_buffers)[allocate.__qualname__] = size, buffer  # skipped after an exception: it may not be cleared


class SparseAccumulator(NamedTuple):
    """Running sums for the few indices that one query touches."""

    slots: np.ndarray  # each index's position in `touched_indices` and `sums`, or 0 if it is untouched
    touched_indices: np.ndarray
    sums: np.ndarray

    @classmethod
    def allocate(cls, index_count: int, sum_count: int = 6) -> "SparseAccumulator":
        """Return a cleared accumulator with `sum_count` sums for each of `index_count` indices."""
        # Only the first slots are used, and the kernel of the OS zeroes a mapped page on first access.
        sums = np.frombuffer(mmap(-1, 8 * sum_count * (index_count + 2), access=ACCESS_COPY)).reshape(-1, sum_count)
        return cls(np.zeros(index_count, np.int32), np.empty(index_count + 2, np.int32), sums)


@kernel
def get_or_add_slot(
    index: UnsignedIndex, slots: np.ndarray, touched_indices: np.ndarray, slot_count: int
) -> tuple[UnsignedIndex, int]:
    """Return the slot of `index`, assigning the next one if it has none, and the new `slot_count`."""
    is_new = slots[index] == 0  # branchless, since this condition is unpredictable
    slot_count += is_new
    slot = UnsignedIndex(slots[index] + is_new * slot_count)
    slots[index], touched_indices[slot] = slot, index
    return slot, slot_count
