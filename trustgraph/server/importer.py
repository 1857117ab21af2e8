"""Builds a server's data directory with Neo4j's offline importer."""

import csv
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.progress import track
from trustgraph.server.config import DATABASE
from trustgraph.server.local import LocalServer

_TYPE_BY_CLASS = {bool: "boolean", int: "long", float: "double", str: "string", datetime: "datetime"}
_TYPE_BY_DTYPE_KIND = {"b": "boolean", "i": "long", "f": "double", "O": "string"}


class OfflineImport:
    """Collects CSV files in the home of a staging server, and then imports them there."""

    def __init__(self, staging_server: LocalServer) -> None:
        self._server = staging_server
        self._file_options: list[str] = []
        self._is_multiline = False
        self._node_count = 0
        self._first_id_by_label: dict[str, int] = {}

    def _add_file(self, kind: str, name: str) -> Path:
        file_name = f"{len(self._file_options)}.csv"
        self._file_options.append(f"--{kind}={name}=../{file_name}")  # a relative path has no comma or pattern in it
        return self._server.home / file_name

    def add_nodes(self, data: Dataset) -> None:
        """Add the users and items of `data`, whose indices edges refer to."""
        self._is_multiline = any("\n" in text or "\r" in text for text in data.user_ids.texts + data.item_ids.texts)
        for label, ids in (("User", data.user_ids), ("Item", data.item_ids)):
            self._add_node_table(label, {"id:long": ids.integers})
            self._add_node_table(label, {"id:string": ids.texts})

    def add_record(self, label: str, record: Mapping[str, Any]) -> None:
        """Add the one node with this label."""
        properties = {key: value for key, value in record.items() if value is not None}
        columns = {f"{key}:{_TYPE_BY_CLASS[type(cell)]}": [_format_cell(cell)] for key, cell in properties.items()}
        self._add_node_table(label, columns)

    def _add_node_table(self, label: str, columns: dict[str, Any]) -> None:
        table = pd.DataFrame(columns)
        table.index += self._node_count
        table.to_csv(self._add_file("nodes", label), index_label=":ID", quoting=csv.QUOTE_NONNUMERIC)
        self._first_id_by_label.setdefault(label, self._node_count)
        self._node_count += len(table)

    def add_edges(
        self, edge_type: str, target_label: str, blocks: Iterable[pd.DataFrame], source_label: str = "User"
    ) -> int:
        """Add edges, and return their number. A block has source indices, target indices and properties."""
        edge_count = 0
        for block in filter(len, blocks):
            if not edge_count:
                path = self._add_file("relationships", edge_type)
            source, target, *values = (column for _, column in block.items())
            columns = {
                ":START_ID": source + self._first_id_by_label[source_label],
                ":END_ID": target + self._first_id_by_label[target_label],
            }
            for name, column in zip(block.columns[2:], values, strict=True):
                is_float = column.dtype.kind == "f"  # the shortest text of a float32 is another float64
                columns[f"{name}:{_TYPE_BY_DTYPE_KIND[column.dtype.kind]}"] = (
                    column.astype(float) if is_float else column
                )
            # NaN becomes an empty cell, and so no property.
            table = pa.table({name: pa.array(column, from_pandas=True) for name, column in columns.items()})
            with path.open("ab") as stream:
                pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(include_header=not edge_count))
            edge_count += len(block)
        return edge_count

    def add_stated_edges(self, data: Dataset, is_moved: np.ndarray | bool = False) -> None:
        """Add the ratings and the stated links, of which those that in-place rewiring moves are DROPPED_TRUST."""
        is_distrust, weight_property = data.stated.value < 0, "weight" if data.has_weights else None
        for edge_type, edges, target_label, value_property in (
            ("RATED", data.rated, "Item", "rating"),
            ("TRUSTS", data.stated[~(is_distrust | is_moved)], "User", weight_property),
            ("DROPPED_TRUST", data.stated[~is_distrust & is_moved], "User", weight_property),
            ("DISTRUSTS", data.stated[is_distrust], "User", weight_property),
        ):
            self.add_edges(edge_type, target_label, [_to_frame(edges, value_property)])

    def run_importer(self) -> LocalServer:
        """Return the stopped staging server, which lasts until `stage_import` ends."""
        # Actual ids save a lookup for each end of an edge. Multiline fields are slower to parse.
        options = ["--id-type=actual", f"--multiline-fields={str(self._is_multiline).lower()}"]
        with track("Importing"):
            self._server.java.run_admin("database", "import", "full", DATABASE, *options, *self._file_options)
        return self._server


@contextmanager
def stage_import(server: LocalServer) -> Iterator[OfflineImport]:
    """Yield an import in a temporary directory of `server`, with its password if it exists."""
    with server.translate_file_errors():
        server.create_home()
        for directory in server.directory.glob("importing-*"):
            if not psutil.pid_exists(int(directory.name.split("-")[1])):  # that import was interrupted
                shutil.rmtree(directory, ignore_errors=True)
        staging_server = LocalServer(mkdtemp(prefix=f"importing-{os.getpid()}-", dir=server.directory))
    try:
        with staging_server.keep_offline(server.start().password if server.exists else None):
            yield OfflineImport(staging_server)
    finally:
        shutil.rmtree(staging_server.home, ignore_errors=True)


def _to_frame(edges: Edges, value_property: str | None) -> pd.DataFrame:
    columns = {"source_index": edges.source, "target_index": edges.target}
    if value_property:
        columns[value_property] = edges.value
    return pd.DataFrame(columns if edges.time is None else columns | {"time": edges.time}, copy=False)


def _format_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, datetime) else json.dumps(value)
