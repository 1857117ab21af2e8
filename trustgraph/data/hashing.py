"""Hashes of event times and attribute tables that are independent of row and column order."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges
from trustgraph.data.ids import IdMap


def hash_events(edges: Edges) -> bytes:
    """Hash the time, count and first time of each pair. Summing the rows' hashes avoids a sort."""
    dated_edges = edges[:0] if edges.time is None else edges[~np.isnan(edges.time)]
    repeated_edges = edges[:0] if edges.count is None else edges[edges.count > 1]
    return _sum_row_hashes(dated_edges.pairs, dated_edges.times) + _sum_row_hashes(
        repeated_edges.pairs, repeated_edges.counts, repeated_edges.first_times
    )


def _sum_row_hashes(pairs: np.ndarray, *columns: np.ndarray) -> bytes:
    hashes = pd.util.hash_array(pairs)
    for column in columns:
        # Adding zero converts -0.0 to 0.0, and NaN is replaced because it has several bit patterns.
        hashes = pd.util.hash_array(hashes ^ np.nan_to_num(column + 0.0, nan=np.inf).view(np.uint64))
    return hashes.sum().tobytes()


def serialize_attributes(attributes: pd.DataFrame | None) -> Iterator[bytes]:
    """Yield a canonical encoding of each column's non-missing cells. A column with none yields nothing."""
    if attributes is None:
        return
    ids = attributes["id"].to_numpy()
    attributes = attributes.take(np.argsort(IdMap.from_ids(ids).get_indices(ids)))
    for name in sorted(attributes.columns.drop("id")):
        if (is_present := attributes[name].notna()).any():
            column = [name, attributes["id"][is_present].tolist(), attributes[name][is_present].tolist()]
            yield json.dumps(column, default=_encode_cell).encode()


def _encode_cell(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else {"repr": repr(cell)}
