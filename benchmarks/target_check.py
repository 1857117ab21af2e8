"""Checks a section's Markdown tables against the targets in benchmarks/targets/SECTION.toml.

Each key of that file is a table title, and its value is a list of `Target`s. Titles, rows and columns are globs.
"""

import math
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.page import Cells, parse_tables

TARGET_DIRECTORY = Path(__file__).parent / "targets"


@dataclass(frozen=True)
class Target:
    """Inclusive bounds on every non-empty cell in `column` and `row`. It is missed if there is no such cell."""

    column: str
    row: str = "*"  # the row's leading cells, joined by " | "
    min: float = -math.inf
    max: float = math.inf
    baseline_rows: Sequence[str] = ()  # if given, the bounds apply to the ratio to the largest value in these rows

    def format_bounds(self) -> str:
        if math.isinf(self.max) or math.isinf(self.min):
            return f"at least {self.min:g}" if math.isinf(self.max) else f"at most {self.max:g}"
        return f"{self.min:g} to {self.max:g}"


class Miss(NamedTuple):
    table: str
    row: str
    column: str
    value: float  # NaN if the table has no such value
    target: str


def find_section_names() -> list[str]:
    return sorted(path.stem for path in TARGET_DIRECTORY.glob("*.toml"))


def load_targets(section_name: str) -> dict[str, list[Target]]:
    entries_by_title = tomllib.loads((TARGET_DIRECTORY / f"{section_name}.toml").read_text())
    return {title: [Target(**entry) for entry in entries] for title, entries in entries_by_title.items()}


def _parse_number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ""))
    except ValueError:
        return None


def _select_values(table: Cells, row_pattern: str, column_pattern: str) -> Iterator[tuple[str, str, float]]:
    """Yield (row label, column, value) for each matching cell that holds a number."""
    header, *rows = table
    for cells in rows:
        if fnmatchcase(" | ".join([*cells, ""]), f"{row_pattern} | *"):
            numbers = list(map(_parse_number, cells))
            label_count = next((index for index, number in enumerate(numbers) if number is not None), 0)
            for column, number in zip(header, numbers, strict=True):
                if number is not None and fnmatchcase(column, column_pattern):
                    yield ", ".join(filter(None, cells[:label_count])), column, number


def _check_target(title: str, table: Cells, target: Target) -> Iterator[Miss]:
    values = list(_select_values(table, target.row, target.column))
    for row, column, value in values or [(target.row, target.column, math.nan)]:
        if target.baseline_rows:
            baselines = [cell for pattern in target.baseline_rows for cell in _select_values(table, pattern, column)]
            baseline_row, _, baseline = max(baselines, key=lambda cell: cell[2], default=("a baseline", "", math.nan))
            column, value = f"{column}, ratio to {baseline_row}", value / baseline
        if not target.min <= value <= target.max:
            yield Miss(title, row, column, value, target.format_bounds())


def find_misses(targets_by_title: dict[str, list[Target]], markdown_text: str) -> list[Miss]:
    """Return the targets that the tables in `markdown_text` miss."""
    tables, misses = parse_tables(markdown_text), []
    for title_pattern, targets in targets_by_title.items():
        matching_tables = {title: table for title, table in tables.items() if fnmatchcase(title, title_pattern)}
        for title, table in (matching_tables or {title_pattern: [[]]}).items():
            misses += [miss for target in targets for miss in _check_target(title, table, target)]
    return misses


def build_miss_table(markdown_by_section: dict[str, str]) -> pd.DataFrame:
    rows = [
        (section_name, *miss)
        for section_name, markdown_text in markdown_by_section.items()
        for miss in find_misses(load_targets(section_name), markdown_text)
    ]
    return pd.DataFrame(rows, columns=["section", *Miss._fields])
