"""The Dask backend of `map_blocks`. Dask is an optional dependency, so it is imported on first use."""

import pickle
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from trustgraph.errors import ClusterError, InputError
from trustgraph.models.runtime.parallel import BlockFunction, Submit, active_cluster, run_block

if TYPE_CHECKING:
    from distributed import Client

TIMEOUT_SECONDS = 10  # for the scheduler, and then for its first worker
DISCONNECTED_MESSAGE = "The Dask scheduler disconnected. Check that it is running, and run the job again."


@contextmanager
def on_cluster(scheduler: "str | Client | None") -> Iterator[None]:
    """Run this thread's batch computations on Dask workers, within a `with` block. The results are identical.

    Args:
        scheduler: A scheduler address, or a `distributed.Client`, which is left open. None computes locally.

    Raises:
        InputError: Dask is not installed, `scheduler` has another type, or a model cannot be serialized.
        ClusterError: The scheduler is unreachable or disconnects, it has no workers, or a worker has another
            version of trustgraph.
    """
    with ExitStack() as stack:
        if scheduler is not None:
            client = _connect(scheduler, stack)
            _validate_workers(client)
            stack.callback(active_cluster.reset, active_cluster.set(partial(_open_cluster, client)))
        yield


def _connect(scheduler: "str | Client", stack: ExitStack) -> "Client":
    try:
        from distributed import Client
        from distributed.comm import get_address_host
    except ImportError as error:
        raise InputError('scheduler requires Dask. Install it with: pip install ".[dask]" in a clone') from error
    if not isinstance(scheduler, str | Client) or scheduler == "":
        raise InputError(f"scheduler must be an address or a distributed.Client, got {scheduler!r}.")
    try:
        if isinstance(scheduler, str):
            get_address_host(scheduler)  # a Client that fails on a malformed address cannot be closed
            client = stack.enter_context(Client(scheduler, timeout=TIMEOUT_SECONDS, set_as_default=False))
        else:
            client = scheduler
        client.nthreads()
    except (OSError, ValueError, RuntimeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {scheduler}. Check the address, and that it is running."
        ) from error
    return client


def _validate_workers(client: "Client") -> None:
    with _translate_scheduler_errors():
        try:
            client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise ClusterError("The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.") from error
        worker_versions = client.run(version, "trustgraph", on_error="return")
    local_version = version("trustgraph")
    for worker, worker_version in worker_versions.items():
        if worker_version != local_version:
            raise ClusterError(f"The Dask worker {worker} lacks trustgraph {local_version}. Install it there.")


@contextmanager
def _translate_scheduler_errors() -> Iterator[None]:
    """Wrap calls that run no model code. After a disconnection, Dask raises many types, even plain Exception."""
    try:
        yield
    except ClusterError:
        raise
    except Exception as error:
        raise ClusterError(DISCONNECTED_MESSAGE) from error


def _serialize(context: Any) -> np.ndarray:
    """Pickle `context` into an array, which Dask transfers without the copies that it makes of bytes."""
    import cloudpickle  # unlike pickle, it also sends a subclass that a script or notebook defines

    try:
        return np.frombuffer(cloudpickle.dumps(context), np.uint8)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"The model cannot be serialized for the Dask workers: {error}.") from error


def _deserialize(payload: np.ndarray) -> Any:
    try:
        return pickle.loads(payload.data)
    except (ImportError, AttributeError) as error:
        raise ClusterError(f"A Dask worker cannot import the model's class: {error}. Install it there.") from error


@contextmanager
def _open_cluster(client: "Client", function: BlockFunction, context: Any) -> Iterator[tuple[Submit, int]]:
    import dask
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    def submit(block: Any) -> Any:
        with _translate_scheduler_errors():
            # Inside a partial, Dask does not search the block for task keys.
            return client.submit(partial(run_block, function, block=block), context_future, pure=False)

    payload = _serialize(context)
    with _translate_scheduler_errors():
        # Unlike scattered data, a task's result is recomputed when the workers that store it die.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            context_future = client.submit(_deserialize, payload, pure=False)
        thread_count = sum(client.nthreads().values())
    del payload
    try:
        yield submit, max(thread_count, 1)
    except KilledWorker as error:
        raise ClusterError("A block repeatedly killed its Dask worker. Increase the workers' memory limit.") from error
    except (CancelledError, ConnectionError, CommClosedError) as error:
        raise ClusterError(DISCONNECTED_MESSAGE) from error
