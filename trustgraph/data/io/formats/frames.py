"""Sources in memory other than pandas: Arrow streams, SciPy sparse matrices and NetworkX graphs."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trustgraph.data import limits
from trustgraph.data.io.decoding_limits import DecodingBudget, validate_shape
from trustgraph.data.io.formats.records import records_to_columns
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.table import Table, format_value
from trustgraph.errors import InputError


def read_frame(frame: Any, spec: SourceSpec) -> Table:
    source = f"The {spec.kind} {type(frame).__name__}"
    if hasattr(frame, "__arrow_c_stream__"):
        return _read_arrow_stream(source, frame)
    import networkx as nx
    from scipy.sparse import issparse

    if issparse(frame):
        return sparse_to_table(source, "a sparse matrix", frame, spec)
    if isinstance(frame, nx.Graph):
        return _read_networkx(source, frame, spec)
    hint = " Call its collect() first." if hasattr(frame, "collect") else ""
    raise InputError(
        f"{spec.kind} must be a path, a DataFrame, an Arrow stream, a SciPy sparse matrix or a NetworkX graph, "
        f"not {type(frame).__name__}.{hint}"
    )


def _convert_polars_frame(frame: Any) -> Any:
    """Export a Polars frame by column, since its own Arrow stream first copies each column into a single chunk."""
    if not ((polars := sys.modules.get("polars")) and isinstance(frame, polars.DataFrame)):
        return frame
    columns = {}
    for column in frame:
        if str(column.dtype).endswith("Int128"):  # Arrow has no such type
            fits = column.cast(polars.Int64, strict=False).null_count() == column.null_count()
            column = column.cast(polars.Int64 if fits else polars.String)
        columns[column.name] = pa.chunked_array(column)
    return pa.table(columns)


def _read_arrow_stream(source: str, frame: Any) -> Table:
    try:
        reader, batches, row_count = pa.RecordBatchReader.from_stream(_convert_polars_frame(frame)), [], 0
        for batch in reader:
            validate_shape(source, row_count := row_count + len(batch), batch.num_columns)
            batches.append(batch)
        return arrow_to_table(source, "a table", pa.Table.from_batches(batches, reader.schema), first_row=0)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} cannot be read as a table: {error}") from None


def arrow_to_table(source: str, format_name: str, table: pa.Table, first_row: int) -> Table:
    with ThreadPoolExecutor(2) as pool:
        columns = dict(enumerate(pool.map(_to_pandas_array, table.columns)))
    cells = pd.DataFrame(columns, index=range(first_row, first_row + len(table)), copy=False)
    return Table(source, format_name, table.column_names, cells, unit="row", preserve_text=True)


def _to_pandas_array(column: pa.ChunkedArray) -> Any:
    column = _convert_layout(column)
    if re.search("_view|run_end|union", str(column.type)):  # Arrow cannot select rows of these in a nested type
        return pd.array(np.fromiter(column.to_pylist(), object, len(column)), object)
    return pd.arrays.ArrowExtensionArray(column)


def _convert_layout(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert the layouts that pandas cannot operate on. A value that rows share is not copied for each."""
    data_type = column.type
    if not column.num_chunks:  # Arrow cannot build an empty array of every type
        return pa.chunked_array([pa.array([], pa.string())])
    if pa.types.is_run_end_encoded(data_type):
        arrays = (
            pa.DictionaryArray.from_arrays(
                np.searchsorted(chunk.run_ends, np.arange(len(chunk)) + chunk.offset, "right"), chunk.values
            )
            for chunk in column.chunks
        )
        return _convert_layout(pa.chunked_array(arrays, pa.dictionary(pa.int64(), data_type.value_type)))
    if pa.types.is_string_view(data_type) or pa.types.is_binary_view(data_type):
        return _convert_layout(column.dictionary_encode())
    if pa.types.is_dictionary(data_type):
        plain_types = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
        if value_type := plain_types.get(data_type.value_type):
            # Chunks usually share one dictionary, which `combine_chunks` then does not copy.
            array = column.combine_chunks()
            return pa.chunked_array([pa.DictionaryArray.from_arrays(array.indices, array.dictionary.cast(value_type))])
    return column.cast(pa.float32()) if pa.types.is_float16(data_type) else column


def sparse_to_table(source: str, format_name: str, matrix: Any, spec: SourceSpec, first_index: int = 0) -> Table:
    """Return a row for each stored entry. Its ids are its row and column indices, counted from `first_index`."""
    if len(spec.id_roles) == 1 or matrix.ndim != 2 or (spec.kind == "trust" and len(set(matrix.shape)) > 1):
        raise InputError(
            f"{source} has the shape {matrix.shape}, and cannot be the {spec.kind}. "
            "A matrix is either users x items, for ratings, or users x users, for trust."
        )
    validate_shape(source, matrix.nnz, 3)
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    if entries.dtype.kind == "c":
        raise InputError(f"{source} has complex values. A {spec.roles[2]} is a real number.")
    if entries.dtype == bool:
        entries.eliminate_zeros()
    columns = [indices.astype(np.int64) + first_index for indices in entries.coords]
    columns += [entries.data] * (entries.dtype != bool)
    cells = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(first_index, first_index + entries.nnz), copy=False)
    return Table(source, format_name, list(spec.roles[: len(columns)]), cells, unit="entry", preserve_text=True)


def _read_networkx(source: str, graph: Any, spec: SourceSpec) -> Table:
    """Return a row for each edge and its attributes, or for users or items, for each node."""
    side_by_node = dict(graph.nodes(data="bipartite"))  # NetworkX's convention: 0 and 1
    if len(spec.id_roles) == 1:
        other_side = 1 if spec.kind == "users" else 0
        rows = [{":ID": node} | data for node, data in graph.nodes(data=True) if side_by_node[node] != other_side]
    else:
        rows = []
        for start, end, data in graph.edges(data=True):
            if spec.kind == "ratings" and {side_by_node[start], side_by_node[end]} == {0, 1}:
                start, end = (end, start) if side_by_node[start] else (start, end)
            elif spec.kind == "ratings" and not graph.is_directed():
                raise InputError(
                    f"{source} is undirected, so either end of {format_value((start, end))} could be the user. Use a "
                    "DiGraph from users to items, or set the node attribute `bipartite` to 0 for users and 1 for items."
                )
            rows.append(data | dict(zip(spec.id_roles, (start, end), strict=True)))
    header, cells = records_to_columns(dict(enumerate(rows)), DecodingBudget(source, limits.MAX_DECOMPRESSED_BYTES))
    unit, is_symmetric = "node" if len(spec.id_roles) == 1 else "edge", not graph.is_directed()
    return Table(source, "a graph", header, cells, unit, preserve_text=True, is_symmetric=is_symmetric)
