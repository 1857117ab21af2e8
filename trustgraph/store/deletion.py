"""Deletes users' edges, nodes and bookkeeping in transactions of bounded size, sparing the application's data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trustgraph.data.ids import Id, normalize_text, to_id_array
from trustgraph.graph_schema import DEFAULT_SCHEMA, get_label_and_id
from trustgraph.store import batches
from trustgraph.store.contributors import erase_contributors, find_contributors
from trustgraph.store.list_digests import PROPERTIES_BY_TYPE
from trustgraph.store.locking import JobLock
from trustgraph.store.merge_base import read_merge_base, write_merge_base
from trustgraph.store.schema import create_generation, read_metadata
from trustgraph.store.tombstones import hash_ids

USER_BASE_KINDS = ("ratings", "links", "users")  # the merge bases whose sources are users
NODES_PER_BATCH = 2000
TRUSTERS_PER_BATCH = 500
BOOKKEEPING_NODES_PER_BATCH = {"TrustGraphBase": 10, "TrustGraphTombstone": 5000}  # a base node is about 1 MB


def _find_elements(lock: JobLock, kind: str, ids: list[str] | None = None) -> tuple[list[str], list[Any]]:
    """Return the element ids of the "users" or "items", or of those among `ids` with their stored ids."""
    label, id_property = get_label_and_id(lock.database.schema, kind)
    ((elements, stored_ids),) = lock.database.read(
        "internal/find_elements", label=label, id_property=id_property, ids=ids
    )
    return elements, stored_ids


def _iter_node_batches(elements: list[str]) -> Iterator[list[str]]:
    return (elements[start : start + NODES_PER_BATCH] for start in range(0, len(elements), NODES_PER_BATCH))


def _delete_until_done(lock: JobLock, query: str, limit: int, **parameters: Any) -> int:
    # CALL IN TRANSACTIONS would be planned with an Eager operator, which holds every row in memory.
    total = 0
    while (deleted_count := lock.write(query, limit=limit, **parameters)[0]["deleted"]) == limit:
        total += limit
    return total + deleted_count


def _delete_edges(lock: JobLock, users: list[str], stated: bool, incoming: bool = False) -> None:
    for elements in _iter_node_batches(users):
        limit = batches.EDGES_PER_BATCH
        _delete_until_done(lock, "internal/delete_edges", limit, elements=elements, stated=stated, incoming=incoming)


def _delete_nodes(lock: JobLock, nodes: list[str], labels: list[str]) -> None:
    if lock.database.schema != DEFAULT_SCHEMA:  # the nodes are the application's
        return
    for elements in _iter_node_batches(nodes):
        lock.write("internal/delete_nodes", elements=elements, labels=labels)


def delete_derived_edges(lock: JobLock) -> None:
    """Delete what jobs derived from a graph whose links are restored."""
    users, _ = _find_elements(lock, "users")
    _delete_edges(lock, users, stated=False)
    for elements in _iter_node_batches(users):
        lock.write("internal/unmark_stated_links", elements=elements)


def delete_orphaned_edges(lock: JobLock) -> bool:
    """Delete our edges at nodes that the application has stripped of their label or id. Returns whether any existed."""
    schema, deleted_count = lock.database.schema, 0
    ((counts_by_type, has_lost_ids),) = lock.database.read("internal/count_derived_edges")
    for edge_type, counts in counts_by_type.items():
        if has_lost_ids or len(set(counts)) > 1:
            label, id_property = get_label_and_id(schema, "items" if edge_type == "RECOMMENDED" else "users")
            parameters = {"type": edge_type, "label": label, "id_property": id_property}
            deleted_count += _delete_until_done(
                lock, "internal/delete_orphaned_edges", batches.EDGES_PER_BATCH, **parameters
            )
    _delete_until_done(lock, "internal/delete_reputation", batches.EDGES_PER_BATCH, only_orphans=True)
    return deleted_count > 0


def delete_reputation(lock: JobLock) -> None:
    """Delete the REPUTATION edges, and then their node."""
    _delete_until_done(lock, "internal/delete_reputation", batches.EDGES_PER_BATCH, only_orphans=False)
    _delete_until_done(lock, "internal/delete_bookkeeping", NODES_PER_BATCH, label="TrustGraphReputation")


def delete_users_and_items(lock: JobLock) -> None:
    """Delete all ratings, links and derived edges, and each user or item that has no other label or edge."""
    (users, _), (items, _) = _find_elements(lock, "users"), _find_elements(lock, "items")
    _delete_edges(lock, users, stated=True)
    _delete_nodes(lock, users + items, ["User", "Item"])


def delete_bookkeeping(lock: JobLock, *labels: str) -> None:
    """Delete the nodes with these labels, by default the merge base and the tombstones."""
    for label in labels or BOOKKEEPING_NODES_PER_BATCH:
        _delete_until_done(lock, "internal/delete_bookkeeping", BOOKKEEPING_NODES_PER_BATCH[label], label=label)


class UserErasure:
    """What `forget` would erase of these users. Creating one writes nothing."""

    def __init__(self, lock: JobLock, users: list[Id], users_in_models: list[Id]) -> None:
        self._lock, self._salt = lock, read_metadata(lock.database).salt
        self._elements, stored_ids = _find_elements(lock, "users", list(map(str, users)))
        # A text file's reader strips padding, so an id as the file has it means the stripped one, unless it exists.
        missing = {*map(str, users)} - {*map(str, to_id_array(stored_ids))}
        if stripped := [text for each in missing if (text := normalize_text(each)) not in ("", each)]:
            users = [*users, *to_id_array(stripped).tolist()]
            self._elements, stored_ids = _find_elements(lock, "users", list(map(str, users)))
        self._bases = {kind: read_merge_base(lock.database, kind) for kind in (*USER_BASE_KINDS, *PROPERTIES_BY_TYPE)}
        ids = np.array([*{*users, *stored_ids}], dtype=object)
        hashes = hash_ids(ids, self._salt)
        # A user whose node the application has deleted may still be in our records or in saved models.
        ratings, links, attributes = (self._bases[kind] for kind in USER_BASE_KINDS)
        is_known = np.isin(hashes, np.concatenate([ratings.source, links.source, links.target, attributes.source]))
        ((recorded,),) = lock.database.read("internal/find_recorded_users", ids=list(map(str, ids)))
        found = {*users_in_models, *to_id_array(recorded).tolist(), *stored_ids, *to_id_array(stored_ids).tolist()}
        unknown = [str(each) for each in ids[~is_known] if each not in found]
        found |= {*to_id_array(find_contributors(lock, unknown)).tolist()}
        self._ids = ids[is_known | np.array([each in found for each in ids], bool)]

    @property
    def node_count(self) -> int:
        return len(self._elements)

    @property
    def is_empty(self) -> bool:
        return not len(self._ids)

    def write(self) -> None:
        """Erase the users. After an interruption, a new erasure of the same users finishes the work."""
        lock, hashes = self._lock, np.unique(hash_ids(self._ids, self._salt))
        lock.write("internal/create_user_tombstones", hashes=hashes.tolist(), ids=list(map(str, self._ids)))
        _delete_until_done(lock, "internal/delete_trust_predictions", TRUSTERS_PER_BATCH, elements=self._elements)
        _delete_edges(lock, self._elements, stated=True, incoming=True)
        erase_contributors(lock, list(map(str, self._ids)))
        # From here on a new fit omits the users, whose nodes have a tombstone and no edge.
        lock.write_metadata(**create_generation())
        for kind, base in self._bases.items():
            is_erased = np.isin(base.source, hashes) | (np.isin(base.target, hashes) & (kind == "links"))
            write_merge_base(lock, kind, base[~is_erased])
        _delete_nodes(lock, self._elements, ["User"])
