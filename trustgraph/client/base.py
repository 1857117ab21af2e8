"""What the client's jobs, queries and mutations share: the database, the models, and the job lock."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trustgraph.client.model_cache import ModelCache
from trustgraph.client.model_manager import ModelManager
from trustgraph.data.ids import Id
from trustgraph.errors import InputError, NotFoundError
from trustgraph.models.base import Model
from trustgraph.models.registry import create_model
from trustgraph.settings import Settings
from trustgraph.store.database import Database
from trustgraph.store.diagnostics import validate_first_write, validate_not_empty
from trustgraph.store.job_runs import record_run
from trustgraph.store.locking import JobLock, acquire_job_lock
from trustgraph.store.migration import initialize_graph
from trustgraph.store.schema import FORMAT_VERSION, GraphMetadata, read_metadata, read_metadata_and_token
from trustgraph.store.snapshot import Snapshot


class ClientBase:
    def __init__(self, database: Database, home: Path | None, refresh: bool) -> None:
        self.database = database
        self.home = home  # of the local server, if that is the one in use
        self.cache = ModelCache(database, home, maps_files=not refresh)
        self.models = ModelManager(database, self.cache, refresh)
        self.last_written_users: set[Id] = set()  # whose edges a stale model is likely to lack
        self._lock_by_thread: dict[tuple[int, int], JobLock] = {}
        self._generation = read_metadata(database).generation  # also refuses a newer format or another schema
        self.cache.delete_other_generations(self._generation)

    def read_settings(self) -> Settings:
        return read_metadata(self.database).settings

    def read_state(self) -> tuple[GraphMetadata, str]:
        """Read the metadata and the change token, and delete saved models that may contain a forgotten user."""
        metadata, change_token = read_metadata_and_token(self.database)
        if metadata.generation != self._generation:
            self._generation = metadata.generation
            self.cache.delete_other_generations(metadata.generation)
        return metadata, change_token

    def find_unknown_ids(self, kind: str, ids: list[Id]) -> list[Id]:
        """Return those of the "users" or "items" that are not in the graph."""
        return [record["id"] for record in self.database.read(f"internal/find_unknown_{kind}", ids=ids)] if ids else []

    def require_users(self, users: list[Id]) -> None:
        if unknown := self.find_unknown_ids("users", users):
            if not read_metadata(self.database).exists:
                validate_not_empty(self.database)
            raise NotFoundError(f"There is no user {unknown[0]!r} in the graph.")

    @contextmanager
    def acquire_job_lock(self, job: str) -> Iterator[JobLock]:
        """Hold the job lock. It is reentrant, so the stages of one job share it."""
        thread = os.getpid(), threading.get_ident()
        if thread in self._lock_by_thread:
            yield self._lock_by_thread[thread]
            return
        with acquire_job_lock(self.database, job) as lock:
            read_metadata(self.database)  # the job that held the lock may have stored another format or schema
            self._lock_by_thread[thread] = lock
            try:
                yield lock
            finally:
                del self._lock_by_thread[thread]

    def prepare_write(self, metadata: GraphMetadata, creates_metadata: bool) -> None:
        """Bring the graph to the current format before a live write. One without metadata needs `creates_metadata`."""
        if not metadata.exists:
            validate_first_write(self.database)
        if metadata.format != FORMAT_VERSION and (metadata.exists or creates_metadata):
            with self.acquire_job_lock("first write") as lock:
                initialize_graph(lock)

    @contextmanager
    def start_job(self, job: str, snapshot: Snapshot | None = None) -> Iterator[tuple[JobLock, dict[str, Any]]]:
        """Yield the lock and the run record of a job that has validated its input and is about to write."""
        with self.acquire_job_lock(job) as lock:
            initialize_graph(lock, snapshot)
            with record_run(lock, job) as record:
                yield lock, record


def select_model(choice: str | Model | None, choices: Mapping[str, str], settings: Settings) -> Any:
    """Return the unfitted model for a name, a model, or None, which is the default."""
    if not isinstance(choice, Model):
        return create_model(choice or "blend", settings, dict(choices))
    if choice.name not in choices:
        raise InputError(f"model must be one of {', '.join(choices)}, got {type(choice).__name__}.")
    return choice.clone()
