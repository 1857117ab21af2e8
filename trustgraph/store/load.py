"""Plans a load by merging a Dataset with the graph."""

import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges, find_key_positions
from trustgraph.data.ids import IdMap
from trustgraph.data.validation import matches_no_id
from trustgraph.errors import InputError
from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema, get_label_and_id
from trustgraph.store.attribute_merge import AttributeMerge, merge_attributes
from trustgraph.store.background import call_in_background
from trustgraph.store.database import Database
from trustgraph.store.edge_properties import infer_time_format
from trustgraph.store.index_validation import PlannedWrite, validate_against_indexes
from trustgraph.store.merge import MergeInput, MergeResult, merge_rows
from trustgraph.store.merge_base import read_merge_base, to_hashed
from trustgraph.store.property_formats import EdgeFormat, is_iso_time
from trustgraph.store.schema import FORMAT_VERSION
from trustgraph.store.snapshot import Snapshot
from trustgraph.store.tombstones import PairTombstones, hash_ids, read_pair_tombstones


def to_merge_edges(kind: str, edges: Edges) -> Edges:
    """Convert to the merge's values, in which NaN states that there is no edge: a like is 1, a weight of 0 is NaN."""
    if kind == "ratings":
        return replace(edges, value=np.nan_to_num(edges.value, nan=1))
    return replace(edges, value=np.where(edges.value == 0, np.nan, edges.value))


def get_time_examples(formats: Mapping[str, EdgeFormat]) -> dict[str, Any]:
    """Return the metadata properties that give a live write its time format. Untimed graphs have none."""
    ratings, links = formats["ratings"].time, formats["links"].time
    by_property = {"rating_time_example": ratings or links, "link_time_example": links or ratings}
    return {name: time_format.example for name, time_format in by_property.items() if time_format}


@dataclass(frozen=True)
class EdgePlan:
    """What a load does to the ratings, or to the links. Indices are those of the LoadPlan's id maps."""

    kind: str  # "ratings" or "links"
    rows: Edges
    merge: MergeResult
    graph_edge_count: int
    has_values: bool
    format: EdgeFormat
    hashed_base: Edges
    tombstones: PairTombstones
    repeats: Edges  # the ratings whose `count` and `first_time` change, sorted by pair

    def get_writes(self) -> tuple[Edges, np.ndarray]:
        """Return the edges to write, sorted by pair, and each one's previous value. NaN means no edge, in both."""
        merge = self.merge
        deleted = merge.unlisted[merge.unlisted_is_deleted]
        edges = Edges.concatenate(self.rows[merge.is_applied], replace(deleted, value=np.full(len(deleted), np.nan)))
        order = np.argsort(edges.pairs)
        return edges[order], np.append(merge.graph_value[merge.is_applied], deleted.value)[order]

    def encode_properties(self, edges: Edges) -> dict[str, np.ndarray | None]:
        """Return the value and time columns of `edges`, in the types that the graph has."""
        return {
            "value": self.format.encode_values(edges.value) if self.has_values else None,
            "time": None if edges.time is None or not self.format.time else self.format.time.encode(edges.time),
        }


