"""Reads the graph as a validated Dataset."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from neo4j import Result, Transaction
from propcache import cached_property

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges, find_key_positions
from trustgraph.data.io.parsers.timestamps import convert_epoch_to_seconds
from trustgraph.errors import GraphError
from trustgraph.graph_schema import DEFAULT_SCHEMA
from trustgraph.progress import track
from trustgraph.store.database import Database
from trustgraph.store.diagnostics import validate_likes, validate_unweighted_links
from trustgraph.store.nodes import Nodes, build_graph_error, read_item_attributes, read_nodes
from trustgraph.store.property_formats import EdgeFormat, parse_time
from trustgraph.store.schema import FORMAT_VERSION, GraphMetadata, read_metadata
from trustgraph.store.tombstones import hash_ids, read_user_tombstones

USERS_PER_RECORD = 2000
MAX_ATTEMPT_COUNT = 3
EXAMPLES_PER_RECORD = 20  # of each property, to find its type


class LinkKind(IntEnum):
    """Of a pair's edges, the one with the highest kind is its link."""

    MARKER = 0  # DROPPED_TRUST beside a stated TRUSTS
    INFERRED = 1  # INFERRED_TRUST
    ADDED_IN_PLACE = 2  # TRUSTS with our origin
    MOVED = 3  # a stated link that in-place rewiring moved to DROPPED_TRUST
    STATED = 4
    DISTRUST = 5


class StoredEdges(NamedTuple):
    """Edges as the graph has them, parallel ones included."""

    edges: Edges
    kinds: np.ndarray  # of LinkKind; zero for ratings
    format: EdgeFormat


@dataclass(frozen=True)
class Snapshot:
    data: Dataset  # with every node of `users` and `items`
    users: Nodes
    items: Nodes
    metadata: GraphMetadata = field(default_factory=GraphMetadata)
    change_token: str | None = None  # from before the graph was read
    formats: Mapping[str, EdgeFormat] = field(default_factory=lambda: {"ratings": EdgeFormat(), "links": EdgeFormat()})
    link_pairs: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # of every edge between users
    link_kinds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))
    user_tombstones: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))  # times by id hash

    @classmethod
    def empty(cls) -> "Snapshot":
        return cls(Dataset(), Nodes.empty(), Nodes.empty())

    @cached_property
    def model_data(self) -> Dataset:
        """`data` without forgotten users whose node stays because it is the application's."""
        data = self.data
        if self.user_tombstones.empty:
            return data
        is_kept = np.zeros(len(data.user_ids), bool)
        for indices in (
            data.rated.source,
            data.stated.source,
            data.stated.target,
            data.links.source,
            data.links.target,
        ):
            is_kept[indices] = True
        hashes = hash_ids(data.user_ids.ids[~is_kept], self.metadata.salt)
        is_kept[~is_kept] = ~np.isin(hashes, self.user_tombstones.index)
        if is_kept.all():
            return data
        old_ids, new_ids = data.user_ids, data.user_ids.select_used(np.flatnonzero(is_kept))
        stated = data.stated.reindex((old_ids, old_ids), (new_ids, new_ids))
        links = None if data.links is data.stated else data.links.reindex((old_ids, old_ids), (new_ids, new_ids))
        rated = data.rated.reindex((old_ids, data.item_ids), (new_ids, data.item_ids))
        kept = Dataset.from_edges(new_ids, data.item_ids, rated, stated, links)
        kept.users = None if data.users is None else data.users[new_ids.get_indices(data.users["id"].to_numpy()) >= 0]
        kept.items, kept.weighted = data.items, data.weighted
        return kept


def read_snapshot(database: Database, rewired: bool = False, likes: bool = False) -> Snapshot:
    """Read the ratings and stated trust and, with `rewired`, effective trust too.

    `likes` states that RATED edges without a rating are likes, whatever other properties they have.
    """
    with track("Reading the graph"):
        for _ in range(MAX_ATTEMPT_COUNT - 1):
            change_token = database.get_change_token()
            try:
                return _read_snapshot(database, rewired, likes, change_token)
            except GraphError:
                # An edge that is deleted while it is read appears to have no properties.
                if database.get_change_token() == change_token:
                    raise
        return _read_snapshot(database, rewired, likes, database.get_change_token())


