"""The users or items of a graph, with each id as the graph stores it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from propcache import cached_property

from trustgraph.data.ids import UNKNOWN, IdMap, canonicalize_id, to_id_array
from trustgraph.errors import GraphError, InputError
from trustgraph.graph_schema import DEFAULT_SCHEMA, get_label_and_id
from trustgraph.store.database import Database
from trustgraph.store.property_formats import to_native
from trustgraph.store.query_loader import load_query


def build_graph_error(database: Database, count: int, description: str, query: str) -> GraphError:
    """Build an error that counts invalid nodes or edges, and shows the internal `query` that finds them."""
    text = load_query(f"internal/{query}", database.schema)
    return GraphError(f"The graph has {count:,} {description}. This query finds them:\n\n{text}")


def _to_array(stored_ids: list[Any]) -> np.ndarray:
    """Use int64 where every id is an integer, since that is far quicker to look up."""
    if set(map(type, stored_ids)) <= {int}:
        return np.array(stored_ids, dtype=np.int64)
    return np.fromiter(stored_ids, dtype=object, count=len(stored_ids))


def _is_valid_id(stored_id: Any) -> bool:
    try:
        canonicalize_id(stored_id)
    except InputError:
        return False
    return True


@dataclass(frozen=True)
class Nodes:
    ids: IdMap
    stored_ids: np.ndarray  # by index: an application may store '7' for 7
    names: pd.DataFrame | None = None  # id and name, of the users that have one
    has_text_ids: bool = False  # whether an application stores every id as text, so that a new one is too

    @classmethod
    def empty(cls) -> "Nodes":
        return cls(IdMap.from_ids(), np.empty(0, np.int64))

    @classmethod
    def from_stored_ids(cls, database: Database, kind: str, stored_ids: list[Any]) -> "Nodes":
        """Validate the ids of the "users" or the "items"."""
        label, id_property = get_label_and_id(database.schema, kind)
        stored = _to_array(stored_ids)
        try:
            ids = to_id_array(stored)
        except InputError:
            count = sum(not _is_valid_id(stored_id) for stored_id in stored_ids)
            description = f"{label} nodes whose {id_property} is missing, or neither an integer nor text"
            raise build_graph_error(database, count, description, "find_bad_ids") from None
        id_map = IdMap.from_ids(ids)
        if len(id_map) < len(ids) and ids.dtype == object:
            # Two nodes whose ids differ only in their Unicode form remain two, each under its own form.
            is_variant = pd.Index(ids).duplicated(keep=False) & [isinstance(each, str) for each in ids]
            ids = np.where(is_variant, stored, ids)
            id_map = IdMap(id_map.integers, sorted({each for each in ids if isinstance(each, str)}))
        if duplicate_count := len(ids) - len(id_map):
            description = f"{label} nodes with the {id_property} of another (7 and '7' are one id)"
            raise build_graph_error(database, duplicate_count, description, "find_duplicate_ids")
        has_text_ids = database.schema != DEFAULT_SCHEMA and set(map(type, stored_ids)) == {str}
        return cls(id_map, stored[np.argsort(id_map.get_indices(ids))], has_text_ids=has_text_ids)

    @cached_property
    def _index_by_stored_id(self) -> dict[Any, int]:  # not a pandas Index, whose first use is not thread-safe
        return {stored_id: index for index, stored_id in enumerate(self.stored_ids.tolist())}

    def get_indices(self, stored_ids: list[Any]) -> np.ndarray:
        """Return the index of each stored id, or UNKNOWN for a node that was created after these were read."""
        if self.stored_ids.dtype != object and (integers := _to_array(stored_ids)).dtype != object:
            return self.ids.get_indices(integers)
        return np.array([self._index_by_stored_id.get(each, UNKNOWN) for each in stored_ids], dtype=np.int32)

    def to_stored_ids(self, ids: np.ndarray) -> np.ndarray:
        """Return these canonical ids as the graph stores them. A new id stays canonical, or becomes text."""
        indices = self.ids.get_indices(ids)
        stored_ids = ids.astype(np.result_type(ids, self.stored_ids))
        if self.has_text_ids:
            stored_ids[indices < 0] = [str(each) for each in ids[indices < 0].tolist()]
        stored_ids[indices >= 0] = self.stored_ids[indices[indices >= 0]]
        return stored_ids


def read_nodes(database: Database) -> tuple[Nodes, Nodes]:
    """Return the users and the items."""
    nodes_by_kind = {"users": Nodes.empty(), "items": Nodes.empty()}
    for kind, stored_ids, named_ids, names in database.read("internal/pull_nodes"):
        nodes_by_kind[kind] = nodes = Nodes.from_stored_ids(database, kind, stored_ids)
        if names:
            nodes_by_kind[kind] = replace(nodes, names=pd.DataFrame({"id": to_id_array(named_ids), "name": names}))
    return nodes_by_kind["users"], nodes_by_kind["items"]


def read_item_attributes(database: Database, items: Nodes) -> pd.DataFrame | None:
    """Return `id` and a column for each property, for the items that have any. None if none has."""
    columns, has_attributes = {}, np.zeros(len(items.ids) + 1, bool)  # the last element takes the UNKNOWN index
    for name, stored_ids, values in database.read("internal/pull_item_attributes"):
        indices, columns[name] = items.get_indices(stored_ids), np.full(len(has_attributes), None, object)
        if not set(map(type, values)) <= {str, int, float, bool}:
            values = list(map(to_native, values))
        columns[name][indices], has_attributes[indices] = np.fromiter(values, object, len(values)), True
    selected = np.flatnonzero(has_attributes[:-1])
    frame = pd.DataFrame({name: column[selected] for name, column in columns.items()}, dtype=object)
    return frame.assign(id=items.ids.ids[selected])[["id", *columns]] if columns else None
