"""Writes the graph as files that load back to the same graph."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges, find_key_positions, pack_pair_keys
from trustgraph.data.ids import to_id_array
from trustgraph.data.io.property_writer import encode_properties
from trustgraph.data.io.writer import write_table
from trustgraph.errors import InputError
from trustgraph.graph_schema import get_label_and_id
from trustgraph.store.database import Database
from trustgraph.store.edge_properties import read_edge_properties
from trustgraph.store.nodes import Nodes
from trustgraph.store.reputation_edges import read_reputation
from trustgraph.store.snapshot import USERS_PER_RECORD, read_snapshot

FILE_FORMATS = ("csv", "parquet")


def export_graph(database: Database, output_directory: Path, file_format: str, overwrite: bool) -> pd.DataFrame:
    if file_format not in FILE_FORMATS:
        raise InputError(f"format must be {' or '.join(FILE_FORMATS)}, got {file_format!r}.")
    tables = {
        output_directory / f"{name}.{file_format}": table for name, table in _read_tables(database, file_format).items()
    }
    if existing := [path for path in tables if path.exists() and not overwrite]:
        raise InputError(
            f"{existing[0]} exists. Choose another directory, or add --overwrite (overwrite=True in Python)."
        )
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the directory {output_directory}: {error.strerror}.") from None
    # An empty table is written only over an earlier export, whose rows would otherwise seem current.
    tables = {path: table for path, table in tables.items() if len(table) or path.exists()}
    for path, table in tables.items():
        write_table(table, path)
    return pd.DataFrame({"file": map(str, tables), "rows": map(len, tables.values())})


def _read_tables(database: Database, file_format: str) -> dict[str, pd.DataFrame]:
    snapshot = read_snapshot(database)
    data, users, items = snapshot.data, snapshot.users, snapshot.items
    user_attributes = _read_node_table(database, "users", file_format)
    rating_properties = read_edge_properties(
        database, "ratings", data.rated, (data.user_ids, data.item_ids), not data.likes
    )
    link_properties = read_edge_properties(
        database, "links", data.links, (data.user_ids, data.user_ids), data.has_weights
    )
    ratings = data.ratings.drop(columns=["rating"] if data.likes else [])
    trust = data.trust.drop(columns=[] if data.has_weights else ["weight"])
    return {
        "ratings": ratings.join(encode_properties(rating_properties, "ratings", file_format)),
        "trust": trust.join(encode_properties(link_properties, "trust", file_format)),
        "users": user_attributes[snapshot.model_data.user_ids.get_indices(user_attributes["id"].to_numpy()) >= 0],
        "items": _read_node_table(database, "items", file_format),
        "recommendations": _read_published(database, "recommended", users, items, data.rated, ("user", "item")),
        "reputation": read_reputation(database),
        "predicted_trust": _read_published(
            database, "predicted_trust", users, users, data.stated, ("truster", "trustee")
        ),
    }


def _read_node_table(database: Database, kind: str, file_format: str) -> pd.DataFrame:
    """Read the id and other properties of the "users" or "items" that have any, or that have no stated edge."""
    label, id_property = get_label_and_id(database.schema, kind)
    rows = [row for (row,) in database.read("internal/pull_attributes", label=label, id_property=id_property)]
    names = dict.fromkeys(name for row in rows for name in row if name != id_property)
    # The key's column is `id`, so another property of that name needs another column.
    columns = {"original_id" if name == "id" else name: [row.get(name) for row in rows] for name in names}
    ids = pd.DataFrame({"id": to_id_array([row[id_property] for row in rows])})
    return ids.join(encode_properties(columns, kind, file_format))


def _read_published(
    database: Database, kind: str, users: Nodes, targets: Nodes, stated: Edges, id_columns: tuple[str, str]
) -> pd.DataFrame:
    """Read the published lists, without the pairs that have been `stated` since, and close the gaps in the ranks."""
    stored_ids = users.stored_ids.tolist()

    def read_batch(start: int) -> pd.DataFrame:
        (columns,) = database.read(f"internal/read_{kind}", users=stored_ids[start : start + USERS_PER_RECORD])
        return pd.DataFrame(dict(columns), dtype=object)

    with ThreadPoolExecutor(2) as pool:  # a query runs on one of the server's cores
        frame = pd.concat(pool.map(read_batch, range(0, max(len(stored_ids), 1), USERS_PER_RECORD))).infer_objects()
    source, target = users.get_indices(frame["sources"].tolist()), targets.get_indices(frame["targets"].tolist())
    order = np.lexsort((frame["rank"].to_numpy(float), source))
    order = order[find_key_positions(stated.pairs, pack_pair_keys(source, target)[order]) < 0]
    frame = frame.iloc[order].assign(rank=np.arange(1, len(order) + 1) - np.searchsorted(source[order], source[order]))
    frame = frame.assign(sources=to_id_array(frame["sources"]), targets=to_id_array(frame["targets"]))
    return frame.rename(columns=dict(zip(("sources", "targets"), id_columns, strict=True)))
