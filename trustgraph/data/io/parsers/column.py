"""One column of a table, as the input of a parser. Slow operations run once per distinct cell."""

from contextlib import suppress
from operator import length_hint
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustgraph.data import limits
from trustgraph.data.io.options import ReadOptions
from trustgraph.data.io.parsers.database_values import unwrap_scalar
from trustgraph.data.io.table import Table, format_value
from trustgraph.errors import InputError

TOO_LONG_MESSAGE = f"is too long. The limit is {limits.MAX_ID_CHARACTERS:,} characters."
TEXT_TYPES = (pa.string(), pa.large_string())


class Column:
    """One column as an Arrow array of a primitive type or of text, with error messages that locate a cell."""

    def __init__(self, table: Table, column_index: int, role: str, options: ReadOptions) -> None:
        self.table, self.role, self.options = table, role, options
        self._nan_is_empty = role not in ("rating", "weight")
        try:
            values = self._convert_cells(table.cells[column_index])
        except (pa.ArrowException, UnicodeError, TypeError, OverflowError) as error:
            raise InputError(f"{table.source}: {table.get_label(column_index)} cannot be a {role}: {error}") from None
        self.values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
        self.is_text = not pa.types.is_primitive(self.values.type)

    def _convert_cells(self, cells: pd.Series) -> pa.Array | pa.ChunkedArray:
        dtype = cells.cat.categories.dtype if isinstance(cells.dtype, pd.CategoricalDtype) else cells.dtype
        is_python = isinstance(dtype, pd.PeriodDtype | pd.SparseDtype) or getattr(dtype, "storage", None) == "python"
        if not is_python and dtype != np.dtype(object):
            values = pa.array(cells, from_pandas=self._nan_is_empty or cells.dtype.kind != "f")
            value_type = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
            if value_type in TEXT_TYPES:
                return values
            if pa.types.is_primitive(value_type) and not (value_type == pa.null() or pa.types.is_duration(value_type)):
                return values.cast(value_type)
            cells = pd.Series(values.to_pylist(), dtype=object)
        # Rows may share one very long object, which Arrow would copy for each.
        lengths = np.fromiter(map(length_hint, objects := np.asarray(cells, object)), np.int64, len(cells))
        for index in np.flatnonzero(lengths > limits.MAX_RAW_CELL_CHARACTERS)[:1]:
            raise self._build_error(index, objects[index], TOO_LONG_MESSAGE)
        is_text = pd.api.types.infer_dtype(objects, skipna=False) == "string"
        return pa.array(objects if is_text else map(self._format_cell, range(len(objects)), objects), pa.large_string())

    def _format_cell(self, row_index: int, cell: Any) -> str | None:
        if isinstance(cell := unwrap_scalar(cell), list | dict | tuple | set | np.ndarray | bool | np.bool_):
            raise self.table.build_row_error(row_index, f"{format_value(cell)} cannot be the {self.role}.")
        if isinstance(cell, float | np.floating):
            return None if np.isnan(cell) and self._nan_is_empty else str(int(cell) if cell.is_integer() else cell)
        return None if pd.isna(cell) is True else str(cell)

    def _build_error(self, row_index: int, cell: Any, problem: str) -> InputError:
        return self.table.build_row_error(row_index, f"the {self.role} {format_value(cell)} {problem}")

    def raise_for_rows(self, is_invalid: np.ndarray, problem: str) -> None:
        """Raise InputError for the first row where `is_invalid` is true, if there is one."""
        if count := int(np.count_nonzero(is_invalid)):
            suffix = f" {count - 1:,} more {'row is' if count == 2 else 'rows are'} like it." * (count > 1)
            raise self._build_error(index := int(is_invalid.argmax()), self.values[index].as_py(), problem + suffix)

    def factorize(self) -> pd.Series:
        """Return the distinct cells as text, the last of them empty, and set `codes` to each row's index into them."""
        encoded = self.values.dictionary_encode()
        encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()  # which always copies
        cells = pa.concat_arrays([encoded.dictionary.cast(pa.large_string()), pa.nulls(1, pa.large_string())])
        self.codes = encoded.indices.cast(pa.int32()).fill_null(len(cells) - 1).to_numpy()
        texts = pd.Series(pd.arrays.ArrowExtensionArray(cells.fill_null("")))
        # Unicode normalization takes quadratic time on a run of combining marks.
        self.raise_for_cells(texts.str.len().to_numpy(int) > limits.MAX_RAW_CELL_CHARACTERS, TOO_LONG_MESSAGE)
        return texts

    def raise_for_cells(self, is_invalid: np.ndarray, problem: str) -> None:
        """Like `raise_for_rows`, for a mask of the distinct cells that `factorize` returned."""
        if is_invalid.any():
            self.raise_for_rows(is_invalid[self.codes], problem)

    def select_parse(self, parses: dict[Any, np.ndarray], option: str, expected: str) -> np.ndarray:
        """Return each row's value under the parses that succeed for all rows, and raise InputError if they differ.

        `parses` maps each value of `option` to the parsed distinct cells, with infinity for a failure.
        """
        best, *others = sorted(parses.values(), key=lambda values: np.isinf(values)[self.codes].sum())
        self.raise_for_cells(np.isinf(best), f"is not {expected}. Correct it, or leave the cell empty.")
        if others and not np.isinf(others[0])[self.codes].any():
            problem = f"can be read in two ways. Choose with {self.options.format_choices(option, parses)}."
            self.raise_for_cells((others[0] != best) & ~np.isnan(best), problem)
        return best[self.codes]

    def try_parse_floats(self) -> np.ndarray | None:
        """Return the cells as floats with NaN for an empty one, or None if Arrow cannot cast them all."""
        if pa.types.is_dictionary(self.values.type):
            return None
        with suppress(pa.ArrowException):
            self.values[:100].cast(pa.float64(), safe=False)  # Arrow fails only after trying every cell
            is_float32 = self.values.type == pa.float32()  # 0.1 must not become 0.10000000149
            numbers = (self.values.cast(pa.string()) if is_float32 else self.values).cast("float64", safe=False)
            if not pc.all(is_finite := pc.is_finite(numbers), min_count=0).as_py():
                self.raise_for_rows(~np.asarray(is_finite.fill_null(True)), "is not a number. Drop such rows.")
            return np.require(numbers, requirements="W")
        return None
