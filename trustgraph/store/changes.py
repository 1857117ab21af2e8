"""Finds what changed in the graph without reading all of it: from our log, the count store, and edges' times."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.data.ids import Id, IdMap, to_id_array
from trustgraph.store.database import Database
from trustgraph.store.property_formats import EdgeFormat
from trustgraph.store.snapshot import read_user_edges

MAX_LOG_LENGTH = 500  # users; a client that falls further behind reads the whole graph


class Counts(NamedTuple):
    users: int
    items: int
    ratings: int
    links: int
    inferred: int
    dropped: int


@dataclass(frozen=True)
class ChangeState:
    """The position in the log of clients' writes, and what is known of everyone else's."""

    sequence: int
    logged_users: list[Id] | None  # those since the sequence that was asked for; None if the log has lost some
    counts: Counts
    unlogged_counts: Counts  # less the effect of logged writes, so that only other writes change them
    finished_jobs: list[str]


def read_change_state(database: Database, since: ChangeState | None = None) -> ChangeState:
    since_sequence = since.sequence if since else 2**62
    ((sequence, users, count_changes, counts, jobs),) = database.read(
        "internal/read_change_state", sequence=since_sequence
    )
    logged_users = (users or []) if len(users or []) == sequence - since_sequence else None
    unlogged_counts = Counts(*np.subtract(counts, count_changes or 0).tolist())
    return ChangeState(sequence, logged_users, Counts(*counts), unlogged_counts, jobs)


def read_changes(
    database: Database, data: Dataset, formats: Mapping[str, EdgeFormat], previous: ChangeState, current: ChangeState
) -> Dataset | None:
    """Return the stated `data`, which was read at `previous`, with the changes up to `current`.

    Returns `data` itself if there is no sign of any, and None if only reading the whole graph can find them. Changes
    of a property in plain Cypher, and new nodes without edges, leave no sign.
    """
    growth = Counts(*np.subtract(current.unlogged_counts, previous.unlogged_counts).tolist())
    is_rewired = growth.inferred or growth.dropped or current.finished_jobs != previous.finished_jobs
    if current.logged_users is None or min(growth) < 0 or is_rewired:
        return None
    users = current.logged_users
    if growth.ratings or growth.links:
        if not any(each.time for each in formats.values()):
            return None
        users = users + _find_recent_users(database, data, formats)
    if not users:
        return data
    user_ids = IdMap.from_ids(to_id_array(users))
    changed = _replace_user_edges(data, user_ids, read_user_edges(database, user_ids.ids))
    # An edge with an earlier time, or none, is still missing.
    if (growth.ratings and len(changed.rated) - len(data.rated) < current.counts.ratings - previous.counts.ratings) or (
        growth.links and len(changed.stated) - len(data.stated) < current.counts.links - previous.counts.links
    ):
        return None
    return changed


def _find_recent_users(database: Database, data: Dataset, formats: Mapping[str, EdgeFormat]) -> list[Id]:
    """Return the users with an edge at or after the latest time in `data` that is not in the future."""
    parameters = {}
    for kind, edges in (("ratings", data.rated), ("links", data.stated)):
        latest = edges.times.max(initial=0, where=edges.times <= time.time())
        time_format = formats[kind].time
        parameters[f"{kind}_since"] = time_format.encode(np.array([latest])).tolist()[0] if time_format else None
    return database.read("internal/find_recent_users", **parameters)[0]["users"]


def _replace_user_edges(data: Dataset, replaced_users: IdMap, current: Dataset) -> Dataset:
    """Return `data` with the edges from `replaced_users` as `current` has them."""
    user_ids, item_ids = data.user_ids | current.user_ids, data.item_ids | current.item_ids
    is_replaced = replaced_users.get_indices(user_ids.ids) >= 0

    def merge(old: Edges, new: Edges) -> Edges:
        edges = Edges.concatenate(old[~is_replaced[old.source]], new[is_replaced[new.source]])
        return edges[np.argsort(edges.pairs, kind="stable")]  # as a snapshot has them

    rated = (each.rated.reindex((each.user_ids, each.item_ids), (user_ids, item_ids)) for each in (data, current))
    stated = (each.stated.reindex((each.user_ids, each.user_ids), (user_ids, user_ids)) for each in (data, current))
    changed = Dataset.from_edges(user_ids, item_ids, merge(*rated), merge(*stated))
    changed.users, changed.items, changed.weighted = data.users, data.items, data.weighted
    return changed
