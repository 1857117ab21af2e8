"""Excel workbooks."""

import io
import sys
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import openpyxl
import pandas as pd

from trustgraph.data.io.decoding_limits import DecodingBudget, validate_byte_count
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.header import TableLayout, frame_to_rows
from trustgraph.data.io.table import SAMPLE_ROW_COUNT, Table, format_value
from trustgraph.errors import InputError


def read_workbook(source: str, content: bytes, spec: SourceSpec, budget: DecodingBudget) -> Table:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    validate_byte_count(source, sum(member.file_size for member in members), budget.file_bytes)
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about unsupported styles
            sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
            rows = dict(_iter_rows(sheet := _choose_sheet(source, sheets, spec, budget), budget))
    except InputError:
        raise
    except Exception as error:  # a missing part, broken XML or an invalid attribute
        raise zipfile.BadZipFile(error) from None
    budget.consume_cells(len(rows), width := max(map(len, rows.values()), default=0), 8)
    cells = pd.DataFrame([row + [""] * (width - len(row)) for row in rows.values()], list(rows), dtype=object)
    layout = TableLayout(source, frame_to_rows(cells.head(200)), spec)
    cells = cells.loc[min(layout.rows, default=max(rows) + 1) :]
    return replace(layout.build_table(f"sheet {sheet.title!r}", cells, {}, budget), unit="row")


def _iter_rows(sheet: Any, budget: DecodingBudget) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs write incorrect dimensions
    for line, values in enumerate(sheet.values, 1):
        cells = ["" if value is None else str(value) for value in values]
        # Cells share their strings, and the file omits the empty rows and cells that openpyxl fills in.
        budget.consume(sys.getsizeof(cells) + sum(map(len, cells)))
        if width := max((count for count, cell in enumerate(cells, 1) if cell.strip()), default=0):
            yield line, cells[:width]


def _choose_sheet(source: str, sheets: list[Any], spec: SourceSpec, budget: DecodingBudget) -> Any:
    """Return the sheet set by the option, else the one named after the source's kind, else the only table."""
    matches = [sheet for sheet in sheets if sheet.title.casefold() == str(spec.sheet or spec.kind).casefold()]
    if not matches and spec.sheet is None:
        samples = {sheet: islice(_iter_rows(sheet, budget), SAMPLE_ROW_COUNT) for sheet in sheets}
        matches = [s for s in sheets if s.sheet_state == "visible" and any(len(row) > 1 for _, row in samples[s])]
        matches = matches or sheets[:1]
    if len(matches) != 1:
        raise InputError(
            f"{source} has the sheets {format_value([sheet.title for sheet in sheets])}. "
            f"Select the one that contains the {spec.kind}, as in {spec.format_option('sheet', sheets[0].title)}."
        )
    return matches[0]
