"""Fitted models on disk, so that one command reuses another's work."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock, Timeout
from propcache import cached_property

from trustgraph.data.dataset import Dataset
from trustgraph.errors import TrustGraphError
from trustgraph.models import registry, serialization
from trustgraph.server.local import LocalServer
from trustgraph.store.database import Database
from trustgraph.store.schema import GraphMetadata, read_metadata

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CachedModel:
    """A fitted model, and the state of the graph that it was fitted on."""

    model: Any
    data_hash: str
    generation: str | None
    epoch: str | None
    fitted_at: float  # in seconds since 1970; for display, never for ordering
    is_full_fit: bool  # rather than refreshed from an earlier fit
    change_token: str | None = None  # the last one at which its data was seen to be current
    read_number: int = -1  # orders that read among this process's requests

    @property
    def file_metadata(self) -> dict[str, Any]:
        return {"data_hash": self.data_hash, "fitted_at": self.fitted_at, "is_full_fit": self.is_full_fit}


class ModelCache:
    """Lives with the local server's data, or else in the user's cache directory. A failure here costs only time.

    Each generation of the graph has a subdirectory, so that erasing earlier models needs no look into their files.
    """

    def __init__(self, database: Database, home: Path | None, maps_files: bool) -> None:
        self._database = database
        self._maps_files = maps_files  # which saves a command reading the whole of a model for one user's result
        self._home = home

    @cached_property
    def _user_cache_directory(self) -> Path:
        database_id = self._database.read("internal/read_database_id")[0]["id"]
        return platformdirs.user_cache_path("trustgraph") / "models" / database_id

    @property
    def directory(self) -> Path:
        return (
            LocalServer(self._home).data_directory / "trustgraph-models" if self._home else self._user_cache_directory
        )

    def _get_path(self, generation: str | None, file_name: str = "") -> Path:
        return self.directory / hashlib.sha256(str(generation).encode()).hexdigest()[:16] / file_name

    def read_file_metadata(self, generation: str | None) -> dict[str, dict[str, Any]]:
        """Return the `file_metadata` of each saved model, by name."""
        metadata_by_name = {}
        for path in self._get_path(generation).glob("*.model"):
            with suppress(TrustGraphError):
                metadata_by_name[path.stem] = serialization.read_metadata(path) or {}
        return metadata_by_name

    def load_model(self, unfitted_model: Any, graph: GraphMetadata) -> CachedModel | None:
        path = self._get_path(graph.generation, f"{unfitted_model.name}.model")
        try:
            file_metadata = serialization.read_metadata(path) or {}
            change_token = self._read_change_token(unfitted_model.name, graph.generation, file_metadata)
            with serialization.open_model_file(path, self._get_signature_to_map(path)) as file:
                model = file.read_model(
                    registry.get_model_class(file.model_name, registry.ALL_MODELS | registry.ASSESSMENT_MODELS)
                )
            cached = CachedModel(
                model, generation=graph.generation, epoch=graph.epoch, change_token=change_token, **file_metadata
            )
        except (TrustGraphError, TypeError):
            return None
        return cached if repr(model) == repr(unfitted_model) else None

    def load_dataset(self, change_token: str, generation: str | None) -> Dataset | None:
        """Return the data of a saved model that was current at `change_token`."""
        for name, file_metadata in self.read_file_metadata(generation).items():
            if self._read_change_token(name, generation, file_metadata) == change_token:
                path = self._get_path(generation, f"{name}.model")
                with suppress(TrustGraphError):
                    return serialization.load_dataset(path, self._get_signature_to_map(path))
        return None

    def iter_datasets(self, generation: str | None) -> Iterator[Dataset]:
        """Yield the data of each saved model, also of those saved through the server's URI."""
        for directory in {self.directory, self._user_cache_directory}:
            for path in (directory / self._get_path(generation).name).glob("*.model"):
                with suppress(TrustGraphError):
                    yield serialization.load_dataset(path)

    def _get_signature_to_map(self, path: Path) -> str | None:
        return _read_signature(path) if self._maps_files else None

    def _read_change_token(self, name: str, generation: str | None, file_metadata: dict[str, Any]) -> str | None:
        try:
            return json.loads(self._get_path(generation, f"{name}.token").read_text())[file_metadata["data_hash"]]
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def save_model(self, cached: CachedModel) -> None:
        name, generation = cached.model.name, cached.generation
        try:
            self._make_directories(generation)
            self._get_path(generation, f"{name}.token").write_text(json.dumps({cached.data_hash: cached.change_token}))
            path = self._get_path(generation, f"{name}.model")
            is_saved = self.read_file_metadata(generation).get(name) == cached.file_metadata
            if not (is_saved and _read_signature(path) == serialization.compute_signature(path.stat())):
                serialization.save_model(cached.model, path, cached.file_metadata, for_mapping=True)
                _write_signature(path)
        except (OSError, TrustGraphError) as error:
            logger.warning("The fitted model was not saved: %s", error)
        self.delete_other_generations(read_metadata(self._database).generation)  # a user may just have been forgotten

    def _make_directories(self, generation: str | None) -> None:
        for directory in (self.directory, self._get_path(generation)):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def acquire_refresh_lock(self, name: str, generation: str | None) -> Iterator[bool]:
        """Yield whether to refresh. One process refreshes a model, one more waits to follow it, and the rest skip."""
        self._make_directories(generation)
        with ExitStack() as stack:
            try:
                with FileLock(self._get_path(generation, f"{name}.waiting"), timeout=0):
                    stack.enter_context(FileLock(self._get_path(generation, f"{name}.refreshing")))
                is_acquired = True
            except Timeout:
                is_acquired = False
            yield is_acquired

    def delete_other_generations(self, generation: str | None) -> None:
        """Delete the models that may contain a forgotten user, also those saved through the server's URI."""
        self._delete_orphaned_user_cache()
        current_name = self._get_path(generation).name
        for directory in {self.directory, self._user_cache_directory}:
            for path in directory.glob("*"):
                if not path.is_dir():
                    with suppress(OSError):
                        path.unlink()
                elif path.name != current_name:
                    shutil.rmtree(path, ignore_errors=True)

    def _delete_orphaned_user_cache(self) -> None:
        """Compacting a local server or loading a backup changes its database id, and so its user cache directory."""
        if self._home is None:
            return
        id_file, database_id = LocalServer(self._home).directory / "database-id", self._user_cache_directory.name
        with suppress(OSError):
            previous_id = id_file.read_text() if id_file.exists() else ""
            if previous_id != database_id:
                if previous_id.isalnum():
                    shutil.rmtree(self._user_cache_directory.with_name(previous_id), ignore_errors=True)
                id_file.write_text(database_id)

    def clear(self) -> None:
        for directory in {self.directory, self._user_cache_directory}:
            shutil.rmtree(directory, ignore_errors=True)


def _read_signature(path: Path) -> str | None:
    try:
        return path.with_suffix(".signature").read_text()
    except (OSError, ValueError):
        return None


def _write_signature(path: Path) -> None:
    """Record that the model file at `path` is valid for as long as nobody writes to it."""
    os.utime(path, (time.time(), time.time() - 2))  # so that even a write within the same clock tick changes it
    path.with_suffix(".signature").write_text(serialization.compute_signature(path.stat()))
