"""Report sections, and their output as text, HTML, CSV and PNG."""

import base64
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from trustgraph.data.io.writer import write_table

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 80em; margin: auto; padding: 1em }
h2 { margin: 2em 0 0.3em }
p { max-width: 52em }
img { max-width: 100% }
li { max-width: 50em; margin: 0.3em 0 }
li, p { overflow-wrap: anywhere }
dt { font-weight: bold }
dd { margin: 0 0 0.4em 1em }
.scroll-container { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #e4e4e4 }
th:first-child, td:first-child { text-align: left; position: sticky; left: 0; background: white }
@media (max-width: 600px) { td:first-child { white-space: normal; min-width: 8em; overflow-wrap: anywhere } }
th { border-bottom-color: #222 }
"""


class ReportSection(NamedTuple):
    """A table of results with its title, description and chart."""

    name: str  # the stem of its file names
    title: str
    description: str
    table: pd.DataFrame  # all results, for CSV
    chart: Callable[..., bytes] | None = None  # takes `is_narrow` and returns a PNG; called for each output
    summary_table: pd.DataFrame | None = None  # displayed instead of a long `table`
    conclusions: tuple[str, ...] = ()  # the first sentences of `description`, with which a page opens
    definitions: tuple[tuple[str, str], ...] = ()  # the meaning of each column

    def format_table(self) -> pd.DataFrame:
        """Return the table as text, with each standard deviation beside its mean and "-" for NaN."""
        table = self.table if self.summary_table is None else self.summary_table
        text = table.astype(object).map(_format_cell)
        for deviation_column in [name for name in table if name.endswith("_sd")]:
            text[deviation_column[:-3]] += [
                "" if value == "-" else f" ±{value}" for value in text.pop(deviation_column)
            ]
        return text


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return "-"
    return format_metric(value) if isinstance(value, float) else str(value)


def format_metric(value: float) -> str:
    """Format `value` with four decimals, or in scientific notation if that would round it to zero."""
    return f"{value:.3e}" if 0 < abs(value) < 5e-5 else f"{value:.4f}"


def write_html_report(title: str, introduction: str, sections: Iterable[ReportSection], path: Path) -> None:
    """Write a self-contained HTML page, with no scripts or external resources."""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1>",
    ]
    sections = list(sections)
    for section in sections:
        if section.conclusions:
            items = "".join(f"<li>{escape(sentence)}</li>" for sentence in section.conclusions)
            parts.append(f"<h3>{escape(section.title)}</h3><ul>{items}</ul>")
    parts.append(f"<p>{escape(introduction)}</p>")
    for section in sections:
        method = section.description.removeprefix(" ".join(section.conclusions))
        parts.append(f"<h2>{escape(section.title)}</h2><p>{escape(method)}</p>")
        if section.chart:
            narrow, wide = (base64.b64encode(section.chart(is_narrow=each)).decode() for each in (True, False))
            parts.append(
                f'<picture><source media="(max-width: 900px)" srcset="data:image/png;base64,{narrow}">'
                f'<img alt="Chart: {escape(section.title)}" src="data:image/png;base64,{wide}"></picture>'
            )
        table_html = section.format_table().to_html(index=False, border=0, justify="unset")
        parts.append(f'<div class="scroll-container">{table_html}</div>')
        if section.definitions:
            entries = "".join(f"<dt>{escape(name)}</dt><dd>{escape(text)}</dd>" for name, text in section.definitions)
            parts.append(f"<dl>{entries}</dl>")
    path.write_text("\n".join(parts), encoding="utf-8")


def write_section_files(section: ReportSection, output_directory: Path) -> None:
    """Write the section's table as CSV and its chart as PNG."""
    output_directory.mkdir(parents=True, exist_ok=True)
    write_table(section.table, output_directory / f"{section.name}.csv")
    if section.chart:
        (output_directory / f"{section.name}.png").write_bytes(section.chart())