def _read_snapshot(database: Database, rewired: bool, likes: bool, change_token: str) -> Snapshot:
    metadata = read_metadata(database)
    users, items = read_nodes(database)

    def read_edges(kind: str, targets: Nodes) -> StoredEdges:
        def run_pull(transaction: Transaction) -> Result:
            return database.stream(transaction, f"internal/pull_{kind}", chunk_size=USERS_PER_RECORD, rewired=rewired)

        return database.execute_read(lambda transaction: _parse_edges(run_pull(transaction), users, targets))

    with ThreadPoolExecutor(1) as pool:  # a query runs on one of the server's cores
        pending_ratings = pool.submit(read_edges, "ratings", items)
        links = read_edges("links", users)
        item_attributes = read_item_attributes(database, items)
    ratings = pending_ratings.result()
    rated = _resolve_ratings(database, ratings)
    if 0 < (like_count := np.isnan(rated.value).sum()) < len(rated):
        raise build_graph_error(
            database,
            like_count,
            f"{database.schema.rating_type} edges with no rating, beside others that have one",
            "find_bad_ratings",
        )
    if database.schema == DEFAULT_SCHEMA and (metadata.has_repeats or metadata.format != FORMAT_VERSION):
        repeats = _parse_edges(database.read("internal/pull_repeats"), users, items).edges
        rated = _add_repeats(rated, repeats)
    stated, effective = _resolve_links(database, links)
    data = Dataset.from_edges(users.ids, items.ids, rated, stated, effective if rewired else None)
    data.users, data.items = users.names, item_attributes
    data.weighted = not np.isnan(links.edges.value).all()
    if data.likes and database.schema.rating_property and not (likes or metadata.likes):
        validate_likes(database)
    if len(stated) and database.schema.weight_property and not (data.weighted or metadata.exists):
        validate_unweighted_links(database)
    formats = {"ratings": ratings.format, "links": links.format}
    tombstones = read_user_tombstones(database)
    return Snapshot(data, users, items, metadata, change_token, formats, links.edges.pairs, links.kinds, tombstones)


def read_user_edges(database: Database, user_ids: np.ndarray) -> Dataset:
    """Read only these users' ratings, and the stated links from and to them."""
    ((ratings, links),) = database.read("internal/pull_user_edges", users=user_ids.tolist())
    users = Nodes.from_stored_ids(database, "users", list({*ratings["sources"], *links["sources"], *links["targets"]}))
    items = Nodes.from_stored_ids(database, "items", list(set(ratings["targets"])))
    rated = _resolve_ratings(database, _parse_edges([ratings], users, items))
    stated, _ = _resolve_links(database, _parse_edges([links], users, users))
    return Dataset.from_edges(users.ids, items.ids, rated, stated)


def _resolve_ratings(database: Database, stored: StoredEdges) -> Edges:
    if invalid_count := np.isinf(stored.edges.value).sum():
        raise build_graph_error(database, invalid_count, "ratings that are not numbers", "find_bad_ratings")
    edges = stored.edges
    rated = edges[_deduplicate_edges(edges, stored.kinds)]
    if len(rated) == len(edges):
        return rated
    positions, first_times = np.searchsorted(rated.pairs, edges.pairs), rated.times.copy()  # parallel edges are events
    np.fmin.at(first_times, positions, edges.times)
    return replace(rated, count=np.bincount(positions), first_time=first_times)


def _add_repeats(rated: Edges, repeats: Edges) -> Edges:
    """Return `rated` with the counts and first times that `repeats` has as its values and times."""
    positions = find_key_positions(rated.pairs, repeats.pairs)
    repeats, positions = repeats[positions >= 0], positions[positions >= 0]
    if not len(repeats):
        return rated
    counts, first_times = rated.counts.copy(), rated.first_times.copy()
    counts[positions], first_times[positions] = repeats.value, np.fmin(repeats.times, first_times[positions])
    return replace(rated, count=counts, first_time=first_times)


