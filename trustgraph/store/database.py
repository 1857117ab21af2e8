"""One database behind a driver: its sessions, retries, and error messages."""

import asyncio
import os
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import neo4j
import pandas as pd
from neo4j import Record, Session, Transaction
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from trustgraph.errors import ServerError
from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema
from trustgraph.store.query_loader import load_query

Result = TypeVar("Result")

MIN_NEO4J_VERSION = (5, 26)
# Neo4j reports spurious deadlocks when many writers queue for one lock. The driver's own retries wait a second for
# each, so these replace them. They add up to about 30 seconds, which outlasts a restart of the server.
INITIAL_RETRY_DELAY, RETRY_BACKOFF, MAX_RETRY_COUNT = 0.05, 1.5, 14


def to_dataframe(result: neo4j.Result) -> pd.DataFrame:
    return pd.DataFrame([tuple(record) for record in result], columns=result.keys())


class Database:
    """Safe to share between threads. After a fork, `open_driver` is called again in the child."""

    def __init__(self, open_driver: Callable[[], neo4j.Driver], name: str | None, description: str) -> None:
        self.name = name
        self.description = description  # for messages, so without credentials
        self.schema: GraphSchema = DEFAULT_SCHEMA  # the names in every query; `read_metadata` adopts the stored one
        self.is_schema_explicit = False
        self._open_driver = open_driver
        self._driver_by_pid: dict[int, neo4j.Driver] = {}
        # Bookmarks make a cluster show us our own writes. One server does anyway, and its history may be replaced.
        is_routed = isinstance(self.driver, neo4j.Neo4jDriver)
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager() if is_routed else None
        with self.open_session() as session:
            summary = session.run(load_query("internal/ping")).consume()
        self.name = summary.database  # naming it saves a round trip on every later query
        version = tuple(map(int, re.findall(r"\b\d+", summary.server.agent)[:2]))
        if version < MIN_NEO4J_VERSION:
            raise ServerError(f"{description} runs {summary.server.agent}, and trustgraph needs Neo4j 5.26 or later.")

    @property
    def driver(self) -> neo4j.Driver:
        # A forked worker must neither use nor close its parent's sockets.
        pid = os.getpid()
        return self._driver_by_pid.get(pid) or self._driver_by_pid.setdefault(pid, self._open_driver())

    @contextmanager
    def open_session(self, access_mode: str = neo4j.READ_ACCESS) -> Iterator[Session]:
        """Open a session whose errors become ServerError."""
        with self._translate_errors(), self._open_driver_session(access_mode) as session:
            yield session

    @contextmanager
    def _open_driver_session(self, access_mode: str) -> Iterator[Session]:
        with self.driver.session(
            database=self.name,
            default_access_mode=access_mode,
            bookmark_manager=self._bookmarks,
            notifications_min_severity="OFF",
            fetch_size=-1,
        ) as session:
            try:
                yield session
            except KeyboardInterrupt:
                # Closing would wait for the interrupted query. On a cancellation, the driver disconnects instead.
                session.__exit__(asyncio.CancelledError, None, None)
                raise

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (DriverError, Neo4jError) as error:
            raise ServerError(self._describe_error(error)) from error

    def _describe_error(self, error: DriverError | Neo4jError) -> str:
        if isinstance(error, AuthError):
            return f"{self.description} refused the user name or password. Check NEO4J_USERNAME and NEO4J_PASSWORD."
        if isinstance(error, ServiceUnavailable | SessionExpired):
            return f"{self.description} is unreachable. Check its address and that it is running, then try again."
        if isinstance(error, Neo4jError) and str(error.code).startswith("Neo.DatabaseError.Transaction."):
            return (
                f"{self.description} could not write, most often because its disk is full. Free some space and "
                f"restart it; `trustgraph server stop` does for the local one. Its error: {error.message}"
            )
        return f"{self.description} reported an error: {error.message if isinstance(error, Neo4jError) else error}"

    def _run_with_retries(self, access_mode: str, function: Callable[[Session], Result]) -> Result:
        retry_count = 0
        with self._translate_errors():
            while True:
                try:
                    with self._open_driver_session(access_mode) as session:
                        return function(session)
                except (DriverError, Neo4jError) as error:
                    # A transaction that exceeds its own memory limit is reported as transient, but always fails.
                    is_too_large = "TransactionOutOfMemory" in str(error) or "db.memory.transaction.max" in str(error)
                    if retry_count == MAX_RETRY_COUNT or is_too_large or not error.is_retryable():
                        raise
                time.sleep(INITIAL_RETRY_DELAY * RETRY_BACKOFF**retry_count * random.uniform(0.8, 1.2))
                retry_count += 1

    def _execute(self, access_mode: str, function: Callable[[Transaction], Result], timeout: float | None) -> Result:
        def run_transaction(session: Session) -> Result:
            transaction = session.begin_transaction(timeout=timeout)  # closing the session rolls it back
            result = function(transaction)
            transaction.commit()
            return result

        return self._run_with_retries(access_mode, run_transaction)

    def execute_read(self, function: Callable[[Transaction], Result]) -> Result:
        """Call `function` in one read transaction, which is retried after a lost connection."""
        return self._execute(neo4j.READ_ACCESS, function, None)

    def execute_write(self, function: Callable[[Transaction], Result], timeout: float | None = None) -> Result:
        """Call `function` in one write transaction, which is retried after a deadlock or a lost connection."""
        return self._execute(neo4j.WRITE_ACCESS, function, timeout)

    def stream(self, runner: Session | Transaction, query: str, /, **parameters: Any) -> neo4j.Result:
        """Run the query with this name in `cypher/`. With a `fencing_token` parameter, its fenced form."""
        return runner.run(load_query(query, self.schema, "fencing_token" in parameters), parameters)

    def run(self, runner: Session | Transaction, query: str, /, **parameters: Any) -> list[Record]:
        return list(self.stream(runner, query, **parameters))

    def read(self, query: str, /, **parameters: Any) -> list[Record]:
        """Run a read in an implicit transaction, which takes one round trip rather than three."""
        return self._run_with_retries(neo4j.READ_ACCESS, lambda session: self.run(session, query, **parameters))

    def read_dataframe(self, query: str, /, **parameters: Any) -> pd.DataFrame:
        return self._run_with_retries(
            neo4j.READ_ACCESS, lambda session: to_dataframe(self.stream(session, query, **parameters))
        )

    def write(self, query: str, /, **parameters: Any) -> list[Record]:
        return self.execute_write(lambda transaction: self.run(transaction, query, **parameters))

    def write_in_batches(self, query: str, /, **parameters: Any) -> pd.DataFrame:
        """Run an idempotent query that commits its own transactions."""
        return self._run_with_retries(
            neo4j.WRITE_ACCESS, lambda session: to_dataframe(self.stream(session, query, **parameters))
        )

    def read_with_change_token(self, query: str, /, **parameters: Any) -> tuple[list[Record], str]:
        """Run a read, and also return a token that differs after any later write by anyone."""

        def read(session: Session) -> tuple[list[Record], str]:
            return self.run(session, query, **parameters), " ".join(sorted(session.last_bookmarks().raw_values))

        return self._run_with_retries(neo4j.READ_ACCESS, read)

    def get_change_token(self) -> str:
        return self.read_with_change_token("internal/ping")[1]

    def is_read_only(self) -> bool:
        records = self.read("internal/read_database_access", name=self.name)
        return any(record["access"] == "read-only" for record in records)
