"""The type and unit that an edge property has in the graph, so that a load writes the same ones."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.io.parsers.timestamps import convert_epoch_to_seconds

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)
_EXAMPLE_SECONDS = 1e9
_SECONDS_PER_DAY = 86_400


class TimeType(Enum):
    FLOAT = auto()
    INTEGER = auto()
    ZONED_DATETIME = auto()
    LOCAL_DATETIME = auto()
    DATE = auto()
    DATETIME_TEXT = auto()
    DATE_TEXT = auto()
    INTEGER_TEXT = auto()


def to_native(value: Any) -> Any:
    """Convert the driver's temporal values to Python's, also in a list."""
    if type(value) is list:
        return list(map(to_native, value))
    return value.to_native() if hasattr(value, "to_native") else value


def parse_time(stored: Any) -> float:
    """Convert a temporal value or text to a number since 1970, or NaN. A time without a zone is in UTC."""
    moment = to_native(stored)
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(moment, str) and moment.isdecimal():
        return float(moment)
    # Cypher's toString puts the zone's name after the offset.
    moment = pd.to_datetime(str(moment).partition("[")[0], utc=True, errors="coerce", format="ISO8601")
    return np.nan if pd.isna(moment) else moment.timestamp()


def is_iso_time(value: Any) -> bool:
    """Return whether `value` is text that both Python and Cypher parse as a date or a time."""
    if not (isinstance(value, str) and _ISO_TIME.fullmatch(value)):
        return False
    try:
        datetime.fromisoformat(value)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class TimeFormat:
    type: TimeType = TimeType.FLOAT
    units_per_second: int = 1  # of a number

    @classmethod
    def from_example(cls, stored: Any) -> "TimeFormat":
        if isinstance(stored, int | float):
            units_per_second = round(stored / convert_epoch_to_seconds(np.array([float(stored)]))[0]) if stored else 1
            return cls(TimeType.INTEGER if isinstance(stored, int) else TimeType.FLOAT, units_per_second)
        if isinstance(stored, str) and stored.isdecimal():
            return cls(TimeType.INTEGER_TEXT, cls.from_example(int(stored)).units_per_second)
        if isinstance(stored, str):
            return cls(TimeType.DATE_TEXT if len(stored) == len("1970-01-01") else TimeType.DATETIME_TEXT)
        if isinstance(moment := to_native(stored), datetime):
            return cls(TimeType.ZONED_DATETIME if moment.tzinfo else TimeType.LOCAL_DATETIME)
        return cls(TimeType.DATE)

    @property
    def example(self) -> Any:
        """A constant in this format, from which Cypher derives the format of the current time."""
        return self.encode(np.array([_EXAMPLE_SECONDS])).tolist()[0]

    def truncate(self, seconds: np.ndarray) -> np.ndarray:
        """Return these times as they are read back after a write in this format."""
        if self.type in (TimeType.FLOAT, TimeType.INTEGER, TimeType.INTEGER_TEXT):
            return convert_epoch_to_seconds(self._to_units(seconds))
        if self.type in (TimeType.DATE, TimeType.DATE_TEXT):
            return seconds // _SECONDS_PER_DAY * _SECONDS_PER_DAY
        return np.round(seconds * 1e6) / 1e6

    def encode(self, seconds: np.ndarray) -> np.ndarray:
        """Convert times to property values. A missing one is NaN or None."""
        if self.type is TimeType.FLOAT:
            return self._to_units(seconds)
        encoded, has_time = np.full(len(seconds), None, object), ~np.isnan(seconds)
        if self.type in (TimeType.INTEGER, TimeType.INTEGER_TEXT):
            integers = [int(units) for units in self._to_units(seconds[has_time]).tolist()]
            encoded[has_time] = integers if self.type is TimeType.INTEGER else list(map(str, integers))
        else:
            encoded[has_time] = [self._to_temporal(each) for each in seconds[has_time].tolist()]
        return encoded

    def _to_units(self, seconds: np.ndarray) -> np.ndarray:
        units = seconds * self.units_per_second
        return units if self.type is TimeType.FLOAT else np.floor(np.round(units, 3))

    def _to_temporal(self, seconds: float) -> date | str:
        moment = _EPOCH + timedelta(microseconds=round(seconds * 1e6))
        match self.type:
            case TimeType.LOCAL_DATETIME:
                return moment.replace(tzinfo=None)
            case TimeType.DATE:
                return moment.date()
            case TimeType.DATE_TEXT:
                return moment.date().isoformat()
            case TimeType.DATETIME_TEXT:
                return moment.isoformat().replace("+00:00", "Z")
        return moment


@dataclass(frozen=True)
class EdgeFormat:
    """The formats of the ratings' or the links' properties."""

    has_integer_values: bool = False
    time: TimeFormat | None = None  # None where no edge has a time

    @classmethod
    def from_examples(cls, values: Iterable[Any], times: Iterable[Any]) -> "EdgeFormat":
        """Take the most common format of the times. Values are integers if every whole example is one."""
        whole_types = {type(value) for value in values if float(value).is_integer()}
        time_formats = Counter(map(TimeFormat.from_example, times))
        return cls(whole_types == {int}, max(time_formats, key=time_formats.__getitem__, default=None))

    def encode_values(self, values: np.ndarray) -> np.ndarray:
        if not self.has_integer_values:
            return values
        return np.array([int(value) if value.is_integer() else value for value in values.tolist()], dtype=object)
