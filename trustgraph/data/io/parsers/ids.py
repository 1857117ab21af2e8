"""Parses a column as ids."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustgraph.data import limits
from trustgraph.data.ids import INTEGER_PATTERN, UNKNOWN, IdMap, canonicalize_id, to_nfc
from trustgraph.data.io.escaping import FLOAT_ID_PATTERN, FORMATTED_ID_PATTERN, STRUCTURE_PATTERN, unescape
from trustgraph.data.io.parsers.column import TEXT_TYPES, TOO_LONG_MESSAGE, Column
from trustgraph.data.io.table import match_cells

_INVALID_ID_MESSAGE = "is not an id. An id is an integer or text."
_PLAIN_ASCII = r"([0-9A-Za-z_@]([ -~]*[!-~])?)?"  # such an id needs no normalization, and has none of these problems:
_PROBLEM_BY_PATTERN = {
    r"#N/A|#NAME\?|#(REF|VALUE|NUM|NULL|DIV/0)!": "is a spreadsheet's error. Correct the cell.",
    STRUCTURE_PATTERN: "is a node, map or list. Export its id.",
}


def read_ids(column: Column) -> tuple[IdMap, np.ndarray]:
    """Return the column's id map, and each row's index in it, which is UNKNOWN for an empty cell."""
    if (integers := _try_parse_integers(column.values)) is not None:
        return _factorize_integers(integers)
    if pa.types.is_floating(column.values.type):  # pandas stores integers as floats if a cell is empty
        numbers = np.asarray(column.values)
        column.raise_for_rows((numbers != np.floor(numbers)) & ~np.isnan(numbers), _INVALID_ID_MESSAGE)
        is_inexact = abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        column.raise_for_rows(is_inexact, "has lost digits as a float. Store ids as integers or text.")
        column.values = pa.chunked_array([pa.array(numbers, from_pandas=True)]).cast(pa.int64())
    if not column.is_text and not pa.types.is_integer(column.values.type):
        column.raise_for_rows(np.asarray(column.values.is_valid()), _INVALID_ID_MESSAGE)

    texts = column.factorize()
    if not column.table.preserve_text:
        texts = _normalize_number_formats(column, texts)
    if (is_special := ~match_cells(texts, _PLAIN_ASCII)).any():
        for pattern, problem in () if column.table.preserve_text else _PROBLEM_BY_PATTERN.items():
            column.raise_for_cells(match_cells(texts, pattern), problem)
        decode = str if column.table.preserve_text else unescape
        texts[is_special] = [to_nfc(decode(text)) for text in texts[is_special].tolist()]
    column.raise_for_cells(texts.str.len().to_numpy(int) > limits.MAX_ID_CHARACTERS, TOO_LONG_MESSAGE)
    ids, indices = _factorize_texts(texts)
    return ids, indices[column.codes]


def _try_parse_integers(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return the cells as int64 if each is a canonical integer, and otherwise None."""
    if values.type in TEXT_TYPES:
        if not all(pc.all(pc.ascii_is_decimal(cells)).as_py() for cells in (values[:100], values)):
            return None
        if pc.any(pc.not_equal(values.filter(pc.starts_with(values, "0")), "0")).as_py():
            return None
    if not values.null_count and (values.type in TEXT_TYPES or pa.types.is_integer(values.type)):
        with suppress(pa.ArrowInvalid):  # past 64 bits
            return values.cast(pa.int64())
    return None


def _normalize_number_formats(column: Column, texts: pd.Series) -> pd.Series:
    """In a column of integers, convert 7.0 and 7e+00 to 7, and reject 7.000, which could also be 7000."""
    number_pattern = rf"\s*({INTEGER_PATTERN.pattern}|{FLOAT_ID_PATTERN}|{FORMATTED_ID_PATTERN}|\\N)?\s*"
    if not all(match_cells(cells, number_pattern).all() for cells in (texts[:100], texts)):
        return texts
    problem = "looks like a formatted number. Write ids in plain digits, or prefix an apostrophe to mark text."
    column.raise_for_cells(match_cells(texts := texts.str.strip(), FORMATTED_ID_PATTERN), problem)
    if (is_float := match_cells(texts, FLOAT_ID_PATTERN)).any():
        numbers, is_rounded = list(map(Decimal, texts[is_float].tolist())), is_float.copy()
        is_rounded[is_float] = list(map(_has_lost_digits, numbers))
        column.raise_for_cells(is_rounded, "was rounded, as spreadsheets do. Export the ids again, as text.")
        texts[is_float] = [str(int(number)) for number in numbers]
    return texts


def _has_lost_digits(number: Decimal) -> bool:
    """Return whether `number` was rounded, as spreadsheets do from twelve digits on: 1.23457E+11."""
    return (number >= 10**11 and int(number.as_tuple().exponent) > 0) or abs(number) >= 2**53 or number != int(number)


def _factorize_integers(integers: pa.ChunkedArray) -> tuple[IdMap, np.ndarray]:
    """Work in chunks that fit the CPU's cache, since joining Arrow's chunks would take as long as the rest."""
    chunks = [batch[0].to_numpy() for batch in pa.table({"id": integers}).to_batches(2**16) if len(batch)]
    # As unsigned, a negative id is larger than any other.
    span = max((int(chunk.view(np.uint64).max()) + 1 for chunk in chunks), default=0)
    if span > 4 * len(integers):
        indices, unique_integers = pd.factorize(integers.to_numpy(), sort=True)
        return IdMap(unique_integers, []), indices.astype(np.int32)
    is_used = np.zeros(span, bool)  # serial numbers need no hashing
    for chunk in chunks:
        is_used[chunk] = True
    index_by_id, indices, stop = np.cumsum(is_used, dtype=np.int32) - 1, np.empty(len(integers), np.int32), 0
    for chunk in chunks:
        indices[stop : (stop := stop + len(chunk))] = index_by_id[chunk]
    return IdMap(np.flatnonzero(is_used), []), indices


def _factorize_texts(texts: pd.Series) -> tuple[IdMap, np.ndarray]:
    """Return the id map of `texts` and the index of each, as IdMap would, but vectorized."""
    is_integer = match_cells(texts, INTEGER_PATTERN.pattern)
    may_overflow = is_integer & (texts.str.len() > 18).to_numpy(bool)
    is_integer[may_overflow] = [isinstance(canonicalize_id(text), int) for text in texts[may_overflow].tolist()]
    is_text = ~is_integer & (texts != "").to_numpy(bool)
    indices, text_ids = np.full(len(texts), UNKNOWN, np.int32), pa.array(texts[is_text])
    integer_ids, indices[is_integer] = _factorize_integers(
        pa.chunked_array(pa.array(texts[is_integer])).cast(pa.int64())
    )
    ranks = np.asarray(pc.rank(text_ids, tiebreaker="dense")).astype(np.int32) - 1
    indices[is_text], index_by_rank = len(integer_ids) + ranks, np.empty(ranks.max(initial=-1) + 1, np.int32)
    index_by_rank[ranks] = np.arange(len(ranks))
    return IdMap(integer_ids.integers, text_ids.take(index_by_rank).to_pylist()), indices
