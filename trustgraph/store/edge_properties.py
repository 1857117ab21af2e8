"""The properties of stated relationships that the columns of a value and a time do not restore."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges, find_key_positions, pack_pair_keys
from trustgraph.data.ids import IdMap, to_id_array
from trustgraph.data.io.parsers.timestamps import convert_epoch_to_seconds
from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema
from trustgraph.store.attribute_merge import merge_attributes
from trustgraph.store.database import Database
from trustgraph.store.property_formats import TimeFormat, parse_time

_TIME_TOLERANCE_SECONDS = 1e-5  # a file has microseconds


def _get_value_property(schema: GraphSchema, kind: str) -> str | None:
    return schema.rating_property if kind == "ratings" else schema.weight_property


def _to_seconds(stored: Any) -> float:
    is_number = isinstance(stored, int | float) or (isinstance(stored, str) and stored.isdecimal())
    return float(convert_epoch_to_seconds(np.array(float(stored)))) if is_number else parse_time(stored)


def locate_pairs(table: pd.DataFrame, source_ids: IdMap, target_ids: IdMap, edges: Edges) -> np.ndarray:
    """Return the position in `edges` of each pair of ids in the index of `table`, or -1."""
    sources, targets = (to_id_array(table.index.get_level_values(level).tolist()) for level in (0, 1))
    keys = pack_pair_keys(source_ids.get_indices(sources), target_ids.get_indices(targets))
    return find_key_positions(edges.pairs, keys)


def read_edge_properties(
    database: Database, kind: str, edges: Edges, id_maps: tuple[IdMap, IdMap], has_values: bool
) -> dict[str, list[Any]]:
    """Return each property's value for each of `edges`, except the properties that a load of `edges` would restore."""
    schema, value_property = database.schema, _get_value_property(database.schema, kind)
    repeat_properties = ["count", "first_time"] if kind == "ratings" and schema == DEFAULT_SCHEMA else []
    query = f"internal/pull_{kind}_properties"
    parameters = {"repeat_properties": repeat_properties, "has_values": has_values}
    if not len(edges) or not database.read(query, is_probe=True, **parameters):
        return {}
    records = database.read(query, is_probe=False, **parameters)
    pairs = pd.DataFrame(index=pd.MultiIndex.from_tuples([record[:2] for record in records]))
    positions, times = locate_pairs(pairs, *id_maps, edges).tolist(), edges.times
    rows: list[dict[str, Any]] = [{} for _ in range(len(edges))]
    for position, (_, _, properties) in zip(positions, records, strict=True):
        # Of parallel relationships, the export has the latest.
        is_superseded = _to_seconds(properties.get(schema.time_property)) < times[position] - _TIME_TOLERANCE_SECONDS
        if position >= 0 and not is_superseded:
            rows[position] = {
                key: value for key, value in properties.items() if (key, value) != ("origin", "trustgraph")
            }
    names = dict.fromkeys([*(name for row in rows for name in row), *filter(None, [value_property])])
    columns = {name: [row.get(name) for row in rows] for name in names if name not in repeat_properties}
    values = edges.value if has_values else np.full(len(edges), np.nan)
    for name, expected, tolerance in (
        (value_property or "", values, 0),
        (schema.time_property or "", times, _TIME_TOLERANCE_SECONDS),
    ):
        are_floats = name in columns and all(value is None or type(value) is float for value in columns[name])
        if are_floats and np.allclose(np.array(columns[name], float), expected, 0, tolerance, equal_nan=True):
            del columns[name]
    return columns


def infer_time_format(table: pd.DataFrame | None, time_property: str | None) -> TimeFormat:
    """Return the format of the times among the properties in `table`, or else the default."""
    examples = table[time_property].dropna() if table is not None and time_property in table else []
    formats = (TimeFormat.from_example(value) for value in examples if isinstance(value, int | float | str | date))
    return next(formats, TimeFormat())


def merge_edge_properties(
    table: pd.DataFrame, edges: Edges, is_new: np.ndarray, base: Edges, salt: str, schema: GraphSchema, kind: str
) -> tuple[list[dict[str, Any]], Edges]:
    """Return the properties to set on each of `edges`, which are the rows of `table`, and the next merge base."""
    value_property, names = _get_value_property(schema, kind), list(table.columns)
    cells = table.add_prefix("property ").reset_index(drop=True).assign(id=list(map(repr, table.index)))
    merge = merge_attributes(cells, base, salt)
    is_written = ~merge.is_unchanged[:, :-1] | is_new[:, None]

    def is_consistent(name: str, stored: Any, value: float, seconds: float) -> bool:
        """A copy of the value or the time only restores its type, and yields to an edited row."""
        if name == value_property and kind == "links":
            return abs(value) == (1 if stored is None else abs(stored) if isinstance(stored, int | float) else None)
        if stored is None or (name, stored) == ("origin", "trustgraph"):
            return False
        if name == schema.time_property:
            return abs(_to_seconds(stored) - seconds) < _TIME_TOLERANCE_SECONDS
        return name != value_property or stored == value

    rows = zip(table.to_numpy().tolist(), is_written.tolist(), edges.value.tolist(), edges.times.tolist(), strict=True)
    return [
        {
            name: stored
            for name, stored, is_set in zip(names, row, flags, strict=True)
            if is_set and is_consistent(name, stored, value, seconds)
        }
        for row, flags, value, seconds in rows
    ], merge.base
