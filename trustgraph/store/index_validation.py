"""Checks a load against the application's indexes and constraints, which would otherwise stop it halfway."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from trustgraph.data.arguments import format_argument
from trustgraph.errors import InputError
from trustgraph.store.database import Database
from trustgraph.store.property_formats import to_native

MAX_INDEX_KEY_BYTES = 8000  # Neo4j's limit is a little higher, and depends on the key's types


class PlannedWrite(NamedTuple):
    """The properties that a load sets on the nodes with a label, or the edges of a type."""

    owner: str  # that label or type
    id_property: str  # of the nodes, or of the edges' targets
    is_on_nodes: bool
    # By the stored id of a node, or the stored (source, target) of an edge. It is called only if an index may apply.
    get_properties: Callable[[], Mapping[Any, Mapping[str, Any]]]


def validate_against_indexes(database: Database, writes: list[PlannedWrite]) -> None:
    """Raise InputError if one of `writes` would violate an index or a constraint."""
    indexes = database.read("internal/find_property_indexes")
    for write in writes:
        get_properties = cache(write.get_properties)
        for index in indexes:
            # An index on another label also covers the users or items that have that label.
            if index["is_on_nodes"] == write.is_on_nodes and (write.is_on_nodes or index["label"] == write.owner):
                planned = {key: row for key, row in get_properties().items() if row.keys() & index["properties"]}
                if planned:
                    _validate_index(database, index, write, planned)


def _validate_index(
    database: Database, index: Any, write: PlannedWrite, planned: Mapping[Any, Mapping[str, Any]]
) -> None:
    owner = write.owner
    query = "internal/read_indexed_nodes" if index["is_on_nodes"] else "internal/read_indexed_edges"
    records = database.read(
        query, label=index["label"], owner=owner, id_property=write.id_property, properties=index["properties"]
    )
    stored = [(_to_hashable(key), _to_hashable(values)) for key, values in records]
    values_by_key, key_by_values = dict(stored), {values: key for key, values in stored}
    description = f"{' and '.join(index['properties'])} of {owner}"
    for key, properties in planned.items():
        if key not in values_by_key and owner != index["label"]:
            continue
        previous = values_by_key.get(key) or (None,) * len(index["properties"])
        values = tuple(
            _to_hashable(properties.get(name, value)) for name, value in zip(index["properties"], previous, strict=True)
        )
        if None in values or values == previous:
            continue
        shown = ", ".join(map(format_argument, values))
        if sum(len(str(value).encode()) for value in values) > MAX_INDEX_KEY_BYTES:
            raise InputError(
                f"The {description} {key!r} is {shown}, which exceeds the {MAX_INDEX_KEY_BYTES:,} bytes that the "
                f"index {index['name']!r} allows. Nothing was written."
            )
        if index["is_unique"] and (holder := key_by_values.setdefault(values, key)) != key:
            other = "another node" if holder is None else repr(holder)
            raise InputError(
                f"The {description} {key!r} would be {shown}, the same as that of {other}, but the constraint "
                f"{index['name']!r} requires unique values. Nothing was written."
            )


def _to_hashable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_to_hashable, value))
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    return to_native(value)