def _resolve_links(database: Database, stored: StoredEdges) -> tuple[Edges, Edges]:
    """Return the stated links and the effective ones, each with one signed edge for a pair."""
    edges, kinds, _ = stored
    is_distrust = kinds == LinkKind.DISTRUST
    weights = np.where(is_distrust, np.abs(edges.value), edges.value)
    if invalid_count := int(np.count_nonzero(np.isinf(weights) | (weights <= 0))):
        description = "links whose weight is negative, zero or not a number (distrust has its own relationship type)"
        raise build_graph_error(database, invalid_count, description, "find_bad_weights")
    edges = Edges(edges.source, edges.target, weights, edges.time)
    selected = _deduplicate_edges(edges, kinds)
    selected = selected[(edges.source[selected] != edges.target[selected]) & (kinds[selected] != LinkKind.MARKER)]
    links, link_kinds = edges[selected], kinds[selected]

    # A link that was stated again beside its moved copy inherits the properties that it lacks, as `restore` has it.
    moved = edges[kinds == LinkKind.MOVED]
    moved = moved[_deduplicate_edges(moved, np.zeros(len(moved)))]
    copies = find_key_positions(moved.pairs, links.pairs)
    restated = np.flatnonzero((copies >= 0) & (link_kinds == LinkKind.STATED))
    for column, inherited in ((links.value, moved.value), (links.time, moved.times)):
        if column is not None:
            column[restated] = np.where(np.isnan(column[restated]), inherited[copies[restated]], column[restated])

    links.value[np.isnan(links.value)] = 1
    links.value[link_kinds == LinkKind.DISTRUST] *= -1
    stated, is_moved = links[link_kinds >= LinkKind.MOVED], link_kinds == LinkKind.MOVED

    is_added = (kinds == LinkKind.INFERRED) | (kinds == LinkKind.ADDED_IN_PLACE)
    is_effective = ~is_moved
    if is_moved.any():  # it counts as an added link beside it does
        is_effective[is_moved] = np.isin(links[is_moved].pairs, edges[is_added].pairs)
    links.value[is_moved] = 1
    is_marked = pd.Index(links.pairs).isin(edges[kinds == LinkKind.MARKER].pairs) & (link_kinds != LinkKind.DISTRUST)
    return stated, links[is_effective & ~is_marked]


def _parse_edges(records: Iterable[Mapping[str, Any]], sources: Nodes, targets: Nodes) -> StoredEdges:
    empty = Edges.empty()
    parts = [(empty.source, empty.target, empty.value, empty.value, np.empty(0, np.int8))]
    value_examples, time_examples = [], []
    for record in records:
        edge_count = len(record["values"])
        if not edge_count == len(record["sources"]) == len(record["targets"]):
            raise GraphError("Users or items lost their ids while the graph was read. Try again.")
        value = _to_floats(record["values"], lambda _: np.inf)
        time = parse_times(record["times"]) if record["times"] else np.full(edge_count, np.nan)
        value_examples += _sample(record["values"], value)
        time_examples += _sample(record["times"], time)
        kinds = np.array(record.get("kinds") or np.zeros(edge_count), np.int8)
        parts.append(
            (sources.get_indices(record["sources"]), targets.get_indices(record["targets"]), value, time, kinds)
        )
    source, target, value, time, kinds = map(np.concatenate, zip(*parts, strict=True))
    is_known = (source >= 0) & (target >= 0)
    edges = Edges(source, target, value, None if np.isnan(time).all() else time)
    return StoredEdges(edges[is_known], kinds[is_known], EdgeFormat.from_examples(value_examples, time_examples))


def parse_times(stored_times: list[Any]) -> np.ndarray:
    """Convert time properties of any type and unit to seconds."""
    return convert_epoch_to_seconds(_to_floats(stored_times, parse_time))


def _to_floats(values: list[Any], convert_other: Any) -> np.ndarray:
    if not set(map(type, values)) <= {int, float}:
        values = [value if type(value) in (int, float) else convert_other(value) for value in values]
    return np.array(values, dtype=float)


def _sample(stored: list[Any], parsed: np.ndarray) -> list[Any]:
    """Return evenly spaced values of `stored` that are valid."""
    valid = np.flatnonzero(np.isfinite(parsed))
    return [stored[index] for index in valid[:: len(valid) // EXAMPLES_PER_RECORD + 1].tolist()]


def _deduplicate_edges(edges: Edges, kinds: np.ndarray) -> np.ndarray:
    """Return one position for each pair, by pair: the highest kind, then the latest time, then the highest value."""
    pairs = edges.pairs
    order = np.argsort(pairs)
    is_repeat = np.diff(pairs[order]) == 0
    parallel = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat)) if len(pairs) else order
    tied = order[parallel]
    times, values = np.nan_to_num(edges.times[tied], nan=-np.inf), edges.value[tied]
    order[parallel] = tied[np.lexsort((values, times, kinds[tied], pairs[tied]))]
    return order[np.diff(pairs[order], append=-1) != 0]
