"""Writes a LoadPlan: nodes and attributes first, then the edges that differ, and the merge base last."""

from functools import partial
from typing import Any

import numpy as np
from neo4j import Transaction

from trustgraph.data.edges import find_key_positions
from trustgraph.data.ids import Id, sort_unique, to_id_array
from trustgraph.progress import track
from trustgraph.store import batches
from trustgraph.store.database import Database
from trustgraph.store.edge_properties import locate_pairs, merge_edge_properties
from trustgraph.store.load import EdgePlan, LoadPlan, get_time_examples
from trustgraph.store.locking import BeginWrites, JobLock
from trustgraph.store.merge_base import read_merge_base, write_merge_base


def format_pair(kind: str, source: Id, target: Id) -> str:
    """Return the key by which a live write tells a running load that it has written this pair."""
    return repr((kind, source, target))


def write_load(lock: JobLock, plan: LoadPlan, is_imported: bool) -> int:
    """Write `plan`, and return how many nodes got new attributes. An offline import has its nodes and edges already."""
    # Live writes need to know the data's time formats, and whether it is likes.
    formats = {**plan.snapshot.formats, **{each.kind: each.format for each in plan.plans.values()}}
    if properties := get_time_examples(formats) | ({"likes": True} if plan.data.likes else {}):
        lock.write_metadata(**properties)
    if not is_imported:
        with track("Writing users and items"):
            _write_node_rows(lock, "internal/create_users", plan.snapshot.users.to_stored_ids(plan.new_users).tolist())
            _write_node_rows(lock, "internal/create_items", plan.snapshot.items.to_stored_ids(plan.new_items).tolist())
    described_count = sum(
        _write_node_rows(lock, f"internal/set_{entity}_properties", plan.get_attribute_rows(f"{entity}s"))
        for entity in ("user", "item")
    )
    for kind, merge in plan.attributes.items():
        write_merge_base(lock, kind, merge.base)
    for edge_plan in plan.plans.values():
        if not is_imported:
            _write_edges(lock, _EdgeWriter(lock.database, edge_plan, *plan.get_stored_ids(edge_plan.kind)))
        _write_repeats(lock, plan, edge_plan)
        _write_edge_properties(lock, plan, edge_plan)
        write_merge_base(lock, edge_plan.kind, edge_plan.hashed_base)
        _delete_obsolete_tombstones(lock, edge_plan)
    return described_count


