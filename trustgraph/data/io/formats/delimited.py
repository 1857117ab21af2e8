"""Delimited text. Arrow's CSV parser splits both the preview and the whole file."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from trustgraph.data.io.decoding_limits import DecodingBudget, validate_line_lengths
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.header import Rows, TableLayout, frame_to_rows, get_modal_width
from trustgraph.data.io.table import NUMBER_PATTERN, Table
from trustgraph.errors import InputError

# In tie-break order: a separator that is rarer inside cells comes first.
_SEPARATOR_NAMES = {"\t": "tab", "::": "::", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_DOUBLE_COLON = "\x1f"  # its substitute, since Arrow accepts only one-character delimiters
_ROW_OBJECT_BYTES = 300


def read_delimited(source: str, text: bytes, spec: SourceSpec, budget: DecodingBudget) -> Table:
    """Read the table in UTF-8 `text`."""
    text = text if b"\n" in text else text.replace(b"\r", b"\n")
    validate_line_lengths(source, text)
    separator = _infer_separator(_take_preview(text), spec, budget)
    text, delimiter = _normalize_separator(text, separator)
    text = text if delimiter == _DOUBLE_COLON else _protect_literal_quotes(text, delimiter, budget)
    layout = TableLayout(source, _read_preview(text, delimiter, budget), spec)
    layout.may_have_comments = b"#" in text or b"%" in text
    width, first_line = get_modal_width(layout.rows)[0] or layout.width, min(layout.rows, default=0)
    rows = _split_rows(text, delimiter, width, first_line, budget) if layout.rows else (pd.DataFrame(), {})
    return layout.build_table(f"{_SEPARATOR_NAMES.get(separator, separator)}-separated text", *rows, budget)


def _take_preview(text: bytes) -> bytes:
    return next(re.finditer(rb"(?:[#%].*\n|[ \r]*\n){0,10000}(?:.*\n?){0,120}", text))[0] + b"\n"


def _read_preview(text: bytes, delimiter: str, budget: DecodingBudget) -> Rows:
    cells, ragged_rows = _split_rows(_take_preview(text), delimiter, 1, 1, budget)
    return dict(sorted((frame_to_rows(cells) | ragged_rows).items()))


def _infer_separator(preview: bytes, spec: SourceSpec, budget: DecodingBudget) -> str:
    if spec.separator:
        separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(spec.separator, spec.separator)
        if not re.fullmatch(r'::|(?!["\r\n])[\x01-\x7f]', str(separator)):
            raise InputError(f"separator must be one ASCII character, '::', 'tab' or 'space', got {separator!r}.")
        return str(separator)
    preview = re.sub(rb"(?m)^[#%].*\n", b"", preview) or preview

    def score_separator(separator: str) -> tuple[bool, bool, float] | None:
        """Rank by a known header, then all-numeric cells, then uniform row width. None is for a single column."""
        try:
            rows = _read_preview(*_normalize_separator(preview, separator), budget)
        except InputError:  # too many columns
            return None
        width, modal_fraction = get_modal_width(rows)
        if width < 2:
            return None
        has_header = any(spec.count_known_names(cells) > 1 for cells in rows.values() if len(cells) == width)
        last_cells = [cell.strip() for cells in list(rows.values())[len(rows) // 2 :] for cell in cells]
        return has_header, all(map(NUMBER_PATTERN.fullmatch, filter(None, last_cells))), modal_fraction

    scores = {each: score for each in _SEPARATOR_NAMES if each.encode() in preview and (score := score_separator(each))}
    return max(scores, key=scores.__getitem__, default=",")


def _normalize_separator(text: bytes, separator: str) -> tuple[bytes, str]:
    """Return the text with exactly one character between cells, and that character."""
    if separator == " ":
        text = text.replace(b"\t", b" ")
        text = re.sub(rb'("[^"\n]*")| +(?= )', rb"\1", text) if b"  " in text else text
        text = text.replace(b"\n ", b"\n").lstrip(b" ")
    return (text.replace(b"::", _DOUBLE_COLON.encode()), _DOUBLE_COLON) if separator == "::" else (text, separator)


def _protect_literal_quotes(text: bytes, delimiter: str, budget: DecodingBudget) -> bytes:
    """Unpad quoted cells, and pad those that only start with a quote, which Arrow would drop from `"Tiny" Otter`."""
    inner, pad = f"[^{re.escape(delimiter)}\r\n]", "\t" if delimiter == " " else " "
    # Tab-separated files are often unquoted, so a stray quote there must not swallow the next row.
    quoted = ('"(?![^"\n]*+\n[^"\t]*+\t)' if delimiter == "\t" else '"') + '(?:[^"]++|"")*+"'
    valid = f'[^"{pad}]++|(?<!{inner}){quoted}(?!{inner})|(?<={inner})["{pad}]++|{pad}++(?!")'
    pattern = rf'((?:{valid})*+){pad}*+(?:({quoted}){pad}*(?!{inner})|("{inner}*)|\Z)'

    def protect_cell(match: re.Match[bytes]) -> bytes:
        budget.consume(128)  # `re.sub` keeps each replacement as an object
        if match[3] and delimiter in ",;" and (match[3].count(b'"') % 2 or b'\\"' in match[3]):
            line = text.count(b"\n", 0, match.start(3)) + 1
            raise InputError(
                f"{budget.source}, line {line}: a quote opens here and does not close at the end of its cell. "
                'Put quotes around the whole cell, and write each quote inside it as "".'
            )
        return match[1] + (b"\0" + match[3] if match[3] else match[2] or b"")  # NUL is stripped as padding

    head = text[: text.find(b"\n", text.rfind(b'"') + 1) + 1 or None]
    protected_head = re.sub(pattern.encode(), protect_cell, head)
    return text if protected_head == head else protected_head + text[len(head) :]


def _parse(text: bytes, delimiter: str, width: int, first_line: int = 1, on_ragged_row: Any = None) -> pd.DataFrame:
    names, tail = list(map(str, range(width))), text[-100:]
    # Arrow numbers the ragged rows only when it runs on one thread.
    reading = csv.ReadOptions(column_names=names, skip_rows=first_line - 1, use_threads=not on_ragged_row)
    parsing = csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=on_ragged_row)
    parsing.quote_char, parsing.newlines_in_values = delimiter != _DOUBLE_COLON and '"', text.rfind(b'"') > 2**16
    conversion = csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))
    buffer = pa.py_buffer(text)[: len(text) - len(tail) + len(tail.rstrip(b"\r\n")) + 1]  # without empty last lines
    return csv.read_csv(buffer, reading, parsing, conversion).to_pandas(types_mapper=pd.ArrowDtype).rename(columns=int)


def _split_rows(
    text: bytes, delimiter: str, width: int, first_line: int, budget: DecodingBudget
) -> tuple[pd.DataFrame, Rows]:
    """Return the rows from `first_line` on that have `width` cells, and the non-blank others, both by line number."""
    line_count, ragged = _count_lines(text), list[Any]()
    budget.consume_cells(line_count, width, 4)  # Arrow pads empty lines

    def collect_row(row: Any) -> str:
        ragged.append(row)
        return "skip" if len(ragged) * _ROW_OBJECT_BYTES <= budget.remaining_bytes else "error"

    try:
        cells = _parse(text, delimiter, width, first_line)
    except pa.ArrowInvalid:
        try:
            cells = _parse(text, delimiter, width, first_line, collect_row)
        finally:  # Arrow discards an exception that `collect_row` raises
            budget.consume(len(ragged) * _ROW_OBJECT_BYTES)
    lines = pd.RangeIndex(first_line, first_line + len(cells) + len(ragged))
    positions = np.array([row.number - first_line for row in ragged], int)
    if line_count >= lines.stop:  # a quoted cell may span lines
        break_counts = sum(np.asarray(pc.count_substring(pa.array(cells[index]), "\n")) for index in cells)
        ragged_break_counts = [row.text.count("\n") for row in ragged]
        break_counts = np.insert(break_counts, positions - np.arange(len(ragged)), ragged_break_counts)
        lines += np.cumsum(break_counts) - break_counts
    if not ragged:
        return cells.set_axis(lines), {}
    budget.consume_cells(len(ragged), max_width := max(row.actual_columns for row in ragged), 16)
    padded_text = "".join(f"{row.text}{delimiter * (max_width - row.actual_columns)}\n" for row in ragged).encode()
    padded_rows = frame_to_rows(_parse(padded_text, delimiter, max_width, 1, lambda row: "skip"))  # skips an open quote
    ragged_lines = lines[positions].tolist()
    ragged_rows = {ragged_lines[index]: row[: ragged[index].actual_columns] for index, row in padded_rows.items()}
    return cells.set_axis(lines.delete(positions)), ragged_rows


def _count_lines(text: bytes) -> int:
    """Count with NumPy, which is several times faster than `bytes.count`, in chunks that fit the CPU's cache."""
    chunks = np.array_split(np.frombuffer(text, np.uint8), len(text) // 2**18 + 1)
    return sum(int(np.count_nonzero(chunk == ord("\n"))) for chunk in chunks) + (not text.endswith(b"\n"))
