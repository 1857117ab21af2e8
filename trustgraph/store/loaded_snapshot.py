"""The snapshot of a graph after a load, computed from the load instead of read again."""

from dataclasses import replace

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges, unpack_pair_keys
from trustgraph.data.ids import IdMap
from trustgraph.store.load import LoadPlan
from trustgraph.store.nodes import Nodes
from trustgraph.store.snapshot import LinkKind, Snapshot


def build_imported_snapshot(data: Dataset) -> Snapshot:
    """Return the snapshot of a graph that has only `data`."""
    loaded = data.with_edges(rated=_sort_by_pair(data.rated), stated=_sort_by_pair(data.stated))
    return Snapshot(loaded, Nodes(data.user_ids, data.user_ids.ids), Nodes(data.item_ids, data.item_ids.ids))


def apply_additions(plan: LoadPlan) -> Snapshot | None:
    """Return the snapshot after the edges of `plan` are written, or None if it does more than add edges and nodes.

    The snapshot's `data` has stated trust only.
    """
    snapshot, old = plan.snapshot, plan.snapshot.data
    if not (plan.write_count or len(plan.new_users) or len(plan.new_items) or _has_repeats(plan)):
        return snapshot
    users, items = _add_nodes(snapshot.users, plan.new_users), _add_nodes(snapshot.items, plan.new_items)
    to_items, to_users = (users.ids, items.ids), (users.ids, users.ids)
    added, is_weighted = {"ratings": Edges.empty(), "links": Edges.empty()}, old.weighted
    for edge_plan in plan.plans.values():
        edges, previous_values = edge_plan.get_writes()
        if len(edge_plan.repeats) or not np.isnan(previous_values).all() or np.isnan(edges.value).any():
            return None
        is_ratings = edge_plan.kind == "ratings"
        values = edges.value * np.nan if is_ratings and not edge_plan.has_values else edges.value
        added[edge_plan.kind] = Edges(edges.source, edges.target, values, edges.time).reindex(
            (plan.user_ids, plan.get_target_ids(edge_plan.kind)), to_items if is_ratings else to_users
        )
        is_weighted = is_weighted or (not is_ratings and edge_plan.has_values and len(edges) > 0)

    rated = Edges.concatenate(old.rated.reindex((old.user_ids, old.item_ids), to_items), added["ratings"])
    stated = Edges.concatenate(old.stated.reindex((old.user_ids, old.user_ids), to_users), added["links"])
    data = Dataset.from_edges(*to_items, _sort_by_pair(rated), _sort_by_pair(stated))
    data.users, data.items, data.weighted = old.users, old.items, is_weighted

    stored = Edges(*unpack_pair_keys(snapshot.link_pairs), snapshot.link_kinds)
    stored = stored.reindex((old.user_ids, old.user_ids), to_users)
    # A new statement replaces an added link or a marker.
    stored = stored[(stored.value >= LinkKind.MOVED) | ~np.isin(stored.pairs, added["links"].pairs)]
    added_kinds = np.where(added["links"].value < 0, LinkKind.DISTRUST, LinkKind.STATED).astype(np.int8)
    pairs, kinds = np.append(stored.pairs, added["links"].pairs), np.append(stored.value, added_kinds)
    return replace(snapshot, data=data, users=users, items=items, link_pairs=pairs, link_kinds=kinds)


def _has_repeats(plan: LoadPlan) -> bool:
    return any(len(edge_plan.repeats) for edge_plan in plan.plans.values())


def _add_nodes(nodes: Nodes, new_ids: np.ndarray) -> Nodes:
    if not len(new_ids):
        return nodes
    ids = nodes.ids | IdMap.from_ids(new_ids)
    return replace(nodes, ids=ids, stored_ids=nodes.to_stored_ids(ids.ids))


def _sort_by_pair(edges: Edges) -> Edges:
    return edges[np.argsort(edges.pairs, kind="stable")]
