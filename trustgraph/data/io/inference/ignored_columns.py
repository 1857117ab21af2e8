"""Stops a read that would ignore a column on which the meaning of the rows may depend."""

import re

import numpy as np
import pandas as pd

from trustgraph.data.io.inference.column_aliases import SourceSpec, normalize_column_name
from trustgraph.data.io.inference.column_roles import TIME_PATTERN, ColumnIndexByRole
from trustgraph.data.io.inference.typed_headers import PROPERTY_PREFIX, split_type_suffix
from trustgraph.data.io.inference.withdrawn_rows import (
    find_withdrawal_flags,
    find_withdrawal_states,
    is_withdrawal_name,
)
from trustgraph.data.io.parsers.database_values import NULL_PATTERN
from trustgraph.data.io.table import NUMBER_PATTERN, Table, format_value, match_cells, to_stripped_text
from trustgraph.errors import InputError

POSITIVE_WORDS = r"(?i::?(trust(s|ed)?|follows?|friends?|positive|pos|\+))"
NEGATIVE_WORDS = r"(?i::?((dis|mis)trust(s|ed)?|block(s|ed)?|foes?|enemy|negative|neg))"
_NEGATIVE_EVENTS = (
    r"(?i:(dis|un)[-_ ]?(like|follow|friend|favou?rite|trust)(s|d|ed)?|"
    r"(down[-_ ]?vote|hate|mute)[sd]?|thumbs?[-_ ]?down)"
)
_POSITIVE_EVENTS = r"(?i:liked?|up|upvoted?|purchased?|buy|bought)"
_LINK_STATES = f"{POSITIVE_WORDS}|(?i:accepted|approved|confirmed)"
_MAP_WITH_WEIGHT = r"(?is:[\[{].*\b(weight|sign)\W?:.*)"
_LABEL_NAME = "(?i)like|label|click|feedback|vote|thumb"
_MAX_EVENT_TYPE_COUNT = 20
TRUE_PATTERN = r"(?i:true|yes|[ty]|1(\.0*)?)"
_NEGATIVE_NUMBER = r"[-\x{2212}][\d.,]*[1-9][\d.,]*"
_BOOLEAN = "(?i:true|false|yes|no|[tfyn])"
_WEIGHT_NAME = "weight|trust|sign|polarity|sentiment|strength|level|score|rating"
_ROW_ID_NAME = r"(?i:unnamed: \d+|index|row|no\.?|#|(.*[\W_])?(id|uuid|key))|.*[a-z]I[dD]"


def replace_sign_words(texts: pd.Series) -> pd.Series:
    # Without a plus sign in the column, a dash may stand for zero or for a missing value.
    is_negative = match_cells(texts, NEGATIVE_WORDS + "|-" * bool((texts == "+").any()))
    return texts.mask(match_cells(texts, POSITIVE_WORDS), "1").mask(is_negative, "-1")


def is_distrust_flag(name: str) -> bool:
    """Return whether a column with this name, such as `is_blocked`, is true for distrust."""
    return bool(re.fullmatch(f"(is)?{NEGATIVE_WORDS}", normalize_column_name(name)))


