"""Results go to standard output; messages and progress go to standard error.

All text passes through this module, which escapes control characters so that data cannot control a terminal.
"""

import io
import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import typer

from trustgraph import progress
from trustgraph.cli.options import OutputFormat

if TYPE_CHECKING:
    import pandas as pd
    from rich.progress import Progress

# C0 and C1 controls except tab and newline, bidirectional overrides and isolates, and lone surrogates.
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    r"""Replace each control character in `text` with its Python escape sequence, such as `\x1b`."""
    return _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def _print_escaped(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    typer.echo(escape_controls(text).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def print_message(message: str) -> None:
    """Print to standard error."""
    _print_escaped(message, sys.stderr)


def print_result(text: str = "") -> None:
    """Print to standard output."""
    _print_escaped(text, sys.stdout)


def print_table(frame: "pd.DataFrame", output_format: OutputFormat = OutputFormat.table) -> None:
    """Print `frame` to standard output. CSV and JSON in a pipe or a file are UTF-8, with every value unchanged."""
    if output_format is not OutputFormat.table:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")
        (_print_csv if output_format is OutputFormat.csv else _print_json)(frame)
    elif frame.empty:
        print_message("No rows.")
    else:
        # Cells are escaped before the layout, so that the columns stay aligned.
        escaped = frame.apply(lambda column: column.map(_escape_cell) if _has_controls(column) else column)
        print_result(escaped.to_string(index=False, na_rep="-", float_format=_format_number))


def _has_controls(column: "pd.Series") -> bool:
    return column.dtype.kind in "OU" and any(isinstance(cell, str) and not cell.isprintable() for cell in column)


def _escape_cell(cell: Any) -> Any:
    return escape_controls(cell) if isinstance(cell, str) else cell


def _print_csv(frame: "pd.DataFrame") -> None:
    from trustgraph.data.io.writer import write_csv

    if sys.stdout.isatty():
        write_csv(frame, buffer := io.StringIO())
        print_result(buffer.getvalue().replace("\r\n", "\n").removesuffix("\n"))
    else:
        write_csv(frame, sys.stdout)


def _print_json(frame: "pd.DataFrame") -> None:
    text = frame.to_json(
        orient="records", double_precision=15, force_ascii=False, date_format="iso", default_handler=str
    )
    print_result(_CONTROL_PATTERN.sub(lambda match: json.dumps(match[0])[1:-1], text))  # JSON escapes are lossless


def print_report(report: Any, output_format: OutputFormat) -> None:
    """Print a job's report as text, or its table as CSV or JSON."""
    if output_format is OutputFormat.table:
        print_result(str(report))
    else:
        print_table(report.table, output_format)


def _format_number(value: Any) -> str:
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"


class _ProgressListener:
    """Draws a progress bar for each active step on a terminal, and prints each step's description elsewhere."""

    def __init__(self) -> None:
        self.display: Progress | None = None
        self.printed_descriptions: set[str] = set()  # a step that repeats, as in each fold, is printed once

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if not sys.stderr.isatty() and self.display is None:
            if description not in self.printed_descriptions:
                self.printed_descriptions.add(description)
                print_message(f"{description}...")
            yield lambda completed_count: None
            return
        display = self.display = self.display or Progress(console=Console(stderr=True), transient=True)
        task = display.add_task(escape(escape_controls(description)), total=total)
        display.start()
        try:
            yield lambda completed_count: display.advance(task, completed_count)
        finally:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


def configure_reporting() -> None:
    """Send the library's log records and progress to standard error."""
    progress.listener = _ProgressListener()
    logger = logging.getLogger("trustgraph")
    logger.setLevel(logging.INFO)
    logger.handlers = [_MessageHandler()]
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # its retries end in success or in a ServerError
