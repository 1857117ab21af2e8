"""The optional parts of an edge table: link types, both directions, and the counts of repeated events."""

from dataclasses import replace

import numpy as np

from trustgraph.data import limits
from trustgraph.data.edges import Edges, find_key_positions
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.column_roles import ColumnIndexByRole
from trustgraph.data.io.inference.ignored_columns import TRUE_PATTERN, is_distrust_flag, replace_sign_words
from trustgraph.data.io.parsers.column import Column
from trustgraph.data.io.parsers.numbers import parse_numbers, read_numbers
from trustgraph.data.io.parsers.timestamps import read_times
from trustgraph.data.io.table import Table, match_cells


def find_repeat_columns(table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> ColumnIndexByRole:
    """Return the unassigned `count` and `first_time` columns if both exist. A lone `count` may mean anything."""
    indices = {
        spec.resolve_name(table.get_name(index)): index for index in table.cells if index not in columns.values()
    }
    has_both = spec.kind == "ratings" and {"count", "firsttime"} <= indices.keys()
    return {"count": indices["count"], "first_time": indices["firsttime"]} if has_both else {}


def add_repeat_columns(edges: Edges, table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> Edges:
    """Return `edges` with the `count` and `first_time` of each row, which stands for that many events."""
    count_column = Column(table, columns["count"], "count", spec)
    counts = np.nan_to_num(read_numbers(count_column), nan=1)
    count_column.raise_for_rows(
        (counts < 1) | (counts > limits.MAX_EVENT_COUNT) | (counts % 1 != 0),
        f"is not an integer from 1 to {limits.MAX_EVENT_COUNT:,}. Correct it, or leave the cell empty.",
    )
    first_times = read_times(table, columns["first_time"], spec, "first_time")
    Column(table, columns["first_time"], "first_time", spec).raise_for_rows(
        first_times > edges.times, "is later than the row's time. Correct one of them."
    )
    times = np.fmax(edges.times, first_times)
    if (counts == 1).all():
        return replace(edges, time=times)
    first_times = np.where(counts > 1, first_times, times)
    return replace(edges, time=times, count=counts.astype(np.int64), first_time=first_times)


def apply_link_types(weights: np.ndarray, table: Table, column_index: int, spec: SourceSpec) -> np.ndarray:
    """Return `weights` with the sign of each row's type. A type that the `rows` option selected is trust by default."""
    column = Column(table, column_index, "type", spec)
    texts = column.factorize().str.strip()
    if is_distrust_flag(table.get_name(column_index)):
        return np.where(match_cells(texts, TRUE_PATTERN)[column.codes], -abs(weights), weights)
    if spec.both_directions is None:  # Gephi's `Type` is a link's direction
        problem = f"may hold in both directions. Choose with {spec.format_choices('both_directions', (True, False))}."
        column.raise_for_cells(match_cells(texts, "(?i:undirected)"), problem)
    texts = texts.mask(match_cells(texts, "(?i:(un)?directed)"), "")
    signs = parse_numbers(replace_sign_words(texts).replace("-", "-1"), ".")[column.codes]
    ignore_hint = f"or ignore the column with {spec.format_option('type_column', 'none')}."
    if column_index not in table.selection_columns and (is_unknown := (abs(signs) != 1) & ~np.isnan(signs)).any():
        option = table.format_selection(column_index, texts[column.codes[is_unknown.argmax()]], spec)
        column.raise_for_rows(is_unknown, f"is neither trust nor distrust. Select links with {option}, {ignore_hint}")
    column.raise_for_rows((signs == 1) & (weights < 0), f"contradicts the negative weight. Correct it, {ignore_hint}")
    return np.where(signs == -1, -abs(weights), weights)


def order_endpoints(edges: Edges) -> Edges:
    """Orient the edges of an undirected graph alike, so that the rows `a b` and `b a` are one pair."""
    return replace(edges, source=np.minimum(edges.source, edges.target), target=np.maximum(edges.source, edges.target))


def add_reverse_edges(edges: Edges) -> Edges:
    """Return `edges` and the reverse of each, except where a row states the reverse itself."""
    reverse_edges = replace(edges, source=edges.target, target=edges.source)
    return Edges.concatenate(edges, reverse_edges[find_key_positions(edges.pairs, reverse_edges.pairs) < 0])
