"""Detects a users or items source whose key was taken from the wrong column."""

import re

import numpy as np

from trustgraph.data.ids import IdMap, to_id_array
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.table import Table, format_value, to_stripped_text
from trustgraph.data.validation import matches_no_id
from trustgraph.errors import InputError


def validate_key_column(table: Table, index: int, spec: SourceSpec, keys: np.ndarray, known_ids: IdMap) -> str | None:
    """Raise InputError if the key column at `index` is a guess and none of `keys` is among `known_ids`.

    Returns:
        That error's message if the key is a guess, for a load to check against the graph's ids too.
    """
    role, name = spec.roles[0], spec.resolve_name(table.get_name(index))
    if f"{role}_column" in spec.own_options or name in spec.aliases[role][0] or not len(keys):
        return None
    other_indices = list(table.cells.columns.drop(index))
    is_unmatched = matches_no_id(keys, known_ids)
    matching_indices = [other for other in other_indices if is_unmatched and _matches_most_ids(table, other, known_ids)]
    # A column that is named as the id is a guess only if there is evidence for another.
    if not matching_indices and (name in ("id", "keyid", role, f"{role}id") or not other_indices):
        return None
    named_indices = [other for other in other_indices if re.search("(?i)id|key|code", table.get_name(other))]
    other_index = [*matching_indices, *named_indices, *other_indices][0]
    options = (spec.format_own_option(f"{role}_column", table.get_name(i) or i + 1) for i in (other_index, index))
    message = (
        f"{table.source}: {table.get_label(index)} was taken as the key, but none of its values, such as "
        f"{format_value(keys[0])}, is a known {role}. Select the key, as in {', or confirm it with '.join(options)}."
    )
    if is_unmatched:
        raise InputError(message)
    return None if len(known_ids) else message


def _matches_most_ids(table: Table, index: int, known_ids: IdMap) -> bool:
    """Return whether the column's cells are distinct, and include most of `known_ids` or are mostly among them."""
    texts = to_stripped_text(table.cells[index])
    if not (texts := texts[texts != ""]).is_unique:
        return False
    match_count = np.count_nonzero(known_ids.get_indices(to_id_array(texts.tolist())) >= 0)
    return bool(match_count > min(len(texts), len(known_ids)) / 2)
