"""Cells that contain several ids, such as a user's friends."""

import re
from operator import length_hint
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.io.decoding_limits import validate_shape
from trustgraph.data.io.escaping import STRUCTURE_PATTERN
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.column_roles import ColumnIndexByRole
from trustgraph.data.io.inference.withdrawn_rows import is_withdrawal_name
from trustgraph.data.io.table import Table

_ID_OBJECT_BYTES = 100
_PLURAL_NAME = "friends|followers|followees|following|follows|trusters|trustees|trusts|.*ids|items|products"
# A row with a list is usually a profile, whose other columns describe the user. These describe the links.
_LINK_COLUMN_NAME = r"(?i)^properties\.|weight|trust|confidence|\b(sign|kind|polarity)\b"


def explode_id_lists(table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> None:
    """If an id column has lists, give each id its own row."""
    for index in (columns[role] for role in reversed(spec.id_roles)):
        cells, sample = table.cells[index], table.get_sample(index)
        is_plural = bool(re.fullmatch(_PLURAL_NAME, spec.resolve_name(table.get_name(index))))
        objects = cells.dropna().head(100) if cells.dtype.type in (list, np.object_) else []
        is_list = any(isinstance(cell, list | np.ndarray) for cell in objects)
        is_list_text = not table.preserve_text and any(
            re.fullmatch(STRUCTURE_PATTERN, cell) and not re.match(r"\(|\[?\{[^,]*:", cell) for cell in sample
        )
        if is_list or is_list_text or (is_plural and not pd.api.types.is_numeric_dtype(cells)):
            is_numeric = all(re.fullmatch(r"[\d ]+", cell) for cell in sample)
            if table.budget:
                table.budget.consume(_ID_OBJECT_BYTES * sum(map(_count_separators, cells.tolist())))
            id_lists = [_split_ids(cell, is_plural, is_numeric) or [None] for cell in cells.tolist()]
            validate_shape(table.source, sum(map(len, id_lists)), 0)
            for other_index in set(table.cells) - set(columns.values()):
                if not (re.search(_LINK_COLUMN_NAME, name := table.get_name(other_index)) or is_withdrawal_name(name)):
                    table.cells[other_index] = None
            table.cells[index] = pd.Series(id_lists, cells.index, dtype=object)
            table.cells = table.cells.explode(index)
            return


def _count_separators(cell: Any) -> int:
    return sum(map(cell.count, ",;| ")) if isinstance(cell, str) else length_hint(cell)


def _split_ids(cell: Any, is_plural: bool, is_numeric: bool) -> list[Any]:
    """Split a list, `b, c`, `["b", "c"]` or PostgreSQL's `{b,c}`."""
    if not isinstance(cell, str):
        return list(cell) if isinstance(cell, list | np.ndarray) else [cell]
    if (text := cell.strip())[:1] + text[-1:] in ("[]", "{}"):
        quoted_or_plain = re.findall(r""""([^"]*)"|'([^']*)'|([^,\s][^,]*)""", text[1:-1])
        return ["".join(groups).strip() for groups in quoted_or_plain]
    if not is_plural:
        return [cell]
    parts = [] if text == "None" else text.split() if is_numeric else re.split("[,;|]", text)  # Yelp writes None
    return [part.strip() for part in parts if part.strip()]
