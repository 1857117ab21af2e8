"""Parses a column of dates or times as Unix time in seconds. A time with no zone is UTC."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trustgraph.data.io.options import ReadOptions
from trustgraph.data.io.parsers.column import Column
from trustgraph.data.io.parsers.database_values import normalize_times
from trustgraph.data.io.parsers.numbers import parse_numbers
from trustgraph.data.io.table import Table, match_cells

_SPREADSHEET_EPOCH_DAY = 25_569  # spreadsheets count days from the end of 1899
_EARLIEST_SECONDS, _LATEST_SECONDS = -62_135_596_800, 253_402_300_800  # the years 1 to 9999
_UNITS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_RANGE_BY_UNIT = {"days": (25_569, 80_000), "yyyymmdd": (19e6, 21.01e6), "yyyymmddhhmmss": (19e12, 21.01e12)}
# From the fastest to the slowest. None infers the format from the first date.
_DATE_FORMATS = ("ISO8601", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", None, "mixed")
_YEAR_LAST = r"^(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d)\b"
# The lenient parser fills missing fields from today's date, and would swap a thirteenth month with the day.
_COMPLETE_DATE = r"(\d{4}[-./](0?\d|1[012])[-./]\d|.*\d.*[a-zA-Z]{3}.*\d\d|.*[a-zA-Z]{3}\D*\d\d?\D+\d\d).*"


def read_times(table: Table, column_index: int, options: ReadOptions, role: str = "time") -> np.ndarray:
    """Return each row's time in seconds, or NaN. A `time` column with times of day is joined to the dates."""
    for index, name in enumerate(table.header or [] if table.is_untyped and role == "time" else []):
        sample = table.get_sample(index) if name.lower() == "time" and index != column_index else []
        if sample and all(re.match(r"\d\d?:\d\d", cell) for cell in sample):
            dates = table.cells[column_index].str.removesuffix(" 00:00:00")  # openpyxl returns a date as a datetime
            table.cells[column_index] = dates + " " + table.cells.pop(index)
    column = Column(table, column_index, role, options)
    if pa.types.is_timestamp(column.values.type) or pa.types.is_date(column.values.type):
        return np.asarray(column.values.cast(pa.timestamp("us"), safe=False).cast(pa.int64()), dtype=float) / 1e6
    numbers = column.try_parse_floats()
    seconds = _parse_texts(column) if numbers is None else _convert_numbers(column, numbers)
    is_invalid = (seconds < _EARLIEST_SECONDS) | (seconds >= _LATEST_SECONDS)
    column.raise_for_rows(is_invalid, "is not a date. Correct it, or leave it empty.")
    return seconds


def _convert_numbers(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Convert day numbers, dates in digits, or else Unix times. As seconds, the first two would fall in 1970."""
    chosen_unit, time_count = column.options.time_unit, np.isfinite(numbers).sum()
    if chosen_unit in _UNITS_PER_SECOND:
        return np.round(numbers / _UNITS_PER_SECOND[chosen_unit], 6)
    for unit, (low, high) in _RANGE_BY_UNIT.items():
        is_in_range = (numbers >= low) & (numbers < high)
        # Seconds since the start of an experiment pass through these ranges too, but few of them lie there.
        if unit == chosen_unit or (not chosen_unit and is_in_range.sum() > time_count / 10):
            options = column.options.format_choices("time_unit", (unit, "s"))
            problem = f"is not in the unit that other times seem to have. Correct it, or choose with {options}."
            column.raise_for_rows(~is_in_range & ~np.isnan(numbers) & (not chosen_unit), problem)
            if unit == "days":
                return np.round((numbers - _SPREADSHEET_EPOCH_DAY) * 86_400)
            digits = pd.Series(numbers).astype(str)
            seconds = _parse_format(digits, "%Y%m%d.0" if unit == "yyyymmdd" else "%Y%m%d%H%M%S.0")
            column.raise_for_rows(np.isnan(seconds) & ~np.isnan(numbers), problem)
            return seconds
    return np.round(convert_epoch_to_seconds(numbers), 6)


def convert_epoch_to_seconds(epoch_times: np.ndarray) -> np.ndarray:
    """Convert Unix times to seconds. One too large for seconds is in a smaller unit, as from `timestamp()`."""
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        if (is_too_large := epoch_times >= 1e11).any():
            epoch_times = np.where(is_too_large, epoch_times / 1000, epoch_times)
    return epoch_times


def _parse_texts(column: Column) -> np.ndarray:
    texts = normalize_times(column.factorize().str.strip())
    numbers = parse_numbers(texts.str.replace(",", "."), ".")
    if np.isfinite(numbers).sum() > np.isinf(numbers).sum():
        column.raise_for_cells(np.isinf(numbers), "is not a number, as the other times are.")
        return _convert_numbers(column, numbers[column.codes])
    texts = texts.mask(np.isnan(numbers), "")
    if not texts.str.match(_YEAR_LAST).any():
        return column.select_parse({None: _parse_dates(texts)}, "day_first", "a date like the others")
    for century, years in (("19", r"[7-9]\d"), ("20", r"[0-6]\d")):
        texts = texts.str.replace(rf"^(\d\d?[-./]\d\d?)[-./]({years})\b", rf"\1/{century}\2", regex=True)
    parses = {
        day_first: _parse_dates(texts.str.replace(_YEAR_LAST, order, regex=True))
        for day_first, order in ((True, r"\3-\2-\1"), (False, r"\3-\1-\2"))
        if column.options.day_first in (None, day_first)
    }
    return column.select_parse(parses, "day_first", "a date like the others")


def _parse_dates(texts: pd.Series) -> np.ndarray:
    """Parse `texts` as seconds, giving NaN for an empty cell and infinity for an invalid one."""
    seconds, is_complete = np.full(len(texts), np.nan), match_cells(texts, _COMPLETE_DATE)
    for date_format in _DATE_FORMATS:
        is_pending = is_complete & np.isnan(seconds)
        seconds[is_pending] = _parse_format(texts[is_pending].to_numpy(object), date_format)
    return np.where(np.isnan(seconds) & (texts != "").to_numpy(bool), np.inf, seconds)


def _parse_format(texts: Any, date_format: str | None) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        times = pd.DatetimeIndex(pd.to_datetime(texts, format=date_format, errors="coerce", utc=True))
    return (times.tz_localize(None).as_unit("us").to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
