"""Reads the attributes of users or items, such as names and titles."""

from typing import Any

import pandas as pd

from trustgraph.data.ids import UNKNOWN, IdMap
from trustgraph.data.io.escaping import unescape
from trustgraph.data.io.formats.dispatch import open_table
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.column_roles import infer_columns, validate_first_row_is_data
from trustgraph.data.io.inference.key_validation import validate_key_column
from trustgraph.data.io.inference.layouts import adapt_layout
from trustgraph.data.io.inference.typed_headers import PROPERTY_PREFIX, split_type_suffix
from trustgraph.data.io.parsers.column import Column
from trustgraph.data.io.parsers.ids import read_ids
from trustgraph.data.io.properties import read_property_column
from trustgraph.data.io.report import ReadReport


def read_attributes(source: Any, spec: SourceSpec, reports: dict[str, ReadReport], known_ids: IdMap) -> Any:
    """Return a DataFrame of `id` and the attributes as Python values, and add the source's report to `reports`.

    The last row of a repeated id is kept. `known_ids` are those of the call's ratings and trust.
    """
    if source is None:
        return None
    columns = infer_columns(table := adapt_layout(open_table(source, spec), spec), spec)
    validate_first_row_is_data(table, spec)
    key_index = columns[spec.roles[0]]
    ids, id_indices = read_ids(Column(table, key_index, spec.roles[0], spec))
    report = reports[spec.kind] = table.create_report(columns, id_indices == UNKNOWN)
    is_superseded = pd.Index(id_indices).duplicated(keep="last") & (id_indices != UNKNOWN)
    report.record_lines("repeated", table.get_line_numbers(is_superseded))
    is_kept = (id_indices != UNKNOWN) & ~is_superseded
    attributes = {"id": pd.Series(ids.ids[id_indices[is_kept]], dtype=ids.ids.dtype)}
    report.guessed_key_error = validate_key_column(table, key_index, spec, attributes["id"].to_numpy(), known_ids)

    role_by_index = {index: role for role, index in columns.items()}
    for index in table.cells.columns.drop(key_index):
        name, type_name = split_type_suffix(table.get_name(index))
        if type_name in ("label", "ignore"):
            report.ignored_columns.append(table.get_label(index))
            continue
        name = role_by_index.get(index) or (name if table.preserve_text else unescape(name))
        name = name.removeprefix(PROPERTY_PREFIX)
        is_taken = name in ("", *attributes) or (columns.get(name, index) != index and name in ("name", "title"))
        values = read_property_column(table, index, is_kept, spec, report, is_text=index in role_by_index)
        if table.get_name(index) or any(value is not None for value in values):
            attributes[f"column_{index + 1}" if is_taken else name] = pd.Series(values, dtype=object)
    return pd.DataFrame(attributes)
