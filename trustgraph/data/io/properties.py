"""Converts a column's cells to the values of a Neo4j property."""

import json
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.ids import INTEGER_PATTERN, canonicalize_id
from trustgraph.data.io import property_types
from trustgraph.data.io.escaping import unescape
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.typed_headers import PROPERTY_PREFIX, split_type_suffix
from trustgraph.data.io.parsers.column import Column
from trustgraph.data.io.parsers.database_values import NULL_PATTERN, unwrap_scalar
from trustgraph.data.io.parsers.numbers import parse_numbers, read_numbers
from trustgraph.data.io.report import ReadReport
from trustgraph.data.io.table import Table, format_value, match_cells
from trustgraph.settings import has_surrogate

_MISSING_PATTERN = f"|{NULL_PATTERN}|NA|N/A|n/a|#N/A|NaN|nan|None"
_CODE_PATTERN = r"[-+]?0\d.*|\+.*|-?\d{16}.*|\d+[eE]\d+"  # such as the postcode 02134, or too long for a float


def read_property_column(
    table: Table, index: int, is_kept: np.ndarray, spec: SourceSpec, report: ReadReport, is_text: bool = False
) -> list[Any]:
    """Return the value of each kept row, or None. `is_text` makes it text, unless the header declares a type."""
    table = replace(table, cells=table.cells.loc[is_kept, [index]])  # a skipped row must not decide the type
    name, type_name = split_type_suffix(table.get_name(index))
    is_declared, values = property_types.is_property_type(type_name), []
    may_infer = table.is_untyped and not is_declared and not is_text
    if may_infer and (inferred_values := _infer_values(table, index, spec, report)) is not None:
        return inferred_values
    for row_index, cell in enumerate(table.cells[index].tolist()):
        try:
            value = _to_property_value(cell)
            if isinstance(value, str) and not table.preserve_text:
                value = unescape(value) or None
            if is_declared and isinstance(value, str):
                value = property_types.parse_value(value, type_name, spec.decimal == ",")
            texts = [name, *(value if isinstance(value, list) else [value])]
            if any(isinstance(text, str) and has_surrogate(text) for text in texts):
                raise ValueError("contains a lone surrogate, which is not valid Unicode")
        except (ValueError, RecursionError) as error:
            message = f"the {format_value(name)[1:-1]} {format_value(cell)} {error}."
            raise table.build_row_error(row_index, message) from None
        values.append(str(value) if is_text and not is_declared and value is not None else value)
    return values


def _to_property_value(cell: Any) -> Any:
    """Convert a cell to a type that Neo4j stores: a scalar or a homogeneous list. Any other structure is JSON."""
    cell = unwrap_scalar(cell.tolist() if isinstance(cell, np.ndarray | np.number | np.bool_) else cell)
    if property_types.is_driver_value(cell):
        return cell
    if isinstance(cell, list | tuple) and not any(isinstance(each, list | tuple | dict) for each in cell):
        values = [each if isinstance(each, str) else _to_property_value(each) for each in cell]
        if (types := set(map(type, values))) == {int, float}:
            return list(map(float, values))
        if len(types) <= 1 and type(None) not in types:
            return values
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, default=str, ensure_ascii=False, skipkeys=True)
    if pd.isna(cell) is True or (isinstance(cell, str) and not cell):
        return None
    if isinstance(cell, str | bool | float | date | time):
        return property_types.convert_time_zone(cell) if isinstance(cell, datetime) else cell
    return canonicalize_id(cell) if isinstance(cell, int) else float(cell) if isinstance(cell, Decimal) else str(cell)


def infer_type(texts: pd.Series, decimal_marks: str) -> tuple[type, np.ndarray]:
    """Return the type that most of the stripped `texts` have, and a mask of the non-empty ones that lack it."""
    is_present = ~match_cells(texts, _MISSING_PATTERN)
    if match_cells(texts, f"{INTEGER_PATTERN.pattern}|{_MISSING_PATTERN}").all() and is_present.any():
        is_integer = all(isinstance(canonicalize_id(text), int) for text in texts[texts.str.len() > 18].tolist())
        return int if is_integer else str, np.zeros(len(texts), bool)
    is_code = match_cells(texts, _CODE_PATTERN)
    masks = [(float, np.isfinite(parse_numbers(texts, mark)) & ~is_code) for mark in decimal_marks]
    value_type, mask = max([(bool, match_cells(texts, "(?i:true|false)")), *masks], key=lambda each: each[1].sum())
    return (value_type, is_present & ~mask) if mask.sum() >= max(is_present.sum() / 2, 1) else (str, mask & False)


def _infer_values(table: Table, index: int, spec: SourceSpec, report: ReadReport) -> list[Any] | None:
    """Parse a text column as integers, floats or booleans if all its cells are, and warn if only most of them are."""
    texts = table.cells[index].str.strip()
    value_type, is_exception = infer_type(texts, spec.decimal or (".," if table.expects_decimal_comma else "."))
    for row_index in np.flatnonzero(is_exception)[:1]:
        report.warnings.append(
            f"{table.get_label(index)} is read as text, since {format_value(texts.iloc[row_index])} on {table.unit} "
            f"{texts.index[row_index]} is not a {'plain number' if value_type is float else 'boolean'}, unlike others."
        )
    if value_type is str or is_exception.any():
        return None
    texts = texts.mask(match_cells(texts, _MISSING_PATTERN), "")
    if value_type is float:
        column = Column(Table(table.source, "", None, texts.to_frame(0), table.unit), 0, table.get_label(index), spec)
        return [None if np.isnan(number) else number for number in read_numbers(column, np.inf).tolist()]
    return [(int(text) if value_type is int else text.lower() == "true") if text else None for text in texts.tolist()]


def read_edge_properties(table: Table, is_kept: np.ndarray, spec: SourceSpec, report: ReadReport) -> pd.DataFrame:
    """Return the kept rows of the columns that are marked as properties."""
    columns = {
        split_type_suffix(name)[0].removeprefix(PROPERTY_PREFIX): read_property_column(table, i, is_kept, spec, report)
        for i, name in enumerate(table.header or [])
        if name.startswith(PROPERTY_PREFIX)
    }
    return pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in columns.items()})
