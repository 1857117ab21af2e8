"""Separates the header and the data of a text file or sheet from its titles, comments and totals."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from trustgraph.data.ids import normalize_text
from trustgraph.data.io.decoding_limits import DecodingBudget
from trustgraph.data.io.escaping import TOTALS_PATTERN
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.table import NUMBER_PATTERN, Table, filter_rows, format_value
from trustgraph.errors import InputError

COMMENT_PREFIXES = ("#", "%")
_UNDIRECTED_COMMENT = re.compile(r"(?i)[#%]+\s*undirected\b")  # as in SNAP's files
_TEXT_DTYPE = pd.ArrowDtype(pa.string())
Rows = dict[int, list[str]]  # by line number


def frame_to_rows(cells: pd.DataFrame) -> Rows:
    """Return the non-blank rows of `cells`."""
    return {line: row for line, row in zip(cells.index, cells.to_numpy().tolist(), strict=True) if "".join(row).strip()}


def get_modal_width(rows: Rows) -> tuple[int, float]:
    """Return the most common cell count, the larger in a tie, and the fraction of rows that have it."""
    widths = Counter(len(cells) for cells in rows.values() if not cells[0].startswith(COMMENT_PREFIXES))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(widths.total(), 1)


class TableLayout:
    """The header, width and first data rows of a table, inferred from its first non-blank rows."""

    may_have_comments = True  # False saves a pass over the first column

    def __init__(self, source: str, rows: Rows, spec: SourceSpec) -> None:
        if not rows:
            raise InputError(f"{source} is empty.")
        self.source, self.spec, self.width = source, spec, get_modal_width(rows)[0] or len(rows[max(rows)])
        start, header = self._find_header(rows)
        self.title_lines = [line for line in rows if line < start and not rows[line][0].startswith(COMMENT_PREFIXES)]
        self.is_undirected = any(_UNDIRECTED_COMMENT.match(" ".join(rows[line])) for line in rows if line < start)
        self.header, self.width = header and list(map(normalize_text, header)), len(header or []) or self.width
        self.rows = {line: cells for line, cells in rows.items() if line >= start + bool(header)}
        self.rows = {line: cells for line, cells in self.rows.items() if not self._is_comment(cells)}
        if not header and not self.rows:
            raise InputError(f"{source} has only comments.")
        used_indices = (i for row in ([header] if header else self.rows.values()) for i, cell in enumerate(row) if cell)
        self.min_width = min(self.width, max(used_indices, default=0) + 1)  # a row may omit empty cells past this

    def _is_comment(self, cells: list[str]) -> bool:
        """`# Nodes: 7` is a comment, but `#python,ann,4` is data if it is as wide as the table."""
        return cells[0].startswith(COMMENT_PREFIXES) and (len(cells) != self.width or cells[0][1:2] in "#% ")

    def _find_header(self, rows: Rows) -> tuple[int, list[str] | None]:
        """Return the line and names of the header, or else the line of the first data row and None."""
        spec, lines = self.spec, [line for line in rows if not self._is_comment(rows[line])]
        # A title is a row with a single non-empty cell, above a wider table.
        wide_lines = [line for line in lines if sum(bool(cell.strip()) for cell in rows[line]) > 1]
        first_line = (wide_lines or lines or [max(rows) + 1])[0]
        if spec.header is False:
            return first_line, None
        # SNAP names its columns in a comment.
        comments = {line: rows[line] for line in rows.keys() - lines if line < first_line}
        candidates = {
            line: cells[1:] if len(cells) > self.width else [cells[0].lstrip("#% "), *cells[1:]]
            for line, cells in comments.items()
            if len(cells) - self.width in (0, 1)
        } | {line: rows[line] for line in lines if line < first_line + 20}
        for line, cells in sorted(candidates.items()) if len(spec.id_roles) == 1 else ():
            if spec.count_known_names(cells[:1]) and not any(map(NUMBER_PATTERN.fullmatch, cells)):
                return line, cells
        best_line = max(sorted(candidates), key=lambda line: spec.count_known_names(candidates[line]), default=0)
        if spec.count_known_names(candidates.get(best_line, [])) > 1:  # a single known alias may be a coincidence
            return best_line, candidates[best_line]
        rows_below = [rows[line] for line in lines if line > first_line]
        is_header = lines and (spec.header or _looks_like_header(rows[first_line], rows_below, spec))
        return first_line, rows[first_line] if is_header else None

    def build_table(self, format_name: str, cells: pd.DataFrame, ragged_rows: Rows, budget: DecodingBudget) -> Table:
        """Join the data rows, without comments, repeated headers as in concatenated files, and a last row of totals."""
        skipped_lines = self._find_skipped_lines(ragged_rows | frame_to_rows(self._select_irregular_rows(cells)))
        budget.consume_cells(len(ragged_rows) + len(cells) * (cells.shape[1] < self.width), self.width, 8)
        cells = cells.reindex(columns=range(self.width), fill_value="").astype(_TEXT_DTYPE)
        if ragged_rows:
            padded_rows = [(row + [""] * self.width)[: self.width] for row in ragged_rows.values()]
            cells = pd.concat([cells, pd.DataFrame(padded_rows, list(ragged_rows), dtype=_TEXT_DTYPE)]).sort_index()
        table = Table(self.source, format_name, self.header, cells, is_untyped=True, is_symmetric=self.is_undirected)
        table.skipped_lines["above the table"] = self.title_lines
        for reason, lines in skipped_lines.items():
            table.skip_lines(pd.Index(lines), reason)
        for line, (label, *_) in list(frame_to_rows(table.cells.tail(20)).items())[-1:]:
            if re.fullmatch(TOTALS_PATTERN, label.strip()) and (cells[0] == label).sum() == 1:
                table.skip_lines(pd.Index([line]), "totals")
        return table

    def _select_irregular_rows(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that may be a comment or the header, or are too short or long."""
        if cells.shape[1] < self.min_width:
            return cells
        masks = [(extra_cells.str.strip() != "") for _, extra_cells in cells.iloc[:, self.width :].items()]
        masks += [cells[0].str.startswith(COMMENT_PREFIXES)] if self.may_have_comments else []
        masks += [cells[0] == self.header[0]] if self.header else []
        return filter_rows(cells, np.any([mask.to_numpy(bool) for mask in masks], axis=0))

    def _find_skipped_lines(self, rows: Rows) -> dict[str, list[int]]:
        """Return the lines of `rows` that are not data, by reason. Raise InputError for a row of the wrong width."""
        lines: dict[str, list[int]] = {"comment": [], "header again": []}
        for line, row in sorted(rows.items()):
            if self._is_comment(row) or row[: self.width] == self.header:
                lines["comment" if self._is_comment(row) else "header again"].append(line)
            elif len(row) < self.min_width or "".join(row[self.width :]).strip():
                raise InputError(
                    f"{self.source}, line {line}: {format_value(row)} has {len(row)} cell{'s' * (len(row) > 1)}, "
                    f"and the table has {self.width}. Correct the row, and quote any cell that has the separator. "
                    f"If the separator is wrong, set it, as in {self.spec.format_option('separator', 'tab')}."
                )
        return lines


def _looks_like_header(cells: list[str], rows_below: list[list[str]], spec: SourceSpec) -> bool:
    """Return whether `cells` has no numbers, and either contains a known alias or is above a numeric column."""
    numbered = list(map(str, range(len(cells))))  # what pandas writes for columns with no names
    if cells == ["", *numbered[:-1]] or (cells == numbered and any(row[0][:1].isalpha() for row in rows_below)):
        return True
    columns = ([cell.strip() for cell in column if cell.strip()] for column in zip(*rows_below, strict=False))
    is_above_numbers = any(
        name.strip() and column and all(map(NUMBER_PATTERN.fullmatch, column))
        for name, column in zip(cells, columns, strict=False)
    )
    has_number = any(NUMBER_PATTERN.fullmatch(cell.strip()) for cell in cells)
    return not has_number and (is_above_numbers or bool(spec.count_known_names(cells)))
