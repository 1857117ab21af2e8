"""Rearranges the exports of Neo4j, Amazon and Yelp into tables with one edge or node in each row."""

import re
from dataclasses import replace

import pandas as pd

from trustgraph.data.io.inference.column_aliases import ITEM_NOUNS, USER_NOUNS, SourceSpec
from trustgraph.data.io.inference.column_roles import find_column
from trustgraph.data.io.inference.ignored_columns import NEGATIVE_WORDS, POSITIVE_WORDS
from trustgraph.data.io.table import NUMBER_PATTERN, Table, format_value, match_cells, to_stripped_text
from trustgraph.errors import InputError

_APOC_COLUMNS = ("_id", "_labels", "_start", "_end", "_type")
_APOC_ROW_PATTERNS = {
    "ratings": "(?i:RATED|RATES|REVIEWED|LIKE[SD]|PURCHASED|BOUGHT)",
    "trust": f"{POSITIVE_WORDS}|{NEGATIVE_WORDS}",
    "users": f"(?i:.*:({USER_NOUNS.replace(' ', '|')})(:.*)?)",
    "items": f"(?i:.*:({ITEM_NOUNS.replace(' ', '|')})(:.*)?)",
}
_QUALIFIED_NAME = re.compile(r"(?!properties\.)([A-Za-z_]\w*)\.(\w+)")


def adapt_layout(table: Table, spec: SourceSpec) -> Table:
    """Return `table` with only the selected rows, and with a header that the known aliases match."""
    if table.is_untyped and table.header:
        _unquote_cypher_literals(table, spec)
    if set(_APOC_COLUMNS) <= set(table.header or []):
        return _extract_apoc_rows(table, spec)
    _select_rows(table, spec)
    if table.header:
        _rename_cypher_columns(table.header, spec)
    elif spec.kind == "ratings" and table.cells.shape[1] == 4 and spec.user_column is spec.item_column is None:
        # Amazon's headerless files of 2018 have the item first, and those of 2014 the user.
        patterns = enumerate((r"B[0-9A-Z]{9}|\d{9}[\dX]", r"A[0-9A-Z]{8,20}"))
        if all(re.fullmatch(pattern, cell) for index, pattern in patterns for cell in table.get_sample(index) or [""]):
            table.header = ["item", "user", "rating", "time"]
    return table


def _select_rows(table: Table, spec: SourceSpec) -> None:
    # An ampersand with no condition after it, as in `genre=R&B`, is part of a value.
    for condition in [] if spec.rows is None else re.split("&(?=[^&]*=)", str(spec.rows)):
        name, separator, values = condition.partition("=")
        if not separator:
            raise InputError(f"rows must be COLUMN=VALUE, such as event=like, got {spec.rows!r}.")
        table.selection_columns.append(index := find_column(table, name.strip()))
        texts = to_stripped_text(table.cells[index])
        selected_values = [value.strip().lower() for value in (values, *values.split(","))]
        is_selected = texts.str.lower().isin(selected_values).to_numpy(bool)
        if len(texts) and not is_selected.any():
            raise InputError(
                f"{table.source}: rows={spec.rows!r} selects no row. "
                f"{table.get_label(index)} has the values {format_value(texts.unique()[:10].tolist())}."
            )
        table.skip_lines(table.get_line_numbers(~is_selected), "not selected")


def _unquote_cypher_literals(table: Table, spec: SourceSpec) -> None:
    """Neo4j Browser writes each cell as a Cypher literal, so text has its own quotes and a missing value is `null`."""
    is_query_result = any(map(_QUALIFIED_NAME.fullmatch, table.header or []))
    head = table.cells.head(20)
    texts = to_stripped_text(pd.Series(head.to_numpy().ravel(), dtype=object))
    literal_pattern = rf'(?s:".*"|\[.*\])|null|true|false||{NUMBER_PATTERN.pattern}|\d{{4}}-\d\d-\d\d.*'
    candidates = texts if is_query_result or len(spec.id_roles) == 2 else texts[:: head.shape[1]]
    is_quoted = match_cells(candidates, '(?s:".*")').any() and match_cells(texts, literal_pattern).all()
    for index in table.cells if is_quoted or is_query_result else ():
        cells = table.cells[index].replace("null", "")
        table.cells[index] = cells.str.replace('(?s)^"(.*)"$', r"\1", regex=True) if is_quoted else cells


