"""JSON Lines and arrays of objects. Python's parser preserves mixed-type and very large ids."""

import json
from itertools import chain
from typing import Any

import pandas as pd

from trustgraph.data.io.decoding_limits import DecodingBudget
from trustgraph.data.io.table import Table, format_value
from trustgraph.errors import InputError


def read_json(source: str, text: bytes, budget: DecodingBudget) -> Table:
    budget.consume(64 * sum(map(text.count, b"{[")) + 8 * sum(map(text.count, b",\n")))  # as Python objects
    is_array = text.lstrip().startswith(b"[")
    records: dict[int, Any] = {}
    for line, part in enumerate([text] if is_array else text.splitlines(), 1):
        try:
            records |= {line: json.loads(part, parse_constant=str)} if part.strip() else {}
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise InputError(f"{source}, line {line}: not JSON: {getattr(error, 'msg', error)}.") from None
    if not records:
        raise InputError(f"{source} is empty.")
    records, unit = (dict(enumerate(records[1], 1)), "record") if is_array else (records, "line")
    for line, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{source}, {unit} {line}: {format_value(record)} is not a JSON object.")
    return Table(source, "JSON", *records_to_columns(records, budget), unit=unit)


def records_to_columns(records: dict[int, dict], budget: DecodingBudget) -> tuple[list[str], pd.DataFrame]:
    """Return the header and cells of `records`, which are keyed by line number."""
    keys = list(dict.fromkeys(chain.from_iterable(records.values())))
    budget.consume_cells(len(records), len(keys), 8)  # a key that a record omits still occupies a cell
    columns = {index: [record.get(key) for record in records.values()] for index, key in enumerate(keys)}
    return list(map(str, keys)), pd.DataFrame(columns, index=list(records), dtype=object)
