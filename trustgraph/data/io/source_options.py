"""Distributes the keyword arguments of a call among its sources."""

from collections.abc import Mapping
from typing import Any, TypedDict

from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.options import ReadOptions
from trustgraph.errors import InputError
from trustgraph.settings import validate_field_names


class ReadKeywords(TypedDict, total=False):
    """The fields of ReadOptions except `likes`, and each source's own, to annotate keywords with `Unpack`."""

    user_column: str | int | None
    item_column: str | int | None
    rating_column: str | int | None
    time_column: str | int | None
    truster_column: str | int | None
    trustee_column: str | int | None
    weight_column: str | int | None
    trust_time_column: str | int | None
    type_column: str | int | None
    event_column: str | int | None
    rows: str | None
    both_directions: bool | None
    header: bool | None
    separator: str | None
    decimal: str | None
    day_first: bool | None
    time_unit: str | None
    sheet: str | None
    encoding: str | None
    ratings_options: Mapping[str, Any] | None
    trust_options: Mapping[str, Any] | None
    users_options: Mapping[str, Any] | None
    items_options: Mapping[str, Any] | None


def build_specs(sources: dict[str, Any], keywords: dict[str, Any]) -> dict[str, SourceSpec]:
    """Return the spec of each kind in `sources`. Its `KIND_options` keyword overrides the shared keywords."""
    shared_options = dict(keywords)
    options_by_kind = {kind: shared_options.pop(f"{kind}_options", None) for kind in sources}
    validate_field_names(shared_options, ReadOptions)
    has_other_sources = sum(source is not None for source in sources.values()) > 1
    specs = {}
    for kind, options in options_by_kind.items():
        if options is not None and not (isinstance(options, Mapping) and all(isinstance(key, str) for key in options)):
            raise InputError(f"{kind}_options must be a dict such as {{'separator': ';'}}, got {options!r}.")
        options = dict(options or {})
        validate_field_names(options, ReadOptions)
        if options and sources[kind] is None:
            raise InputError(f"{kind}_options is {options!r}, but no {kind} source is given.")
        specs[kind] = SourceSpec(
            **shared_options | options, kind=kind, own_options=frozenset(options), has_other_sources=has_other_sources
        )
    return specs