def _rename_cypher_columns(header: list[str], spec: SourceSpec) -> None:
    """Drop the variable from `m.id, m.year`, and read `a.id, b.id` as the two ends of a link."""
    matches = {index: match for index, name in enumerate(header) if (match := _QUALIFIED_NAME.fullmatch(name))}
    if any(spec.get_column_option(role) in header for role in spec.id_roles):
        return
    if len(spec.id_roles) == 1 and len({match[1] for match in matches.values()}) == 1 and len(matches) > 1:
        header[:] = [matches[index][2] if index in matches else name for index, name in enumerate(header)]
    elif spec.kind == "trust":
        role_by_variable = {"a": "truster", "b": "trustee"}
        ends = {index: match for index, match in matches.items() if match[1] in role_by_variable}
        if len(ends) == 2 and len({match[2] for match in ends.values()}) == 1:
            header[:] = [role_by_variable[ends[i][1]] if i in ends else name for i, name in enumerate(header)]


def _extract_apoc_rows(table: Table, spec: SourceSpec) -> Table:
    """Select the nodes or relationships of `spec.kind` from `apoc.export.csv.all`, `.graph` or `.data`."""
    header, cells, is_edge_kind = table.header or [], table.cells, len(spec.id_roles) == 2
    id_index, label_index, start_index, end_index, type_index = map(header.index, _APOC_COLUMNS)
    # Relationships refer to nodes by their internal id, but a node's key is one of its properties.
    keys = cells[id_index].mask(cells[id_index] != "", "")
    key_names = ["id", *(f"{noun}id" for noun in f"{USER_NOUNS} {ITEM_NOUNS}".split()), "sku", "asin", "name", "title"]
    node_names = list(map(spec.resolve_name, header[label_index + 1 : start_index]))
    for index in [label_index + 1 + node_names.index(name) for name in key_names if name in node_names] + [id_index]:
        keys = keys.mask(keys == "", cells[index])

    kind_index = type_index if is_edge_kind else label_index
    _select_rows(table, spec)
    kinds = table.cells[kind_index]
    has_selected_kinds = bool({type_index, label_index} & set(table.selection_columns))
    is_selected = match_cells(kinds, ".+" if has_selected_kinds else _APOC_ROW_PATTERNS[spec.kind])
    if not is_selected.any():
        found = kinds[kinds != ""].unique().tolist()
        option = table.format_selection(kind_index, [*found, "VALUE"][0], spec)
        raise InputError(f"{table.source} has {format_value(found)}. Select the {spec.kind}, as in {option}.")
    table.skip_lines(table.get_line_numbers(~is_selected), "not selected")

    rows, key_by_id = table.cells, dict(zip(cells[id_index].tolist(), keys.tolist(), strict=True))
    if is_edge_kind:
        ends = rows[[start_index, end_index]].map(lambda end: key_by_id.get(end, end)).astype(keys.dtype)
        columns = [*zip(spec.id_roles, (ends[start_index], ends[end_index]), strict=True), ("type", rows[type_index])]
    else:
        columns = [(":ID", keys.loc[rows.index])]
    for index in range(type_index + 1, len(header)) if is_edge_kind else range(label_index + 1, start_index):
        if (rows[index] != "").any() and (is_edge_kind or header[index] != "id"):
            columns.append((header[index], rows[index]))
    cells = pd.DataFrame(dict(enumerate(column for _, column in columns)))
    selected = [index for index, (_, column) in enumerate(columns) if column.name in table.selection_columns]
    header = [name for name, _ in columns]
    return replace(table, format_name="an APOC export", header=header, cells=cells, selection_columns=selected)
