"""The lock that lets one job at a time run on a graph, and the writes made under it."""

import logging
import os
import socket
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, islice
from typing import Any

import neo4j
import pandas as pd
from neo4j import Record, Transaction
from neo4j.exceptions import DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from trustgraph.errors import ServerError, TrustGraphError
from trustgraph.store.database import MAX_RETRY_COUNT, Database, Result
from trustgraph.store.schema import ensure_lock_constraint, serialize_metadata

logger = logging.getLogger(__name__)

# Before its first write, a batch says whether it will change or delete existing edges. See `_write_in_slot`.
BeginWrites = Callable[[bool], None]
BatchWriter = Callable[[Transaction, BeginWrites], Result]

WRITER_SLOTS = [1, 2]  # one for each concurrent writer
BATCH_TIMEOUT_SECONDS = 600
DROP_CONSTRAINT_TIMEOUT_SECONDS = 5
HEARTBEAT_SECONDS = 1  # keeps a proxy from closing the lock's connection as idle


class JobLock:
    """The right to run jobs on a graph.

    It is a lock in an open transaction, so the server releases it when its process dies. A job can also lose it
    unawares, in a restart or a leader change. So its first write stores a fencing token, which the next holder of the
    lock clears, and which every write checks in its own transaction.
    """

    def __init__(self, database: Database, transaction: Transaction) -> None:
        self.database = database
        self._transaction, self._transaction_mutex = transaction, threading.Lock()
        self._token, self._is_token_stored = str(uuid.uuid4()), False
        self._slot_mutexes = {slot: threading.Lock() for slot in WRITER_SLOTS}

    def write(self, query: str, /, **parameters: Any) -> list[Record]:
        return self._execute_exclusively(lambda transaction: self.database.run(transaction, query, **parameters))

    def write_metadata(self, **properties: Any) -> None:
        """Set these properties of the metadata node. None removes one."""
        self.write("internal/write_metadata", settings=serialize_metadata(properties))

    def write_in_batches(self, query: str, /, **parameters: Any) -> pd.DataFrame:
        self._execute_exclusively(lambda _: None)
        try:
            return self.database.write_in_batches(query, fencing_token=self._token, **parameters)
        except ServerError as error:
            if "ArithmeticError" in str(error.__cause__):  # how the query's check fails
                raise self._build_lost_error() from error.__cause__
            raise

    def write_concurrently(self, writers: Iterable[BatchWriter[Result]]) -> Iterator[Result]:
        """Call each writer in its own transaction, a few at a time. No two may write one user's edges."""
        writers = iter(writers)
        with ThreadPoolExecutor(len(WRITER_SLOTS)) as pool:
            while group := list(islice(writers, len(WRITER_SLOTS))):
                self._store_token()
                yield from self._execute_exclusively(partial(self._write_group, pool, group))

    @contextmanager
    def keep_alive(self) -> Iterator[None]:
        """Send heartbeats until the block ends, and then withdraw the fencing token."""
        is_released = threading.Event()

        def send_heartbeats() -> None:
            with suppress(ServerError):  # the job's next write reports it
                while not is_released.wait(HEARTBEAT_SECONDS):
                    self._verify_held()

        thread = threading.Thread(target=send_heartbeats, name="trustgraph heartbeat", daemon=True)
        thread.start()
        try:
            yield
            if self._is_token_stored:
                self.database.write("internal/clear_fencing_token", token=self._token)
        finally:
            is_released.set()
            thread.join()

    def _build_lost_error(self) -> ServerError:
        return ServerError(
            f"This job lost the job lock on {self.database.description}, and has stopped writing. Run it again."
        )

    def _verify_held(self) -> None:
        try:
            with self._transaction_mutex:
                self.database.run(self._transaction, "internal/ping")
        except (DriverError, Neo4jError) as error:
            raise self._build_lost_error() from error

    def _store_token(self) -> None:
        if not self._is_token_stored:
            self._execute_exclusively(lambda _: None)

    def _write_group(
        self, pool: ThreadPoolExecutor, writers: list[BatchWriter[Result]], _: Transaction
    ) -> list[Result]:
        futures = [pool.submit(self._write_in_slot, WRITER_SLOTS[index], each) for index, each in enumerate(writers)]
        try:
            return [future.result() for future in futures]
        finally:
            wait(futures)  # the write lock must outlast them, also after an error or Ctrl-C

    def _write_in_slot(self, slot: int, writer: BatchWriter[Result]) -> Result:
        """Run `writer`, alone from its first write to its commit if it changes existing edges.

        Neo4j locks a changed edge at once, and a new edge's neighbours in order at commit. So two transactions that
        only create edges do not deadlock, while one that changes edges does with any other.
        """

        def begin_writes(changes_existing: bool) -> None:
            for each in WRITER_SLOTS if changes_existing else [slot]:
                held_mutexes.enter_context(self._slot_mutexes[each])

        def write(transaction: Transaction) -> Result:
            held_mutexes.close()  # of an attempt that failed
            records = self.database.run(transaction, "internal/acquire_writer_slots", slots=[slot])
            if any(record["fencing_token"] != self._token for record in records):
                raise self._build_lost_error()
            return writer(transaction, begin_writes)

        with ExitStack() as held_mutexes:
            # The server cannot see that the write lock's holder waits for this, so only a timeout ends a deadlock.
            return self.database.execute_write(write, BATCH_TIMEOUT_SECONDS)

    def _execute_exclusively(self, function: Callable[[Transaction], Result]) -> Result:
        """Call `function` while no live write or library query can change an edge."""

        def write(transaction: Transaction) -> tuple[Result, bool]:
            records = self.database.run(transaction, "internal/acquire_write_lock")
            self._verify_held()
            if records and not self._is_token_stored:
                self.database.run(transaction, "internal/write_metadata", settings={"fencing_token": self._token})
            elif records and records[0]["metadata"]["fencing_token"] != self._token:
                raise self._build_lost_error()
            return function(transaction), bool(records)

        result, self._is_token_stored = self.database.execute_write(write)
        return result


