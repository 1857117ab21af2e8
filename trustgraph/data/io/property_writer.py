"""Converts property values to columns that read back with the same names and types."""

from typing import Any

import pandas as pd

from trustgraph.data.ids import normalize_text
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.inference.typed_headers import PROPERTY_PREFIX, split_type_suffix
from trustgraph.data.io.properties import infer_type
from trustgraph.data.io.property_types import format_json, format_scalar

_PLAIN_TYPES = {"string": str, "long": int, "double": float, "boolean": bool}


def encode_properties(columns: dict[str, list[Any]], kind: str, file_format: str) -> pd.DataFrame:
    """Return the columns for a `kind` of file. A header has a prefix or a type only where the reader needs it."""
    spec, encoded = SourceSpec(kind=kind), {}
    for name, values in columns.items():
        type_name = _choose_type([value for value in values if value is not None])
        is_native = type_name.removesuffix("[]") in (*_PLAIN_TYPES, "date") and file_format == "parquet"
        if is_native or type_name in _PLAIN_TYPES:
            cells = list(map(_to_native, values))
        else:
            cells = [None if value is None else _format_value(value, type_name) for value in values]
        is_display_name = name in ("name", "title")
        is_inferred = type_name == "string" if is_display_name else is_native or _is_inferred(cells, type_name)
        if len(spec.id_roles) == 2 or not (is_display_name or _is_plain_name(name, spec)):
            name, is_inferred = PROPERTY_PREFIX + name, False
        encoded[name if is_inferred else f"{name}:{type_name}"] = pd.Series(cells, dtype=object)
    return pd.DataFrame(encoded)


def _is_plain_name(name: str, spec: SourceSpec) -> bool:
    """Return whether the reader keeps `name`, rather than giving its column a role or altering it."""
    key_aliases, *other_aliases = spec.aliases.values()
    reserved_names = set().union(*key_aliases[:4], *(group for groups in other_aliases for group in groups))
    is_verbatim = split_type_suffix(name) == (normalize_text(name), "") and name == name.strip() and "." not in name
    return is_verbatim and spec.resolve_name(name) not in reserved_names


def _choose_type(values: list[Any]) -> str:
    """Return the type of all `values`, or "json" if they differ or if that type's text form would lose one."""
    elements = [element for value in values for element in (value if isinstance(value, list) else [value])]
    formatted, are_lists = list(map(format_scalar, elements)), {isinstance(value, list) for value in values}
    type_names = {type_name for type_name, _ in formatted} or {"double"}
    if len(type_names) > 1 or len(are_lists) > 1 or type_names == {"bytes"} or any(value == [] for value in values):
        return "json"
    is_list = are_lists == {True}
    if any(text in ("", "nan") or (is_list and ";" in text) for _, text in formatted):
        return "json"
    return type_names.pop() + "[]" * is_list


def _is_inferred(cells: list[Any], type_name: str) -> bool:
    texts = pd.Series([str(cell) for cell in cells if cell is not None], dtype="string[pyarrow]").str.strip()
    value_type, is_exception = infer_type(texts, ".")
    return value_type is _PLAIN_TYPES.get(type_name) and not is_exception.any()


def _format_value(value: Any, type_name: str) -> str:
    if type_name == "json":
        return format_json(value)
    return ";".join(format_scalar(element)[1] for element in (value if isinstance(value, list) else [value]))


def _to_native(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_to_native, value))
    return value.to_native() if hasattr(value, "to_native") else value