class LoadPlan:
    """What loading `data` would do to the graph in `snapshot`. Creating one writes nothing.

    `database` has the merge base and the tombstones. It is None where no server exists yet.
    """

    def __init__(
        self, database: Database | None, data: Dataset, snapshot: Snapshot, sync: bool = False, overwrite: bool = False
    ) -> None:
        old, self._schema = snapshot.data, database.schema if database else DEFAULT_SCHEMA
        _validate_against_schema(data, self._schema)
        if len(data.rated) and len(old.rated) and data.likes != old.likes:
            stored, given = ("likes", "ratings") if old.likes else ("ratings", "likes")
            raise InputError(f"This graph contains {stored}, and {given} cannot be mixed in. Use another graph.")
        _validate_guessed_keys(data, old)
        self.data, self.snapshot, self._database = data, snapshot, database
        self.user_ids, self.item_ids = data.user_ids | old.user_ids, data.item_ids | old.item_ids
        self._user_hashes = hash_ids(self.user_ids.ids, snapshot.metadata.salt)
        self._forgotten_at = snapshot.user_tombstones.reindex(self._user_hashes).to_numpy()

        to_items, to_users = (self.user_ids, self.item_ids), (self.user_ids, self.user_ids)
        rated = data.rated.reindex((data.user_ids, data.item_ids), to_items)
        stated = data.stated.reindex((data.user_ids, data.user_ids), to_users)
        old_rated = old.rated.reindex((old.user_ids, old.item_ids), to_items)
        old_stated = old.stated.reindex((old.user_ids, old.user_ids), to_users)
        # The new and the old edges side by side, for checks that span several loads.
        self.combined = Dataset.from_edges(
            *to_items, Edges.concatenate(rated, old_rated), Edges.concatenate(stated, old_stated)
        )

        pending_plans: dict[str, Future[EdgePlan]] = {}  # by "ratings" and "trust", for the sources that were given
        if len(rated) or "ratings" in data.reports:
            pending_plans["ratings"] = call_in_background(
                partial(self._plan_edges, "ratings", rated, old_rated, sync, overwrite)
            )
        if len(stated) or "trust" in data.reports:
            withdrawn = data.withdrawn.reindex((data.withdrawn_ids, data.withdrawn_ids), to_users)
            links = Edges.concatenate(stated, withdrawn[(withdrawn.source >= 0) & (withdrawn.target >= 0)])
            pending_plans["trust"] = call_in_background(
                partial(self._plan_edges, "links", links, old_stated, sync, overwrite)
            )
        self.plans = {source: pending.result() for source, pending in pending_plans.items()}
        self.overwrite = overwrite
        self.attributes = {
            kind: self._merge_attributes(kind, table)
            for kind, table in (("users", data.users), ("items", data.items))
            if table is not None
        }
        self.new_users, self.new_items = self._find_new_nodes()

    def get_target_ids(self, kind: str) -> IdMap:
        return self.item_ids if kind == "ratings" else self.user_ids

    def _plan_edges(self, kind: str, rows: Edges, graph: Edges, sync: bool, overwrite: bool) -> EdgePlan:
        snapshot, target_ids, edge_format = self.snapshot, self.get_target_ids(kind), self.snapshot.formats[kind]
        rows, graph = to_merge_edges(kind, rows), to_merge_edges(kind, graph)
        if not self._schema.time_property:
            rows = replace(rows, time=None)
        if rows.time is not None:
            time_formats = (each.time for each in (edge_format, *snapshot.formats.values()) if each.time)
            properties = self.data.edge_properties.get("ratings" if kind == "ratings" else "trust")
            time_format = next(time_formats, None) or infer_time_format(properties, self._schema.time_property)
            first_time = None if rows.first_time is None else time_format.truncate(rows.first_time)
            rows = replace(rows, time=time_format.truncate(rows.time), first_time=first_time)
            edge_format = replace(edge_format, time=time_format)

        source_hashes = self._user_hashes
        target_hashes = hash_ids(target_ids.ids, snapshot.metadata.salt) if kind == "ratings" else source_hashes
        base, tombstones = graph, PairTombstones.empty()  # the base starts as the graph's content
        if self._database and snapshot.metadata.exists:
            tombstones = read_pair_tombstones(self._database, kind, self.user_ids, target_ids)
        if self._database and snapshot.metadata.format == FORMAT_VERSION:
            hashed = read_merge_base(self._database, kind)
            sources, source_hashes = _index_hashes(hashed.source, source_hashes)
            targets, target_hashes = _index_hashes(hashed.target, target_hashes)
            base = replace(hashed, source=sources, target=targets)

        forgotten_at = self._forgotten_at[rows.source]
        if kind == "links":
            forgotten_at = np.fmax(forgotten_at, self._forgotten_at[rows.target])
        latest_tombstones = tombstones.edges[~pd.Index(tombstones.edges.pairs).duplicated(keep="last")]
        has_weights = kind == "ratings" or self.data.has_weights
        merge_input = MergeInput(rows, graph, base, latest_tombstones, forgotten_at, has_weights, time.time())
        merge = merge_rows(merge_input, sync, overwrite)
        has_values = not self.data.likes if kind == "ratings" else has_weights and bool(self._schema.weight_property)
        stores_repeats = kind == "ratings" and self._schema == DEFAULT_SCHEMA  # an application's edges gain no property
        repeats = _plan_repeats(rows, graph, merge) if stores_repeats else Edges.empty()
        hashed_base = to_hashed(merge.base, source_hashes, target_hashes)
        return EdgePlan(kind, rows, merge, len(graph), has_values, edge_format, hashed_base, tombstones, repeats)

    def _merge_attributes(self, kind: str, table: pd.DataFrame) -> AttributeMerge:
        if kind == "users":  # these rows have no time, so a tombstone always blocks them
            table = table[np.isnan(self._forgotten_at[self.user_ids.get_indices(table["id"].to_numpy())])]
        is_stored = self._database and self.snapshot.metadata.format == FORMAT_VERSION
        base = read_merge_base(self._database, kind) if self._database and is_stored else Edges.empty()
        return merge_attributes(table, base, self.snapshot.metadata.salt)

    def _find_new_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the missing users and items, but for those that were deleted and that no applied row needs."""
        is_needed_user, is_needed_item = np.isnan(self._forgotten_at), np.ones(len(self.item_ids), bool)
        for kind, attributes in self.attributes.items():
            is_needed, ids = (is_needed_user, self.user_ids) if kind == "users" else (is_needed_item, self.item_ids)
            is_needed[ids.get_indices(attributes.repeated_ids)] = self.overwrite
        for applied_only in (False, True):
            for plan in self.plans.values():
                rows = plan.rows[plan.merge.is_applied] if applied_only else plan.rows[~plan.merge.is_blocked]
                rows = rows[~np.isnan(rows.value)]
                is_needed_user[rows.source] = applied_only
                (is_needed_item if plan.kind == "ratings" else is_needed_user)[rows.target] = applied_only
        if "ratings" in self.plans and self.data.items is None:  # an item that only a forgotten user rated
            rows, merge = self.plans["ratings"].rows, self.plans["ratings"].merge
            is_needed_item[np.setdiff1d(rows.target[merge.is_blocked], rows.target[merge.is_applied])] = False
        users, items = self.user_ids.ids[is_needed_user], self.item_ids.ids[is_needed_item]
        return users[self.snapshot.users.ids.get_indices(users) < 0], items[
            self.snapshot.items.ids.get_indices(items) < 0
        ]

    @property
    def write_count(self) -> int:
        return sum(
            int(plan.merge.is_applied.sum() + plan.merge.unlisted_is_deleted.sum()) for plan in self.plans.values()
        )

    def count_edges_after(self, source: str) -> int:
        """Return how many "ratings", or "trust" links, the graph has after this load."""
        if (plan := self.plans.get(source)) is None:
            return len(self.snapshot.data.rated if source == "ratings" else self.snapshot.data.stated)
        edges, previous_values = plan.get_writes()
        return plan.graph_edge_count + int(np.isnan(previous_values).sum() - np.isnan(edges.value).sum())

    def validate_removals(self) -> None:
        """Raise InputError if `sync` would remove more than half of the ratings or links."""
        for plan in self.plans.values():
            if (removed_count := plan.merge.unlisted_is_deleted.sum()) > plan.graph_edge_count / 2:
                raise InputError(
                    f"Syncing would remove {removed_count:,} of the graph's {plan.graph_edge_count:,} {plan.kind}, "
                    "which is more than half. If the file is complete, add --force (force=True in Python)."
                )

    def validate_indexes(self) -> None:
        """Raise InputError if an index or a constraint of the application would reject a write."""

        def get_node_properties(kind: str) -> dict[Any, dict[str, Any]]:
            return {row["key"]: row["properties"] for row in self.get_attribute_rows(kind)}

        def get_edge_properties(plan: EdgePlan, value_property: str | None, is_distrust: bool) -> dict[Any, Any]:
            edges = plan.rows[plan.merge.is_applied & ~np.isnan(plan.rows.value)]
            edges = edges if plan.kind == "ratings" else edges[(edges.value < 0) == is_distrust]
            columns = plan.encode_properties(edges)
            named = {value_property: columns["value"], schema.time_property: columns["time"]}
            table = pd.DataFrame({name: column for name, column in named.items() if column is not None}, dtype=object)
            sources, targets = self.get_stored_ids(plan.kind)
            pairs = zip(sources[edges.source].tolist(), targets[edges.target].tolist(), strict=True)
            return dict(zip(pairs, _to_records(table), strict=False))

        schema = self._schema
        writes = [
            PlannedWrite(*get_label_and_id(schema, kind), True, partial(get_node_properties, kind))
            for kind in ("users", "items")
        ]
        for source, edge_type, value_property, id_property in (
            ("ratings", schema.rating_type, schema.rating_property, schema.item_id),
            ("trust", schema.trust_type, schema.weight_property, schema.user_id),
            ("trust", schema.distrust_type, schema.weight_property, schema.user_id),
        ):
            if edge_type and source in self.plans:
                arguments = self.plans[source], value_property, edge_type == schema.distrust_type
                writes.append(PlannedWrite(edge_type, id_property, False, partial(get_edge_properties, *arguments)))
        if self._database:
            validate_against_indexes(self._database, writes)

    def get_stored_ids(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the stored id of each source index and each target index."""
        users = self.snapshot.users.to_stored_ids(self.user_ids.ids)
        return users, self.snapshot.items.to_stored_ids(self.item_ids.ids) if kind == "ratings" else users

    def get_attribute_rows(self, kind: str) -> list[dict[str, Any]]:
        """Return the stored id (`key`) and the `properties` to set, for each of the "users" or "items".

        `times` are those of the values that are ISO text, which a temporal property converts.
        """
        if (merge := self.attributes.get(kind)) is None:
            return []
        nodes, new_ids = (
            (self.snapshot.users, self.new_users) if kind == "users" else (self.snapshot.items, self.new_items)
        )
        ids = merge.table["id"].to_numpy()
        is_written_whole = (IdMap.from_ids(new_ids).get_indices(ids) >= 0) | self.overwrite
        table = merge.table.astype(object).mask(merge.is_unchanged & ~is_written_whole[:, None]).drop(columns="id")
        return [
            {"key": key, "properties": record, "times": list(filter(is_iso_time, record.values()))}
            for key, record in zip(nodes.to_stored_ids(ids).tolist(), _to_records(table), strict=False)
            if record
        ]