class _EdgeWriter:
    """Writes batches of a plan's edges. `sources` and `targets` are the stored ids, by index."""

    def __init__(self, database: Database, plan: EdgePlan, sources: np.ndarray, targets: np.ndarray) -> None:
        self._may_be_rewired = database.read("internal/read_counts")[0]["SIMILAR"] > 0
        self._database = database
        self.plan, self._sources, self._targets = plan, sources, targets
        self.edges, self._previous_values = plan.get_writes()
        # A write finds a node by its element id in half the time that the index takes.
        self._target_elements = np.empty(len(targets), object)
        needed = sort_unique(self.edges.target[np.isnan(self._previous_values)])
        for indices in np.array_split(needed, len(needed) // batches.EDGES_PER_BATCH + 1):
            ((elements,),) = database.read(f"internal/locate_{plan.kind}", ids=targets[indices].tolist())
            self._target_elements[indices] = elements

    def write(self, batch: slice, transaction: Transaction, begin_writes: BeginWrites) -> int:
        kind, positions = self.plan.kind, np.arange(batch.start, batch.stop)
        if live_pairs := {record["pair"] for record in self._database.run(transaction, "internal/read_live_writes")}:
            sources, targets = self._sources[self.edges.source[batch]], self._targets[self.edges.target[batch]]
            pairs = zip(to_id_array(sources).tolist(), to_id_array(targets).tolist(), strict=True)
            positions = positions[[format_pair(kind, *pair) not in live_pairs for pair in pairs]]
        is_new = np.isnan(self._previous_values[positions])
        # A new link may replace an added one.
        begin_writes(not is_new.all() or (kind == "links" and self._may_be_rewired))
        for action, selected in (("update", positions[~is_new]), ("create", positions[is_new])):
            if not len(selected):
                continue
            edges = self.edges[selected]
            columns = self.plan.encode_properties(edges)
            if kind == "links":
                columns["is_distrust"] = edges.value < 0
            if action == "update":
                columns |= {"previous_value": self._previous_values[selected], "is_deleted": np.isnan(edges.value)}
            else:
                columns["element"] = self._target_elements[edges.target]
            parameters = batches.group_by_user(self._sources[edges.source], self._targets[edges.target], columns)
            self._database.run(transaction, f"internal/{action}_{kind}", **parameters)
        return batch.stop - batch.start


def _write_edges(lock: JobLock, writer: _EdgeWriter) -> None:
    functions = (partial(writer.write, batch) for batch in batches.iter_batches(writer.edges.source))
    with track(f"Writing {writer.plan.kind}", len(writer.edges)) as advance:
        for written_count in lock.write_concurrently(functions):
            advance(written_count)


def _write_repeats(lock: JobLock, load_plan: LoadPlan, plan: EdgePlan) -> None:
    if not len(plan.repeats):
        return
    lock.write_metadata(has_repeats=True)
    sources, targets = load_plan.get_stored_ids(plan.kind)
    for batch in batches.iter_batches(plan.repeats.source):
        edges = plan.repeats[batch]
        first_times = plan.format.time.encode(edges.first_times) if plan.format.time else None
        columns = {"count": edges.counts, "first_time": first_times}
        lock.write(
            "internal/update_repeats", **batches.group_by_user(sources[edges.source], targets[edges.target], columns)
        )


def _write_edge_properties(lock: JobLock, load_plan: LoadPlan, plan: EdgePlan) -> None:
    """Write the other properties of the accepted rows. As for nodes, a cell that equals its merge base is skipped."""
    table = load_plan.data.edge_properties.get("ratings" if plan.kind == "ratings" else "trust")
    if table is None:
        return
    rows, merge, base_kind = plan.rows, plan.merge, f"{plan.kind}_properties"
    positions = locate_pairs(table, load_plan.user_ids, load_plan.get_target_ids(plan.kind), rows)
    is_accepted = np.append(~(merge.is_rejected | merge.is_blocked | np.isnan(rows.value)), False)[positions]
    table, positions = table[is_accepted], positions[is_accepted]
    base, salt = read_merge_base(lock.database, base_kind), load_plan.snapshot.metadata.salt
    is_new = (merge.is_applied & np.isnan(merge.graph_value))[positions] | load_plan.overwrite
    records, base = merge_edge_properties(table, rows[positions], is_new, base, salt, lock.database.schema, plan.kind)
    sources, targets = load_plan.get_stored_ids(plan.kind)
    pairs = zip(sources[rows.source[positions]].tolist(), targets[rows.target[positions]].tolist(), strict=True)
    updates = [[*pair, record] for pair, record in zip(pairs, records, strict=True) if record]
    for start in range(0, len(updates), batches.EDGES_PER_BATCH):
        lock.write(f"internal/set_{plan.kind}_properties", rows=updates[start : start + batches.EDGES_PER_BATCH])
    write_merge_base(lock, base_kind, base)


def _delete_obsolete_tombstones(lock: JobLock, plan: EdgePlan) -> None:
    """Delete those of pairs that have an edge again, or whose undated base `sync` has dropped.

    Without times, such a tombstone would block every later row for its pair.
    """
    elements = plan.tombstones.elements
    undated = plan.merge.dropped_base[np.isnan(plan.merge.dropped_base.times)]
    is_dropped = find_key_positions(undated.pairs, plan.tombstones.edges.pairs) >= 0
    for selected, if_stated in ((elements[is_dropped], False), (elements[~is_dropped], True)):
        for start in range(0, len(selected), batches.EDGES_PER_BATCH):
            batch = selected[start : start + batches.EDGES_PER_BATCH].tolist()
            lock.write("internal/delete_pair_tombstones", elements=batch, if_stated=if_stated)


def _write_node_rows(lock: JobLock, query: str, rows: list[Any]) -> int:
    def write(start: int, transaction: Transaction, begin_writes: BeginWrites) -> int:
        begin_writes(False)  # each node is in one batch
        return lock.database.run(transaction, query, rows=rows[start : start + batches.EDGES_PER_BATCH])[0][
            "node_count"
        ]

    starts = range(0, len(rows), batches.EDGES_PER_BATCH)
    return sum(lock.write_concurrently(partial(write, start) for start in starts))
