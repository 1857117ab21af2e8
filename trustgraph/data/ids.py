"""Canonical ids, and the mapping between ids and array indices."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from propcache import cached_property

from trustgraph.data import limits
from trustgraph.data.arguments import format_argument, get_elements, validate_ordered
from trustgraph.errors import InputError
from trustgraph.settings import has_surrogate

Id = int | str
Ids = Id | Iterable[Id]
UNKNOWN = -1
MAX_BINARY_SEARCH_COUNT = 1000  # up to this many ids are looked up without building a direct-address table

INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,18}")
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


def to_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def normalize_text(text: str) -> str:
    """Strip whitespace and invisible padding from a text file's cell, and convert it to Unicode NFC."""
    return to_nfc(text.strip(_PADDING))


def canonicalize_id(value: Any, parameter: str | None = None) -> Id:
    """Return the canonical form of an id, which is also the form that the readers produce.

    7, 7.0 and "7" are 7, while "007" and integers past 64 bits are text. Text is converted to NFC.
    `parameter` names the argument in error messages.
    """
    problem = "An id is an integer or text, not {}."
    if isinstance(value, str):
        if has_surrogate(value):
            problem = "The id {} contains a lone surrogate, which is not valid Unicode."
        elif text := to_nfc(str.__str__(value)):
            return _parse_text_id(text)
    elif isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64):
        if -(2**63) <= (number := int(value)) < 2**63:
            return number
        if abs(number) < 10**limits.MAX_ID_CHARACTERS:
            return str(number)
        problem = f"An id has at most {limits.MAX_ID_CHARACTERS:,} characters, got {{}}."
    elif isinstance(value, float | np.floating) and float(value).is_integer():
        if abs(float(value)) < 2.0 ** (np.finfo(type(value)).nmant + 1):
            return int(value)
        problem = "The id {} has lost digits as a float. Pass ids as integers or text."
    raise InputError((f"{parameter}: " if parameter else "") + problem.format(format_argument(value)))


def _parse_text_id(text: str) -> Id:
    return int(text) if INTEGER_PATTERN.fullmatch(text) and -(2**63) <= int(text) < 2**63 else text


def to_id_array(ids: Ids, parameter: str | None = None, *, ordered: bool = False) -> np.ndarray:
    """Convert one id or many to canonical ids: an int64 array, or an object array if any id is text.

    `arguments.get_elements` defines the accepted containers and `ordered`.
    """
    elements = get_elements(ids, parameter or "ids", ordered)
    if isinstance(elements, np.ndarray) and elements.dtype.kind == "i":
        return elements.astype(np.int64, copy=False)
    if type(ids) is list and set(map(type, ids)) == {int} and min(ids) >= -(2**63) and max(ids) < 2**63:
        return np.array(ids, np.int64)  # as Neo4j returns them
    values = [canonicalize_id(element, parameter) for element in elements]
    if isinstance(ids, set | frozenset):  # hash order differs between processes
        values.sort(key=lambda value: (type(value) is str, value))
    return np.array(values, dtype=object if any(type(value) is str for value in values) else np.int64)


