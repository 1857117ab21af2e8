"""The models that a client holds in memory, kept current as the graph changes."""

import itertools
import logging
import os
import threading
import time
from dataclasses import replace
from typing import Any

from trustgraph.client.change_tracker import ChangeTracker
from trustgraph.client.model_cache import CachedModel, ModelCache
from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import Id, to_id_array
from trustgraph.errors import InputError, TrustGraphError
from trustgraph.progress import track
from trustgraph.store.database import Database
from trustgraph.store.schema import GraphMetadata, read_metadata_and_token

logger = logging.getLogger(__name__)

MIN_POLL_INTERVAL_SECONDS = 0.5
MAX_MODELS_PER_NAME = 4  # with different options; the least recently used is evicted


class ModelManager:
    """Each model is requested by an unfitted one with the same options. A thread refreshes those in use."""

    def __init__(self, database: Database, cache: ModelCache, refresh_in_background: bool) -> None:
        self._database = database
        self._cache = cache
        self._changes = ChangeTracker(database)
        self._refresh_in_background = refresh_in_background
        self._cached_by_repr: dict[str, CachedModel] = {}
        self._last_use_by_repr: dict[str, int] = {}
        self._counter = itertools.count()  # orders requests, reads and uses, as the wall clock cannot
        self._scheduled_by_name: dict[str, Any] = {}
        self.stale_model_names: set[str] = set()  # of saved models that gave a result after the graph had changed
        self._closing = threading.Event()
        self._lock_by_pid: dict[int, threading.Lock] = {}
        self._thread_by_pid: dict[int, threading.Thread] = {}

    @property
    def _lock(self) -> threading.Lock:
        return self._lock_by_pid.setdefault(os.getpid(), threading.Lock())  # a fork may copy a lock that is held

    @property
    def cached_models(self) -> list[CachedModel]:
        return list(self._cached_by_repr.values())

    def get_latest(self, unfitted_model: Any, metadata: GraphMetadata) -> CachedModel | None:
        """Return the newest fit of this epoch in memory or on disk, however stale."""
        key = repr(unfitted_model)
        cached = self._cached_by_repr.get(key)
        if cached and cached.epoch == metadata.epoch:
            self._last_use_by_repr[key] = next(self._counter)
            return cached
        cached = self._cache.load_model(unfitted_model, metadata) if unfitted_model.is_cacheable else None
        if cached:
            self._changes.clear()  # its copy may be older than this model's data
            self._store(cached)
        return cached

    def _store(self, cached: CachedModel) -> None:
        key = repr(cached.model)
        self._cached_by_repr[key], self._last_use_by_repr[key] = cached, next(self._counter)
        keys = [repr(each.model) for each in self.cached_models if each.model.name == cached.model.name]
        for evicted in sorted(keys, key=lambda each: self._last_use_by_repr.get(each, -1))[:-MAX_MODELS_PER_NAME]:
            self._cached_by_repr.pop(evicted, None)
            self._last_use_by_repr.pop(evicted, None)

    def get_current_models(
        self, unfitted_models: list[Any], full_fit: bool = False, save: bool = True, data: Dataset | None = None
    ) -> list[Any]:
        """Return these models fitted on the graph as it is now, or on a job's own `data`.

        With `full_fit`, each equals a fit from scratch, rather than a refresh of an earlier fit.
        """
        request_number, is_job_data = next(self._counter), data is not None
        with self._lock:
            # A job's data has no token, since the job has changed the graph since it was read.
            read_number = -1 if is_job_data else next(self._counter)
            metadata, current_token = read_metadata_and_token(self._database)
            change_token, models = None if is_job_data else current_token, []
            if is_job_data:
                self._changes.clear()
            for unfitted_model in unfitted_models:
                cached = self.get_latest(unfitted_model, metadata)
                if cached and (cached.generation != metadata.generation or (full_fit and not cached.is_full_fit)):
                    cached = None
                # A read that began while this request waited for the lock is current enough for it.
                if (
                    cached is None
                    or is_job_data
                    or (cached.change_token != change_token and cached.read_number < request_number)
                ):
                    if data is None:
                        data = self._read_data(unfitted_models, current_token, metadata.generation)
                    cached = self._fit(unfitted_model, cached, data, full_fit, metadata)
                    cached = replace(cached, change_token=change_token, read_number=read_number)
                    self._store(cached)
                if unfitted_model.is_cacheable and (save or unfitted_model.name in self.stale_model_names):
                    self._cache.save_model(cached)
                    self.stale_model_names.discard(unfitted_model.name)
                models.append(cached.model)
            return models

    def save_fitted_models(self, models: list[Any]) -> None:
        """Save models that a job fitted from scratch on the data that the graph now has."""
        with self._lock:
            metadata, _ = read_metadata_and_token(self._database)
            self._changes.clear()
            for model in filter(lambda model: model.is_cacheable, models):
                state = model.data.content_hash, metadata.generation, metadata.epoch
                self._cache.save_model(CachedModel(model, *state, time.time(), is_full_fit=True))

    def _read_data(self, unfitted_models: list[Any], change_token: str, generation: str | None) -> Dataset:
        if any(model.follows_rewiring for model in unfitted_models):
            return self._changes.read_graph(rewired=True)
        return self.get_stated_data(change_token, generation)

    def get_stated_data(self, change_token: str, generation: str | None) -> Dataset:
        """Return the ratings and stated trust as of `change_token`, from a current model if there is one."""
        for cached in self.cached_models:
            if (cached.change_token, cached.generation) == (change_token, generation):
                return cached.model.data.as_stated()
        if data := self._cache.load_dataset(change_token, generation):
            self._changes.clear()  # its copy is older
        return data or self._changes.read_graph(rewired=False)

    def find_known_users(self, users: list[Id], generation: str | None) -> list[Id]:
        """Return those of `users` that a model in memory or on disk contains."""
        datasets = [*(cached.model.data for cached in self.cached_models), *self._cache.iter_datasets(generation)]
        ids = to_id_array(users)
        return [user for data in datasets for user in ids[data.user_ids.get_indices(ids) >= 0].tolist()]

    def _fit(
        self, unfitted_model: Any, previous: CachedModel | None, data: Dataset, full_fit: bool, metadata: GraphMetadata
    ) -> CachedModel:
        data_hash, fitted_at = (data if unfitted_model.follows_rewiring else data.as_stated()).content_hash, time.time()
        if previous and previous.data_hash == data_hash:
            return previous
        with track(f"Fitting {type(unfitted_model).__name__}"):
            if previous and not full_fit:
                model, is_full_fit = previous.model.refreshed(data), not unfitted_model.is_cacheable
            else:
                model, is_full_fit = unfitted_model.clone().fit(data), True
        return CachedModel(model, data_hash, metadata.generation, metadata.epoch, fitted_at, is_full_fit)

    def schedule_refresh(self, unfitted_model: Any) -> None:
        """Keep this model current from now on, in place of any other with its name."""
        self._scheduled_by_name[unfitted_model.name] = unfitted_model
        if self._refresh_in_background and os.getpid() not in self._thread_by_pid:
            thread = threading.Thread(target=self._poll_for_changes, name="trustgraph refresh", daemon=True)
            if self._thread_by_pid.setdefault(os.getpid(), thread) is thread:
                thread.start()

    def _poll_for_changes(self) -> None:
        poll_interval = 0.0
        while not self._closing.wait(poll_interval):
            started = time.monotonic()
            try:
                self._refresh_stale_models()
            except TrustGraphError as error:
                logger.debug("The models were not refreshed: %s", error)
            except Exception:
                if threading.main_thread().is_alive():
                    logger.exception("The models were not refreshed.")
            poll_interval = max(MIN_POLL_INTERVAL_SECONDS, time.monotonic() - started)  # half the time is for queries

    def _refresh_stale_models(self, is_final: bool = False) -> None:
        metadata, change_token = read_metadata_and_token(self._database)
        stale_models = [
            model
            for model in list(self._scheduled_by_name.values())
            if (cached := self._cached_by_repr.get(repr(model))) is None or cached.change_token != change_token
        ]
        try:
            if stale_models and (is_final or not self._apply_changes(stale_models, metadata)):
                self.get_current_models(stale_models, save=False)
        except InputError:  # a model whose options no longer suit the data must not block the others
            self._scheduled_by_name.clear()
            raise

    def _apply_changes(self, unfitted_models: list[Any], metadata: GraphMetadata) -> bool:
        """Refresh these models by reading only what changed. Returns False if that needs the whole graph."""
        with self._lock:
            cached_models = [self._cached_by_repr.get(repr(model)) for model in unfitted_models]
            if not all(cached and cached.generation == metadata.generation for cached in cached_models):
                return False
            data, has_changed = self._changes.read_changes()
            # A KNN model is used only while it is known to be current, which takes a full comparison.
            if data is None or (has_changed and not all(model.is_cacheable for model in unfitted_models)):
                return False
            for model, cached in zip(unfitted_models, cached_models, strict=True):
                if cached and model.is_cacheable and cached.data_hash != data.content_hash:
                    self._store(self._fit(model, cached, data, False, metadata))  # with no token: it may lack changes
            return True

    def clear(self) -> None:
        """Drop every model, saved ones too."""
        with self._lock:
            self._cached_by_repr.clear()
            self._last_use_by_repr.clear()
            self._scheduled_by_name.clear()
            self.stale_model_names.clear()
            self._changes.clear()
            self._cache.clear()

    def close(self, wait: bool) -> None:
        """Stop refreshing. With `wait`, a stale saved model is first brought up to date."""
        self._closing.set()
        if wait and (thread := self._thread_by_pid.get(os.getpid())):
            thread.join()
            if self.stale_model_names:
                self._refresh_stale_models(is_final=True)
