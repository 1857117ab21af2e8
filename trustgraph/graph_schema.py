"""An application's own names for the labels, relationship types and properties of stated data."""

import os
import tomllib
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from trustgraph.errors import InputError
from trustgraph.settings import has_surrogate, validate_field_names

MAX_NAME_LENGTH = 1000
OPTIONAL_NAMES = ("rating_property", "distrust_type", "weight_property", "time_property")
DERIVED_TYPES = ("SIMILAR", "RECOMMENDED", "PREDICTED_TRUST", "INFERRED_TRUST", "DROPPED_TRUST", "REPUTATION")


@dataclass(frozen=True)
class GraphSchema:
    """The names under which a graph has its users, items, ratings and links. Each defaults to trustgraph's own.

    Args:
        user_label: The label of users.
        user_id: The property that identifies a user.
        item_label: The label of items.
        item_id: The property that identifies an item.
        rating_type: The relationship type from a user to an item.
        rating_property: Its property with the rating, or None for likes.
        trust_type: The relationship type from a truster to a trustee.
        distrust_type: The relationship type of distrust, or None if there is none.
        weight_property: The property with a link's weight, or None.
        time_property: The property with the time of a rating or link, or None.

    Raises:
        InputError: If a name is not text, or is used for two things, or is one of trustgraph's derived names.
    """

    user_label: str = "User"
    user_id: str = "id"
    item_label: str = "Item"
    item_id: str = "id"
    rating_type: str = "RATED"
    rating_property: str | None = "rating"
    trust_type: str = "TRUSTS"
    distrust_type: str | None = "DISTRUSTS"
    weight_property: str | None = "weight"
    time_property: str | None = "time"

    def __post_init__(self) -> None:
        names = asdict(self)
        for parameter, name in names.items():
            if name is None and parameter in OPTIONAL_NAMES:
                continue
            if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH) or not _is_storable(name):
                raise InputError(f"{parameter} must be text of 1 to {MAX_NAME_LENGTH:,} characters, got {name!r:.80}.")
            is_reserved = name in DERIVED_TYPES or name.startswith("TrustGraph")
            if is_reserved or (name == "origin" and parameter.endswith("_property")):
                raise InputError(f"{parameter} cannot be {name!r}, which trustgraph uses for its own data.")
        for first, second in (
            ("user_label", "item_label"),
            ("rating_type", "trust_type"),
            ("rating_type", "distrust_type"),
            ("trust_type", "distrust_type"),
            ("rating_property", "time_property"),
            ("weight_property", "time_property"),
        ):
            if names[first] is not None and names[first] == names[second]:
                raise InputError(f"{first} and {second} must differ, but both are {names[first]!r}.")


def _is_storable(name: str) -> bool:
    return "\0" not in name and not has_surrogate(name)


DEFAULT_SCHEMA = GraphSchema()


def get_names(schema: GraphSchema) -> dict[str, str]:
    """Return a name for every field. One that the schema lacks gets a name that matches nothing in a graph."""
    return {field.name: getattr(schema, field.name) or f"trustgraph_no_{field.name}" for field in fields(schema)}


def get_label_and_id(schema: GraphSchema, kind: str) -> tuple[str, str]:
    """Return the label and the id property of the "users" or the "items"."""
    return (schema.user_label, schema.user_id) if kind == "users" else (schema.item_label, schema.item_id)


def read_schema_file(path: str | os.PathLike[str]) -> GraphSchema:
    """Read a TOML file with the fields of GraphSchema. TOML has no null, so `false` or "" means None."""
    try:
        names = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the schema {path}: {error}") from None
    validate_field_names(names, GraphSchema, "schema name")
    names |= {key: None for key, name in names.items() if name in (False, "")}
    return GraphSchema(**names)