def broadcast_id_pairs(
    users: Ids, targets: Ids, *, parameters: tuple[str, str] = ("users", "targets"), ordered: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Convert two arguments to id arrays of equal length. A single id is paired with each id of the other argument.

    A set is accepted only opposite a single id. Pass `ordered` to reject that too, when the pairs are matched by
    position with something else, such as a sequence of values.
    """
    left, right = (
        to_id_array(users, parameters[0], ordered=ordered),
        to_id_array(targets, parameters[1], ordered=ordered),
    )
    if len(left) == 1:
        return np.repeat(left, len(right)), right
    if len(right) == 1:
        return left, np.repeat(right, len(left))
    if len(left) != len(right):
        raise InputError(
            f"{parameters[0]} and {parameters[1]} must be lists of one length, or a single id: "
            f"got {len(left)} and {len(right)} ids."
        )
    validate_ordered(users, parameters[0])
    validate_ordered(targets, parameters[1])
    return left, right


def sort_unique(integers: np.ndarray) -> np.ndarray:
    """Return the sorted unique values. On millions of integers, this is many times faster than `np.unique`."""
    ordered = np.sort(integers)
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


class IdMap:
    """Maps unique ids to indices. Ids are sorted, integers before text, so that indices break ties as ids do."""

    def __init__(self, integers: np.ndarray, texts: list[str]) -> None:
        self.integers = integers
        self.texts = texts

    @classmethod
    def from_ids(cls, *groups: Ids) -> "IdMap":
        """Build the map of all the ids in `groups`."""
        ids = np.concatenate([np.empty(0, np.int64), *map(to_id_array, groups)])
        is_text = _get_text_mask(ids)
        return cls(sort_unique(ids[~is_text].astype(np.int64)), sorted(set(ids[is_text])))

    def __len__(self) -> int:
        return len(self.integers) + len(self.texts)

    def __or__(self, other: "IdMap") -> "IdMap":
        if not len(self) or not len(other):
            return self if len(self) else other
        # Python's sort merges the two sorted runs in linear time.
        texts = list(dict.fromkeys(sorted(self.texts + other.texts)))
        return IdMap(sort_unique(np.append(self.integers, other.integers)), texts)

    def select_used(self, *index_arrays: np.ndarray) -> "IdMap":
        """Return the map restricted to the ids that `index_arrays` refer to."""
        is_used = np.zeros(len(self), bool)
        for indices in index_arrays:
            is_used[indices] = True
        integer_count = len(self.integers)
        return (
            self
            if is_used.all()
            else IdMap(self.integers[is_used[:integer_count]], [*compress(self.texts, is_used[integer_count:])])
        )

    def reindex(self, indices: np.ndarray, old_map: "IdMap") -> np.ndarray:
        """Convert `indices` of `old_map` to indices of this map. An id that it lacks becomes UNKNOWN."""
        return indices if old_map is self else np.append(self.get_indices(old_map.ids), np.int32(UNKNOWN))[indices]

    @cached_property
    def ids(self) -> np.ndarray:
        """The id at each index."""
        return np.array(self.integers.tolist() + self.texts, dtype=object) if self.texts else self.integers

    @cached_property
    def _index_by_id(self) -> dict[Id, int]:
        index_by_id = {value: index for index, value in enumerate(self.ids.tolist())}
        # A format 1 model file may contain text that is not canonical. Its canonical form is an alias for it.
        for text in self.texts:
            if (normalized := to_nfc(text)) != text:
                index_by_id.setdefault(_parse_text_id(normalized), index_by_id[text])
        return index_by_id

    @cached_property
    def _index_table(self) -> np.ndarray | None:
        """A direct-address table of indices by offset from the lowest integer id, or None if the ids are sparse."""
        low, high = int(self.integers[0]), int(self.integers[-1])
        if high - low > 8 * len(self.integers):
            return None
        table = np.zeros(high - low + 1, np.int32)
        table[self.integers - low] = np.arange(len(self.integers))
        return table

    def get_indices(self, ids: np.ndarray) -> np.ndarray:
        """Return the int32 index of each canonical id, or UNKNOWN."""
        if ids.dtype == object or self.texts or not len(self.integers):
            return np.array([self._index_by_id.get(value, UNKNOWN) for value in ids.tolist()], dtype=np.int32)
        if len(ids) > MAX_BINARY_SEARCH_COUNT and self._index_table is not None:
            indices = self._index_table.take(ids - self.integers[0], mode="clip")
        else:
            indices = np.minimum(np.searchsorted(self.integers, ids), len(self.integers) - 1)
        return np.where(self.integers[indices] == ids, indices, UNKNOWN).astype(np.int32)


def _get_text_mask(ids: np.ndarray) -> np.ndarray:
    if ids.dtype != object:
        return np.zeros(len(ids), dtype=bool)
    return np.array([type(value) is str for value in ids], dtype=bool)
