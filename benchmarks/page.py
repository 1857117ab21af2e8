"""The generated docs: each section's tables in docs/results/SECTION.md, and the misses in docs/benchmarks.md."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

PAGE_FILE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
RESULT_DIRECTORY = PAGE_FILE.with_name("results")

Cells = list[list[str]]  # a table's header, and then its rows


def describe_processor() -> str:
    model_name = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip(": \t")
    return f"{os.cpu_count()} cores of {model_name}"


def write_results(section_name: str, markdown_text: str, processor: str) -> None:
    (RESULT_DIRECTORY / f"{section_name}.md").write_text(
        f"Written by `python -m benchmarks {section_name}`, on {processor}. "
        f"[The benchmarks](../benchmarks.md) give the method.\n\n{markdown_text}"
    )


def read_results(section_name: str) -> str:
    """Return the stored tables of a section, or "" if it was never run."""
    path = RESULT_DIRECTORY / f"{section_name}.md"
    return path.read_text() if path.exists() else ""


def replace_misses(page_text: str, misses: pd.DataFrame) -> str:
    """Return `page_text` with `misses` as its list of missed targets, one entry per table."""
    entries = []
    for (section_name, title), rows in misses.groupby(["section", "table"], sort=False):
        descriptions = [
            f"{', '.join(filter(None, [row, column]))}: {_format_cell(value)} ({target})"
            for row, column, value, target in rows.dropna()[["row", "column", "value", "target"]].to_numpy()
        ]
        descriptions += ["not measured"] * bool(rows["value"].isna().any())
        link = f"[{section_name}](results/{section_name}.md)" if read_results(section_name) else section_name
        heading = ", ".join(filter(None, [link, title.strip("*").partition(" (")[0]]))
        entries.append(f"- {heading}. {'; '.join(descriptions)}\n")
    return re.sub(r"(?s)(?<=<!-- begin misses -->\n).*(?=<!-- end misses -->)", lambda _: "".join(entries), page_text)


def format_table(title: str, table: pd.DataFrame) -> str:
    """Format `table` as Markdown, under the heading `title`."""
    header, *rows = (
        f"| {' | '.join(map(_format_cell, row))} |" for row in [table.columns, *table.itertuples(index=False)]
    )
    return "\n".join([f"### {title}", header, "|---" * len(table.columns) + "|", *rows, ""])


def parse_tables(markdown_text: str) -> dict[str, Cells]:
    """Return the cells of each table that `format_table` wrote, by title."""
    return {
        title: [line[2:-2].split(" | ") for line in lines.splitlines() if not line.startswith("|---")]
        for title, lines in re.findall(r"^### (.+)\n((?:\|.*\n)+)", markdown_text, re.MULTILINE)
    }


def _format_cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)
