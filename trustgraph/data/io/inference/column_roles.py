"""Infers the role of each column, or raises an error that names the option to set."""

import re
from itertools import zip_longest
from statistics import mean

from trustgraph.data.io.inference.column_aliases import SourceSpec, normalize_column_name
from trustgraph.data.io.table import NUMBER_PATTERN, Table, format_value
from trustgraph.errors import InputError

ColumnIndexByRole = dict[str, int]

# A number as large as 19700101 or the seconds since 1970, a date in digits, or a date with a month's name.
TIME_PATTERN = re.compile(r"\d{8,}([.,]\d+)?$|\d{1,4}[-./]\d\d?[-./]\d|(?=.*[A-Za-z]{3}).{5,25}\b\d{4}\b")


def infer_columns(table: Table, spec: SourceSpec) -> ColumnIndexByRole:
    """Return the column index of each id role, and of each other role that has a column."""
    # For a users or items source with a header, an option that it shares with the ratings is only an alias.
    strict_roles = [role for role in spec.roles if len(spec.id_roles) == 2 or f"{role}_column" in spec.own_options]
    choices = {role: choice for role in strict_roles if (choice := spec.get_column_option(role)) is not None}
    columns = {role: find_column(table, choice) for role, choice in choices.items() if choice != "none"}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{table.source}: two options name the same column.")
    roles = [role for role in spec.roles if role not in choices]
    for some_roles in [roles] if len(spec.id_roles) == 2 else [roles[:-2], roles[-2:]]:  # a name may be the key
        (_assign_by_name if table.header else _assign_by_position)(table, spec, some_roles, columns)
    for role in spec.id_roles:
        if role not in columns:
            unused_names = [name for index, name in enumerate(table.header or []) if index not in columns.values()]
            hint = f"Select it, as in {spec.format_option(f'{role}_column', next(filter(None, unused_names), 1))}."
            if table.is_untyped and table.header:
                hint += f" If that row is data, use {spec.format_option('header', False)}."
            if table.is_untyped and table.cells.shape[1] == 1:
                hint = f"Set the separator, as in {spec.format_option('separator', ':')}."
            raise InputError(f"{table.source} has no column for the {role}. {_describe_columns(table)} {hint}")
    return columns


def validate_first_row_is_data(table: Table, spec: SourceSpec) -> None:
    """Raise InputError if the first row was read as data although it contains no digit."""
    if table.header or table.preserve_text or spec.header is not None or len(table.cells) < 2:
        return
    if not any(map(str.isdigit, "".join(first_row := table.cells.iloc[0].tolist()))):
        options = (spec.format_option(f"{role}_column", first_row[i]) for i, role in enumerate(spec.id_roles))
        raise table.build_row_error(
            0,
            f"{format_value(first_row)} could be column names or data. For data, use "
            f"{spec.format_option('header', False)}. Otherwise select the columns, as in {' and '.join(options)}.",
        )


def find_column(table: Table, choice: str) -> int:
    """Return the index of the column with the name or number `choice`."""
    header = table.header or []
    if choice in header:
        return header.index(choice)
    if choice.isdecimal() and 1 <= int(choice) <= table.cells.shape[1]:
        return int(choice) - 1
    if (name := normalize_column_name(choice)) in (names := list(map(normalize_column_name, header))):
        return names.index(name)
    raise InputError(f"{table.source} has no column {choice!r}. {_describe_columns(table)}")


def _describe_columns(table: Table) -> str:
    if table.header:
        return f"Its columns are {', '.join(map(format_value, table.header[:20]))}."
    first_row = ", ".join(format_value([*table.get_sample(index), ""][0]) for index in table.cells.columns[:20])
    return f"Its columns have no names, are numbered from 1, and begin {first_row}."


def _assign(table: Table, spec: SourceSpec, role: str, candidates: list[int], columns: ColumnIndexByRole) -> None:
    """Give `role`, unless it has a column, the one of `candidates` that is still unassigned."""
    candidates = [] if role in columns else [index for index in candidates if index not in columns.values()]
    if len(candidates) > 1 and role not in ("name", "title", "event"):
        numbers = " or ".join(str(index + 1) for index in candidates)
        raise InputError(
            f"{table.source}: the {role.replace('_', ' ')} could be column {numbers}. {_describe_columns(table)} "
            f"Select one, as in {spec.format_option(f'{role}_column', candidates[0] + 1)}."
        )
    columns.update(zip([role], candidates, strict=False))


def _assign_by_name(table: Table, spec: SourceSpec, roles: list[str], columns: ColumnIndexByRole) -> None:
    """Add `roles` to `columns` in alias priority order, so that in `user, follower` the user is the trustee."""
    names = list(map(spec.resolve_name, table.header or []))
    for groups in zip_longest(*(spec.aliases[role] for role in roles), fillvalue=set()):
        for role, group in zip(roles, groups, strict=True):
            _assign(table, spec, role, [index for index, name in enumerate(names) if name in group], columns)


def _assign_by_position(table: Table, spec: SourceSpec, roles: list[str], columns: ColumnIndexByRole) -> None:
    """Add `roles` to `columns` with no header: ids come first, and a column of timestamps is the time."""
    samples = {index: sample for index in table.cells if (sample := table.get_sample(index))}
    times = [index for index in samples if mean(bool(TIME_PATTERN.match(cell)) for cell in samples[index]) > 0.5]
    values = [index for index in samples if index not in times]
    # MovieLens has titles in the second column of one file, and ages or genders in that of another.
    second = samples.get(1, [])
    names = [1] * (len(set(second)) > len(second) / 2 and not all(map(NUMBER_PATTERN.fullmatch, second)))
    candidates = {"time": times, "trust_time": times, "weight": values, "rating": [] if spec.likes else values}
    candidates["name" if spec.kind == "users" else "title"] = names
    for role in roles:
        first_unassigned = [index for index in samples if index not in columns.values()][:1]
        _assign(table, spec, role, first_unassigned if role in spec.id_roles else candidates.get(role, []), columns)
