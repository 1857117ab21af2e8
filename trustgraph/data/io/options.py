"""Options that override what the readers infer. The command line has an option for each field."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from trustgraph.errors import InputError

BOOLEAN_OPTIONS = ("likes", "both_directions", "header", "day_first")
TIME_UNITS = ("s", "ms", "us", "ns", "days", "yyyymmdd", "yyyymmddhhmmss")


def _create_field(help_text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": help_text})


def _create_column_field(content: str, optional: bool = False) -> Any:
    return _create_field(f"Name or number of the column of {content}{', or none' if optional else ''}.")


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading sources. An option that is None is inferred from each source."""

    likes: bool = _create_field("Read each row of the ratings as a like or purchase, with no rating.", False)
    user_column: str | None = _create_column_field("users")
    item_column: str | None = _create_column_field("items")
    rating_column: str | None = _create_column_field("ratings")
    time_column: str | None = _create_column_field("the ratings' times", optional=True)
    truster_column: str | None = _create_column_field("trusters")
    trustee_column: str | None = _create_column_field("trustees")
    weight_column: str | None = _create_column_field("trust weights", optional=True)
    trust_time_column: str | None = _create_column_field("the trust links' times", optional=True)
    type_column: str | None = _create_column_field("the links' types, such as TRUSTS and DISTRUSTS", optional=True)
    event_column: str | None = _create_field("Name or number of the column of event types, or none to read every row.")
    rows: str | None = _create_field("Read only the rows with COLUMN=VALUE or COLUMN=VALUE,VALUE. & joins conditions.")
    both_directions: bool | None = _create_field("Whether each trust link also holds in the opposite direction.")
    header: bool | None = _create_field("Whether the first row names the columns.")
    separator: str | None = _create_field("What separates the cells: a character, '::', 'tab' or 'space'.")
    decimal: str | None = _create_field("The decimal mark: '.' or ','.")
    day_first: bool | None = _create_field("Whether 01/02/2024 is 1 February rather than 2 January.")
    time_unit: str | None = _create_field(f"The unit of times that are numbers: {', '.join(TIME_UNITS)}.")
    sheet: str | None = _create_field("The sheet to read from an Excel workbook.")
    encoding: str | None = _create_field("The encoding of text files that are not Unicode, such as cp1252.")

    def __post_init__(self) -> None:
        choices = dict.fromkeys(BOOLEAN_OPTIONS, (True, False)) | {"decimal": (".", ","), "time_unit": TIME_UNITS}
        for name, values in choices.items():
            if getattr(self, name) not in (None, *values):
                raise InputError(f"{name} must be {' or '.join(map(repr, values))}, got {getattr(self, name)!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(f"encoding must be a text encoding such as cp1252, got {self.encoding!r}.") from None

    def format_option(self, name: str, value: Any) -> str:
        """Format an option for an error message, in command-line and in Python syntax."""
        flag = "no-" * (value is False) + name.replace("_", "-")
        argument = "" if isinstance(value, bool) else f" {shlex.quote(str(value))}"
        return f"--{flag}{argument} ({name}={value!r} in Python)"

    def format_choices(self, name: str, values: Iterable[Any]) -> str:
        return " or ".join(self.format_option(name, value) for value in values)
