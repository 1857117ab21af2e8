"""A source's cells, before they are parsed."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.io.decoding_limits import DecodingBudget
from trustgraph.data.io.options import ReadOptions
from trustgraph.data.io.report import ReadReport
from trustgraph.errors import InputError

SAMPLE_ROW_COUNT = 100
NUMBER_PATTERN = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


@dataclass
class Table:
    source: str
    format_name: str  # such as "comma-separated text"
    header: list[str] | None
    cells: pd.DataFrame  # columns are numbered from 0; the index holds line numbers
    unit: str = "line"
    preserve_text: bool = False  # whether text is verbatim, as in a DataFrame, rather than escaped and padded
    is_untyped: bool = False  # whether every cell is text, including numbers
    is_symmetric: bool = False  # whether the format declares that each link holds in both directions
    skipped_lines: dict[str, Any] = field(default_factory=dict)  # line numbers, by reason
    budget: DecodingBudget | None = None  # of a file
    selection_columns: list[int] = field(default_factory=list)  # those by which the `rows` option chose the rows

    @property
    def expects_decimal_comma(self) -> bool:
        return self.format_name.startswith("semicolon")

    def build_row_error(self, row_index: int, message: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {self.cells.index[row_index]}: {message}")

    def get_line_numbers(self, mask: np.ndarray) -> pd.Index:
        return self.cells.index.take(np.flatnonzero(mask))

    def skip_lines(self, lines: pd.Index, reason: str) -> None:
        if len(lines):
            self.cells = self.cells.drop(lines)
            self.skipped_lines[reason] = lines.union(self.skipped_lines.get(reason, lines[:0]))

    def get_name(self, column_index: int) -> str:
        return self.header[column_index] if self.header else ""

    def get_label(self, column_index: int) -> str:
        return format_value(name) if (name := self.get_name(column_index)) else f"column {column_index + 1}"

    def format_selection(self, column_index: int, value: str, options: ReadOptions) -> str:
        """Format the `rows` option that selects, among the rows selected so far, those with `value` in a column."""
        condition = f"{self.get_name(column_index) or column_index + 1}={value}"
        return options.format_option("rows", f"{options.rows}&{condition}" if options.rows else condition)

    def get_sample(self, column_index: int) -> list[str]:
        """Return the first non-empty cells of a column, as text."""
        for cells in (self.cells[column_index].iloc[:SAMPLE_ROW_COUNT], self.cells[column_index]):
            if sample := (texts := to_stripped_text(cells))[texts != ""].head(SAMPLE_ROW_COUNT).tolist():
                break
        return sample

    def create_report(self, columns: dict[str, int], is_incomplete: np.ndarray) -> ReadReport:
        """Report the index of each role in `columns`, the skipped lines, and the rows that lack a required cell."""
        roles = sorted(columns, key=columns.__getitem__)
        layout = ", ".join(f"{role.removeprefix('trust_')} from {self.get_label(columns[role])}" for role in roles)
        layout = f"{self.format_name}{'' if self.header else ' with no header'}: {layout}"
        rows = filter_rows(self.cells, is_incomplete)
        is_blank = np.all([to_stripped_text(cells).to_numpy() == "" for _, cells in rows.items()], axis=0)
        if is_incomplete.all() and not is_blank.all():
            raise self.build_row_error(is_blank.argmin(), f"a cell is empty, as in every row. It was read as {layout}.")
        row_count = len(self.cells) - int(is_blank.sum()) + sum(map(len, self.skipped_lines.values()))
        report = ReadReport(self.source, layout, row_count, self.unit, warnings=["It has no rows."] * self.cells.empty)
        for reason, lines in (self.skipped_lines | {"empty cell": rows.index[~is_blank]}).items():
            report.record_lines(reason, lines)
        return report


def filter_rows(cells: pd.DataFrame, mask: np.ndarray) -> pd.DataFrame:
    return cells[mask] if mask.any() else cells.iloc[:0]  # Arrow copies a chunked column even to select no row


def to_stripped_text(cells: pd.Series) -> pd.Series:
    """Convert cells of any type to stripped text, with "" for an empty cell."""
    if cells.dtype.kind in "iuf":
        cells = cells.astype("string[pyarrow]")
    if cells.dtype == object or not pd.api.types.is_string_dtype(cells.dtype):
        cells = pd.Series(map(_format_cell, cells), cells.index, "string[pyarrow]").where(cells.notna())
    return cells.fillna("").str.strip()


def match_cells(texts: pd.Series, pattern: str) -> np.ndarray:
    return texts.str.fullmatch(f"(?:{pattern})").to_numpy(bool, copy=True)


def _format_cell(cell: Any) -> str:
    return str(cell)[:1000].encode(errors="replace").decode()  # Arrow rejects a lone surrogate


def format_value(value: Any) -> str:
    """Return the representation of a cell for an error message, truncated to 60 characters."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else f"{text[:57]}..."
