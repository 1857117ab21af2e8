"""Converts arguments that take one element or many, so that no container is iterated in an unintended way."""

import os
import reprlib
from collections.abc import Iterable, Mapping, Sized
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from trustgraph.data import limits
from trustgraph.errors import InputError

Values = float | Iterable[float]


def format_argument(value: Any) -> str:
    """Return a bounded, single-line representation of `value` for an error message."""
    if isinstance(value, int) and value.bit_length() > 128:  # repr raises ValueError past 4,300 digits
        return f"an integer of {value.bit_length():,} bits"
    return " ".join(reprlib.repr(value.item() if isinstance(value, np.number) else value).splitlines())


def is_scalar(argument: Any) -> bool:
    """Return whether `argument` is one element. Strings, bytes and 0-d arrays are, although they are iterable."""
    is_string = isinstance(argument, str | bytes | bytearray | memoryview)
    return is_string or not isinstance(argument, Iterable) or getattr(argument, "ndim", None) == 0


def validate_ordered(argument: Any, parameter: str) -> None:
    """Raise InputError if `argument` is a set of several elements, whose order is arbitrary."""
    if isinstance(argument, set | frozenset) and len(argument) > 1:
        raise InputError(
            f"{parameter} is matched by position, so it cannot be a set, got {format_argument(argument)}. Pass a list."
        )


def get_elements(argument: Any, parameter: str, ordered: bool = False) -> np.ndarray | list[Any]:
    """Return the elements of a scalar, an iterable or a one-column table, as a list or a 1-d array.

    A Series or DataFrame contributes its values by position, never its labels. With `ordered`, positions are
    significant, so a set of several elements is rejected.
    """
    if isinstance(argument, Mapping):
        raise InputError(
            f"{parameter} cannot be a mapping, got {format_argument(argument)}. Pass its .keys() or its .values()."
        )
    if ordered:
        validate_ordered(argument, parameter)
    if hasattr(argument, "__array__") and not isinstance(argument, np.generic):
        array = np.asanyarray(argument)
        if array.shape[1:] not in ((), (1,)):
            raise InputError(
                f"{parameter} must have one column, got {type(argument).__name__} of shape {array.shape}. "
                "Select a column."
            )
        if np.ma.is_masked(array):
            raise InputError(f"{parameter} contains masked elements. Pass its .compressed().")
        return np.asarray(array).ravel()
    if is_scalar(argument):
        return [argument]
    if isinstance(argument, Sized) and len(argument) > limits.MAX_ROW_COUNT:
        raise InputError(f"{parameter} has {len(argument):,} elements, and the limit is {limits.MAX_ROW_COUNT:,}.")
    return list(argument)


def to_value_array(values: Values, count: int, parameter: str) -> np.ndarray:
    """Convert `values` to `count` finite float64 values within `limits.MAX_MAGNITUDE`. A scalar is repeated."""
    elements = get_elements(values, parameter, ordered=True)
    if not is_scalar(values) and len(elements) != count:
        raise InputError(f"{parameter} must have one value per pair: expected {count}, got {len(elements)}.")
    array = np.array([_convert_value(element, parameter) for element in elements], np.float64)
    return np.repeat(array, count) if is_scalar(values) else array


def _convert_value(value: Any, parameter: str) -> float:
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # as the readers do: 0.1 must not become 0.10000000149
    elif isinstance(value, Decimal) and value.is_finite():
        value = float(value)
    is_number = isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)
    if not is_number or not -limits.MAX_MAGNITUDE <= value <= limits.MAX_MAGNITUDE:
        raise InputError(
            f"{parameter} must be a number within {limits.MAX_MAGNITUDE:g} of zero, got {format_argument(value)}."
        )
    return float(value)


def to_path(path: str | os.PathLike[str], parameter: str = "path") -> Path:
    """Convert a path argument, expanding a leading `~`."""
    try:
        return Path(path).expanduser()
    except (RuntimeError, TypeError) as error:
        raise InputError(f"{parameter} must be a valid path, got {format_argument(path)}: {error}") from None
