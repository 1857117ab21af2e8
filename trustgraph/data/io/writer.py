"""Writes tables that are safe to open in a spreadsheet and that round-trip through the readers."""

import os
from collections.abc import Callable
from typing import Any, TextIO

import pandas as pd

from trustgraph.data.arguments import format_argument, to_path
from trustgraph.data.io.atomic import atomic_write
from trustgraph.data.io.escaping import escape
from trustgraph.errors import InputError


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Atomically write `frame` as CSV or Parquet, according to the suffix of `path`."""
    path = to_path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {path}: the name must end in .csv or .parquet.")
    try:
        with atomic_write(path) as temporary_path:
            if suffix == ".csv":
                with temporary_path.open("w", encoding="utf-8", newline="") as stream:
                    write_csv(frame, stream)
            else:
                _map_object_columns(frame, _unify_cell_types).to_parquet(temporary_path, index=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    except UnicodeEncodeError as error:
        raise InputError(f"Cannot write {path}: {format_argument(error.object)} contains a lone surrogate.") from None


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    """Write `frame` as CSV, escaping text that a spreadsheet or the reader would misinterpret."""
    escaped = _map_object_columns(frame, _escape_cells).rename(columns=lambda name: escape(str(name)))
    # The writer quotes only the characters of its line end, and a lone carriage return needs quotes too.
    has_carriage_return = any(
        column.astype(str).str.contains("\r").any() for _, column in escaped.items() if column.dtype == object
    )
    escaped.to_csv(stream, index=False, lineterminator="\r\n" if has_carriage_return else "\n")


def _map_object_columns(frame: pd.DataFrame, convert: Callable[[list[Any]], list[Any]]) -> pd.DataFrame:
    """Return a copy of `frame` with `convert` applied to each text or object column."""
    frame = frame.copy(deep=False)
    for column_index, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OU":
            frame.isetitem(column_index, pd.Series(convert(column.tolist()), frame.index, dtype=object))
    return frame


def _escape_cells(cells: list[Any]) -> list[Any]:
    escaped = {text: escape(text) for text in {cell for cell in cells if isinstance(cell, str)}}
    return [escaped[cell] if isinstance(cell, str) else cell for cell in cells]


def _unify_cell_types(cells: list[Any]) -> list[Any]:
    """Convert cells of mixed types to text, since a Parquet column has one type. The id "7" reads back as 7."""
    is_empty = pd.isna(pd.Series(cells, dtype=object)).tolist()
    if len({type(cell) for cell, empty in zip(cells, is_empty, strict=True) if not empty}) <= 1:
        return cells
    return [None if empty else str(cell) for cell, empty in zip(cells, is_empty, strict=True)]