def _plan_repeats(rows: Edges, graph: Edges, merge: MergeResult) -> Edges:
    """Return the accepted rows that repeat an event, within the file or after the graph's, and so change a count."""
    if rows.count is None and (rows.time is None or graph.time is None):
        return Edges.empty()
    positions = find_key_positions(graph.pairs, rows.pairs)
    graph_count = np.append(graph.counts, 0)[positions]
    graph_time, graph_first_time = (np.append(times, np.nan)[positions] for times in (graph.times, graph.first_times))
    # A file whose events all follow the graph's adds to them. Any other file includes them.
    are_new_events = merge.is_applied & (rows.first_times > graph_time)
    count = np.where(are_new_events, graph_count + rows.counts, np.maximum(graph_count, rows.counts))
    is_changed = (count > np.maximum(graph_count, 1)) & ~merge.is_rejected & ~merge.is_blocked
    repeats = replace(rows, count=count, first_time=np.fmin(rows.first_times, graph_first_time))[is_changed]
    return repeats[np.argsort(repeats.pairs)]


def _validate_guessed_keys(data: Dataset, graph_data: Dataset) -> None:
    """Raise InputError if the key column of a users or items source is a guess that matches no id in the graph."""
    for kind, table, known_ids in (
        ("users", data.users, graph_data.user_ids),
        ("items", data.items, graph_data.item_ids),
    ):
        message = data.reports[kind].guessed_key_error if kind in data.reports else None
        if table is not None and message and matches_no_id(table["id"].to_numpy(), known_ids):
            raise InputError(message)


def _validate_against_schema(data: Dataset, schema: GraphSchema) -> None:
    """Raise InputError if `data` has values for which `schema` has no relationship type or property."""
    for parameter, description, is_present in (
        ("rating_property", "ratings", len(data.rated) and not data.likes),
        ("distrust_type", "distrust", (data.stated.value < 0).any()),
        ("weight_property", "weights", (np.abs(data.stated.value) != 1).any()),
    ):
        if is_present and not getattr(schema, parameter):
            raise InputError(f"The data has {description}, but the schema has no {parameter}.")
    for kind, table in (("users", data.users), ("items", data.items)):
        if table is not None and (id_property := get_label_and_id(schema, kind)[1]) in table.columns.drop("id"):
            raise InputError(f"The {kind} have a column {id_property!r} beside their key, which is that property.")


def _index_hashes(hashes: np.ndarray, known_hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each hash, and `known_hashes` extended by those of nodes that no longer exist."""
    indices, all_hashes = pd.factorize(np.append(known_hashes, hashes))
    return indices[len(known_hashes) :].astype(np.int32), all_hashes


def _to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Convert to one dict for each row, without its missing cells."""
    return [
        {key: value for key, value in row.items() if pd.isna(value) is not True} for row in table.to_dict("records")
    ]
