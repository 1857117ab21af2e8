"""Parses a column as numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa

from trustgraph.data import limits
from trustgraph.data.io.inference.ignored_columns import replace_sign_words
from trustgraph.data.io.parsers.column import Column
from trustgraph.data.io.parsers.database_values import NULL_PATTERN
from trustgraph.data.io.table import match_cells

_GROUP_SPACE = "[\xa0\u202f]"  # spreadsheets group digits with a no-break space in many locales
_NUMBER_PATTERN = r"[-+]?(([0-9]+|[1-9][0-9]{0,2}([GROUP][0-9]{3})+)([MARK][0-9]*)?|[MARK][0-9]+)([eE][-+]?[0-9]+)?"


def parse_numbers(texts: pd.Series, decimal_mark: str) -> np.ndarray:
    """Parse `texts` with `decimal_mark`, giving NaN for an empty cell and infinity for an invalid one."""
    texts = texts.str.replace(_GROUP_SPACE, "", regex=True)
    group_mark = "," if decimal_mark == "." else "."
    is_number = match_cells(texts, _NUMBER_PATTERN.replace("GROUP", group_mark).replace("MARK", decimal_mark))
    digits = texts.str.replace(group_mark, "").str.replace(",", ".").where(is_number, "inf")
    return np.array(pa.array(digits.mask(match_cells(texts, f"|{NULL_PATTERN}"), "nan")).cast(pa.float64()))


def read_numbers(column: Column, limit: float = limits.MAX_MAGNITUDE) -> np.ndarray:
    """Return each row's number, or NaN for an empty cell."""
    decimal_mark = column.options.decimal
    expects_comma = decimal_mark == "," or (not decimal_mark and column.table.expects_decimal_comma)
    if (expects_comma and column.is_text) or (numbers := column.try_parse_floats()) is None:
        texts = column.factorize().str.replace(_GROUP_SPACE, "", regex=True)  # NFKC would turn it into a space
        texts = texts.str.normalize("NFKC").str.strip().str.replace("\N{MINUS SIGN}", "-")
        texts = replace_sign_words(texts) if column.role == "weight" else texts
        marks = decimal_mark or (".," if expects_comma or texts.str.contains(",").any() else ".")
        numbers = column.select_parse({mark: parse_numbers(texts, mark) for mark in marks}, "decimal", "a number")
    column.raise_for_rows((numbers > limit) | (numbers < -limit), f"is too large. The limit is {limit:g}.")
    return numbers
