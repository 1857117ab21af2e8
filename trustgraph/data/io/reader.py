"""Reads ratings or trust as one validated edge per pair, and reports the other rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from trustgraph.data.edges import Edges
from trustgraph.data.ids import UNKNOWN, IdMap
from trustgraph.data.io import edge_columns
from trustgraph.data.io.formats.dispatch import open_table
from trustgraph.data.io.inference import id_lists, ignored_columns, layouts
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.column_roles import ColumnIndexByRole, infer_columns, validate_first_row_is_data
from trustgraph.data.io.inference.typed_headers import PROPERTY_PREFIX
from trustgraph.data.io.parsers.column import Column
from trustgraph.data.io.parsers.ids import read_ids
from trustgraph.data.io.parsers.numbers import read_numbers
from trustgraph.data.io.parsers.timestamps import read_times
from trustgraph.data.io.properties import read_edge_properties
from trustgraph.data.io.report import ReadReport
from trustgraph.data.io.table import Table
from trustgraph.data.repeats import merge_repeats, select_repeated_events
from trustgraph.data.validation import build_id_list_warning, find_rating_outliers
from trustgraph.errors import InputError


class ParsedEdges(NamedTuple):
    """Edges with their own id maps, which may contain ids that no edge uses."""

    edges: Edges
    source_ids: IdMap
    target_ids: IdMap
    has_values: bool = False
    events: Edges = Edges.empty()  # all the rows of each repeated pair
    properties: pd.DataFrame | None = None  # `source` and `target` ids, and the columns to store on the relationships

    def select(self, is_kept: np.ndarray) -> "ParsedEdges":
        return self if is_kept.all() else self._replace(edges=self.edges[is_kept])

    def reindex(self, source_ids: IdMap, target_ids: IdMap) -> Edges:
        edges = self.edges.reindex((self.source_ids, self.target_ids), (source_ids, target_ids))
        return replace(edges, time=None) if edges.time is not None and np.isnan(edges.time).all() else edges

    def reindex_events(self, source_ids: IdMap, target_ids: IdMap) -> Edges:
        events = self.events.reindex((self.source_ids, self.target_ids), (source_ids, target_ids))
        return events[(events.source != UNKNOWN) & (events.target != UNKNOWN)]


def read_edges(source: Any, spec: SourceSpec, reports: dict[str, ReadReport]) -> ParsedEdges:
    """Read the edges of a ratings or trust source, and add its report to `reports`."""
    if source is None or (table := open_table(source, spec)).cells.shape == (0, 0):
        return ParsedEdges(Edges.empty(), IdMap.from_ids(), IdMap.from_ids())
    columns = infer_columns(table := layouts.adapt_layout(table, spec), spec)
    columns |= edge_columns.find_repeat_columns(table, columns, spec)
    id_lists.explode_id_lists(table, columns, spec)
    edges, source_ids, target_ids = _parse_rows(table, columns, spec)
    list_warning = build_id_list_warning(target_ids, source_ids if spec.kind == "trust" else None)
    if spec.kind == "trust":
        user_ids = source_ids | target_ids
        edges = edges.reindex((source_ids, target_ids), (user_ids, user_ids))
        source_ids = target_ids = user_ids
    ignored_columns.validate_ignored_columns(table, columns, spec)
    if not table.header and not _has_recurring_first_ids(edges, spec.kind):
        validate_first_row_is_data(table, spec)

    has_ratings = spec.kind == "ratings" and not spec.likes
    is_kept = (edges.source != UNKNOWN) & (edges.target != UNKNOWN)
    is_kept &= ~np.isnan(edges.value) if has_ratings else True
    read_columns = {role: index for role, index in columns.items() if role != "event"}
    report = reports[spec.kind] = table.create_report(read_columns, ~is_kept)
    report.ignored_columns = list(map(table.get_label, ignored_columns.list_ignored_columns(table, columns, spec)))
    if spec.likes and "rating" in columns and table.get_sample(columns["rating"]):
        report.warnings.append(f"Every row is read as a like, and {table.get_label(columns['rating'])} is ignored.")
    report.warnings += filter(None, [list_warning])
    table.cells = table.cells[[index for index in table.cells if table.get_name(index).startswith(PROPERTY_PREFIX)]]
    pa.default_memory_pool().release_unused()  # merging needs as much memory as the parsed cells had

    is_symmetric = spec.kind == "trust" and table.is_symmetric and spec.both_directions is not False
    if spec.kind == "trust":
        report.record_lines("self-link", table.get_line_numbers(is_kept & (edges.source == edges.target)))
        is_kept &= edges.source != edges.target
    events = edges if is_kept.all() else edges[is_kept]
    edges, is_superseded = merge_repeats(events := edge_columns.order_endpoints(events) if is_symmetric else events)
    if is_superseded.any():
        is_repeated = is_kept.copy()
        is_repeated[is_kept] = is_superseded
        report.record_lines("repeated", table.get_line_numbers(is_repeated))
        is_kept ^= is_repeated
    properties = None
    if len(table.cells.columns):
        pairs = pd.MultiIndex.from_arrays([source_ids.ids[edges.source], target_ids.ids[edges.target]])
        properties = read_edge_properties(table, is_kept, spec, report).set_axis(pairs)
    if has_ratings:
        _report_rating_outliers(edges.value, table, is_kept, report)
    if is_symmetric or (spec.kind == "trust" and spec.both_directions):
        edges, report.layout = edge_columns.add_reverse_edges(edges), f"{report.layout}, in both directions"
    repeated_events = select_repeated_events(events, is_superseded)
    return ParsedEdges(edges, source_ids, target_ids, spec.roles[2] in columns, repeated_events, properties)


def _parse_rows(table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> tuple[Edges, IdMap, IdMap]:
    """Parse each row of `table` as an edge, with UNKNOWN or NaN for an empty cell."""
    with ThreadPoolExecutor(2) as pool:
        id_columns = (Column(table, columns[role], role, spec) for role in spec.id_roles)
        (source_ids, sources), (target_ids, targets) = pool.map(read_ids, id_columns)
    value_role, time_role = spec.roles[2:4]
    if spec.kind == "ratings" and not spec.likes:
        _validate_has_ratings(table, columns, spec)
    has_values = value_role in columns and (spec.kind == "trust" or not spec.likes)
    values = read_numbers(Column(table, columns[value_role], value_role, spec)) if has_values else None
    times = read_times(table, columns[time_role], spec) if time_role in columns else None
    edges = Edges(sources, targets, np.full(len(sources), np.nan) if values is None else values, times)
    if "count" in columns:
        edges = edge_columns.add_repeat_columns(edges, table, columns, spec)
    if spec.kind == "ratings":
        return edges, source_ids, target_ids
    weights = np.nan_to_num(edges.value, copy=False, nan=1)
    weights = edge_columns.apply_link_types(weights, table, columns["type"], spec) if "type" in columns else weights
    return replace(edges, value=weights), source_ids, target_ids


def _validate_has_ratings(table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> None:
    if "rating" not in columns or (len(table.cells) and not table.get_sample(columns["rating"])):
        names = [name for index, name in enumerate(table.header or []) if name and index not in columns.values()]
        hints = [f" Or select the rating column, as in {spec.format_option('rating_column', name)}." for name in names]
        raise InputError(
            f"{table.source} has no ratings. "
            f"If its rows are likes or purchases, use {spec.format_option('likes', True)}.{''.join(hints[:1])}"
        )


def _has_recurring_first_ids(edges: Edges, kind: str) -> bool:
    """Return whether an id of the first row appears in another row, which a column name would not."""
    pairs = [(edges.source, edges.source), (edges.target, edges.target)]
    pairs += [(edges.source, edges.target), (edges.target, edges.source)] if kind == "trust" else []
    return any((first[:1] == others[1:]).any() for first, others in pairs)


def _report_rating_outliers(ratings: np.ndarray, table: Table, is_kept: np.ndarray, report: ReadReport) -> None:
    is_outlier = find_rating_outliers(ratings)
    if count := int(is_outlier.sum()):
        outlier_index, inliers = is_outlier.argmax(), ratings[~is_outlier]
        report.warnings.append(
            f"{count:,} {'rating is' if count == 1 else 'ratings are'} far outside the scale of the rest, "
            f"{inliers.min():g} to {inliers.max():g}: "
            f"see {ratings[outlier_index]:g} on {table.unit} {table.get_line_numbers(is_kept)[outlier_index]}."
        )