def list_ignored_columns(table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> list[int]:
    """Return the indices of the columns that nothing reads, except those with neither a name nor a cell."""
    unread_roles = ("event", "rating") if spec.likes else ("event",)
    used_indices = {index for role, index in columns.items() if role not in unread_roles}
    return [
        index
        for index in table.cells
        if index not in used_indices
        and not table.get_name(index).startswith(PROPERTY_PREFIX)
        and (table.get_name(index) or table.get_sample(index))
    ]


def validate_ignored_columns(table: Table, columns: ColumnIndexByRole, spec: SourceSpec) -> None:
    """Raise InputError if an ignored column could be the rating, weight or sign, or could mark other kinds of row."""
    indices = [
        index
        for index in list_ignored_columns(table, columns, spec)
        if split_type_suffix(table.get_name(index))[1] != "ignore" and index not in table.selection_columns
    ]
    # Flags come first, since the other checks would take a boolean `is_deleted` for the weight.
    for index in [index for index in indices if not _validate_withdrawal_flag(table, index, spec)]:
        if spec.kind == "trust":
            _validate_link_column(table, index, columns, spec)
        elif spec.likes and spec.event_column != "none":
            _validate_like_column(table, index, columns, spec)
        elif not spec.likes and index == columns.get("event"):
            is_link = match_cells(texts := _list_distinct_texts(table, index), "(?i:(dis)?trusts|follows|blocks)")
            if is_link.any():
                raise _build_selection_error(table, index, spec, texts, texts[~is_link], "ratings")
        if spec.kind == "trust" or not spec.likes:
            _validate_value_name(table, index, columns, spec)
        _validate_state_column(table, index, spec)


def _list_distinct_texts(table: Table, index: int, keep_empty: bool = False) -> pd.Series:
    cells = table.cells[index]
    is_hashable = cells.dtype.kind != "O" or str(cells.dtype).startswith(("str", "category", "dictionary"))
    is_hashable &= not str(cells.dtype).startswith("struct")
    texts = to_stripped_text(cells.drop_duplicates() if is_hashable else cells).drop_duplicates()
    return texts if keep_empty else texts[~match_cells(texts, f"|{NULL_PATTERN}")]


def _validate_withdrawal_flag(table: Table, index: int, spec: SourceSpec) -> bool:
    """Return whether the column is one such as `deleted_at` or `active`, and raise InputError if it marks a row."""
    if not is_withdrawal_name(name := table.get_name(index)):
        return False
    texts = _list_distinct_texts(table, index, keep_empty=True)
    if (is_withdrawn := find_withdrawal_flags(name, texts)) is not None:
        _raise_for_withdrawn_rows(table, index, spec, texts, is_withdrawn)
    return is_withdrawn is not None


def _validate_state_column(table: Table, index: int, spec: SourceSpec) -> None:
    """Raise InputError if a column with few distinct words, such as a `status`, has one such as `deleted`."""
    # The sample saves a pass over numbers and free text.
    if table.cells[index].dtype.kind in "OU" and len(set(table.get_sample(index))) <= _MAX_EVENT_TYPE_COUNT:
        texts = _list_distinct_texts(table, index, keep_empty=True)
        if len(texts) <= _MAX_EVENT_TYPE_COUNT:
            _raise_for_withdrawn_rows(table, index, spec, texts, find_withdrawal_states(texts))


def _raise_for_withdrawn_rows(
    table: Table, index: int, spec: SourceSpec, texts: pd.Series, is_withdrawn: np.ndarray
) -> None:
    if spec.event_column == "none" or not is_withdrawn.any():
        return
    line, text = next(texts[is_withdrawn].items())
    kept_values = "VALUE" if is_withdrawn.all() else ",".join(texts[~is_withdrawn])
    raise InputError(
        f"{table.source}, {table.unit} {line}: {table.get_label(index)} is {format_value(text) if text else 'empty'}, "
        f"so the row may be withdrawn. Select the other rows with {table.format_selection(index, kept_values, spec)}, "
        f"or read every row with {_format_every_row_option(spec)}."
    )


def _format_every_row_option(spec: SourceSpec) -> str:
    format_option = spec.format_own_option if spec.has_other_sources else spec.format_option  # both kinds read it
    return format_option("event_column", "none")


def _validate_value_name(table: Table, index: int, columns: ColumnIndexByRole, spec: SourceSpec) -> None:
    """Raise InputError for a name such as `my_rating`, if the rating or weight has a generic one such as `value`."""
    name, role = table.get_name(index), spec.roles[2]
    if role not in columns or spec.get_column_option(role) is not None:
        return
    has_generic_name = spec.resolve_name(table.get_name(columns[role])) in spec.aliases[role][-1]
    if has_generic_name and normalize_column_name(name).endswith((role, "stars")):
        raise InputError(
            f"{table.source}: the {role} could be {table.get_label(index)} or {table.get_label(columns[role])}. "
            f"Select one, as in {spec.format_option(f'{role}_column', name)}."
        )


def _validate_link_column(table: Table, index: int, columns: ColumnIndexByRole, spec: SourceSpec) -> None:
    name, texts = normalize_column_name(table.get_name(index)), _list_distinct_texts(table, index)
    if spec.type_column == "none" and any(spec.resolve_name(name) in group for group in spec.aliases["type"]):
        return
    is_sign = match_cells(texts, rf"{NEGATIVE_WORDS}|{_NEGATIVE_EVENTS}|(?is:[\[{{].*\bdistrusts\b.*)")
    role, is_suspect = "type", np.zeros(len(texts), bool)
    if is_distrust_flag(name):
        is_suspect = match_cells(texts, TRUE_PATTERN) & (spec.type_column is None)
    elif "weight" not in columns and spec.weight_column is None:
        role, is_suspect = "weight", is_sign | match_cells(texts, f"{_NEGATIVE_NUMBER}|{_MAP_WITH_WEIGHT}")
        is_suspect |= not is_suspect.any() and _resembles_weights(table, index, texts)
    elif "weight" in columns and "type" not in columns and spec.type_column is None:
        is_sign_name = bool(re.search(r"sign(?!al|up)|polarity", name))
        is_suspect = is_sign | (match_cells(texts, f"{_NEGATIVE_NUMBER}|-") & is_sign_name)
    for line, text in texts[is_suspect].head(1).items():
        raise InputError(
            f"{table.source}, {table.unit} {line}: {table.get_label(index)} contains {format_value(text)}, "
            f"so it may be the {'weight' if role == 'weight' else 'sign'}. "
            f"Select it with {spec.format_option(f'{role}_column', index + 1)}, "
            f"or ignore it with {spec.format_option(f'{role}_column', 'none')}."
        )
    # A column with values such as `TRUSTS` and `REPORTED`, or `accepted` and `pending`, tells kinds of row apart.
    is_flag = re.fullmatch(f"(is)?({_LINK_STATES})", name)
    is_link = match_cells(texts, TRUE_PATTERN if is_flag else _LINK_STATES)
    is_checked = "none" not in (spec.event_column, spec.type_column, spec.weight_column)
    if is_checked and is_link.any() and not is_link.all() and len(texts) <= _MAX_EVENT_TYPE_COUNT:
        raise _build_selection_error(table, index, spec, texts, texts[is_link], "links")


def _resembles_weights(table: Table, index: int, texts: pd.Series) -> bool:
    """Return whether a column has a weight's name or mostly numbers or booleans, other than times or row ids."""
    name, type_name = split_type_suffix(table.get_name(index))
    is_time = all(map(TIME_PATTERN.match, texts.head(100)))
    is_time &= type_name not in ("float", "double") or "time" in name.lower()
    is_row_id = re.fullmatch(_ROW_ID_NAME, name) if name else index == 0  # pandas does not name its index
    value_count = match_cells(texts, f"{NUMBER_PATTERN.pattern} ?%?|{_BOOLEAN}|[-+]").sum()
    is_weight = re.search(_WEIGHT_NAME, normalize_column_name(name)) or value_count > len(texts) / 2
    return bool(is_weight and not is_time and not is_row_id)


def _validate_like_column(table: Table, index: int, columns: ColumnIndexByRole, spec: SourceSpec) -> None:
    texts = _list_distinct_texts(table, index)
    is_negative = match_cells(texts, f"{NEGATIVE_WORDS}|{_NEGATIVE_EVENTS}")
    is_label = index == columns.get("rating") or re.search(_LABEL_NAME, table.get_name(index))
    if is_label and match_cells(texts, rf"{_BOOLEAN}|[-+]?[01](\.0*)?").all():
        is_negative |= match_cells(texts, r"(?i:false|no|[fn])|(-1|0)(\.0*)?")
    is_positive = match_cells(texts, _POSITIVE_EVENTS)
    is_event_column = index == columns.get("event") or (is_positive.any() and len(texts) <= _MAX_EVENT_TYPE_COUNT)
    if is_negative.any() or (is_event_column and len(texts) > 1):
        candidates = texts[is_positive if is_positive.any() else ~is_negative]
        raise _build_selection_error(table, index, spec, texts, candidates, "likes")


def _build_selection_error(
    table: Table, index: int, spec: SourceSpec, texts: pd.Series, candidates: pd.Series, plural_noun: str
) -> InputError:
    """Build the error for a column with the distinct `texts`. It advises selecting the first of `candidates`."""
    selection = table.format_selection(index, [*candidates[:1], "VALUE"][0], spec)
    return InputError(
        f"{table.source}: {table.get_label(index)} has the values {format_value(texts.head(10).tolist())}, so some "
        f"rows may not be {plural_noun}. Select the {plural_noun}, as in {selection}, "
        f"or read every row as one with {_format_every_row_option(spec)}."
    )
