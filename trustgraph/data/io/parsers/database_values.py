"""The forms in which databases export ids, missing values and times."""

from decimal import Decimal
from typing import Any
from uuid import UUID

import pandas as pd

from trustgraph.data.io.table import match_cells

NULL_PATTERN = r"\\N|NULL|null"  # in a column of numbers or times

# Rewrites to ISO 8601, or to a form that pandas parses with the right offset.
_TIME_REWRITES = (
    (r"^0000-00-00( 00:00:00(\.0+)?)?$", ""),  # MySQL's zero date
    (r"(Z|[-+]\d\d:?\d\d)\[[\w/+-]+\]$", r"\1"),  # Java and Cypher add the zone's name
    (r"(?:GMT|UTC)([-+]\d\d?(?::?\d\d)?)(?: \(.*\))?$", r"\1"),  # JavaScript; dateutil would invert this sign
    (r"( [-+]\d{4}) [A-Z]{3,5}$", r"\1"),  # Go
    (r"(:\d\d(?:\.\d+)?) UTC$", r"\1Z"),  # BigQuery and Rails
    (r"^(\d\d-[A-Za-z]{3}-\d+ \d\d)\.(\d\d)\.(\d\d)", r"\1:\2:\3"),  # Oracle
    (r"^(\d{4}-\d\d-\d\d)-(\d\d)\.(\d\d)\.(\d\d)", r"\1 \2:\3:\4"),  # Db2
    (r"^(\d\d) (\d\d?), (\d{4})$", r"\3-\1-\2"),  # Amazon's reviewTime
    (r"^(\d{4})(\d\d)(\d\d)T(\d)", r"\1-\2-\3T\4"),  # the basic format of ISO 8601
    (r"(:\d\d\.\d{6})\d+", r"\1"),  # pandas holds nanoseconds only for the years 1677 to 2262
)


def normalize_times(texts: pd.Series) -> pd.Series:
    is_rewritten = match_cells(texts, f".*({'|'.join(pattern for pattern, _ in _TIME_REWRITES)}).*")
    for pattern, replacement in _TIME_REWRITES if is_rewritten.any() else ():
        texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


def unwrap_scalar(cell: Any) -> Any:
    """Convert binary ids, whole decimals and MongoDB's wrappers, such as `{"$oid": ...}`, to text or numbers."""
    while isinstance(cell, dict) and len(cell) == 1 and str(next(iter(cell))).startswith("$"):
        (cell,) = cell.values()
    if isinstance(cell, bytes):
        if (text := cell.decode(errors="surrogateescape")).isprintable():
            return text
        return str(UUID(bytes=cell)) if len(cell) == 16 else cell.hex()
    is_whole = isinstance(cell, Decimal) and cell.is_finite() and cell.adjusted() < 100 and cell == int(cell)
    return int(cell) if is_whole else cell
