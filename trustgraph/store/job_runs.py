"""The (:TrustGraphRun) nodes, which record the last run of each kind of job."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from neo4j.exceptions import DriverError, Neo4jError

from trustgraph.errors import TrustGraphError
from trustgraph.store.database import Database
from trustgraph.store.locking import JobLock
from trustgraph.store.schema import read_metadata


def create_run_record(job: str) -> dict[str, Any]:
    return {"job": job, "state": "running", "started": datetime.now(UTC)}


@contextmanager
def record_run(lock: JobLock, job: str) -> Iterator[dict[str, Any]]:
    """Keep the job's node current, with whatever the block adds to the dict. A killed job stays "running"."""
    record = create_run_record(job)
    lock.write("internal/record_run", run=record)
    try:
        yield record
    except TrustGraphError:
        with suppress(TrustGraphError, DriverError, Neo4jError):
            lock.write("internal/record_run", run=record | {"state": "failed"})
        raise
    if read_metadata(lock.database).exists:  # a reset leaves no record
        lock.write("internal/record_run", run=record | {"state": "finished", "finished": datetime.now(UTC)})


def read_runs(database: Database) -> list[dict[str, Any]]:
    """Return the last run of each kind of job, oldest first."""
    return [record["run"] for record in database.read("last_runs")]
