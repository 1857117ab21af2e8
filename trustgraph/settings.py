"""Each setting's default and validation, shared by Python, the command line and the graph."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from enum import StrEnum
from numbers import Integral, Real
from typing import Any, TypedDict

from trustgraph.errors import InputError

DEFAULT_LIST_LENGTH = 10
MAX_LIST_LENGTH = 100_000
MAX_DEPTH = 3
_SURROGATE = re.compile("[\ud800-\udfff]")
MIN_WARM_USER_ROW_COUNT = 5  # a user with fewer training rows than this is cold


Where = Mapping[str, Any]  # for each property of an item: a value, or a list of which any may match


class Method(StrEnum):
    """What `run` publishes."""

    blend = "blend"  # RatingBlend and LinkBlend
    papers = "papers"  # TrustKNN and RRMC


def validate_integer(name: str, value: Any, minimum: int = 1, maximum: float = math.inf) -> int:
    """Return `value` as an int, or raise an InputError that names the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        allowed = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise InputError(f"{name} must be an integer {allowed}, not {value!r}.")
    return int(value)


def is_number(value: Any, minimum: float = -math.inf, maximum: float = math.inf) -> bool:
    """Return whether `value` is a finite number in this range, and no boolean."""
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    return bool(minimum <= number <= maximum and abs(number) < math.inf)


def has_surrogate(text: str) -> bool:
    """Return whether `text` contains a lone surrogate, which UTF-8 cannot encode."""
    return not text.isascii() and _SURROGATE.search(text) is not None


def validate_field_names(given: dict[str, Any], owner: type, noun: str = "option") -> None:
    """Raise an InputError that lists the fields of the dataclass `owner`, if a key of `given` is not one."""
    known = [each.name for each in fields(owner)]
    if unknown := sorted(given.keys() - known):
        raise InputError(f"There is no {noun} {unknown[0]!r}. The {noun}s are {', '.join(known)}.")


def validate_list_length(n: Any) -> int:
    return validate_integer("n", n, maximum=MAX_LIST_LENGTH)


def validate_rank(rank: int | None, user_count: int) -> None:
    if rank:
        validate_integer(f"With {user_count:,} users, rank", rank, maximum=user_count)


def _validate_threshold(name: str, value: Any) -> float:
    if not is_number(value, -1, 1):
        raise InputError(f"{name} is a similarity, so it must be a number from -1 to 1, not {value!r}.")
    return float(value)


def validate_where(where: Any) -> dict[str, list[Any]] | None:
    """Return an item filter with a list of plain values for each property, or None if it has no condition."""
    if not isinstance(where, Mapping | None):
        raise InputError(f"where must map properties to values, such as {{'category': 'Drama'}}, got {where!r:.80}.")
    conditions = {}
    for name, given in (where or {}).items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        values = [_to_filter_value(value) for value in (given if is_list else [given])]
        if not isinstance(name, str) or None in [*values, _to_filter_value(name)]:
            raise InputError(
                f"where needs a property's name with text, a number, a boolean, a date or a list of those, got "
                f"{name!r:.80}: {given!r:.80}."
            )
        conditions[name] = values
    return conditions or None


def _to_filter_value(value: Any) -> str | float | None:
    value = value.item() if hasattr(value, "item") and getattr(value, "ndim", None) == 0 else value
    if isinstance(value, str) and has_surrogate(value):
        return None
    if type(value) is date:
        return value.isoformat()
    return value if isinstance(value, str | bool) or is_number(value, -(2**63), 2**63 - 1) else None


class NonThresholdChanges(TypedDict, total=False):
    """The fields of Settings but the two thresholds, to annotate keyword arguments with `Unpack`."""

    min_shared: int
    max_similar: int | None
    k: int
    depth: int
    rank: int | None


class SettingChanges(NonThresholdChanges, total=False):
    """All the fields of Settings, to annotate keyword arguments with `Unpack`."""

    alpha: float
    beta: float


@dataclass(frozen=True)
class Settings:
    """The settings of the papers' methods, and the item filter. A graph remembers those last used on it."""

    alpha: float = 0.1  # drop a stated link whose similarity is below this
    beta: float = 0.3  # add a link whose similarity is above this
    min_shared: int = 5  # shared items needed to drop a link
    max_similar: int | None = 50  # most similar users considered for each user; None for all
    k: int = 30  # neighbours behind a predicted rating
    depth: int = MAX_DEPTH  # hops that trust spreads
    rank: int | None = None  # of RRMC; None leaves it to the model
    where: dict[str, list[Any]] | None = field(default=None, hash=False)  # which items jobs publish; None for all

    def __post_init__(self) -> None:
        validated = {
            "alpha": _validate_threshold("alpha", self.alpha),
            "beta": _validate_threshold("beta", self.beta),
            "min_shared": validate_integer("min_shared", self.min_shared, minimum=2),
            "k": validate_integer("k", self.k),
            "depth": validate_integer("depth", self.depth, maximum=MAX_DEPTH),
            "where": validate_where(self.where),
        }
        for name in ("max_similar", "rank"):
            if getattr(self, name) is not None:
                validated[name] = validate_integer(name, getattr(self, name))
        vars(self).update(validated)  # plain numbers, whatever NumPy type came in
        if self.alpha > self.beta:
            raise InputError(
                f"alpha ({self.alpha}) must not be above beta ({self.beta}): "
                "links are dropped below alpha and added above beta."
            )

    def with_changes(self, **changes: Any) -> "Settings":
        """Return a copy with these values.

        Args:
            **changes: New values, by setting.

        Returns:
            The new settings.

        Raises:
            InputError: If a setting is unknown or invalid.
        """
        validate_field_names(changes, Settings, "setting")
        return Settings(**asdict(self) | changes)
