"""Keeps `os.fork` from copying a lock that another thread holds, which would deadlock the child process."""

import os
import threading
from contextlib import AbstractContextManager, suppress

from numba.core import event
from threadpoolctl import threadpool_limits

# A fork waits for this lock. Hold it around code that takes a process-wide lock, such as a deferred import.
FORK_LOCK = threading.RLock()


class _CompilerLockListener(event.Listener):
    """Holds FORK_LOCK while Numba holds its compiler lock, which it also takes to load a cached kernel."""

    def on_start(self, _: event.Event) -> None:
        FORK_LOCK.acquire()

    def on_end(self, _: event.Event) -> None:
        with suppress(RuntimeError):  # the compilation started before this listener was registered
            FORK_LOCK.release()


def limit_to_one_thread(library_api: str) -> AbstractContextManager[object]:
    """Return a context in which the "blas" or "openmp" libraries use one thread."""
    with FORK_LOCK:  # listing the loaded libraries takes the dynamic loader's lock
        return threadpool_limits(1, library_api)


event.register("numba:compiler_lock", _CompilerLockListener())
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=FORK_LOCK.acquire, after_in_parent=FORK_LOCK.release, after_in_child=FORK_LOCK.release)
