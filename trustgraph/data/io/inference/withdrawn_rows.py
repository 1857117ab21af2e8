"""Recognizes the columns that mark rows as withdrawn, such as `deleted_at`, `active` or a `status` of `revoked`."""

import re

import numpy as np
import pandas as pd

from trustgraph.data.io.inference.typed_headers import split_type_suffix
from trustgraph.data.io.parsers.database_values import NULL_PATTERN
from trustgraph.data.io.table import match_cells

_WITHDRAWN_WORDS = (
    "deleted?|removed?|revoked?|withdrawn|retracted|cancel(l?ed)?|returned|refund(ed)?|voided|expired|archived|"
    "discarded|disabled|deactivated|inactive|invalid(ated)?|hidden|suspended|banned|rejected|declined|terminated|"
    "ended|un(follow|friend|trust)ed|unliked"
)
# Names are in snake case. Each pattern is for whole words.
_WITHDRAWAL_NAME = re.compile(
    rf"(^|_)((is|was|soft|date)?({_WITHDRAWN_WORDS})(at|on|date|time|flag)?|deletion|removal|revocation|withdrawal|"
    "cancell?ation|expir(es|y|ation)|tombstoned?|(is|date_of)_return|return_date|is_(del|void|spam)|del_flag|"
    "(valid|effective|active)_(to|until))(_|$)"
)
_ACTIVE_NAME = re.compile("(^|_)(is)?(active|enabled|valid|current|visible|live|published|approved)(_?(flag|yn|ind))?$")
_NEGATED_NAME = re.compile("(^|_)(not|non)_")
_EMPTY_CELL = f"|{NULL_PATTERN}|None|NaN|nan|NaT|NA|N/A|n/a|-"
_FALSE_CELL = rf"(?i:false|no|[fn]|0([.,]0*)?)|{_EMPTY_CELL}"
_TRUE_CELL = r"(?i:true|yes|[tyx]|-?1([.,]0*)?)"  # Access writes -1
_NEVER_CELL = r"(0000-00-00|0001-01-01|1970-01-01|9999-12-31).*|infinity"  # what NOT NULL columns store for no time


def _to_snake_case(name: str) -> str:
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", split_type_suffix(name)[0])
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def is_withdrawal_name(name: str) -> bool:
    """Return whether a column with this name may say which rows still hold."""
    return any(pattern.search(_to_snake_case(name)) for pattern in (_WITHDRAWAL_NAME, _ACTIVE_NAME))


def find_withdrawal_flags(name: str, texts: pd.Series) -> np.ndarray | None:
    """Return which `texts` of the column `name` mark a row as withdrawn, or None if it is no such column."""
    name = _to_snake_case(name)
    is_set = ~match_cells(texts, f"{_FALSE_CELL}|{_NEVER_CELL}")
    if _WITHDRAWAL_NAME.search(name):
        is_withdrawn = is_set
    elif _ACTIVE_NAME.search(name) and match_cells(texts[is_set], _TRUE_CELL).all():  # `last_active` has times
        is_withdrawn = ~is_set
    else:
        return None
    is_withdrawn = ~is_withdrawn if _NEGATED_NAME.search(name) else is_withdrawn
    return is_withdrawn & ~match_cells(texts, _EMPTY_CELL).all()  # a column with no value marks no row


def find_withdrawal_states(texts: pd.Series) -> np.ndarray:
    """Return which `texts` of a column of states, whatever its name, mark a row as withdrawn or not yet in force."""
    return match_cells(texts, f"(?i:(soft.?)?({_WITHDRAWN_WORDS})|pending)")
