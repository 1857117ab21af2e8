"""The jobs, which work on the whole graph. One runs at a time, and running an interrupted one again finishes it.

Each has the same stages: read a snapshot, diff or compute a plan, validate it, and only then write.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from neo4j.exceptions import Forbidden

from trustgraph.client import bulk_import
from trustgraph.client.base import ClientBase, select_model
from trustgraph.client.connection import open_local
from trustgraph.client.export import export_graph
from trustgraph.client.first_run import FirstRun
from trustgraph.client.item_filter import find_matching_items, validate_properties
from trustgraph.client.publish import (
    Publication,
    PublishPlan,
    validate_any_eligible,
    validate_not_shrunk,
    validate_published_edge_count,
)
from trustgraph.client.publish_reputation import publish_reputation
from trustgraph.client.reports import LoadReport, PublishReport, RewireReport, RunReport, build_load_report
from trustgraph.client.rewire_plan import RewirePlan
from trustgraph.client.statistics import delete_statistics, write_statistics
from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import IdMap
from trustgraph.errors import InputError, ServerError
from trustgraph.graph_schema import DEFAULT_SCHEMA
from trustgraph.models.algorithms.similarity import validate_similar_pair_count
from trustgraph.models.base import Model
from trustgraph.models.registry import LINK_MODELS, RATING_MODELS
from trustgraph.progress import track
from trustgraph.server.local import LocalServer
from trustgraph.settings import Method, Settings, validate_list_length, validate_rank
from trustgraph.store import deletion, schema
from trustgraph.store.background import call_in_background
from trustgraph.store.database import Database
from trustgraph.store.derived_edges import DerivedState
from trustgraph.store.diagnostics import validate_edge_labels, validate_first_write, warn_if_empty
from trustgraph.store.job_runs import read_runs, record_run
from trustgraph.store.load import LoadPlan
from trustgraph.store.load_writer import write_load
from trustgraph.store.loaded_snapshot import apply_additions, build_imported_snapshot
from trustgraph.store.locking import JobLock, get_lock_holder
from trustgraph.store.migration import initialize_graph
from trustgraph.store.snapshot import Snapshot, read_snapshot

REFIT_FRACTION = 0.1  # a load that changes more of the graph than this calls for new models, not refreshed ones


class JobRunner:
    def __init__(self, client: ClientBase) -> None:
        self._client, self._database = client, client.database

    def load(self, data: Dataset, *, sync: bool, force: bool, overwrite: bool, dry_run: bool) -> LoadReport:
        if dry_run:
            snapshot = read_snapshot(self._database, likes=data.likes)
            plan = LoadPlan(self._database, data, snapshot, sync, overwrite)
            plan.validate_indexes()
            return build_load_report(plan, force)
        imported_plan = self._import_stated_data(data)
        with self._client.acquire_job_lock("load"):
            plan = imported_plan or self._plan_load(
                data, read_snapshot(self._database, likes=data.likes), sync, force, overwrite
            )
            self._initialize(plan.snapshot)
            return self._write_load(plan, is_imported=imported_plan is not None)

    def rewire(self, changes: dict[str, Any], dry_run: bool, in_place: bool) -> RewireReport:
        self._client.read_settings().with_changes(**changes)  # an invalid setting is refused before any waiting
        with nullcontext() if dry_run else self._client.acquire_job_lock("rewire"):
            validate_edge_labels(self._database)
            state = None if dry_run else DerivedState(self._database)
            snapshot = read_snapshot(self._database, rewired=True)
            plan = RewirePlan(snapshot, snapshot.metadata.settings.with_changes(**changes), in_place)
            if state is None:
                return plan.build_report()
            is_migrated = self._initialize(snapshot, state)
            return self._write_rewiring(partial(plan.write, state=state, is_migrated=is_migrated))

    def publish(
        self, n: int, rating_model: str | Model | None, link_model: str | Model | None, changes: dict[str, Any],
        allow_shrink: bool, refit: bool = False,
    ) -> PublishReport:  # fmt: skip
        n = validate_list_length(n)
        with self._client.acquire_job_lock("publish"):
            metadata = schema.read_metadata(self._database)
            where = metadata.settings.with_changes(**changes).where
            unfitted_models = _select_models(metadata.settings, rating_model, link_model)
            (counts,) = self._database.read("internal/read_counts")
            validate_published_edge_count(n, counts["users"], counts["items"])
            validate_edge_labels(self._database)
            validate_properties(self._database, where or {})
            state = DerivedState(self._database)
            snapshot = read_snapshot(self._database, rewired=any(model.follows_rewiring for model in unfitted_models))
            eligible_items = self._find_eligible_items(where)
            publication = Publication(
                snapshot.model_data, snapshot.users, snapshot.items, unfitted_models, n, where, eligible_items
            )
            if not allow_shrink:
                publication.validate_counts(metadata)
            self._initialize(snapshot, state)
            del snapshot
            return self._write_lists(
                publication, self._plan_publishing(publication, state, metadata, refit).write, refit
            )

    def run(
        self, data: Dataset | None, changes: dict[str, Any], *,
        method: str, n: int, sync: bool, force: bool, overwrite: bool, in_place: bool, likes: bool,
        allow_shrink: bool, refit: bool = False,
    ) -> RunReport:  # fmt: skip
        if method not in list(Method):
            raise InputError(f"method must be one of {', '.join(Method)}, got {method!r}.")
        n, settings = validate_list_length(n), self._client.read_settings().with_changes(**changes)
        load_report = None
        if data and _is_importable(data, settings, n):
            if not settings.where:
                first_run = FirstRun(data, settings, in_place, _select_method_models(settings, method), n)
                if metadata := bulk_import.import_if_faster(self._client, "run", data, first_run.add_edges):
                    return self.finish_first_run(first_run, data, metadata, method)
            # Only the server evaluates a filter, so it needs the items first.
            elif settings.where.keys() <= {*_get_item_properties(data)} and (plan := self._import_stated_data(data)):
                self._initialize(plan.snapshot)
                load_report, data = self._write_load(plan, is_imported=True), None
                del plan

        with self._client.acquire_job_lock("run"):
            # Read, diff and validate. The job that held the lock may have changed the settings.
            state, snapshot = DerivedState(self._database), read_snapshot(self._database, rewired=True, likes=likes)
            metadata, settings = snapshot.metadata, snapshot.metadata.settings.with_changes(**changes)
            load_plan = self._plan_load(data, snapshot, sync, force, overwrite) if data else None
            validate_edge_labels(self._database, _get_edge_types(data))
            _validate_output_size(snapshot.data, settings, n)
            user_count = len(snapshot.users.ids) + (len(load_plan.new_users) if load_plan else 0)
            if not user_count:
                raise InputError("The graph is empty. Pass ratings or trust to load.")
            if "rank" in changes or method == Method.papers:
                validate_rank(settings.rank, user_count)
            validate_properties(self._database, settings.where or {}, _get_item_properties(data))
            is_filter_loaded = not {*_get_item_properties(data)}.isdisjoint(settings.where or {})
            eligible_items = None if is_filter_loaded else self._find_eligible_items(settings.where)
            if not allow_shrink:
                validate_not_shrunk(metadata.published_counts, _count_edges_after(snapshot, load_plan))
                if eligible_items is not None:
                    validate_any_eligible(settings.where, len(eligible_items))

            is_migrated = self._initialize(snapshot, state)
            with self._record_run_job(method, likes):
                if load_plan:
                    load_report = self._write_load(load_plan)
                    loaded_snapshot = None if load_report.described or is_migrated else apply_additions(load_plan)
                    del load_plan, snapshot  # each is as large as the data
                    snapshot = loaded_snapshot or read_snapshot(self._database, rewired=True)
                    del loaded_snapshot
                if is_filter_loaded:
                    eligible_items = self._find_eligible_items(settings.where)
                rewire_plan = RewirePlan(snapshot, settings, in_place)
                publication = Publication(
                    rewire_plan.get_rewired_data(), snapshot.users, snapshot.items,
                    _select_method_models(settings, method), n, settings.where, eligible_items,
                )  # fmt: skip
                # Python is mostly idle while Neo4j writes, so the models are fitted and the lists checked meanwhile.
                pending_plan = call_in_background(partial(self._plan_publishing, publication, state, metadata, refit))
                rewire_report = self._write_rewiring(partial(rewire_plan.write, state=state, is_migrated=is_migrated))
                del rewire_plan, snapshot

                publish_plan = pending_plan.result()
                if not allow_shrink:
                    publication.validate_counts(metadata)
                return RunReport(load_report, rewire_report, self._write_lists(publication, publish_plan.write, refit))

    def finish_first_run(
        self, first_run: FirstRun, data: Dataset, metadata: schema.GraphMetadata, method: str
    ) -> RunReport:
        """Write what the offline import of `first_run` lacks. `metadata` is from before it."""
        with self._client.acquire_job_lock("run") as lock:
            # A new server takes seconds to plan queries and to index the ids, so Python works meanwhile.
            pending_initialization = call_in_background(partial(initialize_graph, lock))
            self._client.models.save_fitted_models(first_run.models)
            first_run.models.clear()  # the load's plan takes as much memory
            load_plan = _plan_imported_load(self._database, data, metadata)
            pending_initialization.result()
            with self._record_run_job(method, data.likes):
                load_report = self._write_load(load_plan, is_imported=True)
                del load_plan
                rewire_report = self._write_rewiring(first_run.finish_rewiring)
                publish_report = self._write_lists(
                    first_run.publication, first_run.finish_publishing, imported_count=first_run.reputation_count
                )
                return RunReport(load_report, rewire_report, publish_report)

    def restore(self) -> pd.DataFrame:
        if not schema.read_metadata(self._database).exists:
            return pd.DataFrame([{"returned": 0, "removed": 0}])
        with self._client.acquire_job_lock("restore") as lock:
            self._initialize()
            with record_run(lock, "restore") as record, track("Restoring the stated links"):
                counts = lock.write_in_batches("restore")
                record |= counts.to_dict("records")[0]
                return counts

    def reset(self, everything: bool) -> None:
        schema.read_metadata(self._database)  # adopts the stored schema
        if everything and self._database.schema != DEFAULT_SCHEMA:
            raise InputError(
                "everything cannot be set under an application's schema, whose nodes are not ours to delete."
            )
        with self._client.acquire_job_lock("reset") as lock, record_run(lock, "reset"), track("Resetting"):
            deletion.delete_reputation(lock)
            deletion.delete_orphaned_edges(lock)
            if everything:
                deletion.delete_users_and_items(lock)
            else:
                lock.write_in_batches("restore")
                deletion.delete_derived_edges(lock)
            deletion.delete_bookkeeping(lock)
            schema.drop_id_indexes(self._database)
            lock.write("internal/delete_records")
            self._client.models.clear()

    def configure(self, changes: dict[str, Any]) -> Settings:
        with self._client.acquire_job_lock("configure") as lock:
            settings = self._client.read_settings().with_changes(**changes)
            if "where" in changes:
                validate_properties(self._database, settings.where or {})
            if not schema.read_metadata(self._database).exists:
                validate_first_write(self._database)
            self._initialize()
            lock.write_metadata(**asdict(settings))
            return settings

    def fit(self) -> None:
        validate_edge_labels(self._database)
        self._client.models.get_current_models(_select_models(self._client.read_settings()), full_fit=True)

    def export(self, output_directory: Path, file_format: str, overwrite: bool) -> pd.DataFrame:
        # In-place rewiring that moves links meanwhile could make one seem missing.
        with ExitStack() as stack:
            if schema.read_metadata(self._database).exists and not self._database.is_read_only():
                try:
                    stack.enter_context(self._client.acquire_job_lock("export"))
                except ServerError as error:
                    if not isinstance(error.__cause__, Forbidden):  # a login that may only read exports unlocked
                        raise
            return export_graph(self._database, output_directory, file_format, overwrite)

    def read_status(self) -> dict[str, Any]:
        metadata, runs = schema.read_metadata(self._database), read_runs(self._database)
        if not metadata.exists:
            warn_if_empty(self._database)
        lock_holder = get_lock_holder(self._database, self._database.is_read_only())
        fits = list(self._client.cache.read_file_metadata(metadata.generation).items()) + [
            (cached.model.name, cached.file_metadata)
            for cached in self._client.models.cached_models
            if cached.model.is_cacheable and cached.generation == metadata.generation
        ]
        fits_by_name = dict(sorted(fits, key=lambda fit: (fit[0], fit[1]["fitted_at"])))  # the latest of each
        published = [run.get("finished") or run.get("last_finished") for run in runs if run["job"] == "publish"]
        return {
            "database": self._database.description,
            **self._database.read("summary")[0].data(),
            **asdict(metadata.settings),
            "in_place": metadata.in_place,
            "running": lock_holder,
            "unfinished": [] if lock_holder else [run["job"] for run in runs if run["state"] != "finished"],
            "fitted": {name: datetime.fromtimestamp(fit["fitted_at"], UTC) for name, fit in fits_by_name.items()},
            "published": published[0].to_native() if published and published[0] else None,
        }

    def _initialize(self, snapshot: Snapshot | None = None, state: DerivedState | None = None) -> bool:
        """Bring the graph to the current format and delete orphaned edges. Returns whether links were converted."""
        with self._client.acquire_job_lock("initialize") as lock:
            is_migrated = initialize_graph(lock, snapshot)
            if deletion.delete_orphaned_edges(lock) and state:
                state.restart()
            return is_migrated

    @contextmanager
    def _record_job(self, job: str) -> Iterator[tuple[JobLock, dict[str, Any]]]:
        """Yield the lock and the run record of a job, or of a stage of one, on a graph that is initialized."""
        with self._client.acquire_job_lock(job) as lock, record_run(lock, job) as record:
            yield lock, record

    @contextmanager
    def _record_run_job(self, method: str, likes: bool) -> Iterator[None]:
        with self._record_job("run") as (lock, record):
            record["method"] = str(method)
            if likes:
                lock.write_metadata(likes=True)
            yield

    def _plan_load(self, data: Dataset, snapshot: Snapshot, sync: bool, force: bool, overwrite: bool) -> LoadPlan:
        plan = LoadPlan(self._database, data, snapshot, sync, overwrite)
        if not force:
            plan.validate_removals()
        plan.validate_indexes()
        return plan

    def _import_stated_data(self, data: Dataset) -> LoadPlan | None:
        """Import the nodes and edges offline if that is faster, and return the plan of the load that they are."""
        metadata = bulk_import.import_if_faster(
            self._client,
            "load",
            data,
            lambda importer, _: importer.add_stated_edges(build_imported_snapshot(data).data),
        )
        return _plan_imported_load(self._database, data, metadata) if metadata else None

    def _write_load(self, plan: LoadPlan, is_imported: bool = False) -> LoadReport:
        with self._record_job("load") as (lock, record):
            edge_count = len(plan.snapshot.data.rated) + len(plan.snapshot.data.stated)
            is_large = not is_imported and plan.write_count > REFIT_FRACTION * edge_count  # an import has a new epoch
            if is_large:  # also beforehand, since what remains after an interruption may be small
                lock.write_metadata(**schema.create_generation())
            if plan.write_count:
                delete_statistics(lock)
            described_count = write_load(lock, plan, is_imported)
            if is_large:
                lock.write_metadata(**schema.create_generation(new_epoch=True))
                self._client.models.clear()
            report = replace(build_load_report(plan), described=described_count, dry_run=False)
            for kind, counts in report.counts.items():
                record |= {f"{kind}_{name}": count for name, count in asdict(counts).items()}
            return report

    def _write_rewiring(self, write: Callable[[JobLock], RewireReport]) -> RewireReport:
        with self._record_job("rewire") as (lock, record):
            report = write(lock)
            record |= report.table.to_dict("records")[0] | {"compared": schema.read_metadata(self._database).compared}
            return report

    def _find_eligible_items(self, where: dict[str, list[Any]] | None) -> IdMap | None:
        return find_matching_items(self._database, where) if where else None

    def _plan_publishing(
        self, publication: Publication, state: DerivedState, previous: schema.GraphMetadata, refit: bool
    ) -> PublishPlan:
        def fit_models() -> list[Any]:
            get_models = partial(self._client.models.get_current_models, data=publication.data)
            return [
                get_models([model], full_fit=refit or not model.has_stable_lists)[0]
                for model in publication.unfitted_models
            ]

        return PublishPlan(self._database, publication, state, previous, fit_models, refit)

    def _write_lists(
        self, publication: Publication, write: Callable[[JobLock], PublishReport], refit: bool = False,
        imported_count: int = 0,
    ) -> PublishReport:  # fmt: skip
        """Publish the lists and the reputation, of whose edges an offline import has written `imported_count`."""
        with self._record_job("publish") as (lock, record):
            lock.write_metadata(where=publication.where)
            report = write(lock)
            written_count = publish_reputation(lock, publication.data, publication.users, refit)
            record["reputation_written"] = imported_count + written_count
            write_statistics(lock, publication.data)
            publication.write_metadata(lock)
            record |= asdict(report) | {"n": publication.n}
            return report


def run_in_new_home(
    server: LocalServer, data: Dataset, changes: dict[str, Any], *, method: str, n: int, in_place: bool
) -> RunReport | None:
    """Do a large first run before `server` has ever started, which saves one start. Returns None if it does not apply.

    `changes` has no item filter.
    """
    n, settings = validate_list_length(n), Settings().with_changes(**changes)
    if not _is_importable(data, settings, n):
        return None
    first_run = FirstRun(data, settings, in_place, _select_method_models(settings, method), n)
    if not (metadata := bulk_import.import_into_new_home(server, "run", data, first_run.add_edges)):
        return None
    database = open_local(server, None, create=False)
    with database.driver:
        runner = JobRunner(ClientBase(database, server.home, refresh=False))
        return runner.finish_first_run(first_run, data, metadata, method)


def _is_importable(data: Dataset, settings: Settings, n: int) -> bool:
    """Validate what needs no graph, and return False if the rank suits only a graph that has more users already."""
    _validate_output_size(data, settings, n)
    return (settings.rank or 0) <= len(data.user_ids)


def _select_method_models(settings: Settings, method: str) -> list[Any]:
    return _select_models(settings, *(("trust", "rrmc") if method == Method.papers else ()))


def _plan_imported_load(database: Database, data: Dataset, metadata: schema.GraphMetadata) -> LoadPlan:
    return LoadPlan(database, data, replace(Snapshot.empty(), metadata=metadata))


def _select_models(
    settings: Settings, rating_model: str | Model | None = None, link_model: str | Model | None = None
) -> list[Any]:
    return [select_model(rating_model, RATING_MODELS, settings), select_model(link_model, LINK_MODELS, settings)]


def _get_edge_types(data: Dataset | None) -> list[str]:
    """Return the schema's fields for the types of the edges that loading `data` writes."""
    if data is None:
        return []
    counts = {
        "rating_type": len(data.rated),
        "trust_type": (data.stated.value > 0).sum(),
        "distrust_type": (data.stated.value < 0).sum(),
    }
    return [edge_type for edge_type, count in counts.items() if count]


def _get_item_properties(data: Dataset | None) -> list[str]:
    return [] if data is None or data.items is None else list(data.items.columns)


def _count_edges_after(snapshot: Snapshot, load_plan: LoadPlan | None) -> list[int]:
    """Return the numbers of ratings and links that the graph has after any load."""
    if load_plan is None:
        return [len(snapshot.data.rated), len(snapshot.data.stated)]
    return [load_plan.count_edges_after(source) for source in ("ratings", "trust")]


def _validate_output_size(data: Dataset, settings: Settings, n: int) -> None:
    validate_similar_pair_count(data, settings.max_similar)
    validate_published_edge_count(n, len(data.user_ids), len(data.item_ids))