def get_lock_holder(database: Database, is_read_only: bool = False) -> str | None:
    """Return a description of the job that holds the job lock, if any."""
    run = database.read if is_read_only else database.write  # a write reaches a cluster's leader
    records = run("internal/find_lock_holders")
    return next((record["job"] for record in records if record["database"] == database.name), None)


@contextmanager
def acquire_job_lock(database: Database, job: str) -> Iterator[JobLock]:
    """Wait for the job lock, and hold it until the block ends."""
    ensure_lock_constraint(database)
    try:
        with ExitStack() as stack:
            lock = JobLock(database, _wait_for_job_lock(database, job, stack))
            with lock.keep_alive():
                # A job that lost the lock can begin no more writes, and those that it has begun end first.
                database.write("internal/clear_fencing_token", token=None)
                database.write("internal/acquire_writer_slots", slots=WRITER_SLOTS)
                yield lock
    except TrustGraphError as error:
        if error.__cause__ is None:  # not a driver error, so the server is reachable
            _drop_lock_constraint(database)
        raise
    _drop_lock_constraint(database)


def _wait_for_job_lock(database: Database, job: str, stack: ExitStack) -> Transaction:
    """Return the transaction that holds the lock. Closing `stack` rolls it back."""
    description = f"the {job} job of process {os.getpid()} on {socket.gethostname()}"
    for attempt in count():
        holder = get_lock_holder(database)
        if holder and not attempt:
            logger.warning("Waiting for %s, which holds the job lock.", holder)
        transaction = stack.enter_context(database.open_session(neo4j.WRITE_ACCESS)).begin_transaction(
            {"trustgraph_job": description}, timeout=0
        )
        try:
            database.run(transaction, "internal/acquire_job_lock")
            break
        except (ServiceUnavailable, SessionExpired):  # a proxy closes a connection that waits as idle
            if not holder and attempt >= MAX_RETRY_COUNT:
                raise
            stack.close()
    return transaction


def _drop_lock_constraint(database: Database) -> None:
    """Leave nothing in a graph that has no metadata node."""
    if not database.read("internal/read_metadata") and get_lock_holder(database) is None:
        with suppress(TrustGraphError):  # a timeout, if the next job has just acquired the lock
            database.execute_write(
                lambda transaction: database.run(transaction, "internal/drop_constraint", name="trustgraph_lock_id"),
                DROP_CONSTRAINT_TIMEOUT_SECONDS,
            )
