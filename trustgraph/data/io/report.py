"""The report on how a source was read."""

from dataclasses import dataclass, field
from typing import Any

_MAX_EXAMPLE_COUNT = 5


@dataclass
class ReadReport:
    """How one source was read, and which of its rows were not used.

    Attributes:
        source: The path, or a description of the DataFrame.
        layout: The format, and the column used for each role.
        rows: The number of rows that were kept, repeated or skipped.
        unit: What the numbers in `examples` count: "line", "row" or "record".
        repeated: The number of rows superseded by another row for the same pair or id.
        skipped: The number of skipped rows, by reason.
        examples: The first line numbers for each reason in `skipped`, and for "repeated".
        ignored_columns: The columns that were not read.
        guessed_key_error: The error to raise if no id of a users or items source is known, since its key is a guess.
        warnings: Signs that the data is not what was intended.
    """

    source: str
    layout: str
    rows: int
    unit: str = "line"
    repeated: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[int]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    guessed_key_error: str | None = field(default=None, repr=False)

    def record_lines(self, reason: str, lines: Any) -> None:
        """Count `lines` as repeated if `reason` is "repeated", and otherwise as skipped for `reason`."""
        if not len(lines):
            return
        self.examples[reason] = [int(line) for line in lines[:_MAX_EXAMPLE_COUNT]]
        if reason == "repeated":
            self.repeated = len(lines)
        else:
            self.skipped[reason] = len(lines)

    def __str__(self) -> str:
        parts = [f"{self.source}: {self.rows:,} rows of {self.layout}"]
        for reason, lines in self.examples.items():
            count = self.skipped.get(reason, self.repeated)
            description = reason if reason == "repeated" else f"skipped, {reason}"
            line_list = ", ".join(map(str, lines)) + (", ..." if count > len(lines) else "")
            parts.append(f"  {count:,} {description} ({self.unit}{'s' * (count > 1)} {line_list})")
        parts += [f"  ignored: {', '.join(self.ignored_columns)}"] if self.ignored_columns else []
        return "\n".join(parts + [f"  {warning}" for warning in self.warnings])
